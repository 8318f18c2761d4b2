package relay

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// changePattern captures the undo store's id in the reply of a tool that has changed files.
var changePattern = lazy.Regexp(`\[change (\d+)[\]:]`)

// A transcript is what is kept of the stream of JSON events that Claude Code prints.
type transcript struct {
	session       string
	toolCalls     int
	changeIDs     []string     // the undo store's ids of the changes that the job's tools made
	failedServers []string     // the bridges that did not start
	result        gjson.Result // the event that ends the job, if it has come
}

// readTranscript reads Claude Code's stream to its end, and calls report with each line of progress.
func readTranscript(stream io.Reader, report func(string)) (t transcript) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 256<<20)
	for lines.Scan() {
		t.add(gjson.Parse(lines.Text()), report)
	}
	_, _ = io.Copy(io.Discard, stream) // After a line that is too long, the writer must still be able to end.
	return t
}

// add takes one event of the stream, and ignores any that it does not know.
func (t *transcript) add(event gjson.Result, report func(string)) {
	t.session = cmp.Or(event.Get("session_id").Str, t.session)
	switch event.Get("type").Str {
	case "system":
		for _, name := range event.Get(`mcp_servers.#(status=="failed")#.name`).Array() {
			t.failedServers = append(t.failedServers, name.Str)
		}
		if event.Get("subtype").Str == "api_retry" {
			report("the model's service does not answer; Claude Code is trying again")
		}
	case "assistant":
		for _, name := range event.Get(`message.content.#(type=="tool_use")#.name`).Array() {
			t.toolCalls++
			parts := strings.Split(name.Str, "__") // as in mcp__SERVER__TOOL
			tool := parts[len(parts)-1]
			report(fmt.Sprintf("%s so far, the last to %.60s", reply.Count(t.toolCalls, "tool call"), tool))
		}
	case "user":
		for _, result := range event.Get(`message.content.#(type=="tool_result")#.content`).Array() {
			for _, found := range changePattern().FindAllStringSubmatch(result.Raw, 10) {
				t.changeIDs = append(t.changeIDs, found[1])
			}
		}
	case "result":
		t.result = event
	}
}

// failure returns the error that the result event reports, or nil if the job succeeded.
func (t *transcript) failure() error {
	subtype := t.result.Get("subtype").Str
	if subtype == "success" && !t.result.Get("is_error").Bool() {
		return nil
	}
	return errors.New(cmp.Or(t.result.Get("result").Str, t.result.Get("errors.0").Str, subtype))
}
