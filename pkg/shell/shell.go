// Package shell runs lines of bash inside the fence, and keeps those that outlast a call as jobs.
//
// New gives a Service, whose methods are the tools. A program that uses one calls Serve first in its main.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/interpret"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	maxLine    = 1 << 20
	maxRunning = 256
	// noteRoom is the part of a reply that is kept for the notes around the output.
	noteRoom = 5000
)

// Serve does not return if this process was started as one of a Service's helpers.
func Serve() {
	sandbox.Serve()
	interpret.Serve()
}

// A Service is safe for concurrent use.
type Service struct {
	policy    *policy.Policy
	audit     *audit.Log
	fence     *sandbox.Fence
	approvals *approval.Store
	store     jobs.Store
	bash      func() string // empty if there is none
	// budget is the most output in one reply, in bytes.
	budget int

	*Session
}

// New makes a Service whose replies stay within maxReply bytes. It starts nothing.
func New(session *Session, p *policy.Policy, log *audit.Log, maxReply int) *Service {
	return &Service{
		Session:   session,
		policy:    p,
		audit:     log,
		fence:     sandbox.New(p),
		approvals: approval.Open(p, log),
		store:     jobs.In(p.Home),
		bash:      sync.OnceValue(func() string { return findBash(p) }),
		budget:    maxReply - noteRoom,
	}
}

// Prepare does, once the client has settled, the slow part of the first command's set-up.
func (s *Service) Prepare() { time.AfterFunc(time.Second, s.fence.Prepare) }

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
	patience, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for _, j := range running {
		select {
		case <-j.gone:
		case <-patience.Done():
		}
	}
	s.fence.Close()
}

// A Command is a line and how to run it.
type Command struct {
	Line string
	// Dir is the current directory if it is empty, and is taken from there if it is relative.
	Dir string
	// Timeout and Stdin are for Run, and TTY for Start.
	Timeout time.Duration
	Stdin   string
	TTY     bool

	background bool
}

// Run waits for a command. If ctx runs out first, it goes on as a job.
func (s *Service) Run(ctx context.Context, c Command) (string, error) {
	j, err := s.launch(ctx, c)
	if err != nil {
		return "", err
	}
	if c.Stdin != "" {
		go j.feed(c.Stdin)
	}
	limit, reason := c.Timeout, ""
	if limit == 0 || limit > s.policy.Timeout {
		limit, reason = s.policy.Timeout, ", the limit of TIMEOUT; run_background has none"
	}
	j.limit(limit, fmt.Sprint("after ", limit, reason))

	select {
	case <-j.exited:
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.Canceled) {
			j.stop(jobs.Stopped, "the call was cancelled")
			return "", ctx.Err()
		}
	}
	if !isClosed(j.gone) {
		if _, err := j.register(); err != nil {
			j.stop(jobs.Stopped, "it could not be kept as a job: "+err.Error())
			<-j.gone
		}
	}
	return s.report(ctx, j, view{ownEnd: true})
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

// folder resolves a folder to run in. It is checked at each use, since a command may have replaced it.
func (s *Service) folder(requested string) (string, error) {
	s.mu.Lock()
	current := s.current
	s.mu.Unlock()
	path := cmp.Or(requested, current, ".")
	if current != "" && requested != "" && !filepath.IsAbs(path) && !strings.ContainsAny(path[:1], `/\~`) &&
		!strings.Contains(path, ":") {
		path = current + string(filepath.Separator) + path
	}
	place, err := s.policy.Folder(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && requested == "":
		return "", fmt.Errorf("the current directory %q no longer exists; call change_directory", place.Path)
	case err != nil && requested == "" && current != "":
		return "", fmt.Errorf(
			"the current directory cannot be used, so call change_directory with a full path: %w",
			err,
		)
	}
	return place.Path, err
}

// ChangeDirectory sets where later commands run.
func (s *Service) ChangeDirectory(path string) (string, error) {
	folder, err := s.folder(cmp.Or(path, "."))
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = folder
	return "Commands now run in " + folder, nil
}

// A Situation is where commands run, and what holds them.
type Situation struct {
	Cwd     string `json:"cwd"`
	Sandbox string `json:"sandbox"`
	// Note says what follows from a missing sandbox, or why a better one is not used.
	Note            string                 `json:"note,omitempty"`
	Shell           string                 `json:"shell"`
	Folders         []policy.FolderSummary `json:"folders"`
	ReadOnly        bool                   `json:"readOnly"`
	Network         bool                   `json:"network"`
	AllowedCommands []string               `json:"allowedCommands,omitempty"`
	BlockedCommands []string               `json:"blockedCommands,omitempty"`
}

// Situation sets the fence up, so that it reports a mechanism which works.
func (s *Service) Situation(ctx context.Context) (Situation, error) {
	folder, err := s.folder("")
	if err != nil {
		return Situation{}, err
	}
	status, err := s.fence.Status(ctx)
	p := s.policy
	now := Situation{
		Cwd:             folder,
		Sandbox:         status.Mechanism,
		Shell:           s.bash(),
		Folders:         p.Summary().Folders,
		ReadOnly:        p.WritesNothing(),
		Network:         p.Network || !status.Fenced(),
		AllowedCommands: joined(p.AllowedCommands),
		BlockedCommands: joined(p.BlockedCommands),
	}
	if now.Shell == "" || len(p.AllowedCommands) > 0 {
		now.Shell = "built-in"
	}
	switch status.Mechanism {
	case sandbox.Off:
		now.Note = "Commands are not confined (SANDBOX=off)."
	case sandbox.None:
		now.Note = "Commands cannot be confined here, so one outside ALLOWED_COMMANDS needs the person's approval."
	}
	if status.PassedOver != "" {
		now.Note = strings.TrimSpace(now.Note + " Passed over: " + strings.ReplaceAll(status.PassedOver, "\n", "; "))
	}
	return now, err
}

func joined(entries [][]string) (lines []string) {
	for _, entry := range entries {
		lines = append(lines, strings.Join(entry, " "))
	}
	return lines
}
