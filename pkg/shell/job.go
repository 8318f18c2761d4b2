package shell

import (
	"context"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/interpret"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A job is one command. It gets a number and a record only if it outlasts its call, or prints more than a reply holds.
type job struct {
	service          *Service
	line, script     string
	tty, interpreted bool
	process          *sandbox.Process // nil for one that another bridge ran
	output           *jobs.Output
	// exited is closed when the line itself has ended, and gone when all that it started has.
	exited, gone chan struct{}
	// writing is held while something is written to its input.
	writing chan struct{}

	mu      sync.Mutex
	record  jobs.Record
	hold    *jobs.Hold
	endsAs  string // the state, if it was told to stop
	timer   *time.Timer
	notices []string
	refusal string
	cursor  int64 // how far it has been read
}

func newJob(s *Service, c Command, dir string) *job {
	return &job{
		service: s,
		line:    c.Line,
		tty:     c.TTY,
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

func (j *job) start(ctx context.Context, command sandbox.Command) (err error) {
	if j.process, err = j.service.fence.Start(ctx, command); err != nil {
		return err
	}
	j.service.mu.Lock()
	j.service.running[j] = true
	j.service.mu.Unlock()
	drained := make(chan struct{})
	go j.pump(drained)
	go j.await(drained)
	return nil
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func (j *job) pump(drained chan<- struct{}) {
	defer close(drained)
	buffer, _ := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	for inMemory := j.service.budget; ; {
		n, err := j.process.Output.Read(buffer[:])
		if inMemory >= 0 {
			if inMemory -= n; inMemory < 0 {
				if _, err := j.register(); err != nil {
					j.output.Fail(err)
				}
			}
		}
		if j.output.Append(buffer[:n]); err != nil { // a terminal ends with an error, and not with EOF
			return
		}
	}
}

func (j *job) await(drained <-chan struct{}) {
	// A process substitution ends just after its line. And a command may have given its output to another command's server.
	const moment, longestDrain = 100 * time.Millisecond, time.Second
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
		defer time.AfterFunc(moment, func() {
			if j.noteRefusal(exit.Code) {
				j.stop(jobs.Exited, "")
			} else {
				announce()
			}
		}).Stop()
	}
	cause := j.process.WaitAll()
	if !isClosed(drained) {
		select {
		case <-drained:
		case <-time.After(longestDrain):
		}
	}
	j.process.Output.Close()
	if j.process.Input != nil {
		j.process.Input.Close()
	}
	<-drained
	j.noteRefusal(exit.Code)
	j.finish(exit.Cause, cause)
	close(j.gone)
	announce()
}

// noteRefusal reports whether the interpreter has ended the line. A command could print the same, and would gain nothing.
func (j *job) noteRefusal(code int) bool {
	const lastBytes = 8 << 10
	if !j.interpreted {
		return false
	}
	end, _, _ := j.output.Read(max(j.output.Size()-lastBytes, 0), lastBytes)
	_, reason, marked := strings.Cut(string(end), interpret.RefusalMark)
	if marked = marked && code == interpret.RefusalCode; marked {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.refusal, _, _ = strings.Cut(reason, "\n")
	}
	return marked
}

func (j *job) finish(causes ...string) {
	s := j.service
	j.removeScript()
	j.collectNotices()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.output.Close()
	r := &j.record
	r.State, r.Ended, r.Bytes = jobs.Exited, time.Now(), j.output.Size()
	if j.endsAs != "" {
		r.State = j.endsAs
	}
	for _, cause := range causes {
		if cause != "" && r.Cause == "" {
			r.Cause = cause
		}
	}
	if j.hold != nil {
		_ = j.hold.Finish(*r) // it then counts as lost
		// If that fails, the chain itself refuses the next change.
		_, _ = s.audit.Append(
			audit.KindJob,
			"shell",
			map[string]any{"job": r.ID, "state": r.State, "exit": r.ExitCode, "cause": r.Cause},
		)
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

// collectNotices puts what the fence took back on record, whether or not anyone reads the job.
func (j *job) collectNotices() {
	if j.process == nil {
		return
	}
	if notices := j.process.Notices(); len(notices) > 0 {
		_, _ = j.service.audit.Append(audit.KindRecovery, "shell", map[string]any{"restored": notices})
		j.mu.Lock()
		defer j.mu.Unlock()
		j.notices = append(j.notices, notices...)
	}
}

// register gives the job's number.
func (j *job) register() (id int, err error) {
	const shownLine, remembered = 300, 200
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
	j.record.Scope, j.record.View = s.policy.Scope(), &view
	j.record.Command = redact.Clip(j.line, shownLine)
	numbered := j.record
	s.mu.Lock()
	numbered.ID = s.lastID
	s.mu.Unlock()
	if j.hold, err = s.store.Create(numbered, j.output); err != nil {
		return 0, err
	}
	if j.record.ID = j.hold.ID; j.record.State != jobs.Running {
		j.output.Close()
		err = j.hold.Finish(j.record)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, old := range s.known {
		if id < j.hold.ID-remembered && isClosed(old.gone) {
			delete(s.known, id)
		}
	}
	s.known[j.hold.ID], s.lastID = j, max(s.lastID, j.hold.ID)
	return j.hold.ID, err
}

// limit holds the line itself to a time. What it has put in the background has none.
func (j *job) limit(after time.Duration, cause string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.record.ExitCode == nil {
		j.timer = time.AfterFunc(after, func() { j.stop(jobs.TimedOut, cause) })
	}
}

func (j *job) stop(state, cause string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.record.State == jobs.Running && j.endsAs == "" {
		j.endsAs, j.record.Cause = state, cause
		j.process.Stop()
	}
}

// feed gives the command all of its input.
func (j *job) feed(input string) {
	_, _ = io.WriteString(j.process.Input, input) // a command need not read it
	j.process.Input.Close()
}

func runningLine(id int) string { return "[job " + strconv.Itoa(id) + " running]" }
