package testkit

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// A ToolCall is one step of a Model. With no Server, it is to a tool of Claude Code's own.
type ToolCall struct{ Server, Tool, Arguments string }

// A Model is a Messages API that makes each call in turn, and then says "finished".
type Model struct {
	// Env points Claude Code at it.
	Env   []string
	calls []ToolCall

	mu        sync.Mutex
	all, last string
}

// StartModel serves a Model on loopback until the test ends.
func StartModel(t testing.TB, calls ...ToolCall) *Model {
	t.Helper()
	m := &Model{calls: calls}
	api := httptest.NewServer(m)
	t.Cleanup(api.Close)
	m.Env = []string{
		"ANTHROPIC_BASE_URL=" + api.URL,
		"ANTHROPIC_API_KEY=made-up",
		"ENABLE_TOOL_SEARCH=false",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
	return m
}

const toolResults = `messages.#.content.#(type=="tool_result")#|@flatten`

// Heard returns the bodies of all requests so far, joined.
func (m *Model) Heard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.all
}

// Last returns the newest request that offered tools.
func (m *Model) Last() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

// Results returns the JSON of each call's result.
func (m *Model) Results() (all []string) {
	for _, result := range gjson.Get(m.Last(), toolResults).Array() {
		all = append(all, result.Raw)
	}
	return all
}

// ServeHTTP answers with the next call that has no result yet, as a stream of events.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	done := len(gjson.GetBytes(body, toolResults).Array())
	offersTools := gjson.GetBytes(body, "tools.#").Int() > 0
	m.mu.Lock()
	defer m.mu.Unlock()
	m.all += string(body)
	if offersTools {
		m.last = string(body)
	}

	block := `{"type":"text","text":""}`
	delta := `{"type":"text_delta","text":"finished"}`
	stop := "end_turn"
	if offersTools && done < len(m.calls) {
		call := m.calls[done]
		name := call.Tool
		if call.Server != "" {
			name = "mcp__" + call.Server + "__" + call.Tool
		}
		arguments, _ := json.Marshal(call.Arguments)
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, done, name)
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, arguments)
		stop = "tool_use"
	}
	const start = `{"type":"message_start","message":{"id":"msg_%d","type":"message","role":"assistant",` +
		`"model":%q,"content":[],"usage":{"input_tokens":1000,"output_tokens":1}}}`
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []string{
		fmt.Sprintf(start, len(m.all), gjson.GetBytes(body, "model").Str),
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	} {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", gjson.Get(event, "type"), event)
	}
}
