package shell

import (
	"context"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/interpret"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A view is the part of a job that a reply shows.
type view struct {
	// paged shows what fits from an offset. Otherwise the head and the tail of what has not been read are shown.
	paged bool
	from  int64
	// endsWithLine takes the line's own end for the last line, though what it put in the background runs on.
	endsWithLine bool
	// lastLines, if above zero, shows only so many lines at the end.
	lastLines int
	// note is shown below the output.
	note string
}

// start returns the offset at which the view begins.
func (v view) start(j *job) int64 {
	if v.paged {
		return v.from
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.cursor
}

// report returns the reply about a job: its output, then notes, and its state as the last line.
func (s *Service) report(ctx context.Context, j *job, v view) (string, error) {
	exited := isClosed(j.exited)
	var servers []string
	if j.process != nil && !isClosed(j.gone) {
		j.takeReport(j.process.Progress())
		servers = s.serverLines(j.process.Servers())
	}
	j.mu.Lock()
	record, supervisorsNotes, refusal, hasRefusals := j.record, j.notes, j.refusal, j.hasRefusals
	if j.change != nil {
		audit.Note(ctx, "change", j.change)
	}
	if j.hosts != nil {
		audit.Note(ctx, "hosts", j.hosts)
	}
	if record.ExitCode != nil && *record.ExitCode != 0 && !hasRefusals && j.stray != nil {
		supervisorsNotes, hasRefusals = append(supervisorsNotes, j.stray...), true
	}
	j.notes = nil
	j.mu.Unlock()

	growing := record.State == jobs.Running && (!v.endsWithLine || !exited)
	e := excerpt{job: j, size: j.output.Size(), growing: growing}
	show := e.headAndTail
	if v.paged {
		show = e.page
	} else if v.lastLines > 0 {
		show = func(offset int64, room int) (string, error) { return e.lastLines(v.lastLines, offset, room) }
	}
	shown, err := show(min(v.start(j), e.size), int(s.budget))
	if err != nil {
		shown = "[" + err.Error() + "]"
	}
	j.mu.Lock()
	j.cursor = max(j.cursor, e.reached)
	record.ID = j.record.ID // The excerpt may have just given the job its number.
	j.mu.Unlock()

	notes := []string{v.note}
	if err := j.output.Failure(); err != nil {
		notes = append(notes, "[later output could not be kept: "+err.Error()+"]")
	}
	notes = append(notes, supervisorsNotes...)
	if j.process != nil {
		notes = append(notes, j.process.Waiting())
		if refusal == "" && !hasRefusals {
			notes = append(notes, j.hints(record, shown)...)
		}
	}
	notes = append(notes, servers...)
	last := lastLine(record)
	if record.State == jobs.Running && exited {
		const format = "[the line has ended with exit %d; what it started runs on as job %d]"
		notes = append(notes, fmt.Sprintf(format, *record.ExitCode, record.ID))
		if v.endsWithLine {
			last = fmt.Sprintf("[exit %d]", *record.ExitCode)
		}
	}
	if shown != "" && !strings.HasSuffix(shown, "\n") {
		shown += "\n"
	}
	shown += noteLines(notes)
	noteOutcome(ctx, record)
	if v.endsWithLine {
		shown += s.folderNote(j)
	}
	for _, line := range record.Changes {
		shown += line + "\n"
	}
	if v.endsWithLine && refusal != "" {
		shown = strings.Replace(shown, interpret.RefusalMark+refusal+"\n", "", 1)
		return "", policy.Refuse("the line was stopped partway: %s\n%s", refusal, shown)
	}
	return shown + last, nil
}

// serverLines returns the lines that say where the person finds a job's servers.
func (s *Service) serverLines(servers []sandbox.Server) (lines []string) {
	const firstEphemeral = 32768
	for _, server := range servers {
		if server.Asked != server.Given && server.Asked < firstEphemeral {
			const format = "[port %d is port %d for the person. If it must have its own number, %s]"
			entry := policy.Endpoint{Host: policy.Localhost, Port: server.Asked}.Entry()
			lines = append(lines, fmt.Sprintf(format, server.Asked, server.Given, s.policy.HowToAllowHost(entry)))
		}
		lines = append(lines, fmt.Sprintf("[listening: http://127.0.0.1:%d]", server.Given))
	}
	return lines
}

// noteLines returns the notes that are not empty, one to a line, and a count in place of those that do not fit.
func noteLines(notes []string) (lines string) {
	const room = noteRoom - 2000 // The rest is for the folder, the changes, the state and the excerpt's own notes.
	budget := reply.Budget(room)
	for i, note := range notes {
		note = reply.Clip(note, room/2)
		if !budget.Spend(len(note)) {
			return lines + fmt.Sprintf("[and %d more such notes]\n", len(notes)-i)
		}
		if note != "" {
			lines += note + "\n"
			budget-- // for the newline
		}
	}
	return lines
}

// noteOutcome adds a job's number, exit code and state to the call's entry in the audit log.
func noteOutcome(ctx context.Context, r jobs.Record) {
	if r.ID != 0 {
		audit.Note(ctx, "job", r.ID)
	}
	if r.ExitCode != nil {
		audit.Note(ctx, "exit", *r.ExitCode)
	}
	if r.State != jobs.Exited {
		audit.Note(ctx, "state", r.State)
	}
}

// folderNote returns a line that names the job's folder, unless that is the first allowed one. All chats share the
// current directory, so another may have changed it.
func (s *Service) folderNote(j *job) string {
	if j.record.Dir == s.policy.Start() {
		return ""
	}
	return "[in " + reply.Clip(reply.OneLine(j.record.Dir), 500) + "]\n"
}

// lastLine returns the end of a reply, which gives the job's state.
func lastLine(r jobs.Record) string {
	switch {
	case r.State == jobs.Running:
		return runningLine(r.ID)
	case r.State == jobs.TimedOut:
		return "[timed out " + r.Cause + "]"
	case r.ExitCode == nil:
		return "[job lost: it ended when its bridge was killed]"
	case r.Cause != "":
		return fmt.Sprintf("[stopped: %s]\n[exit %d]", r.Cause, *r.ExitCode)
	case r.State == jobs.Stopped:
		return fmt.Sprintf("[stopped]\n[exit %d]", *r.ExitCode)
	}
	return fmt.Sprintf("[exit %d]", *r.ExitCode)
}
