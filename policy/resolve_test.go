package policy

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func writable(t *testing.T, args ...string) *Policy {
	t.Helper()
	return New(load(t, append(args, "--read-only=false")...))
}

func refused(t *testing.T, p *Policy, path string, use Use, words ...string) {
	t.Helper()
	place, err := p.Resolve(path, use)
	if _, isRefusal := errors.AsType[*Refusal](err); !isRefusal {
		t.Fatalf("%s gave %+v and %v, want a refusal", path, place, err)
	}
	testkit.Fails(t, err, words...)
}

func resolves(t *testing.T, p *Policy, path string, use Use, want string) {
	t.Helper()
	place, err := p.Resolve(path, use)
	testkit.Check(t, err)
	testkit.Equal(t, place.Path, want)
}

func TestLinksAreFollowedOnlyInside(t *testing.T) {
	w := newWorld(t)
	second := filepath.Join(w.Home, "second")
	file, other := w.Write("real/a.txt", ""), w.Write(second+"/b.txt", "")
	w.Write(w.Outside+"/secret", "")
	w.Link("relative", "real/a.txt")
	w.Link("absolute", file)
	w.Link("across", second)
	w.Link("dangling", "real/new.txt")
	w.Link("out", w.Outside)
	w.Link("real/up", "../../"+filepath.Base(w.Outside)+"/secret")
	w.Link("dangling-out", w.Outside+"/new")
	w.Link("loop", "loop")
	p := writable(t, w.Dir, second)

	resolves(t, p, "relative", Write, file)
	resolves(t, p, "absolute", Write, file)
	resolves(t, p, "across/b.txt", Write, other)
	resolves(t, p, "dangling", Write, w.Path("real/new.txt"))
	resolves(t, p, "out", Write|LinkItself, w.Path("out"))
	for _, path := range []string{
		"out", "out/secret", "out/secret/below", "out/missing", "real/up", "dangling-out", w.Outside, "..", "/",
	} {
		refused(t, p, path, Read, "outside the allowed folders", "the person can")
	}
	_, err := p.Resolve("dangling-out", Write)
	testkit.Omits(t, err.Error(), w.Outside)
	_, err = p.Resolve("loop", Read)
	testkit.Fails(t, err, "loop")
}

func TestTheFenceDoesNotFollowALaterLink(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Outside+"/secret", "")
	p := writable(t, w.Dir, w.Path("later"))
	w.Link("later", w.Outside)
	refused(t, p, "later/secret", Read, "outside")
	refused(t, p, "later", Write|Folder|LinkItself, "is an allowed folder")
	refused(t, p, ".", Write|Folder|LinkItself, "is an allowed folder")
}

func TestBuiltInRulesHoldInsideAnAllowedHome(t *testing.T) {
	w := newWorld(t)
	t.Setenv("PATH", filepath.Join(w.Home, "tools"))
	t.Setenv("RELAY_DIR", "~/mailbox")
	w.Write(w.Home+"/dotfiles/aws/credentials", "")
	w.Link(w.Home+"/.aws", "dotfiles/aws")
	w.Link(w.Home+"/.zshrc", "dotfiles/zshrc")
	w.Link(w.Home+"/innocent", ".ssh")
	w.Link(w.Home+"/linked/.vscode", "../editor")
	p := writable(t, w.Home)

	for _, path := range []string{
		".drawbridge/config.yaml", ".ssh", ".SSH/id_rsa", ".s\u200Csh/id_rsa", ".\u017Fsh/id_rsa", "innocent/id_rsa",
		"dotfiles/aws/credentials",
		".gnupg/x", ".claude.json", ".claude.json.backup", ".config/Claude/claude_desktop_config.json",
		".mozilla/firefox/x",
		"AppData/Local/Packages/Claude_abc/LocalCache/x", "mailbox/pending/1.json",
	} {
		refused(t, p, path, Read, "denied")
	}
	for _, path := range []string{
		"p/.git/hooks/pre-commit", "p/.GIT/Config", "p/.git", "p/.git/commondir", "p/.git/modules/a/b/hooks/x",
		"p/.git/modules/a/config",
		".gitconfig", ".bashrc", "dotfiles/zshrc", ".config/autostart/x.desktop", ".config", "tools/ls",
		".local/bin/git",
		"p/.mcp.json", "p/.claude/settings.local.json", "p/.vscode/tasks.json", "p/.vscode",
		"linked/.vscode/tasks.json", ".claude/skills/x/SKILL.md",
	} {
		refused(t, p, path, Write, "never writable")
		_, err := p.Resolve(path, Read)
		testkit.Check(t, err)
	}
	for _, path := range []string{
		"p/.gitignore", "p/.github/x.yml", "p/.vscode/launch.json", "p/.aws/task.json", "p/.claude/notes.md", ".sshd",
		"tools/src/a.c",
	} {
		resolves(t, p, path, Write, filepath.Join(w.Home, path))
	}
}

func TestAWindowsProfileIsAHomeUnderWSL(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	newWorld(t)
	r := newRules(load(t))
	for path, want := range map[string]bool{
		"Users/Sam/.ssh/id":                  true,
		"Users/Sam/AppData/Roaming/Claude/x": true,
		"Users/Sam/Documents/a":              false,
	} {
		_, denied := r.find(&r.denied, key(r.drives+"c/"+path), true)
		testkit.Equal(t, denied, want)
	}
}

func TestTheConfigFileLiftsARuleByName(t *testing.T) {
	w := newWorld(t)
	writeConfig(w, "lift: [.vscode/tasks.json, ~/.kube]")
	p := writable(t, w.Home)
	resolves(t, p, "p/.vscode/tasks.json", Write, filepath.Join(w.Home, "p/.vscode/tasks.json"))
	resolves(t, p, ".kube/config", Read, filepath.Join(w.Home, ".kube/config"))
	refused(t, p, "p/.mcp.json", Write, `rule ".mcp.json"`, "lift")
}

func TestDeniedPathsAsPeopleWriteThem(t *testing.T) {
	w := newWorld(t)
	w.Link(w.Home+"/alias", w.Dir)
	w.Link("app/.env", "../plain.txt")
	for entry, denied := range map[string]string{
		"**/.env":          "app/.env",
		".env":             "a/b/.ENV",
		"*.pem":            "a/key.pem",
		"secrets/":         "a/secrets/b/c",
		"./secrets":        "secrets/a",
		"secrets/**":       "secrets",
		"**/*.{pem,key}":   "a.key",
		"config/prod.*":    "x/config/prod.yml",
		"caf\u00E9":        "cafe\u0301/menu",
		w.Dir + "/private": "private/a",
		w.Dir + "/*/keys/": "a/keys/b",
		w.Dir + "/[id]":    "[id]/a",
		"~/alias/**/*.db":  "a/b.db",
		"{a,b}.txt":        "b.txt",
	} {
		t.Setenv("DENIED_PATHS", entry)
		p := writable(t, w.Dir)
		refused(t, p, denied, Read, "DENIED_PATHS")
		resolves(t, p, "a/readme.txt", Read, w.Path("a/readme.txt"))

		hidden, folder := false, w.Dir
		for name := range strings.SplitSeq(denied, "/") {
			hidden, folder = hidden || p.HidesIn(folder)(name), filepath.Join(folder, name)
		}
		if !hidden {
			t.Errorf("with %s, a walk would reach %s", entry, denied)
		}
	}
}

func TestReadOnlyPaths(t *testing.T) {
	w := newWorld(t)
	w.Write("vendor/a", "")
	w.Link("shortcut", "vendor/a")
	t.Setenv("READ_ONLY_PATHS", w.Outside+","+w.Path("vendor"))
	p := writable(t, w.Dir)
	resolves(t, p, w.Outside+"/a", Read, filepath.Join(w.Outside, "a"))
	for _, path := range []string{w.Outside + "/a", "vendor/a", "VENDOR/b", "shortcut"} {
		refused(t, p, path, Write, "READ_ONLY_PATHS")
	}
	refused(t, New(load(t, w.Dir)), "a", Write, "READ_ONLY=false")
}

// The system is the oracle: a path that it resolves is allowed if, and only if, it ends inside.
func TestResolutionAgreesWithTheSystem(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	allowed, kept := 0, 0
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 1))
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			spell := func() string {
				path := pick("", "", "", w.Dir+"/", w.Outside+"/", "../"+filepath.Base(w.Dir)+"/")
				for range 1 + random.IntN(3) {
					path += pick("a", "b", "f", "x", "y", "x", "y", "..", ".") + "/"
				}
				return strings.TrimSuffix(path, "/")
			}
			for _, top := range []string{w.Dir, w.Outside} {
				for _, folder := range []string{".", "a", "b", "a/b"} {
					w.Write(filepath.Join(top, folder, "f"), "")
					w.Link(filepath.Join(top, folder, "x"), spell())
					w.Link(filepath.Join(top, folder, "y"), spell())
				}
			}
			p := writable(t, w.Dir)
			for range 300 {
				spelled := spell()
				place, err := p.Resolve(spelled, Read)
				actual, systemErr := filepath.EvalSymlinks(w.Path(spelled))
				switch {
				case systemErr == nil && Within(w.Dir, actual):
					allowed++
					resolves(t, p, spelled, Read, actual)
				case systemErr == nil:
					kept++
					refused(t, p, spelled, Read)
				case err == nil && (!Within(w.Dir, place.Path) || RealPath(place.Path) != place.Path):
					t.Fatalf("%s gave %s", spelled, place.Path)
				}
			}
		})
	}
	if allowed < 500 || kept < 500 {
		t.Fatalf("too few paths of each kind: %d allowed, %d refused", allowed, kept)
	}
}

func TestDrawbridgeCannotRewriteItself(t *testing.T) {
	newWorld(t)
	self, err := os.Executable()
	testkit.Check(t, err)
	p := writable(t, filepath.Dir(self))
	for _, name := range []string{filepath.Base(self), "drawbridge", "shell-bridge", "filesystem-bridge.exe"} {
		refused(t, p, name, Write, "binaries")
	}
}
