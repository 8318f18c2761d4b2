package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A runningJob is a job that a worker has begun. Claude Code is started once for its prompt, and once more for each
// answer to a question.
type runningJob struct {
	*worker
	message mailbox.Message
	// granted is what both sides allow the job.
	granted    *policy.Policy
	folder     string
	transcript transcript
}

// runJob runs a job in a folder to its end. It returns what is known of the job also when that fails.
func (w *worker) runJob(
	ctx context.Context, p *policy.Policy, folder policy.Place, m mailbox.Message,
) (mailbox.Result, error) {
	j := &runningJob{worker: w, message: m, granted: p, folder: folder.Path}
	j.transcript.report = func(progress mailbox.Progress) { w.Report(m.ID, progress) }
	began := time.Now()
	err := j.converse(ctx)
	result := j.describeChanges(context.WithoutCancel(ctx), began)
	result.Folder = m.Parameters["path"]
	result.Session = j.transcript.session
	result.CostUSD = j.transcript.costUSD
	result.Text = j.transcript.lastMessage()
	if failed := j.transcript.failedServers; failed != nil {
		result.Note = joinNotes(result.Note, "These bridges did not start: "+strings.Join(failed, ", ")+".")
	}
	return result, err
}

// converse gives Claude Code the prompt, and then Desktop's answers until it ends without a question.
func (j *runningJob) converse(ctx context.Context) error {
	scratch, err := os.MkdirTemp(filepath.Join(j.granted.Home, "relay"), mailbox.ScratchPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	flags, err := j.flags(scratch)
	if err != nil {
		return err
	}
	var session []string
	if earlier := j.message.Parameters["session"]; sessionPattern().MatchString(earlier) {
		session = []string{"--resume=" + earlier, "--fork-session"} // Two continuations of one job stay apart.
	}
	for input := j.message.Parameters["prompt"]; ; {
		if err := j.runClaude(ctx, slices.Concat(flags, session), input); err != nil {
			return err
		}
		question := questionIn(j.transcript.lastMessage())
		if question == "" || !j.mayAsk() || !sessionPattern().MatchString(j.transcript.session) {
			return nil
		}
		input, err = j.ask(ctx, question)
		if err != nil {
			return err
		}
		session = []string{"--resume=" + j.transcript.session}
	}
}

// runClaude runs Claude Code on one message from Desktop, and adds what it prints to the transcript.
func (j *runningJob) runClaude(ctx context.Context, flags []string, input string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd, err := claudeCommand(ctx, j.granted, j.claude, flags...)
	if err != nil {
		return err
	}
	var stderr reply.Tail
	output, stdout := io.Pipe()
	cmd.Dir = j.folder
	// The first line keeps a prompt from being taken for a slash command.
	cmd.Stdin = strings.NewReader("From Claude Desktop:\n\n" + input)
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	ended, err := sandbox.Tether(cmd)
	if err != nil {
		return fmt.Errorf("%s did not start: %w", j.claude, err)
	}
	var exit error
	go func() {
		exit = <-ended
		stdout.Close()
	}()
	j.transcript.read(output, stop)
	switch {
	case ctx.Err() != nil: // As it is being ended, Claude Code may yet report success for work that was cut short.
		return context.Cause(ctx)
	case j.transcript.result.Exists():
		return j.transcript.failure()
	}
	err = errors.Join(errors.New("it ended with no result"), exit)
	return fmt.Errorf("%w\n%s", err, redact.String(stderr.String()))
}

// sessionPattern matches the id of one of Claude Code's sessions.
var sessionPattern = lazy.Regexp(`^[\w][\w-]{0,63}$`)
