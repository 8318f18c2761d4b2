package relay

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

var (
	sessionPattern = lazy.Regexp(`^[\w][\w-]{0,63}$`)
	changePattern  = lazy.Regexp(`\[change (\d+)\]`)
)

// runJob gives what is known of the job also when it fails.
func runJob(
	ctx context.Context,
	claude string,
	p *policy.Policy,
	place policy.Place,
	m mailbox.Message,
	report func(string),
) (result mailbox.Result, err error) {
	job := m.Parameters
	scratch, err := os.MkdirTemp(filepath.Join(p.Home, "relay"), mailbox.ScratchPrefix)
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratch)
	flags, err := jobFlags(p, *m.Grant, place.Path, scratch)
	if model := job["model"]; modelPattern().MatchString(model) {
		flags = append(flags, "--model="+model)
	}
	if session := job["session"]; sessionPattern().MatchString(session) {
		flags = append(flags, "--resume="+session, "--fork-session") // so that two continuations of one job stay apart
	}
	if err != nil {
		return result, err
	}
	cmd, err := claudeCommand(ctx, p, claude, flags...)
	if err != nil {
		return result, err
	}
	var stderr reply.Tail
	output, stdout := io.Pipe()
	// The first words keep a prompt from being taken for a command.
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = place.Path, strings.NewReader(
		"From Claude Desktop:\n\n"+job["prompt"],
	), stdout, &stderr

	before := survey(ctx, p, place)
	ended, err := sandbox.Tether(cmd)
	if err != nil {
		return result, fmt.Errorf("%s did not start: %w", claude, err)
	}
	var exit error
	go func() {
		exit = <-ended
		stdout.Close()
	}()
	t := readTranscript(output, report)
	result = mailbox.Result{
		Folder:  job["path"],
		Session: t.session,
		CostUSD: t.last.Get("total_cost_usd").Num,
		Text:    t.last.Get("result").Str,
	}
	result.FilesChanged, result.Note = before.changes(context.WithoutCancel(ctx), t.changeIDs)
	if t.failedServers != nil {
		result.Note = strings.TrimSpace(
			result.Note + " These bridges did not start: " + strings.Join(t.failedServers, ", ") + ".",
		)
	}
	switch {
	case !t.last.Exists():
		err = errors.Join(errors.New("it ended with no result"), exit)
		return result, fmt.Errorf("%w\n%s", err, redact.String(stderr.String()))
	case t.last.Get("is_error").Bool(), t.last.Get("subtype").Str != "success":
		return result, errors.New(cmp.Or(result.Text, t.last.Get("errors.0").Str, t.last.Get("subtype").Str))
	}
	return result, nil
}

// A transcript is what is kept of Claude Code's stream.
type transcript struct {
	session       string
	changeIDs     []string
	failedServers []string
	last          gjson.Result
}

func readTranscript(stream io.Reader, report func(string)) (t transcript) {
	defer io.Copy(io.Discard, stream) //nolint:errcheck // only so that the writer can end
	lines, calls := bufio.NewScanner(stream), 0
	for lines.Buffer(nil, 256<<20); lines.Scan(); {
		event := gjson.Parse(lines.Text())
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
				calls++
				parts := strings.Split(name.Str, "__")
				report(
					fmt.Sprintf("%s so far, the last to %.60s", reply.Count(calls, "tool call"), parts[len(parts)-1]),
				)
			}
		case "user":
			for _, result := range event.Get(`message.content.#(type=="tool_result")#.content`).Array() {
				for _, found := range changePattern().FindAllStringSubmatch(result.Raw, 10) {
					t.changeIDs = append(t.changeIDs, found[1])
				}
			}
		case "result":
			t.last = event
		}
	}
	return t
}
