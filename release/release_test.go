package main

import (
	"crypto/sha256"
	"debug/macho"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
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
	return regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(start) + `.*`).FindString(string(readme))
}

func TestAnArchiveRunsTheREADMEsCommand(t *testing.T) {
	archive, w := released(t, "drawbridge_*_linux_amd64.tar.gz")[0], testkit.NewWorld(t)
	run(w, w.Outside, "tar", "-xf", archive, "--strip-components=1")
	w.Write(filepath.Join(w.Home, "projects", "a.txt"), "hello")
	testkit.Contains(t, run(w, w.Outside, "sh", "-c", readmeCommand(t, "./drawbridge install")),
		"filesystem-bridge answers")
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
		w.Write(
			filepath.Join(desktop, "Claude Extensions Settings", name+".json"),
			fmt.Sprintf(`{"isEnabled": true, "userConfig": {"folders": [%q, %q], "read_only": %t}}`, w.Dir, w.Outside,
				name != "filesystem-bridge"),
		)
	}
	report := run(w, w.Dir, filepath.Join(folder, "linux", "drawbridge"), "doctor")
	testkit.Equal(t, strings.Count(report, "started in"), len(bundles))
	testkit.Contains(t, report, "0 faults, 0 warnings", w.Outside+" (read and write)",
		w.Outside+" (read-only); commands fenced")
}
