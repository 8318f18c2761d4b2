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
)

// A view is the part of a job that a reply shows.
type view struct {
	// paged shows what fits from an offset. Otherwise the head and the tail of what has not been read are shown.
	paged bool
	from  int64
	// ownEnd takes the line's own end for the last line, though what it put in the background runs on.
	ownEnd bool
	note   string
}

func (v view) start(j *job) int64 {
	if v.paged {
		return v.from
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.cursor
}

// report gives the output, then notes, then the state as the last line.
func (s *Service) report(ctx context.Context, j *job, v view) (string, error) {
	j.collectNotices()
	exited := isClosed(j.exited)
	j.mu.Lock()
	record, notices, refusal := j.record, j.notices, j.refusal
	j.notices = nil
	j.mu.Unlock()

	e := excerpt{job: j, size: j.output.Size(), growing: record.State == jobs.Running && (!v.ownEnd || !exited)}
	show := e.headAndTail
	if v.paged {
		show = e.page
	}
	shown, err := show(min(v.start(j), e.size), s.budget)
	if err != nil {
		shown = "[" + err.Error() + "]"
	}
	j.mu.Lock()
	j.cursor, record.ID = max(j.cursor, e.reached), j.record.ID
	j.mu.Unlock()

	notes := []string{v.note}
	if err := j.output.Failure(); err != nil {
		notes = append(notes, "[later output could not be kept: "+err.Error()+"]")
	}
	for _, notice := range notices {
		notes = append(notes, "[fence: "+reply.OneLine(notice)+"]")
	}
	if j.process != nil && refusal == "" {
		notes = append(notes, j.hints(record, shown)...)
	}
	last := lastLine(record)
	if record.State == jobs.Running && exited {
		if notes = append(
			notes,
			fmt.Sprintf(
				"[the line has ended with exit %d; what it started runs on as job %d]",
				*record.ExitCode,
				record.ID,
			),
		); v.ownEnd {
			last = fmt.Sprintf("[exit %d]", *record.ExitCode)
		}
	}
	if shown != "" && !strings.HasSuffix(shown, "\n") {
		shown += "\n"
	}
	shown += fitted(notes, noteRoom-1000)
	noteOutcome(ctx, record)
	if v.ownEnd {
		shown += s.folderNote(j)
	}
	if v.ownEnd && refusal != "" {
		return "", policy.Refuse(
			"the line was stopped partway: %s\n%s",
			refusal,
			strings.Replace(shown, interpret.RefusalMark+refusal+"\n", "", 1),
		)
	}
	return shown + last, nil
}

func fitted(notes []string, room int) (lines string) {
	for i, note := range notes {
		if note = reply.Clip(note, room/2); len(lines)+len(note) > room {
			return lines + fmt.Sprintf("[and %d more such notes]\n", len(notes)-i)
		}
		if note != "" {
			lines += note + "\n"
		}
	}
	return lines
}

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

// folderNote is there because all chats share the current directory, and another may have changed it.
func (s *Service) folderNote(j *job) string {
	if j.record.Dir == s.policy.Start() {
		return ""
	}
	return "[in " + reply.Clip(reply.OneLine(j.record.Dir), 500) + "]\n"
}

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
