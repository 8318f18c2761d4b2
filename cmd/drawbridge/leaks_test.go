package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// printAsJob runs a command as the first job, to its end.
func printAsJob(b *bridgetest.Bridge, command string) {
	b.T.Helper()
	b.OK("run_background", object{"command": command})
	testkit.Contains(b.T, b.OK("read_job", object{"jobId": 1, "wait": 30_000}), "classified", "[exit 0]")
}

// taskOfJob returns what get_task shows of a new task that is linked to the first job.
func taskOfJob(b *bridgetest.Bridge) string {
	b.T.Helper()
	task := bridgetest.Record[struct{ ID int }](b, "create_task", object{"title": "Look"})
	b.OK("update_task", object{"id": task.ID, "jobId": 1})
	return b.OK("get_task", object{"id": task.ID})
}

func TestOneTokenCannotReadAnothersJob(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.Write(".env", "classified\n")
	first, second := p.token("first"), p.token("second")
	endpoint, _ := p.listen("--bridges", "shell,task")
	owner, other := p.connectTo(endpoint, first), p.connectTo(endpoint, second)
	printAsJob(owner, "cat .env")
	testkit.Contains(t, taskOfJob(owner), "classified")
	testkit.Omits(t, taskOfJob(other), "classified")
	other.Fails("read_job", object{"jobId": 1}, "no job")
}

func TestAJobIsReadOnlyByABridgeThatCouldHaveReadItsSources(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	for name, test := range map[string]struct {
		command        string
		runner, reader []string
	}{
		"denied":   {"cat .env", nil, []string{"DENIED_PATHS=.env"}},
		"unfenced": {"cat ../project-next-door/notes", []string{"SANDBOX=off"}, nil},
		"variable": {"echo $WORD", []string{"PASS_ENV=WORD", "WORD=classified"}, nil},
		"folder":   {"cat ~/notes/a", []string{"READ_ONLY_PATHS=~/notes"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPerson(t)
			for _, file := range []string{".env", p.Outside + "/notes", p.Home + "/notes/a"} {
				p.Write(file, "classified\n")
			}
			start := func(bridge string, env []string) *bridgetest.Bridge {
				return p.fromConfig(bridge, append([]string{"ALLOWED_PATHS=" + p.Dir}, env...)...)
			}
			printAsJob(start("shell", test.runner), test.command)
			reader := start("shell", test.reader)
			reader.Fails("read_job", object{"jobId": 1}, "no job")
			testkit.Omits(t, reader.OK("list_jobs", nil), test.command)
			testkit.Omits(t, taskOfJob(start("task", test.reader)), "classified")

			testkit.Contains(t, start("shell", test.runner).OK("read_job", object{"jobId": 1}), "classified")
			testkit.Contains(t, taskOfJob(start("task", test.runner)), "classified")
		})
	}
}

func TestARuleCoversWhatItsLinkLeadsTo(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.runs("install", ".", "--write")
	p.Write("dotfiles/config.yaml", p.Read(p.configFile())+"deniedPaths: [.env]\n")
	testkit.Check(t, os.Remove(p.configFile()))
	p.Link(p.configFile(), p.Path("dotfiles/config.yaml"))
	p.Link(p.Home+"/.ssh/id_ed25519", p.Write("dotfiles/key", "classified"))
	p.Link("app/.env", p.Write("dotfiles/variables", "classified"))
	protected := map[string]string{
		p.Home + "/.config/fish/config.fish": "dotfiles/config.fish", p.Home + "/.local/bin/tool": "tools/tool",
		"app/.mcp.json": "shared/mcp.json", "a/b/c/d/e/.git/hooks/pre-commit": "a/b/c/d/e/scripts/check",
	}
	for link, target := range protected {
		p.Link(link, p.Write(target, "mine"))
	}
	p.Link("app/.vscode", "../editor")
	files, search := p.fromConfig("filesystem"), p.fromConfig("search")

	for _, target := range []string{"dotfiles/key", "dotfiles/variables", "dotfiles/config.yaml"} {
		files.Fails("read_file", readOf(target), "denied", "through the link")
		testkit.Omits(t, files.OK("glob_search", object{"pattern": "dotfiles/*"}), filepath.Base(target))
	}
	testkit.Omits(t, search.OK("grep_search", object{"pattern": "class.fied"}), "classified")
	files.Fails("copy_file", object{"source": "dotfiles", "destination": "copy"}, "denied")
	for _, target := range protected {
		files.OK("read_file", readOf(target))
		files.Fails("write_file", writeOf(target), "never writable", "through the link")
	}
	files.Fails("move_file", object{"source": "tools", "destination": "moved"}, "never writable")
	files.Fails("write_file", writeOf("editor/tasks.json"), "never writable")
	files.OK("write_file", writeOf("editor/launch.json"))
	files.OK("write_file", writeOf("dotfiles/notes.md"))

	p.Link(p.Home+"/.aws/credentials", p.Write("later", "classified"))
	testkit.Eventually(t, "the refusal", func() bool { return files.Try("read_file", readOf("later")).IsError })
}
