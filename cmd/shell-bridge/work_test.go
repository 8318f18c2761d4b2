package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// toolchainVariables say where the real home folder's toolchains are, as a person's profile would.
func toolchainVariables() []string {
	home, _ := os.UserHomeDir()
	modules, _ := exec.Command("go", "env", "GOMODCACHE").Output()
	return []string{"PYENV_ROOT=" + filepath.Join(home, ".pyenv"), "GOMODCACHE=" + strings.TrimSpace(string(modules))}
}

func startWithToolchains(w *testkit.World, env ...string) session {
	return startIn(w, append(env, toolchainVariables()...)...)
}

func git(w *testkit.World, arguments ...string) string {
	w.T.Helper()
	cmd := exec.Command(testkit.Program(w.T, "git", "git"), arguments...)
	cmd.Dir, cmd.Env = w.Dir, w.Env()
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.T.Fatalf("git %v: %v\n%s", arguments, err, output)
	}
	return string(output)
}

func TestADevelopersWorkNeedsNoFurtherSetting(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		for _, program := range []string{"go", "npm", "python3", "make", "gcc"} {
			testkit.Program(t, program, program)
		}
		w.Dir = filepath.Join(w.Home, "work", "project")
		// The module needs one from the module cache, in the version that this project has.
		version, err := exec.Command("go", "list", "-m", "github.com/docker/go-units").Output()
		testkit.Check(t, err)
		sums, err := os.ReadFile("../../go.sum")
		testkit.Check(t, err)
		for name, content := range map[string]string{
			"go/go.mod": "module example\n\ngo 1.21\n\nrequire " + string(version), "go/go.sum": string(sums),
			"go/main.go": "package main\n\nimport units \"github.com/docker/go-units\"\n\n" +
				"func main() { println(units.BytesSize(2048)) }\n",
			"go/main_test.go": "package main\n\nimport \"testing\"\n\n" +
				"func TestMain_(t *testing.T) { t.TempDir(); main() }\n",
			"js/package.json":                 `{"name": "example", "scripts": {"test": "node --test"}}`,
			"js/node_modules/double/index.js": "module.exports = n => 2 * n",
			"js/a.test.js": "require('node:test')('doubles', " +
				"() => require('assert').equal(require('double')(2), 4))",
			"c/Makefile": "hello: hello.c\n\tgcc -o $@ $<\n",
			"c/hello.c":  "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n",
			w.Home + "/.gitconfig": "[includeIf \"gitdir:~/work/\"]\npath = .identity\n[commit]\ngpgsign = true\n" +
				"[http]\nextraHeader = Authorization: classified\n",
			w.Home + "/.identity":          "[user]\nname = Test Author\nemail = author@example.com\n",
			w.Home + "/.config/git/ignore": "env\nexample\nhello\n",
		} {
			w.Write(name, content)
		}
		git(w, "init", "-q")
		s := startWithToolchains(w, sandbox, "ALLOWED_PATHS="+w.Dir)
		finishes := func(command string) string {
			t.Helper()
			job, output := s.background(line(command)), ""
			for !strings.Contains(output, "[exit ") {
				output += s.OK("read_job", args{"jobId": job, "wait": 30_000})
			}
			testkit.Contains(t, output, "[exit 0]")
			testkit.Omits(t, output, "[fence", "warning")
			return output
		}
		testkit.Contains(t, finishes("cd go && go build && ./example && go test -vet=off"), "2KiB", "PASS")
		testkit.Contains(t, finishes("cd js && npm test"), "pass 1")
		testkit.Contains(t, finishes("python3 -m venv env && env/bin/pip --version"), w.Path("env"))
		testkit.Contains(t, finishes("make -C c && c/hello"), "built")
		testkit.Omits(
			t,
			finishes("git add -A && git commit -qm first && git switch -qc topic && git stash list && git config -l"),
			"classified",
		)
		testkit.Equal(t, git(w, "log", "--format=%an <%ae>: %s"), "Test Author <author@example.com>: first\n")
		testkit.Omits(t, git(w, "ls-files"), "pyvenv.cfg")
	})
}

func TestCommandsHaveAHomeOfTheirOwn(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		w.Write(w.Home+"/code/readme", "allowed\n")
		w.Write(w.Home+"/.npmrc", "classified")
		w.Write(w.Home+"/Documents/letter", "classified")
		w.Write(w.Home+"/.nvm/version", "toolchain\n")
		allowed := "ALLOWED_PATHS=" + w.Home + "/code"
		s := startIn(w, sandbox, allowed)
		s.works("mkdir -p ~/.config/any-tool && echo kept > ~/.config/any-tool/state")
		testkit.Equal(t, s.works("cat ~/code/readme ~/.nvm/version"), "allowed\ntoolchain\n")
		s.fails("cat ~/.npmrc")
		s.fails("cat ~/Documents/letter", "[fence: ", w.Home+"/Documents")
		s.fails("echo > ~/.nvm/version")
		testkit.Contains(t, s.works("echo > ~/report.txt"), "[~/report.txt is in the commands' own home folder")
		w.Lacks(w.Home + "/.config")
		w.Lacks(w.Home + "/report.txt")

		// Another bridge has the same home, unless its policy differs.
		testkit.Equal(t, startIn(w, sandbox, allowed).works("cat ~/.config/any-tool/state"), "kept\n")
		startIn(w, sandbox).fails("cat ~/.config/any-tool/state")

		s.works("rm -rf $XDG_CACHE_HOME/*")
		testkit.Equal(t, s.works("cat ~/code/readme; test -x $GIT_EXEC_PATH/git-remote-https"), "allowed\n")
	})
}
