package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// A step is a tool call, and text that its result must hold.
type step struct{ bridge, tool, arguments, wanted string }

var readEditUndo = []step{
	{"filesystem-bridge", "read_file", `{"path": "note.txt"}`, "1\\tgood morning"},
	{
		"filesystem-bridge",
		"edit_file",
		`{"path": "note.txt", "edits": [{"oldText": "morning", "newText": "evening"}]}`,
		"+good evening",
	},
	{"filesystem-bridge", "read_file", `{"path": "note.txt"}`, "1\\tgood evening"},
	{"filesystem-bridge", "undo_change", `{}`, "Undid change 1"},
	{"filesystem-bridge", "list_changes", `{}`, "undoneBy"},
}

// installFor gives a config in which the bridges are installed, and checks afterwards that all was undone and recorded.
func installFor(p *person) (config string) {
	p.T.Helper()
	p.Write("note.txt", "good morning\r\n")
	config = p.Outside + "/client.json"
	p.runs("install", ".", "--write", "--config", config)
	p.T.Cleanup(func() {
		p.Holds("note.txt", "good morning\r\n")
		testkit.Contains(p.T, p.runs("audit", "verify"), "PASS")
	})
	return config
}

func TestTheInspectorReadsEditsAndUndoes(t *testing.T) {
	inspector := testkit.Program(t, "mcp-inspector", "@modelcontextprotocol/inspector from npm")
	p := newPerson(t)
	config := installFor(p)
	for _, s := range readEditUndo {
		args := []string{
			"--cli",
			"--config",
			config,
			"--server",
			s.bridge,
			"--method",
			"tools/call",
			"--tool-name",
			s.tool,
		}
		for name, value := range gjson.Parse(s.arguments).ForEach {
			args = append(args, "--tool-arg", name.Str+"="+value.String())
		}
		output, err := p.command(inspector, args...).CombinedOutput()
		testkit.Contains(t, string(output), s.wanted)
		testkit.Check(t, err)
	}
}

func TestClaudeCodeReadsEditsAndUndoes(t *testing.T) {
	claude := testkit.Program(t, "claude", "@anthropic-ai/claude-code from npm")
	for _, negotiation := range []string{"legacy", "auto"} {
		t.Run(negotiation, func(t *testing.T) {
			p := newPerson(t)
			config := installFor(p)
			var calls []testkit.ToolCall
			for _, s := range readEditUndo {
				calls = append(calls, testkit.ToolCall{Server: s.bridge, Tool: s.tool, Arguments: s.arguments})
			}
			model := testkit.StartModel(t, calls...)
			cmd := p.command(claude, "-p", "go", "--mcp-config", config, "--strict-mcp-config", "--allowedTools",
				"mcp__filesystem-bridge")
			cmd.Env = append(append(p.Env(), model.Env...), "MCP_PROTOCOL_NEGOTIATION="+negotiation)
			output, err := cmd.CombinedOutput()
			testkit.Contains(t, string(output), "finished")
			testkit.Check(t, err)

			testkit.Equal(t, len(model.Results()), len(calls))
			for i, s := range readEditUndo {
				testkit.Contains(t, model.Results()[i], s.wanted)
			}
		})
	}
}

func TestTheRelaysHookTellsClaudeCodeOnceAndLeavesOtherHooks(t *testing.T) {
	claude := testkit.Program(t, "claude", "@anthropic-ai/claude-code from npm")
	p := newPerson(t)
	const own = `{
  "model": "opus",
  "hooks": {
    "Stop": [
      {
        "hooks": [
          {
            "type": "command",
            "command": "true"
          }
        ]
      }
    ]
  }
}
`
	settings := p.Write(p.Home+"/.claude/settings.json", own)
	p.Write(
		p.Home+"/.claude.json",
		fmt.Sprintf(
			`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["made-up"]}, `+
				`"projects": {%q: {"hasTrustDialogAccepted": true}}}`,
			p.Dir,
		),
	)
	p.runs("install", ".", "--bridges", "relay", "--client", "claude-code")
	installed := p.Read(settings)
	testkit.Contains(t, p.runs("install", "--bridges", "relay", "--client", "claude-code"),
		"settings.json is up to date")
	p.Holds(settings, installed)
	testkit.Equal(t, gjson.Get(p.Read(p.Home+"/.claude.json"), "mcpServers.relay-bridge.env.RELAY_SIDE").Str, "code")

	id := strings.TrimSpace(p.runs("relay", "send", "--as", "notice", "the plan is in plan.md"))
	model := testkit.StartModel(t)
	p.env = append(p.env, model.Env...)
	p.does(claude, "-p", "go") // a script's must leave it alone
	testkit.Omits(t, model.Heard(), "plan.md")
	term := p.terminalOf(claude, "go")
	term.shows("finished")
	testkit.Equal(t, strings.Count(model.Last(), "the plan is in plan.md"), 1)
	term.press("/exit", "Enter")
	term.shows("ended with 0")
	testkit.Contains(t, p.runs("relay", "status", id), "delivered")
	p.runs("uninstall")
	p.Holds(settings, own)
}

func TestARelayedJobGetsOnlyTheBridgesThatDesktopHas(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	config := p.Outside + "/client.json"
	for _, step := range [][2]string{
		{"install . --bridges relay", "filesystem"},
		{"install --bridges shell,task", "filesystem,shell,task"},
		{"uninstall --bridges shell", "filesystem,task"},
	} {
		p.runs(append(strings.Fields(step[0]), "--config", config)...)
		testkit.Equal(t, gjson.Get(p.Read(config), "mcpServers.relay-bridge.env.JOB_BRIDGES").Str, step[1])
	}
}

func TestCallLeavesOnlyItsOwnCallOnTheChain(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.runs("call", "read_graph")
	testkit.Equal(t, strings.Count(p.chain(), `"kind":`), 1)
	testkit.Contains(t, p.fails("call", "write_file", `{"path": "a", "content": ""}`), "READ_ONLY")
}

func TestALinkedConfigAndABrokenNeighbour(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write(filepath.Join(filepath.Dir(p.desktopConfig()), "Preferences"), "")
	p.Link(p.desktopConfig(), p.Path("dotfiles/claude.json"))
	p.runs("install", ".")
	testkit.Contains(t, p.Read("dotfiles/claude.json"), "filesystem-bridge")
	p.Write(p.Home+"/.cursor/mcp.json", `{"mcpServers": {`)
	testkit.Contains(t, p.fails("uninstall"), "mcp.json was left as it is")
	testkit.Omits(t, p.Read("dotfiles/claude.json"), "filesystem-bridge")
}
