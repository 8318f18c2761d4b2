package relay

import (
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestReadTranscript(t *testing.T) {
	const stream = `{"type":"system","session_id":"s1","mcp_servers":[{"name":"a","status":"failed"},{"name":"b"}]}
not JSON
{"type":"system","subtype":"api_retry"}
{"type":"assistant","message":{"content":[{"type":"text"},{"type":"tool_use","name":"mcp__a__write_file"}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":[{"text":"[change 7] [change 8]"}]}]}}
{"type":"user","message":{"content":[{"type":"text","content":"[change 9]"}]}}
{"type":"result","subtype":"success","result":"done"}`
	var progress []string
	got := readTranscript(strings.NewReader(stream), func(line string) { progress = append(progress, line) })
	testkit.Equal(t, got.session, "s1")
	testkit.Equal(t, got.failedServers, []string{"a"})
	testkit.Equal(t, got.changeIDs, []string{"7", "8"})
	testkit.Equal(t, progress, []string{
		"the model's service does not answer; Claude Code is trying again",
		"1 tool call so far, the last to write_file",
	})
	testkit.Check(t, got.failure())
}

func TestAFailedJobIsNamedByItsBestReason(t *testing.T) {
	for fields, want := range map[string]string{
		`"subtype":"success","is_error":true,"result":"no credit"`: "no credit",
		`"subtype":"error_during_execution","errors":["crashed"]`:  "crashed",
		`"subtype":"error_max_turns"`:                              "error_max_turns",
	} {
		got := readTranscript(strings.NewReader(`{"type":"result",`+fields+`}`), nil)
		testkit.Fails(t, got.failure(), want)
	}
}
