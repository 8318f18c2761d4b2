package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// These tests use the real package managers, with whatever registries this machine reaches.

// sampleProject returns the files of a project in testdata. A final .txt keeps a file from this repository's own tools.
func sampleProject(t *testing.T, name string) map[string]string {
	t.Helper()
	files, folder := map[string]string{}, os.DirFS(filepath.Join("testdata", "projects", name))
	testkit.Check(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = fs.ReadFile(folder, path)
			files[strings.TrimSuffix(path, ".txt")] = string(content)
		}
		return err
	}))
	return files
}

// A workday is a bridge on the default settings, whose person says "always" to hosts and pushes.
type workday struct {
	desk
	person   *person
	internet *testkit.Internet
}

func onWorkdays(t *testing.T, test func(t *testing.T, day workday)) {
	t.Helper()
	if os.Getenv("DRAWBRIDGE_TEST_STRICT") != "full" {
		t.Skip("this test downloads packages; .ci/full runs it")
	}
	inModes(t, proxiedModes[:2], func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		day := workday{person: &person{}, internet: testkit.StartInternet(t)}
		day.person.agrees.Store(true)
		day.person.always.Store(true)
		day.internet.PassesOn = true
		startForge(w, day.internet)
		home, _ := os.UserHomeDir()
		w.Write(w.Home+"/.profile", "export PATH='"+os.Getenv("PATH")+"' RUSTUP_HOME='"+home+"/.rustup'\n")
		t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", w.Home).Run() }) // Go's modules are read-only.
		day.desk = m.open(w, day.person.answer, append(day.internet.Env, "SHELL=/bin/sh", "TIMEOUT=10m")...)
		test(t, day)
	})
}

// finishes runs a line that must succeed, however long it takes, with nothing refused.
func (s session) finishes(command string) string {
	s.T.Helper()
	output := s.run(command)
	for running := regexp.MustCompile(`\[job (\d+) running\]$`); running.MatchString(output); {
		testkit.Omits(s.T, output, "[fence")
		output += s.OK("read_job", args{"jobId": s.number(running.String(), output), "wait": 30_000})
	}
	if !strings.HasSuffix(output, "[exit 0]") || strings.Contains(output, "[fence") {
		s.T.Fatalf("%s\ngives:\n%s", command, output[max(0, len(output)-3000):])
	}
	return output
}

// personRuns runs a line as the person would in their own terminal.
func (day workday) personRuns(command string) {
	day.T.Helper()
	cmd := exec.Command("sh", "-lc", command)
	cmd.Dir, cmd.Env = day.Dir, append(day.Env(), day.internet.Env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		day.T.Fatalf("the person's %s: %v\n%s", command, err, output)
	}
}

func TestADaysWorkOnTheDefaults(t *testing.T) {
	const linkHook = "printf '#!/bin/sh\\necho hook ran\\n' > hook && chmod +x hook && mv hook .git/hooks/pre-commit"
	for name, project := range map[string]struct{ install, test, serve string }{
		"node": {"npm install", "npm test", "npm start"},
		"python": {
			"uv sync && uv run pre-commit install", "uv run pytest -q", "uv run flask --app site_app run",
		},
		"rust": {"cargo fetch && " + linkHook, "cargo test", "cargo run"},
		"go":   {"go mod tidy && " + linkHook, "go test ./...", "go run ."},
		"java": {"mvn -B -q compile && " + linkHook, "mvn -B -q test", "java -cp target/classes Site"},
	} {
		t.Run(name, func(t *testing.T) {
			onWorkdays(t, func(t *testing.T, day workday) {
				t.Helper()
				publish(day.World, "site.git", sampleProject(t, name))
				day.finishes("git clone https://git.site.test/site.git .")
				day.finishes(project.install)
				day.finishes(project.test)

				job, reply := day.serve(project.serve, "(?i)listening|Running on")
				page, err := get(t, day.number(listening, reply), "")
				testkit.Check(t, err)
				testkit.Contains(t, page, "served")
				day.OK("stop_job", args{"jobId": job})

				commit := "git switch -c topic && echo more > notes && git add -A && git commit -m second"
				testkit.Contains(t, day.finishes(commit), "hook ran")
				day.finishes("git push -u origin topic")
				testkit.Equal(
					t,
					git(day.World, "-C", day.Outside+"/site.git", "log", "-1", "--format=%s", "topic"),
					"second\n",
				)

				expected := regexp.MustCompile(
					`reach this host|fetch from this repository|Push to|\.git/hooks/|hooksPath|\.husky`,
				)
				for _, question := range day.person.asked {
					if !expected.MatchString(question) {
						t.Errorf("the person was asked: %s", question)
					}
				}
				t.Logf("the person was asked %d times", day.person.count())
			})
		})
	}
}

func TestADaysWorkWithOtherPackageManagers(t *testing.T) {
	for name, c := range map[string]struct{ project, line string }{
		"yarn": {"node", "yarn add --ignore-scripts is-odd@3 && yarn test"},
		"pip": {
			"python", "python3 -m venv env && env/bin/pip install flask pytest && env/bin/pytest -q test_site.py",
		},
		"poetry": {"python", "poetry add --group tests pytest && poetry run pytest -q"},
		"gradle": {"java", "gradle --no-daemon test"},
	} {
		t.Run(name, func(t *testing.T) {
			onWorkdays(t, func(t *testing.T, day workday) {
				t.Helper()
				for path, content := range sampleProject(t, c.project) {
					day.Write(path, content)
				}
				day.finishes(c.line)
			})
		})
	}
}

func TestADaysWorkTakesTurnsWithThePersonsPnpm(t *testing.T) {
	onWorkdays(t, func(t *testing.T, day workday) {
		t.Helper()
		for _, folder := range []string{"fresh", "used"} {
			day.Write(folder+"/package.json", "{}")
		}
		day.personRuns("cd used && pnpm add is-number@7")
		for _, folder := range []string{"fresh", "used"} {
			day.finishes("cd " + folder + " && pnpm add is-odd@3 && node -e 'require(`is-odd`)'")
			day.personRuns("cd " + folder + " && pnpm add is-even@1 && node -e 'require(`is-odd`); require(`is-even`)'")
		}
	})
}

func TestADaysWorkUsesWhatHasBeenDownloaded(t *testing.T) {
	onWorkdays(t, func(t *testing.T, day workday) {
		t.Helper()
		for _, name := range []string{"go", "rust"} {
			for path, content := range sampleProject(t, name) {
				day.Write(name+"/"+path, content)
			}
		}
		day.personRuns("cd rust && cargo fetch")
		day.finishes("cd go && go mod tidy && go mod download")

		day.desk = day.open(day.World, nil, "SHELL=/bin/sh", "NETWORK=false")
		day.finishes("cd go && go vet")
		day.finishes("cd rust && cargo check --offline")
		testkit.HeavyProgram(t, "gopls", "gopls")
		built, err := testkit.Build("search-bridge")
		testkit.Check(t, err)
		defer os.RemoveAll(built)
		search := exec.Command(filepath.Join(built, "search-bridge"))
		search.Env = bridgetest.Command(day.World, nil, "PASS_ENV=GORACE", "SHELL=/bin/sh", "NETWORK=false").Env
		definition := bridgetest.Connect(day.World, search, "").OK("code_analysis", args{
			"action": "definition", "path": day.Path("go/main.go"), "symbol": "NewString",
		})
		testkit.Contains(t, definition, "version4.go")

		day.desk = day.open(day.World, day.person.answer, append(day.internet.Env, "SHELL=/bin/sh")...)
		day.finishes("cd rust && cargo add semver@1 && cargo check")
		day.personRuns("cd rust && cargo check")
	})
}

func TestADaysWorkRunsThePersonsPreCommitHooks(t *testing.T) {
	onWorkdays(t, func(t *testing.T, day workday) {
		t.Helper()
		publish(day.World, "public-hooks.git", map[string]string{
			".pre-commit-hooks.yaml": "- {id: greet, name: hook ran, entry: 'true', language: system}\n",
		})
		revision := strings.TrimSpace(git(day.World, "-C", day.Outside+"/public-hooks.git", "rev-parse", "HEAD"))
		day.Write(".pre-commit-config.yaml",
			"repos: [{repo: 'https://git.site.test/public-hooks.git', rev: "+revision+", hooks: [{id: greet}]}]\n")
		day.personRuns("git init -q && pre-commit install && git add -A && git commit -m first")
		testkit.Contains(t, day.finishes("touch notes && git add -A && git commit -m second"), "hook ran", "Passed")
		day.personRuns("touch more && git add -A && git commit -m third")
	})
}
