// Package supervise runs a command so that all that it changes in the allowed folders can be undone, and no
// never-writable file changes without the person.
//
// Start with New, and Supervisor.Start, which returns a Run. Where the fence has a listener, the Run decides on each
// call (calls.go) and judges never-writable files before they change (guard.go). Elsewhere it compares snapshots
// (snapshots.go), and asks about such files afterwards (arrivals.go).
package supervise

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/network"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A Supervisor starts the commands of one fence. It is safe for concurrent use.
type Supervisor struct {
	// removedConfigs has the settings of the repositories that commands have taken out of projects, by their paths. One
	// that a later command puts there is compared with them.
	removedConfigs sync.Map

	fence  *sandbox.Fence
	policy *policy.Policy
	store  *undo.Store
	// approvals ignores APPROVALS=client, since a client's own prompt shows only the line.
	approvals func() *approval.Store
	arrivals  arrivals
}

// New returns the Supervisor of a fence's commands.
func New(fence *sandbox.Fence, log *audit.Log) *Supervisor {
	p := fence.Policy()
	return &Supervisor{
		fence: fence, policy: p, store: undo.Open(p, log),
		approvals: sync.OnceValue(func() *approval.Store { return approval.OpenStrict(p, log) }),
	}
}

// A Command is a program to run, with what the record says of it.
type Command struct {
	sandbox.Command
	// Tool is the name of the tool that runs it, and Line the command as the person would know it.
	Tool, Line string
	// Reach says what is known of the command in advance. It is called only where there is no listener.
	Reach func() Reach
	// OnlyFetches, if set, reports whether all that the command does on the network is a git fetch.
	OnlyFetches func() bool
	// IsAttended says that the caller passes on the Run's questions with Ask, until it calls Leave.
	IsAttended bool
	// AllowsHost, if set, answers the questions about hosts in the person's place.
	AllowsHost func(entry string) bool
}

// A Run is a command under supervision. The caller waits for its Process as usual, and then calls Finish.
type Run struct {
	*sandbox.Process
	supervisor *Supervisor
	command    Command
	listens    bool
	gate       *network.Gate
	// caller is the context of the call that started it, through whose client the person can be asked.
	caller context.Context //nolint:containedctx // Only its values are used.
	// started is closed once Process is set, or the start has failed.
	started chan struct{}

	mu     sync.Mutex
	change *undo.Command
	guard
	// stillOpen has the files that it held open at the last Checkpoint. It is nil once it has made another change.
	stillOpen map[string]nofollow.Stamp
	// notes are for the next Report.
	notes []string
	// quiet calls settle once the command has changed nothing for a while. isBusy says that it has since the last look.
	quiet      *time.Timer
	isBusy     bool
	isFinished bool
}

// Start runs a command. Without a listener, that may first need an answer from the person.
func (s *Supervisor) Start(ctx context.Context, c Command) (*Run, error) {
	status, err := s.fence.Status(ctx)
	if err != nil {
		return nil, err
	}
	r := &Run{supervisor: s, command: c, listens: status.Listens, started: make(chan struct{})}
	r.gate, r.caller = network.NewGate(s.fence, r.askAboutNetwork, s.approvals), context.WithoutCancel(ctx)
	r.change, r.guard = s.store.Begin(c.Tool, c.Line), newGuard(status.Policy)
	if c.IsAttended {
		r.attendants++
	}
	defer close(r.started)
	if status.Fenced() && !r.listens {
		if err := s.confirmArrivals(ctx); err != nil {
			return nil, err
		}
	}
	if err = r.takeSnapshots(ctx, status, c.Reach); err == nil {
		r.Process, err = s.fence.StartUnder(ctx, c.Command, sandbox.Oversight{Files: r, Network: r.gate})
		if err != nil {
			err = notStartedError{err}
		}
	}
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.change.Abandon()
		r.gate.Close()
		return nil, err
	}
	return r, nil
}

// ErrNotStarted is in an error of Start that came from starting the program, and not from what goes before.
var ErrNotStarted = errors.New("the program could not be started")

// A notStartedError marks an error as ErrNotStarted, and keeps its words.
type notStartedError struct{ error }

func (e notStartedError) Unwrap() []error { return []error{e.error, ErrNotStarted} }

// note adds a line to the next Report. The lock is held.
func (r *Run) note(format string, args ...any) {
	const maxNotes = 5
	if note := fmt.Sprintf(format, args...); len(r.notes) < maxNotes && !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

// noteActivity sees to it that the recording is settled once the command is quiet. The lock is held.
func (r *Run) noteActivity() {
	const quietAfter = 500 * time.Millisecond
	r.isBusy, r.stillOpen = true, nil
	if r.quiet != nil {
		return
	}
	r.quiet = time.AfterFunc(quietAfter, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.isFinished {
			return
		}
		if !r.isBusy {
			r.judgeStaged()
			r.change.Settle()
		}
		if r.isBusy || len(r.staged) > 0 {
			r.isBusy = false
			r.quiet.Reset(quietAfter)
		} else {
			r.quiet = nil
		}
	})
}

// A Report says what a command has changed, and what the fence did about it.
type Report struct {
	undo.Outcome
	// Notes are whole lines, each in brackets, which come before that of the change.
	Notes []string
	// HasRefusals says that the Notes name what the fence refused.
	HasRefusals bool
	// Stray are further notes, which matter only if the command has failed.
	Stray []string
	// Hosts are all that it has reached so far.
	Hosts []string
}

// Lines returns all that a reply says of the Report.
func (r Report) Lines() []string {
	if line := r.Line(); line != "" {
		return append(slices.Clone(r.Notes), line)
	}
	return r.Notes
}

// Checkpoint makes a change of what a command that goes on has done so far. It does nothing while the command waits for
// the person.
func (r *Run) Checkpoint(ctx context.Context) Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isFinished {
		return Report{}
	}
	r.judgeStaged()
	r.judgeRemovals()
	if r.question != nil || r.refusal != "" || r.isAsAtCheckpoint() {
		return r.withNetwork(Report{})
	}
	report := r.report(ctx, true)
	r.stillOpen = map[string]nofollow.Stamp{}
	r.change = r.supervisor.store.Begin(r.command.Tool, r.command.Line)
	for _, path := range report.StillOpen { // What it writes through those handles from now on belongs to the next.
		_ = nofollow.At(path, func(at nofollow.Located) error {
			if !at.Mode.IsRegular() {
				return nil
			}
			r.stillOpen[path] = at.Stamp()
			return r.change.Write(at, false, func() error { return nil })
		})
	}
	return report
}

// isAsAtCheckpoint reports whether the command is known to have changed nothing since the last Checkpoint. The files
// that it holds open then need no new copy.
func (r *Run) isAsAtCheckpoint() bool {
	for path, stamp := range r.stillOpen {
		if now, _ := nofollow.Stat(path); !stamp.Holds(now) {
			return false
		}
	}
	return r.listens && r.stillOpen != nil && r.notes == nil
}

// Watch takes the snapshots for a command's next stretch of work after a Checkpoint, where there is no listener. What
// changes between the two is not seen.
func (r *Run) Watch(ctx context.Context, reach func() Reach) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isFinished && !r.change.HasSnapshots() {
		_ = r.takeSnapshots(ctx, r.Status(), reach) // Nothing is asked once the command has begun.
	}
}

// Finish ends the supervision of a command whose processes are all gone, and makes a change of what it did. If the
// command has left a never-writable file to be judged, it first waits for the person.
func (r *Run) Finish(ctx context.Context) Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hasEnded = true
	r.gate.Close()
	for {
		r.judgeStaged()
		r.judgeRemovals()
		q := r.question
		if q == nil {
			break
		}
		r.mu.Unlock()
		<-q.settled
		r.mu.Lock()
	}
	r.isFinished = true
	r.dropStaged()
	if r.quiet != nil {
		r.quiet.Stop()
	}
	report := r.report(ctx, false)
	if r.refusal != "" {
		r.rollBack(ctx, &report)
	}
	return report
}

// report finishes the current change. The lock is held.
func (r *Run) report(ctx context.Context, goesOn bool) Report {
	outcome, err := r.change.Finish(ctx, goesOn)
	if err != nil {
		r.note("[what it changed could not be recorded, and may not be undoable: %v]", err)
	}
	if !r.listens {
		r.noteArrivals()
	}
	if strays := r.Strays(); strays != nil {
		r.note("[~/%s is in the commands' own home folder, where the person does not see it]", reply.OneLine(strays[0]))
	}
	report := Report{Outcome: outcome, Notes: r.notes, HasRefusals: r.hasRefusals}
	r.notes = nil
	return r.withNetwork(report)
}

// withNetwork adds to a report what the command has done on the network since the last. The lock is held.
func (r *Run) withNetwork(report Report) Report {
	done := r.gate.Report()
	r.hasSent = done.HasSent
	report.Notes, report.Stray, report.Hosts = append(done.Notes, report.Notes...), done.Stray, done.Hosts
	report.HasRefusals = report.HasRefusals || done.Notes != nil
	return report
}

// Progress reports on the network of a command that still runs, and leaves its change open.
func (r *Run) Progress() Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.withNetwork(Report{})
}

// rollBack takes back what a refused command had done, where that is safe, and says what became of it.
func (r *Run) rollBack(ctx context.Context, report *Report) {
	const format = "[fence: %s, so the command was stopped; %s. Do not try another way to the same end]"
	say := func(what string) { report.Notes = append(report.Notes, fmt.Sprintf(format, r.refusal, what)) }
	report.HasRefusals = true
	if report.ID == 0 {
		say("it has made no change")
		return
	}
	onlyFetches := r.command.OnlyFetches != nil && r.command.OnlyFetches()
	obstacle := ""
	switch {
	case report.Unkept != nil || report.LeftOut != nil:
		obstacle = "not all of it was kept"
	case r.hasSent, r.usedNetwork && !onlyFetches:
		obstacle = "it has used the network"
	}
	if obstacle == "" {
		const timeout = time.Minute
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		_, undoID, err := r.supervisor.store.Undo(ctx, undo.FormatID(report.ID))
		if err == nil || errors.Is(err, undo.ErrNothingLeft) {
			say(fmt.Sprintf("what it had done, change %d, was taken back", report.ID))
			report.Outcome = undo.Outcome{Record: map[string]any{"id": report.ID, "undoneBy": undoID}}
			return
		}
		obstacle = err.Error()
	}
	say(fmt.Sprintf("it may be half done, and was not taken back (%s); undo_change takes back change %d",
		obstacle, report.ID))
}

// Stop asks the command's processes to end, as Process.Stop does. If the command waits for the person, that counts as
// their no.
func (r *Run) Stop() {
	r.withdraw()
	r.Process.Stop()
}

// Kill is Stop with no time for the processes to tidy up.
func (r *Run) Kill() {
	r.withdraw()
	r.Process.Kill()
}
