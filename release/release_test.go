package main

import (
	"crypto/sha256"
	"debug/macho"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func run(w *testkit.World, dir string, argv ...string) string {
	w.T.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, w.Env()
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.T.Fatalf("%q: %v\n%s", argv, err, output)
	}
	return string(output)
}

func bridges(t *testing.T) (names []string) {
	t.Helper()
	folders, err := filepath.Glob("../cmd/*-bridge")
	testkit.Check(t, err)
	for _, folder := range folders {
		names = append(names, catalog.BridgeOf(filepath.Base(folder)))
	}
	return names
}

func TestEveryProgramIsReleased(t *testing.T) {
	var config strings.Builder
	testkit.Check(t, writeGoreleaserConfig(&config))
	programs, err := os.ReadDir("../cmd")
	testkit.Check(t, err)
	for _, program := range programs {
		name := program.Name()
		testkit.Contains(t, config.String(), "main: ./cmd/"+name+"\n", "id: "+name+"-universal\n")
		// It is in a universal binary and in the archives.
		testkit.Equal(t, strings.Count(config.String(), "- "+name+"\n"), 2)
	}
}

func TestEveryManifestIsValid(t *testing.T) {
	w, mcpb := testkit.NewWorld(t), testkit.Program(t, "mcpb", "@anthropic-ai/mcpb from npm")
	for _, bridge := range bridges(t) {
		described, err := manifest(bridge, "1.0.0")
		testkit.Check(t, err)
		testkit.Contains(t, run(w, w.Dir, mcpb, "validate", w.Write("manifest.json", string(described))), "passes")
	}
}

// released returns the files in dist that match a pattern.
func released(t *testing.T, pattern string) []string {
	t.Helper()
	testkit.OnlyOn(t, "linux")
	dist, _ := filepath.Abs("../dist")
	files, _ := filepath.Glob(filepath.Join(dist, pattern))
	if files == nil {
		testkit.HeavyProgram(t, filepath.Join(dist, pattern), "it with release/build")
	}
	return files
}

func TestEveryPackageHasItsChecksum(t *testing.T) {
	packages := append(released(t, "drawbridge_*_*_*.*z*"), released(t, "*.mcpb")...)
	sums, err := os.ReadFile(released(t, "checksums.txt")[0])
	testkit.Check(t, err)
	testkit.Equal(t, len(packages), 6+len(bridges(t)))
	for _, path := range packages {
		data, err := os.ReadFile(path)
		testkit.Check(t, err)
		testkit.Contains(t, string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.Base(path)))
	}
}

// readmeCommand returns the README's command that starts so.
func readmeCommand(t *testing.T, start string) string {
	t.Helper()
	readme, err := os.ReadFile("../README.md")
	testkit.Check(t, err)
	command := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(start) + `.*`).FindString(string(readme))
	if command == "" {
		t.Fatalf("no line of the README starts with %q", start)
	}
	return command
}

func TestAnArchiveRunsTheREADMEsCommand(t *testing.T) {
	install := readmeCommand(t, "./drawbridge install") // This much is checked even with no archive.
	archive, w := released(t, "drawbridge_*_linux_amd64.tar.gz")[0], testkit.NewWorld(t)
	run(w, w.Outside, "tar", "-xf", archive, "--strip-components=1")
	w.Write(filepath.Join(w.Home, "projects", "a.txt"), "hello")
	testkit.Contains(t, run(w, w.Outside, "sh", "-c", install), "filesystem-bridge answers")
	testkit.Contains(t, run(w, w.Outside, "./drawbridge", "call", "read_file", `{"path": "a.txt"}`), "hello")
	testkit.Contains(t, filepath.Base(archive), strings.Fields(run(w, w.Outside, "./drawbridge", "--version"))[1])
}

func TestACloneRunsTheREADMEsCommand(t *testing.T) {
	released(t, "checksums.txt") // as heavy as those
	w := testkit.NewWorld(t)
	checkout, _ := filepath.Abs("..")
	run(w, w.Outside, "git", "-c", "safe.directory=*", "clone", "--quiet", "file://"+checkout, "clone")
	caches, err := exec.Command("go", "env", "GOMODCACHE", "GOCACHE").Output()
	testkit.Check(t, err)
	shared := strings.Fields(string(caches))
	output := run(w, filepath.Join(w.Outside, "clone"), "env", "GOMODCACHE="+shared[0], "GOCACHE="+shared[1], "sh",
		"-c", readmeCommand(t, "go build"))
	testkit.Contains(t, output, "filesystem-bridge answers", "clone (read-only", "1\t# Drawbridge")
}

// Each is unpacked where Desktop would put it, and doctor starts it as Desktop would.
func TestTheBundlesInstallAndAnswer(t *testing.T) {
	bundles, w := released(t, "*.mcpb"), testkit.NewWorld(t)
	desktop := filepath.Join(w.Home, ".config", "Claude")
	mcpb := testkit.Program(t, "mcpb", "@anthropic-ai/mcpb from npm")
	var folder string
	for _, bundle := range bundles {
		name, _, _ := strings.Cut(filepath.Base(bundle), "_")
		folder = filepath.Join(desktop, "Claude Extensions", name)
		run(w, w.Dir, mcpb, "unpack", bundle, folder)
		testkit.Contains(t, run(w, folder, mcpb, "validate", "manifest.json"), "passes")
		for _, program := range []string{name, "drawbridge"} {
			universal, err := macho.OpenFat(filepath.Join(folder, "darwin", program))
			testkit.Check(t, err)
			testkit.Equal(t, len(universal.Arches), 2)
			universal.Close()
			testkit.Equal(t, w.Read(filepath.Join(folder, "windows", program+".exe"))[:2], "MZ")
		}
		run(w, folder, "find", ".", "-type", "f", "-exec", "chmod", "600", "{}", "+")
		w.Write(
			filepath.Join(desktop, "Claude Extensions Settings", name+".json"),
			fmt.Sprintf(`{"isEnabled": true, "userConfig": {"folders": [%q, %q], "read_only": %t}}`, w.Dir, w.Outside,
				name != "filesystem-bridge"),
		)
	}
	run(
		w,
		w.Outside,
		"tar",
		"-xf",
		released(t, "drawbridge_*_linux_amd64.tar.gz")[0],
		"--strip-components=1",
		"--wildcards",
		"*/drawbridge",
	)
	report := run(w, w.Dir, filepath.Join(w.Outside, "drawbridge"), "doctor")
	testkit.Equal(t, strings.Count(report, "started in"), len(bundles))
	testkit.Contains(t, report, "0 faults, 0 warnings", w.Outside+" (read and write)",
		w.Outside+" (read-only); commands fenced")
}

// startBundle unpacks a bridge's bundle as Desktop is reported to, with no file executable, and starts it as its
// manifest says for Linux.
func startBundle(w *testkit.World, bundles []string, bridge string) *bridgetest.Bridge {
	w.T.Helper()
	at := slices.IndexFunc(bundles, func(path string) bool { return strings.HasPrefix(filepath.Base(path), bridge) })
	folder := filepath.Join(w.Home, ".config", "Claude", "Claude Extensions", bridge)
	run(w, w.Dir, testkit.Program(w.T, "mcpb", "@anthropic-ai/mcpb from npm"), "unpack", bundles[at], folder)
	run(w, folder, "find", ".", "-type", "f", "-exec", "chmod", "600", "{}", "+")
	config := gjson.Get(w.Read(folder+"/manifest.json"), "server.mcp_config")
	cmd := exec.Command(config.Get("command").Str)
	for _, arg := range config.Get("platform_overrides.linux.args").Array() {
		cmd.Args = append(
			cmd.Args,
			strings.NewReplacer("${__dirname}", folder, "${user_config.folders}", w.Dir).Replace(arg.Str),
		)
	}
	cmd.Dir, cmd.Env = "/", append(w.Env(), "READ_ONLY=false", "NETWORK=", policy.TestVariable+"=")
	return bridgetest.Connect(w, cmd, "")
}

func TestABundleWorksWhereAndAsDesktopUnpacksIt(t *testing.T) {
	type args = bridgetest.Args
	bundles, w := released(t, "*.mcpb"), testkit.NewWorld(t)
	w.Write("settings.py", "token = 'ghp_"+strings.Repeat("aB3dE6gH9", 4)+"'\n")
	scan := startBundle(w, bundles, "compliance").OK("compliance_scan_repo", args{"repoPath": w.Dir, "offline": true})
	testkit.Contains(t, scan, "settings.py")

	w.Write(
		"page.pdf",
		"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"+
			"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 50]/Contents 4 0 R"+
			"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"+
			"4 0 obj<</Length 35>>stream\nBT /F 9 Tf 9 9 Td (In a PDF) Tj ET\n\n"+
			"endstream endobj\ntrailer<</Root 1 0 R>>\n",
	)
	testkit.Contains(t, startBundle(w, bundles, "filesystem").OK("read_file", args{"path": "page.pdf"}), "In a PDF")

	skills := startBundle(w, bundles, "skills")
	verb := func(arguments ...string) string {
		program := filepath.Join(w.Home, ".config/Claude/Claude Extensions/skills/linux/drawbridge")
		return run(w, w.Dir, append([]string{program, "skills"}, arguments...)...)
	}
	verb("new", "--code", "mine")
	w.Write(w.Home+"/.claude/skills/verified/mine/skill.ts", "export default () => `from ${6 * 7}`")
	verb("trust", regexp.MustCompile(`RW\S+`).FindString(verb("sign", "mine")))
	testkit.Contains(t, skills.OK("apply_skill", args{"skillName": "mine"}), "from 42")

	shell := startBundle(w, bundles, "shell")
	testkit.Contains(t, shell.OK("get_current_directory", nil), `"sandbox":"bwrap"`)
	output := shell.OK(
		"run_command",
		args{"command": "echo a > made; cat " + w.Write(w.Outside+"/secret", "classified")},
	)
	testkit.Contains(t, output, "outside the allowed folders", "1 added")
}
