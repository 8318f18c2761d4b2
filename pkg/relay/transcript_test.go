package relay

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

// readStream returns the transcript of some events, the lines that it reported, and why it stopped the job, if it did.
func readStream(events ...string) (got *transcript, lines []string, stopped error) {
	got = &transcript{report: func(progress mailbox.Progress) { lines = append(lines, progress.Line) }}
	got.read(strings.NewReader(strings.Join(events, "\n")), func(cause error) { stopped = cause })
	return got, lines, stopped
}

func toolUse(tool, input string) string {
	return `{"type":"assistant","message":{"content":[{"type":"tool_use","name":"mcp__a__` + tool + `","input":` +
		input + `}]}}`
}

func retry(status, kind string) string {
	return `{"type":"system","subtype":"api_retry","error_status":` + status + `,"error":"` + kind + `"}`
}

func TestReadTranscript(t *testing.T) {
	got, lines, stopped := readStream(
		`{"type":"system","session_id":"s1","mcp_servers":[{"name":"a","status":"failed"},{"name":"b"}]}`,
		`not JSON`,
		`{"type":"system","subtype":"api_retry"}`,
		`{"type":"assistant","message":{"content":[{"type":"text","text":"First\nthe file."}]}}`,
		toolUse("write_file", `{"content":"private","path":"a.txt"}`),
		`{"type":"user","message":{"content":[{"type":"tool_result","is_error":true,"content":"it is denied"}]}}`,
		toolUse("run_command", `{"command":"TOKEN=ghp_`+strings.Repeat("a1B2", 9)+` make"}`),
		`{"type":"user","message":{"content":[{"type":"tool_result","content":"private"}]}}`,
		`{"type":"result","subtype":"success","result":"done"}`,
	)
	testkit.Check(t, stopped)
	testkit.Check(t, got.failure())
	testkit.Equal(t, got.session, "s1")
	testkit.Equal(t, got.failedServers, []string{"a"})
	testkit.Equal(t, got.steps, []string{
		"says: First the file.", "write_file a.txt", "failed: it is denied", "run_command TOKEN=[REDACTED] make",
	})
	testkit.Equal(t, lines[0], "the model's service does not answer; Claude Code is trying again")
	testkit.Equal(t, lines[2], "1 tool call so far, the last to write_file")
}

func TestOnlyTheLatestStepsAreKept(t *testing.T) {
	var events []string
	for i := range 25 {
		events = append(events, toolUse("read_file", fmt.Sprintf(`{"path":"%d"}`, i)))
	}
	got, _, _ := readStream(events...)
	testkit.Equal(t, len(got.steps), maxSteps)
	testkit.Equal(t, got.steps[maxSteps-1], "read_file 24")
}

func TestOnlyARepeatedRefusalStopsAJob(t *testing.T) {
	refused, busy := retry("401", "authentication_failed"), retry("429", "rate_limit")
	for _, c := range []struct {
		events     []string
		line, stop string
	}{
		{events: []string{refused, refused}, stop: "answers 401 (authentication_failed); the person signs in"},
		{events: slices.Repeat([]string{retry("null", "authentication_failed")}, 2), stop: "sign-in"},
		{events: slices.Repeat([]string{retry("403", "")}, 2), stop: "403 (Forbidden)"},
		{events: []string{refused, toolUse("read_file", "{}"), refused}, line: "401"},
		{events: []string{busy, busy, busy}, line: "answers 429 (rate_limit); Claude Code is trying again"},
		{events: slices.Repeat([]string{retry("529", "overloaded")}, 3), line: "529 (overloaded)"},
	} {
		_, lines, stopped := readStream(c.events...)
		if c.stop != "" {
			testkit.Fails(t, stopped, c.stop)
			continue
		}
		testkit.Check(t, stopped)
		testkit.Contains(t, lines[len(lines)-1], c.line)
	}
}

func TestARunCountsOnlyItsOwnCost(t *testing.T) {
	for fields, want := range map[string]float64{
		`"total_cost_usd":5,"model_usage_since_last_result":{"a":{"costUSD":1},"b":{"costUSD":0.5}}`: 1.5,
		`"total_cost_usd":5,"model_usage_since_last_result":{}`:                                      0,
		`"total_cost_usd":5`: 5,
	} {
		got, _, _ := readStream(`{"type":"result",` + fields + `}`)
		testkit.Equal(t, got.costUSD, want)
	}
}

func TestAFailedJobIsNamedByItsBestReason(t *testing.T) {
	for fields, want := range map[string]string{
		`"subtype":"success","is_error":true,"result":"no credit"`: "no credit",
		`"subtype":"error_during_execution","errors":["crashed"]`:  "crashed",
		`"subtype":"error_max_turns"`:                              "error_max_turns",
	} {
		got, _, _ := readStream(`{"type":"result",` + fields + `}`)
		testkit.Fails(t, got.failure(), want)
	}
}

func TestAQuestionIsKnownByItsMarkAtTheStartOfALine(t *testing.T) {
	for message, want := range map[string]string{
		"QUESTION FOR DESKTOP: Tabs?\nOr spaces?":        "Tabs?\nOr spaces?",
		"Half done.\n\n**QUESTION FOR DESKTOP:** Tabs?":  "Tabs?",
		"## QUESTION FOR DESKTOP:\n`a` or `b`?":          "`a` or `b`?",
		"I had no need of QUESTION FOR DESKTOP: at all.": "",
		"QUESTION FOR DESKTOP:":                          "",
		"Done. Anything else?":                           "",
	} {
		testkit.Equal(t, questionIn(message), want)
	}
}
