package shell

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/interpret"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/pkg/supervise"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A job is one command. It gets a number and a record only if it outlasts its call, or prints more than a reply holds.
type job struct {
	service     *Service
	command     Command
	script      string         // the temporary file that holds the line, if it has one
	interpreted bool           // the built-in shell runs it, and not bash
	process     *supervise.Run // nil for one that another bridge ran
	output      *jobs.Output
	// exited is closed when the line itself has ended, and gone when all that it started has.
	exited, gone chan struct{}
	// writing is held while something is written to its input.
	writing chan struct{}

	mu     sync.Mutex
	record jobs.Record
	hold   *jobs.Hold  // nil until it has a number
	endsAs string      // the state, if it was told to stop
	timer  *time.Timer // stops it at its time limit
	notes  []string    // what its supervisor has to say, until a reply shows it
	// hasRefusals says that the notes have named what the fence refused, so that nothing need be guessed.
	hasRefusals bool
	// stray are the supervisor's notes that matter only if it fails, and hosts are those that it has reached.
	stray, hosts []string
	// change is what the audit chain says of the change that it made, until an entry has that.
	change  map[string]any
	refusal string // why the built-in shell ended the line, if it did
	cursor  int64  // how far it has been read
}

func newJob(s *Service, c Command, dir string) *job {
	return &job{
		service: s,
		command: c,
		output:  &jobs.Output{},
		exited:  make(chan struct{}),
		gone:    make(chan struct{}),
		writing: make(chan struct{}, 1),
		record:  jobs.Record{Dir: dir, State: jobs.Running, Started: time.Now()},
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// start starts the command in the fence, and follows it in the background until it is gone.
func (j *job) start(ctx context.Context, in venue, command sandbox.Command) (err error) {
	line, tool := j.command.Line, "run_command"
	if j.command.background {
		tool = "run_background"
	}
	j.process, err = in.supervisor.Start(ctx, supervise.Command{
		Command: command, Tool: tool, Line: line, Reach: j.reach, IsAttended: !j.command.background,
		OnlyFetches: func() bool { return onlyFetches(line) },
	})
	if err != nil {
		return err
	}
	j.service.mu.Lock()
	j.service.running[j] = true
	j.service.mu.Unlock()
	drained := make(chan struct{})
	go j.copyOutput(drained)
	go j.await(drained)
	return nil
}

func (j *job) reach() supervise.Reach {
	reach := reachOf(j.command.Line, j.record.Dir)
	reach.ChangesNothing = reach.ChangesNothing && !j.command.InPowerShell // Only bash's syntax is known.
	return reach
}

// buffers holds the buffers of copyOutput, so that a short command allocates none.
var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// copyOutput keeps what the command prints, and closes drained at the end of it. Once the output is more than a reply
// holds, the job is registered, which moves the output to disk.
func (j *job) copyOutput(drained chan<- struct{}) {
	defer close(drained)
	buffer, _ := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	budget := j.service.budget
	fitsInReply := true
	for {
		n, readErr := j.process.Output.Read(buffer[:])
		if fitsInReply && !budget.Spend(n) {
			fitsInReply = false
			if _, err := j.register(); err != nil {
				j.output.Fail(err)
			}
		}
		j.output.Append(buffer[:n])
		if readErr != nil { // A terminal ends with an error, and not with EOF.
			return
		}
	}
}

// await waits for the command and all that it started, records how it ended, and closes exited and gone.
func (j *job) await(drained <-chan struct{}) {
	// A process substitution ends just after its line, and should not make a job of it.
	const grace = 100 * time.Millisecond
	exit := j.process.Wait()
	j.mu.Lock()
	j.record.ExitCode = &exit.Code
	if j.timer != nil {
		j.timer.Stop()
	}
	stopping := j.endsAs != ""
	j.mu.Unlock()

	announce := sync.OnceFunc(func() { close(j.exited) })
	if exit.Lingering && !stopping {
		timer := time.AfterFunc(grace, func() {
			if j.noteRefusal(exit.Code) {
				j.stop(jobs.Exited, "")
			} else {
				j.takeReport(j.process.Checkpoint(context.Background()))
				j.process.Watch(context.Background(), j.reach)
				announce()
			}
		})
		defer timer.Stop()
	}
	cause := j.process.WaitAll()
	j.closeStreams(drained)
	j.noteRefusal(exit.Code)
	j.takeReport(j.process.Finish(context.Background()))
	j.finish(cmp.Or(exit.Cause, cause))
	close(j.gone)
	announce()
}

// closeStreams closes the command's streams once its output has been read. It waits only a second for that, since the
// command may have handed its output to another command's server.
func (j *job) closeStreams(drained <-chan struct{}) {
	if !isClosed(drained) {
		select {
		case <-drained:
		case <-time.After(time.Second):
		}
	}
	j.process.Output.Close()
	if j.process.Input != nil {
		j.process.Input.Close()
	}
	<-drained
}

// noteRefusal reports whether the built-in shell has ended the line, and keeps its reason. A command could print the
// same mark, and would gain nothing.
func (j *job) noteRefusal(code int) bool {
	const lastBytes = 8 << 10
	if !j.interpreted || code != interpret.RefusalCode {
		return false
	}
	end, _, _ := j.output.Read(max(j.output.Size()-lastBytes, 0), lastBytes)
	_, reason, isMarked := strings.Cut(string(end), interpret.RefusalMark)
	if !isMarked {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.refusal, _, _ = strings.Cut(reason, "\n")
	return true
}

// finish records the job's end. cause is why the fence killed it, if it did.
func (j *job) finish(cause string) {
	s := j.service
	j.removeScript()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.output.Close()
	r := &j.record
	r.State = cmp.Or(j.endsAs, jobs.Exited)
	r.Cause = cmp.Or(r.Cause, cause)
	r.Ended = time.Now()
	r.Bytes = j.output.Size()
	if j.hold != nil {
		_ = j.hold.Finish(*r) // If that fails, the job counts as lost.
		details := map[string]any{"job": r.ID, "state": r.State, "exit": r.ExitCode, "cause": r.Cause}
		if j.change != nil {
			details["change"] = j.change
		}
		if j.hosts != nil {
			details["hosts"] = j.hosts
		}
		_, _ = s.audit.Append(audit.KindJob, "shell", details) // If that fails, the log refuses the next change.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, j)
}

func (j *job) removeScript() {
	if j.script != "" {
		os.Remove(j.script)
	}
}

// takeReport keeps what the supervisor says of the command, for the replies and the record.
func (j *job) takeReport(report supervise.Report) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.notes = append(j.notes, report.Notes...)
	j.hasRefusals = j.hasRefusals || report.HasRefusals
	for _, note := range report.Stray {
		if !slices.Contains(j.stray, note) && len(j.stray) < maxHints {
			j.stray = append(j.stray, note)
		}
	}
	if len(report.Hosts) > len(j.hosts) {
		j.hosts = report.Hosts
	}
	if line := report.Line(); line != "" {
		j.record.Changes = append(j.record.Changes, line)
	}
	if report.Record != nil {
		j.change = report.Record
	}
}

// attend waits until done is closed or waiting ends, and meanwhile puts the command's questions to the person, through
// the call in ctx. It returns early if one stays unanswered. The caller must pass on an error.
func (j *job) attend(ctx, waiting context.Context, done <-chan struct{}) error {
	for j.process != nil {
		asked := j.process.Asked()
		select {
		case <-done:
		case <-waiting.Done():
		case <-asked:
		}
		if !isClosed(asked) {
			return nil
		}
		if isSettled, err := j.process.Ask(ctx); !isSettled {
			return err
		}
	}
	return nil
}

// register returns the job's number. The first call gives it one, and puts its record and output in the store.
func (j *job) register() (id int, err error) {
	const maxRecordedLine = 300
	s := j.service
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.hold != nil || j.process == nil {
		return j.record.ID, nil
	}
	view := s.policy.View()
	if status := j.process.Status(); !status.Fenced() {
		view.Unfenced = status.Mechanism
	}
	j.record.Scope = s.policy.Scope()
	j.record.View = &view
	j.record.Command = redact.Clip(j.command.Line, maxRecordedLine)
	numbered := j.record
	s.mu.Lock()
	numbered.ID = s.lastID
	s.mu.Unlock()
	if j.hold, err = s.store.Create(numbered, j.output); err != nil {
		return 0, err
	}
	j.record.ID = j.hold.ID
	if j.record.State != jobs.Running {
		j.output.Close()
		err = j.hold.Finish(j.record)
	}
	s.remember(j.hold.ID, j)
	return j.hold.ID, err
}

// setTimeout stops the job, with this cause, if the line itself runs for too long. What the line has put in the
// background has no limit.
func (j *job) setTimeout(after time.Duration, cause string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.record.ExitCode == nil {
		j.timer = time.AfterFunc(after, func() {
			if isClosed(j.process.Asked()) { // The wait for the person has a limit of its own.
				j.setTimeout(max(after, time.Second), cause)
			} else {
				j.stop(jobs.TimedOut, cause)
			}
		})
	}
}

// stop asks a running job to end, and sets the state and the cause that it will be recorded with.
func (j *job) stop(state, cause string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.record.State == jobs.Running && j.endsAs == "" {
		j.endsAs, j.record.Cause = state, cause
		j.process.Stop()
	}
}

// runningLine returns the last line of a reply about a job that still runs.
func runningLine(id int) string { return "[job " + strconv.Itoa(id) + " running]" }
