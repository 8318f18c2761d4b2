package relay

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A running job shows its last maxSteps steps, each cut to maxStepLength bytes.
const maxSteps, maxStepLength = 10, 200

// A transcript is what is kept of the streams of JSON events that Claude Code prints for one job.
type transcript struct {
	// report is told of the job's progress.
	report func(mailbox.Progress)

	session       string
	toolCalls     int
	steps         []string     // the latest, oldest first
	failedServers []string     // the bridges that did not start
	costUSD       float64      // that of the streams which have ended with a result
	refusals      int          // how many requests in a row the model's service has refused
	result        gjson.Result // the event that ends the latest stream, if it has come
}

// read reads a stream to its end. It calls stop with the cause if Claude Code keeps trying what cannot succeed.
func (t *transcript) read(stream io.Reader, stop func(cause error)) {
	t.result = gjson.Result{}
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 256<<20)
	for lines.Scan() {
		if err := t.add(gjson.Parse(lines.Text())); err != nil {
			stop(err)
		}
	}
	_, _ = io.Copy(io.Discard, stream) // After a line that is too long, the writer must still be able to end.
}

// add takes one event of the stream, and ignores any that it does not know. Its error says that the job cannot go on.
func (t *transcript) add(event gjson.Result) error {
	t.session = cmp.Or(event.Get("session_id").Str, t.session)
	switch event.Get("type").Str {
	case "system":
		for _, name := range event.Get(`mcp_servers.#(status=="failed")#.name`).Array() {
			if !slices.Contains(t.failedServers, name.Str) {
				t.failedServers = append(t.failedServers, name.Str)
			}
		}
		if event.Get("subtype").Str == "api_retry" {
			return t.addRetry(event)
		}
	case "assistant":
		t.refusals = 0
		for _, block := range event.Get("message.content").Array() {
			t.addBlock(block)
		}
	case "user":
		for _, content := range event.Get("message.content.#(is_error==true)#.content").Array() {
			t.addStep("failed: " + cmp.Or(content.Get("0.text").Str, content.Str))
			t.reportLine(reply.Count(t.toolCalls, "tool call") + " so far, of which the last failed")
		}
	case "result":
		t.result = event
		t.costUSD += ownCost(event)
	}
	return nil
}

// addBlock takes a part of one of the model's messages: something that it says, or a call of a tool.
func (t *transcript) addBlock(block gjson.Result) {
	if said := strings.TrimSpace(block.Get("text").Str); said != "" {
		t.addStep("says: " + said)
		t.reportLine(reply.Count(t.toolCalls, "tool call") + " so far")
	}
	if block.Get("type").Str != "tool_use" {
		return
	}
	t.toolCalls++
	parts := strings.Split(block.Get("name").Str, "__") // as in mcp__SERVER__TOOL
	tool := parts[len(parts)-1]
	// These arguments say what a call is about, and never hold a file's content.
	subject := block.Get("input.[command,pattern,query,symbol,path,source,paths.0].0").Str
	t.addStep(tool + " " + subject)
	t.reportLine(fmt.Sprintf("%s so far, the last to %.60s", reply.Count(t.toolCalls, "tool call"), tool))
}

// addStep adds a step, and drops the oldest if there are too many. It leaves the slice that was last reported as it is.
func (t *transcript) addStep(step string) {
	kept := t.steps[max(len(t.steps)-maxSteps+1, 0):]
	t.steps = append(slices.Clone(kept), abridge(step, maxStepLength))
}

func (t *transcript) reportLine(line string) { t.report(mailbox.Progress{Line: line, Steps: t.steps}) }

// addRetry takes the news that a request to the model has failed, and will be made again. Claude Code does that for
// minutes even if the request is refused. It gets one more try here, since it renews a lapsed sign-in after a refusal.
func (t *transcript) addRetry(event gjson.Result) error {
	status, kind := int(event.Get("error_status").Int()), event.Get("error").Str
	isSignIn := status == http.StatusUnauthorized || kind == "authentication_failed"
	problem := "the model's service does not answer"
	if status != 0 {
		problem = fmt.Sprintf("the model's service answers %d (%.60s)", status, cmp.Or(kind, http.StatusText(status)))
	} else if isSignIn {
		problem = "the sign-in to the model's service fails"
	}
	if isSignIn || isLastingRefusal(status) {
		t.refusals++
	} else {
		t.refusals = 0
	}
	switch {
	case t.refusals < 2:
		t.reportLine(problem + "; Claude Code is trying again")
		return nil
	case isSignIn:
		return fmt.Errorf("%s; the person signs in with `claude` on the side that runs jobs, "+
			"or corrects the key in that side's environment", problem)
	}
	return errors.New(problem)
}

// isLastingRefusal reports whether an HTTP status blames the request, for a reason that does not pass with time.
func isLastingRefusal(status int) bool {
	passing := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	return status/100 == 4 && !slices.Contains(passing, status)
}

// ownCost returns the cost of the run that a result event ends. The event's total also counts the earlier runs of a
// resumed session, so it is used only for a Claude Code that gives nothing else.
func ownCost(result gjson.Result) (usd float64) {
	byModel := result.Get("model_usage_since_last_result")
	if !byModel.IsObject() {
		return result.Get("total_cost_usd").Num
	}
	for _, usage := range byModel.ForEach {
		usd += usage.Get("costUSD").Num
	}
	return usd
}

// lastMessage returns the text with which the latest stream has ended.
func (t *transcript) lastMessage() string { return t.result.Get("result").Str }

// failure returns the error that the result event reports, or nil if the run succeeded.
func (t *transcript) failure() error {
	subtype := t.result.Get("subtype").Str
	if subtype == "success" && !t.result.Get("is_error").Bool() {
		return nil
	}
	return errors.New(cmp.Or(t.lastMessage(), t.result.Get("errors.0").Str, subtype))
}
