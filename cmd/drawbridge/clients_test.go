package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// A step is a tool call, and text that its result must hold.
type step struct{ bridge, tool, arguments, wanted string }

var readEditUndo = []step{
	{"filesystem-bridge", "read_file", `{"path": "note.txt"}`, "1\\tgood morning"},
	{"filesystem-bridge", "edit_file", `{"path": "note.txt", "edits": [{"oldText": "morning", "newText": "evening"}]}`, "+good evening"},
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
		args := []string{"--cli", "--config", config, "--server", s.bridge, "--method", "tools/call", "--tool-name", s.tool}
		for name, value := range gjson.Parse(s.arguments).ForEach {
			args = append(args, "--tool-arg", name.Str+"="+value.String())
		}
		output, err := p.command(inspector, args...).CombinedOutput()
		testkit.Contains(t, string(output), s.wanted)
		testkit.Check(t, err)
	}
}

// A scriptedModel is a Messages API that calls each step's tool in turn.
type scriptedModel struct {
	steps []step

	mu      sync.Mutex
	results []gjson.Result
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	results := gjson.GetBytes(body, `messages.#.content.#(type=="tool_result")#|@flatten`).Array()
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"finished"}`, "end_turn"
	if strings.Contains(gjson.GetBytes(body, "tools.#.name").Raw, "mcp__") {
		m.mu.Lock()
		m.results = results
		m.mu.Unlock()
		if n := len(results); n < len(m.steps) {
			arguments, _ := json.Marshal(m.steps[n].arguments)
			block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":"mcp__%s__%s","input":{}}`, n, m.steps[n].bridge, m.steps[n].tool)
			delta, stop = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, arguments), "tool_use"
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []string{
		fmt.Sprintf(`{"type":"message_start","message":{"id":"msg_%d","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`, len(results)),
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	} {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", gjson.Get(event, "type"), event)
	}
}

func TestClaudeCodeReadsEditsAndUndoes(t *testing.T) {
	claude := testkit.Program(t, "claude", "@anthropic-ai/claude-code from npm")
	for _, negotiation := range []string{"legacy", "auto"} {
		t.Run(negotiation, func(t *testing.T) {
			p, model := newPerson(t), &scriptedModel{steps: readEditUndo}
			config := installFor(p)
			api := httptest.NewServer(model)
			defer api.Close()
			cmd := p.command(claude, "-p", "go", "--mcp-config", config, "--strict-mcp-config", "--allowedTools", "mcp__filesystem-bridge")
			cmd.Env = append(p.Env(), "ANTHROPIC_BASE_URL="+api.URL, "ANTHROPIC_API_KEY=made-up", "ENABLE_TOOL_SEARCH=false",
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "MCP_PROTOCOL_NEGOTIATION="+negotiation)
			output, err := cmd.CombinedOutput()
			testkit.Contains(t, string(output), "finished")
			testkit.Check(t, err)

			model.mu.Lock()
			defer model.mu.Unlock()
			testkit.Equal(t, len(model.results), len(model.steps))
			for i, s := range model.steps {
				testkit.Contains(t, model.results[i].Raw, s.wanted)
			}
		})
	}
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
