package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestThePersonSeesAndFreesWhatFillsTheUndoStore(t *testing.T) {
	p := newPerson(t)
	cmd := exec.Command(filepath.Join(built, "filesystem-bridge"), "--read-only=false", p.Dir)
	cmd.Env = append(p.Env(), "UNDO_MAX_SIZE=5MB")
	b := bridgetest.Connect(p.World, cmd, "")
	b.OK("delete_file", bridgetest.Args{"path": p.Write("huge.bin", strings.Repeat("x", 5<<20-10_000))})
	overwrite := bridgetest.Args{"path": p.Write("small.txt", strings.Repeat("x", 100_000)), "content": "new"}
	b.OK("write_file", overwrite)

	deleteLarge := bridgetest.Args{"path": p.Write("large.bin", strings.Repeat("x", 1<<20))}
	b.Fails("delete_file", deleteLarge, "drawbridge changes --largest", "drawbridge changes --drop ID", "for good")
	testkit.Contains(t, p.runs("changes", "--largest", "-n", "1"), "KEPT", "4.99MiB", "huge.bin")
	testkit.Contains(t, p.runs("changes", "--drop", "1"), "4.99MiB")
	listed := p.runs("changes", "--json")
	testkit.Equal(t, gjson.Get(listed, "#.keptBytes").Raw, "[100000,0]")
	testkit.Equal(t, gjson.Get(listed, "1.dropped").Bool(), true)
	testkit.Contains(t, p.expect(1, []string{"changes", "--drop", "1"}), "keeps no files")

	b.Fails("undo_change", bridgetest.Args{"changeId": "1"}, "dropped")
	testkit.Contains(t, b.OK("delete_file", deleteLarge), "[change 3]")
	b.OK("undo_change", bridgetest.Args{"changeId": "2"})
	p.Holds("small.txt", strings.Repeat("x", 100_000))
	var recorded []string
	for _, entry := range b.Chain() {
		if entry.Tool == "changes --drop" {
			recorded = append(recorded, entry.Kind)
		}
	}
	testkit.Equal(t, recorded, []string{"start", "end"})
}

func TestARunOfEditsAndCommandsIsShownAndRewound(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	g := p.serve("--bridges", "filesystem,shell")
	run := func(line string) { testkit.Contains(t, g.OK("run_command", object{"command": line}), "[exit 0]") }
	g.OK("write_file", object{"path": "src/a.txt", "content": "one\n"})
	g.OK("write_file", object{"path": "gone.txt", "content": "back\n"})
	kept := p.Snapshot(".")
	g.OK("undo_change", nil)
	run("echo two >> src/a.txt; echo new > src/b.txt")
	g.OK("edit_file", object{"path": "src/a.txt", "edits": []object{{"oldText": "two", "newText": "three"}}})
	run("mv src lib; echo other > c.txt")
	g.OK("write_file", object{"path": "undone.txt", "content": ""})
	g.OK("undo_change", nil)

	testkit.Contains(t, p.runs("changes"), "mv src lib; echo other > c.txt (1 added, 1 moved)")
	testkit.Contains(t, p.runs("changes", "--diff", "6"), "moved "+p.Path("src")+" to "+p.Path("lib"), "+other")
	testkit.Contains(t, p.runs("undo", "6", "--path", p.Path("lib")), "at "+p.Path("lib"))
	p.Holds("c.txt", "other\n")
	// The command's own version is found again behind the later edit.
	testkit.Contains(t, p.runs("changes", "--diff", "4", p.Path("src/a.txt")), " one\n+two")
	testkit.Contains(t, p.runs("changes", "--diff", "5"), "-two\n+three")

	p.Write("src/b.txt", "theirs\n")
	testkit.Contains(t, p.expect(1, []string{"undo", "--to", "2"}), "b.txt\" has changed since", "Stopped at change 4")
	p.Write("src/b.txt", "new\n")
	p.runs("undo", "--to", "2")
	p.Matches(".", kept)
	testkit.Contains(t, p.runs("undo", "--to", "2"), "Nothing has changed since change 2")
	testkit.Contains(t, p.fails("undo", "--to", "99"), `no change "99"`)
}

func TestThePersonSeesAndUndoesARelayedJobAsOneChange(t *testing.T) {
	testkit.Program(t, "claude", "@anthropic-ai/claude-code from npm")
	t.Parallel()
	p := newPerson(t)
	before := p.Snapshot(".")
	writing := func(arguments string) testkit.ToolCall {
		return testkit.ToolCall{Server: "filesystem-bridge", Tool: "write_file", Arguments: arguments}
	}
	model := testkit.StartModel(t,
		writing(`{"path": "a.txt", "content": "one"}`),
		writing(`{"path": "a.txt", "content": "two"}`),
	)
	p.env = slices.Concat(p.env, model.Env, []string{"ALLOWED_PATHS=" + p.Dir, "READ_ONLY=false"})
	job := p.runs("relay", "send", "--path", p.Dir, "--wait", "--json", "write")
	testkit.Equal(t, gjson.Get(job, "changeId").Str, "3")
	testkit.Contains(t, p.runs("changes"), "job "+gjson.Get(job, "triggerId").Str+" (2 changes as one)")
	testkit.Contains(t, p.runs("changes", "--diff", "3"), "added "+p.Path("a.txt"), "+two")
	p.runs("undo", "3")
	p.Matches(".", before)
	p.runs("undo", "6")
	p.Holds("a.txt", "two")
	p.runs("audit", "verify")
}

func TestOneFileOfAReplacementIsUndoneByItself(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write("a.txt", "old")
	p.Write("b.txt", "old")
	g := p.serve("--bridges", "filesystem,search")
	g.OK("replace_in_files", object{"pattern": "old", "replacement": "new", "dryRun": false})
	g.OK("undo_change", object{"path": "a.txt"})
	p.Holds("a.txt", "old")
	p.Holds("b.txt", "new")
	g.OK("undo_change", nil)
	p.Holds("b.txt", "old")
}

func TestWhatAPluginChangesCanBeUndone(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	testkit.Program(t, "mcp-server-memory", "@modelcontextprotocol/server-memory from npm")
	t.Parallel()
	for _, fence := range []string{"sandbox: true", "sandbox: false"} {
		p := newPerson(t)
		graph := p.Write("graph.jsonl", "")
		p.plugin("notes.yaml", "command: mcp-server-memory\nenv: {MEMORY_FILE_PATH: "+graph+"}\n"+fence)
		p.plugin("wipe.yaml", "description: Removes.\ncommand: [rm, notes.txt]\narguments: {}\n"+fence)
		g := p.serve("--bridges", "filesystem,plugins")
		g.OK("notes_read_graph", nil)
		p.Write("notes.txt", "the person's, between two calls")
		entities := object{"entities": []object{{"name": "a", "entityType": "b", "observations": []string{}}}}
		testkit.Contains(t, g.OK("notes_create_entities", entities), "\n[change 1: 1 changed]")
		testkit.Omits(t, g.OK("notes_read_graph", nil), "[change")
		testkit.Contains(t, g.OK("wipe", nil), "\n[change 2: 1 removed]")
		p.runs("undo")
		p.runs("undo")
		p.Holds("graph.jsonl", "")
		p.Holds("notes.txt", "the person's, between two calls")
	}
}

func TestDoctorPointsToWhatWasSetAsideAndToDeniedFilesInHistory(t *testing.T) {
	t.Parallel()
	git := testkit.Program(t, "git", "git")
	p := newPerson(t)
	p.Write(p.State()+"/set-aside/.mcp.json.20260101-120000.000000.aside", "theirs")
	p.Write(p.State()+"/config.yaml", "allowedPaths: ['"+p.Dir+"']\ndeniedPaths: [.env]\n")
	p.Write("tracked/.env", "")
	p.Write("untracked/.env", "")
	for _, arguments := range [][]string{{"init", "-q"}, {"add", "tracked/.env"}} {
		testkit.Check(t, p.command(git, append([]string{"-C", p.Dir}, arguments...)...).Run())
	}
	report := p.expect(1, []string{"doctor"})
	testkit.Contains(
		t,
		report,
		"holds 1 file that an earlier release took",
		"git tracks "+p.Path("tracked/.env")+", so",
		"undo of commands",
	)
	p.Holds(p.State()+"/set-aside/.mcp.json.20260101-120000.000000.aside", "theirs")
}
