package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// maxDirectJobs bounds the copies of Claude Code that run with no worker to queue them.
const maxDirectJobs = 8

// NoWorker starts the note of a job that has to wait for a worker.
const NoWorker = "No worker is alive"

// A Job is work for Claude Code.
type Job struct {
	Prompt string
	// Path is the folder to work in. If it is empty, that is the continued job's, or else the first allowed one.
	Path string
	// Model is empty for the one that SwitchModel has set.
	Model string
	// Continues is the trigger of an ended job whose session this one goes on from, if any.
	Continues string
	// MayAsk says that the sender looks out for the job's questions. Otherwise the job is told that it can ask none.
	MayAsk bool
}

// Send posts a job. It goes to a live worker, or else to a Claude Code on this side, or else waits for a worker.
func (s *Service) Send(ctx context.Context, job Job) (Trigger, error) {
	box, err := s.mailbox(ctx)
	if err != nil {
		return Trigger{}, err
	}
	m, err := s.jobMessage(ctx, box, job)
	if err != nil {
		return Trigger{}, err
	}
	const note = "check_trigger_status gives its progress, its questions and its result."
	if len(box.Workers(ctx)) > 0 {
		return s.postJob(ctx, box, &m, note)
	}
	claude, err := findClaude(s.policy)
	if err != nil {
		return s.leaveForWorker(ctx, box, m, err)
	}
	if s.isAtDirectLimit(ctx, box) {
		return Trigger{}, fmt.Errorf("%d jobs are running already; wait for one to end, or cancel one", maxDirectJobs)
	}
	m.Queue = mailbox.Direct
	t, err := s.postJob(ctx, box, &m, note)
	if err == nil {
		s.startWorker(context.WithoutCancel(ctx), box, m, claude)
	}
	return t, err
}

// leaveForWorker posts a job that this side cannot run, because of notFound. It fails if no other side has been paired.
func (s *Service) leaveForWorker(
	ctx context.Context, box *mailbox.Box, m mailbox.Message, notFound error,
) (Trigger, error) {
	if s.policy.RelayDir == "" && !mailbox.IsShared(s.policy.Settings) {
		return Trigger{}, fmt.Errorf(
			"%w. If it is in WSL, they run `drawbridge relay pair` and `drawbridge relay work` there", notFound)
	}
	note := fmt.Sprintf(NoWorker+", so the job waits for up to an hour; the person starts one with "+
		"`drawbridge relay work` where Claude Code is. On this side, %v.", notFound)
	return s.postJob(ctx, box, &m, note)
}

// isAtDirectLimit reports whether maxDirectJobs are running, once those whose workers have died are ended.
func (s *Service) isAtDirectLimit(ctx context.Context, box *mailbox.Box) bool {
	counts := mailbox.Count(s.policy.Settings)
	if counts.Jobs+counts.Running < maxDirectJobs {
		return false
	}
	box.Sweep(ctx)
	return mailbox.Count(s.policy.Settings).Running >= maxDirectJobs
}

// jobMessage checks a job, and returns its message, which carries this side's policy.
func (s *Service) jobMessage(ctx context.Context, box *mailbox.Box, job Job) (mailbox.Message, error) {
	if strings.TrimSpace(job.Prompt) == "" {
		return mailbox.Message{}, errors.New("the prompt is empty")
	}
	earlier, err := resultToContinue(ctx, box, job.Continues)
	if err != nil {
		return mailbox.Message{}, err
	}
	folder, err := s.portableFolder(cmp.Or(job.Path, earlier.Folder))
	if err != nil {
		return mailbox.Message{}, err
	}
	if job.Continues != "" && !policy.SameName(folder, earlier.Folder) {
		return mailbox.Message{}, fmt.Errorf("that job ran in %s, and can be continued only there; leave path out",
			localPath(earlier.Folder))
	}
	if job.Model == "" {
		job.Model, err = s.chosenModel()
	}
	model, modelErr := modelName(job.Model)
	grant, grantErr := s.policy.GrantWithSections()
	parameters := map[string]string{"prompt": job.Prompt, "path": folder, "model": model, "session": earlier.Session}
	if job.MayAsk {
		parameters["mayAsk"] = "true"
	}
	m := mailbox.Message{Queue: mailbox.Jobs, Action: runAction, Parameters: parameters, Grant: &grant}
	return m, errors.Join(err, modelErr, grantErr)
}

// resultToContinue returns the result of the job with an id if that can be continued, or for no id an empty result.
func resultToContinue(ctx context.Context, box *mailbox.Box, id string) (mailbox.Result, error) {
	if id == "" {
		return mailbox.Result{}, nil
	}
	state, err := box.State(ctx, id)
	switch {
	case err != nil:
	case !state.Status.Ended():
		err = errors.New("the job to continue has not ended; wait for it with check_trigger_status, or cancel it")
	case state.Result.Session == "":
		err = errors.New("that trigger is no job, or never began, so there is nothing to continue; send the job anew")
	}
	return state.Result, err
}

// wslShare matches the start of a path by which Windows reaches a WSL distribution.
var wslShare = lazy.Regexp(`^//wsl\.localhost/[^/]+`)

// portableFolder resolves an allowed folder, and returns its portable path. On Windows it also takes a path inside an
// allowed WSL folder as Linux spells it.
func (s *Service) portableFolder(requested string) (string, error) {
	place, err := s.policy.Folder(requested)
	if err == nil || !strings.HasPrefix(requested, "/") {
		return policy.Portable(place.Path), err
	}
	for _, root := range s.policy.Roots() {
		share := wslShare().FindString(filepath.ToSlash(root.Path))
		if share == "" {
			continue
		}
		if inside, err := s.policy.Folder(share + requested); err == nil {
			return policy.Portable(inside.Path), nil
		}
	}
	return "", err
}

// startWorker starts a worker for one job, which outlives the bridge. If it ends without claiming the job, that fails.
func (s *Service) startWorker(ctx context.Context, box *mailbox.Box, m mailbox.Message, claude string) {
	self, _ := os.Executable() // Start reports the failure.
	cmd := exec.Command(self, "--verb", "work", "--only", m.ID)
	cmd.Env = append(os.Environ(),
		policy.GrantVariable+"="+m.Grant.Variable(),
		"RELAY_DIR="+mailbox.Dir(s.policy.Settings),
		"CLAUDE_PATH="+claude,
	)
	sandbox.Isolate(cmd)
	err := cmd.Start()
	go func() {
		if err == nil {
			err = cmd.Wait()
		}
		text := fmt.Sprintf("Its worker did not start (%v); `drawbridge relay work` shows why.", err)
		_ = box.Settle(ctx, m, mailbox.Failed, mailbox.Result{Text: text}) // This does nothing to a claimed job.
	}()
}
