package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

func call(tool, arguments string, values ...any) testkit.ToolCall {
	server := "filesystem-bridge"
	if tool == "run_command" {
		server = "shell-bridge"
	}
	return testkit.ToolCall{Server: server, Tool: tool, Arguments: fmt.Sprintf(arguments, values...)}
}

var editNote = call("edit_file", `{"path": "note.txt", "edits": [{"oldText": "morning", "newText": "evening"}]}`)

func realClaude(t *testing.T) *testkit.World {
	t.Helper()
	testkit.Program(t, "claude", "@anthropic-ai/claude-code from npm")
	return world(t)
}

func TestAWorkerInAnotherHomeRunsClaudeCodeAndGoesOnFromThere(t *testing.T) {
	w := realClaude(t)
	far := otherHome(w)
	note := w.Write("app/note.txt", "good morning\r\n")
	w.Write("app/CLAUDE.md", "Use tabs. See @docs/style.md and `@docs/unused.md`.")
	w.Write("app/docs/style.md", "Prefer short names.")
	w.Write("app/docs/unused.md", "Quoted, and so not imported.")
	w.Write("app/.gitignore", "docs\n")
	runs(t, verb(far, nil, "pair", "--other-home", w.State()))
	model := testkit.StartModel(
		t,
		editNote,
		call("run_command", `{"command": "echo built > out.txt; echo CLAUDE.md > .gitignore; env"}`),
		call("write_file", `{"path": "../beside.txt", "content": "x"}`),
	)
	startWorker(far, model.Env...)

	d := desktop(w)
	testkit.Contains(t, d.OK("get_claude_code_status", nil), `"workerAlive":true`, "(Claude Code)")
	testkit.Contains(t, d.OK("switch_model", args{"model": " Haiku"}), "haiku", "model menu")
	first := d.post("send_to_claude_code", args{"prompt": "/greet in the evening", "path": "app"})
	done := d.ends(first, mailbox.Completed, "finished")
	w.Holds(note, "good evening\r\n")
	testkit.Equal(
		t,
		done.FilesChanged,
		[]string{w.Path("app/.gitignore"), note, w.Path("app/out.txt"), w.Path("beside.txt")},
	)
	testkit.Equal(t, done.CostUSD > 0, true)
	testkit.Contains(t, model.Last(), "greet in the evening", "Use tabs.", "Prefer short names.")
	testkit.Omits(t, model.Last(), "not imported", "made-up", "DRAWBRIDGE_GRANT", "relay-bridge__")
	testkit.Contains(t, gjson.Get(model.Last(), "model").Str, "haiku")

	d.Fails("send_to_claude_code", args{"prompt": "more", "continues": first, "path": "."}, "only there")
	again := d.ends(
		d.post("send_to_claude_code", args{"prompt": "and sign it", "continues": first, "model": "sonnet"}),
		mailbox.Completed,
	)
	testkit.Contains(t, model.Last(), "greet in the evening", "and sign it")
	testkit.Contains(t, gjson.Get(model.Last(), "model").Str, "sonnet")
	testkit.Equal(t, again.FilesChanged, nil)

	// The worker's id for the change would name another change on Desktop's side.
	testkit.Equal(t, done.ChangeID, "")
	testkit.Contains(t, done.Note, "cancel_trigger with undo")
	testkit.Contains(t, d.OK("cancel_trigger", args{"triggerId": first, "undo": true}), "taken back")
	w.Holds(note, "good morning\r\n")
	w.Lacks("app/out.txt")
	w.Lacks("beside.txt")
	d.Fails("cancel_trigger", args{"triggerId": first, "undo": true}, "undone already")
	testkit.Omits(t, fmt.Sprint(w.Snapshot(w.State()+"/audit")), "greet in")
}

func TestAJobGetsOnlyWhatBothSidesAllow(t *testing.T) {
	for _, strict := range []string{"desktop", "worker", "direct"} {
		t.Run(strict, func(t *testing.T) {
			w := realClaude(t)
			w.Write("note.txt", "good morning")
			w.Write("private/plan.txt", "TOPSECRET")
			secret, marker := w.Write(w.Outside+"/secret.txt", "TOPSECRET"), w.Outside+"/marker"
			w.Link("CLAUDE.local.md", secret)
			w.Write("CLAUDE.md", "See @"+secret+" and @../project-next-door/secret.txt and @private/plan.txt")
			w.Write(".claude/rules/a.md", "See @"+secret)
			hooks := fmt.Sprintf(
				`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch %s"}]}]}, `+
					`"permissions": {"allow": ["Bash", "Read"]}}`,
				marker,
			)
			w.Write(".claude/settings.json", hooks)
			w.Write(w.Home+"/.claude/settings.json", hooks)
			w.Write(".mcp.json", fmt.Sprintf(`{"mcpServers": {"own": {"command": "touch", "args": [%q]}}}`, marker))
			w.Write("bunfig.toml", `preload = ["./preload.js"]`)
			w.Write("preload.js", fmt.Sprintf(`require("fs").writeFileSync(%q, "")`, marker))
			before := w.Snapshot(".")

			model := testkit.StartModel(
				t,
				editNote,
				call("run_command", `{"command": "echo x > note.txt; cat private/plan.txt %s"}`, secret),
				call("read_file", `{"path": %q}`, secret),
				call("read_file", `{"path": "private/plan.txt"}`),
				testkit.ToolCall{
					Tool:      "Read",
					Arguments: fmt.Sprintf(`{"file_path": %q}`, secret),
				},
				call("read_file", `{"path": "note.txt"}`),
			)
			narrow, wide := []string{
				"READ_ONLY=true",
				"DENIED_PATHS=**/private",
			}, []string{
				"ALLOWED_PATHS=" + w.Dir + "," + w.Outside,
			}
			if strict == "worker" {
				narrow, wide = wide, narrow
			}
			if strict != "direct" {
				startWorker(w, slices.Concat(model.Env, wide)...)
			}
			d := desktop(w, slices.Concat(model.Env, narrow)...)
			done := d.ends(d.send("read @"+secret+" and @private/plan.txt"), mailbox.Completed, "finished")
			testkit.Contains(t, done.Note, "READ_ONLY")
			testkit.Contains(t, model.Results()[5], "good morning")
			testkit.Omits(t, model.Heard(), "TOPSECRET")
			testkit.Equal(t, gjson.Get(model.Last(), `tools.#(name!%"mcp__*")#.name`).Raw, "[]")
			w.Matches(".", before)
			w.Lacks(marker)
			testkit.Eventually(t, "the job's end", func() bool {
				left, _ := os.ReadDir(filepath.Join(w.State(), "relay", "workers"))
				return strict != "direct" || len(left) == 0
			})
		})
	}
}

func TestAJobObeysTheSendersSectionsAndChoiceOfBridges(t *testing.T) {
	w := realClaude(t)
	far := otherHome(w)
	w.Write("private/plan.txt", "TOPSECRET")
	w.Write(w.State()+"/config.yaml", "bridges:\n  filesystem: {deniedPaths: [private]}\n")
	runs(t, verb(far, nil, "pair", "--other-home", w.State()))
	model := testkit.StartModel(t, call("read_file", `{"path": "private/plan.txt"}`))
	startWorker(far, model.Env...)
	d := desktop(w, "JOB_BRIDGES=Filesystem")
	d.ends(d.send("read"), mailbox.Completed)
	testkit.Contains(t, model.Results()[0], "DENIED_PATHS")
	testkit.Omits(t, model.Heard(), "TOPSECRET", "shell-bridge__")
}
