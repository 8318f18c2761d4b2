package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// runJob runs Claude Code on a job in a folder, and calls report with each line of progress. It returns what is known
// of the job also when that fails.
func runJob(
	ctx context.Context, claude string, p *policy.Policy, folder policy.Place, m mailbox.Message, report func(string),
) (mailbox.Result, error) {
	scratch, err := os.MkdirTemp(filepath.Join(p.Home, "relay"), mailbox.ScratchPrefix)
	if err != nil {
		return mailbox.Result{}, err
	}
	defer os.RemoveAll(scratch)
	flags, err := jobFlags(p, *m.Grant, folder.Path, scratch)
	if err != nil {
		return mailbox.Result{}, err
	}
	cmd, err := claudeCommand(ctx, p, claude, append(flags, sessionFlags(m.Parameters)...)...)
	if err != nil {
		return mailbox.Result{}, err
	}
	var stderr reply.Tail
	output, stdout := io.Pipe()
	cmd.Dir = folder.Path
	// The first line keeps a prompt from being taken for a slash command.
	cmd.Stdin = strings.NewReader("From Claude Desktop:\n\n" + m.Parameters["prompt"])
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	began := time.Now()
	ended, err := sandbox.Tether(cmd)
	if err != nil {
		return mailbox.Result{}, fmt.Errorf("%s did not start: %w", claude, err)
	}
	var exit error
	go func() {
		exit = <-ended
		stdout.Close()
	}()
	t := readTranscript(output, report)
	result := mailbox.Result{
		Folder:  m.Parameters["path"],
		Session: t.session,
		CostUSD: t.result.Get("total_cost_usd").Num,
		Text:    t.result.Get("result").Str,
	}
	result.FilesChanged, result.Note = filesChanged(context.WithoutCancel(ctx), p, folder.Path, began, t.changeIDs)
	if t.failedServers != nil {
		failed := "These bridges did not start: " + strings.Join(t.failedServers, ", ") + "."
		result.Note = strings.TrimSpace(result.Note + " " + failed)
	}
	if !t.result.Exists() {
		err = errors.Join(errors.New("it ended with no result"), exit)
		return result, fmt.Errorf("%w\n%s", err, redact.String(stderr.String()))
	}
	return result, t.failure()
}

// sessionFlags returns the flags for a job's model and for the session that it continues, if those are well formed.
func sessionFlags(parameters map[string]string) (flags []string) {
	if model := parameters["model"]; modelPattern().MatchString(model) {
		flags = append(flags, "--model="+model)
	}
	if session := parameters["session"]; sessionPattern().MatchString(session) {
		flags = append(flags, "--resume="+session, "--fork-session") // Two continuations of one job stay apart.
	}
	return flags
}

// sessionPattern matches the id of one of Claude Code's sessions.
var sessionPattern = lazy.Regexp(`^[\w][\w-]{0,63}$`)
