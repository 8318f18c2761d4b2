// Package shell runs lines of bash inside the fence, and keeps those that outlast a call as jobs.
//
// Start with New, which returns a Service whose methods are the tools. A line goes from launch, through admit, to a
// job, and report words the reply. A program that uses a Service calls Serve first in its main.
package shell

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/interpret"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/pkg/supervise"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	maxLine    = 1 << 20 // in bytes
	maxRunning = 256     // commands at once
	// noteRoom is the part of a reply that is kept for the notes around the output.
	noteRoom = 6000
)

// Serve runs the fence's worker or the built-in shell and then exits, if this process was started as one of them.
// Otherwise it returns at once.
func Serve() {
	sandbox.Serve()
	interpret.Serve()
}

// A Service runs commands under one policy. It is safe for concurrent use.
type Service struct {
	policy *policy.Policy
	audit  *audit.Log
	// fenced runs lines under the policy's SANDBOX, and unfenced those that the person has let out.
	fenced, unfenced venue
	approvals        *approval.Store
	store            jobs.Store
	bash             func() string // empty if there is none
	// budget is the room for output in one reply.
	budget reply.Budget

	*Session
}

// A venue is a fence, with the supervisor of the commands in it.
type venue struct {
	*sandbox.Fence
	supervisor *supervise.Supervisor
}

func newVenue(fence *sandbox.Fence, log *audit.Log) venue {
	return venue{Fence: fence, supervisor: supervise.New(fence, log)}
}

// New returns a Service for a session under a policy. The fence is set up on first use, and Close ends it.
func New(session *Session, p *policy.Policy, log *audit.Log) *Service {
	fence := sandbox.New(p)
	return &Service{
		Session:   session,
		policy:    p,
		audit:     log,
		fenced:    newVenue(fence, log),
		unfenced:  newVenue(fence.Unfenced(), log),
		approvals: approval.Open(p, log),
		store:     jobs.StoreIn(p.Home),
		bash:      sync.OnceValue(func() string { return findBash(p) }),
		budget:    reply.NewBudget(noteRoom),
	}
}

// Prepare does, once the client has settled, the slow part of the first command's set-up.
func (s *Service) Prepare() { time.AfterFunc(time.Second, s.fenced.Prepare) }

// ownJobs returns the running jobs that were started under this Service's policy.
func (s *Service) ownJobs() (own []*job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for j := range s.running {
		if j.service == s {
			own = append(own, j)
		}
	}
	return own
}

// HasJobs reports whether a job that this Service started still runs.
func (s *Service) HasJobs() bool { return len(s.ownJobs()) > 0 }

// Revoke kills this Service's jobs, because its policy is no longer in force.
func (s *Service) Revoke() {
	for _, j := range s.ownJobs() {
		j.stop(jobs.Stopped, "the person narrowed the policy that it ran under")
		j.process.Kill()
	}
}

// Close ends this Service's jobs, and records that.
func (s *Service) Close() {
	running := s.ownJobs()
	for _, j := range running {
		j.stop(jobs.Stopped, "the bridge stopped")
	}
	waiting, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for _, j := range running {
		select {
		case <-j.gone:
		case <-waiting.Done():
		}
	}
	s.fenced.Close()
	s.unfenced.Close()
}

// A Command is a line and how to run it.
type Command struct {
	Line string
	// Dir is the current directory if it is empty. Like any path, a relative one starts at the first allowed folder.
	Dir string
	// Timeout and Stdin are for Run, and TTY for Start.
	Timeout time.Duration
	Stdin   string
	TTY     bool
	// Tail, for Run, is how many lines at the end of the output to show. Zero shows all.
	Tail int
	// Unfenced runs it with the person's own rights, if they agree.
	Unfenced bool
	// InPowerShell says that the line is PowerShell's, and not bash's.
	InPowerShell bool

	background bool // set by Start
}

// Run runs a command, and returns its output and exit code. If ctx runs out first, or the command waits for a person
// who does not answer, it goes on as a job. If ctx is cancelled, it is stopped.
func (s *Service) Run(ctx context.Context, c Command) (string, error) {
	j := s.waitingJobFor(c)
	if j == nil {
		var err error
		if j, err = s.launch(ctx, c); err != nil {
			return "", err
		}
		s.begin(j, c)
	} else {
		j.process.Attend()
	}
	defer j.process.Leave()
	askErr := j.attend(ctx, ctx, j.exited)
	if errors.Is(ctx.Err(), context.Canceled) && !isClosed(j.exited) {
		j.stop(jobs.Stopped, "the call was cancelled")
		return "", ctx.Err()
	}
	if askErr != nil {
		return "", askErr
	}
	if !isClosed(j.gone) {
		if _, err := j.register(); err != nil {
			j.stop(jobs.Stopped, "it could not be kept as a job: "+err.Error())
			<-j.gone
		}
	}
	return s.report(ctx, j, view{endsWithLine: true, lastLines: c.Tail})
}

// begin gives a command that Run has launched its input and its time limit.
func (s *Service) begin(j *job, c Command) {
	if c.Stdin != "" {
		go j.feed(c.Stdin)
	}
	limit, reason := c.Timeout, ""
	if limit == 0 || limit > s.policy.Timeout {
		limit, reason = s.policy.Timeout, ", the limit of TIMEOUT; run_background has none"
	}
	j.setTimeout(limit, fmt.Sprint("after ", limit, reason))
}

// waitingJobFor returns the job that the same call began, if that waits for the person. A client that shows a question
// as the result of a call makes the call again with the answer, and the line must not run twice.
func (s *Service) waitingJobFor(c Command) *job {
	for _, j := range s.ownJobs() {
		if j.command == c && isClosed(j.process.Asked()) {
			return j
		}
	}
	return nil
}

// Start runs a command as a job, with a pipe or a terminal for its input.
func (s *Service) Start(ctx context.Context, c Command) (string, error) {
	c.background = true
	j, err := s.launch(ctx, c)
	if err != nil {
		return "", err
	}
	id, err := j.register()
	if err != nil {
		j.stop(jobs.Stopped, "")
		return "", fmt.Errorf("the command was stopped, because it could not be kept as a job: %w", err)
	}
	audit.Note(ctx, "job", id)
	return s.folderNote(j) + runningLine(id), nil
}
