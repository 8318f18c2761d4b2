package tasks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// An Event is a line of a task's history.
type Event struct {
	At     time.Time `json:"at"`
	Client string    `json:"by"`
	Change string    `json:"change,omitempty"`
	Note   string    `json:"note,omitempty"`
}

func history(tx *store.Tx, id int64) (events []Event) {
	for row := range tx.Rows("SELECT at, client, change, note FROM history WHERE task = ? ORDER BY rowid", id) {
		var e Event
		var at int64
		row(&at, &e.Client, &e.Change, &e.Note)
		e.At = time.UnixMilli(at).UTC()
		events = append(events, e)
	}
	return events
}

// A Job is the state of the shell job that a task is linked to.
type Job struct {
	ID         int64  `json:"id"`
	State      string `json:"state"`
	ExitCode   *int   `json:"exitCode,omitzero"`
	LastOutput string `json:"lastOutput,omitempty"`
}

// A Detail is all that is known of a task. Its lists of tasks have the first 40, or fewer if they would not fit.
type Detail struct {
	Task
	Description string  `json:"description,omitempty"`
	DependsOn   []int64 `json:"dependsOn,omitempty"`
	// Blockers are the dependencies that are not done, and Blocks the tasks that depend on this one.
	BlockedBy    []Brief `json:"blockers,omitempty"`
	Blocks       []Brief `json:"blocks,omitempty"`
	Subtasks     []Brief `json:"subtasks,omitempty"`
	SubtaskCount int64   `json:"subtaskCount,omitzero"`
	Job          *Job    `json:"job,omitzero"`
	History      []Event `json:"history"`
	// NextOffset is set if there are earlier events.
	NextOffset int `json:"nextOffset,omitzero"`
}

// Get gives a task with its latest history. Past an offset, which counts events from the latest, it gives little else.
func (s *Service) Get(ctx context.Context, id string, offset int) (d Detail, err error) {
	if err := s.noteEndedJobs(ctx); err != nil {
		return d, err
	}
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		if d.Task, err = find(tx, id); err != nil {
			return err
		}
		r := load(tx, d.ID)
		d.Description, d.DependsOn, d.History = fitted(r.description, s.budget/2), r.needs, history(tx, d.ID)
		d.BlockedBy = briefs(tx, "id IN (SELECT needs FROM dependencies WHERE task = ?) AND NOT +done", d.ID)
		d.Blocks = briefs(tx, "id IN (SELECT task FROM dependencies WHERE needs = ?)", d.ID)
		d.Subtasks, d.SubtaskCount = briefs(
			tx,
			"parent = ?",
			d.ID,
		), tx.Int(
			"SELECT count(*) FROM tasks WHERE parent = ?",
			d.ID,
		)
		return nil
	})
	if d.JobID != 0 {
		d.Job = s.job(d.JobID)
	}
	events := d.History[:max(len(d.History)-offset, 0)]
	if d.History = []Event{}; offset > 0 {
		d = Detail{Task: d.Task, History: d.History}
	}
	for most := mostBriefs / 2; most >= 0 && reply.JSONSize(d) > s.budget; most = most/2 - 1 {
		for _, list := range []*[]Brief{&d.BlockedBy, &d.Blocks, &d.Subtasks} {
			*list = (*list)[:min(len(*list), max(most-1, 0))]
		}
	}
	room := s.budget - reply.JSONSize(d)
	for _, e := range slices.Backward(events) {
		if offset > 0 && len(d.History) == 0 && reply.JSONSize(e) > room { // or it could never be shown
			e.Change, e.Note = fitted(e.Change, room/2-200), fitted(e.Note, room/2-200)
		}
		if room -= reply.JSONSize(e); room < 0 && (offset > 0 || len(d.History) > 0) {
			d.NextOffset = offset + len(d.History)
			break
		} else if room < 0 {
			e.Change, e.Note = reply.Clip(e.Change, 100), reply.Clip(e.Note, 100)
		}
		d.History = append(d.History, e)
	}
	slices.Reverse(d.History)
	return d, err
}

func (s *Service) setJob(r *row, said *string) error {
	if said == nil {
		return nil
	}
	if r.job = 0; strings.TrimSpace(*said) == "" {
		return nil
	}
	id, _ := strconv.Atoi(strings.TrimSpace(*said))
	_, err := s.jobs.Read(id)
	if r.job = int64(id); errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no job with that id; shell-bridge's list_jobs shows them")
	}
	return err
}

func (s *Service) job(id int64) *Job {
	const lastBytes = 2000
	record, err := s.jobs.Read(int(id))
	if err != nil {
		return &Job{ID: id, State: "no longer on record"}
	}
	job := &Job{ID: id, State: record.State, ExitCode: record.ExitCode}
	if !jobs.ReaderFor(s.policy).MayRead(record) {
		job.LastOutput = "[not shown: the job is another token's, or could read more than this bridge's ALLOWED_PATHS and other settings allow]"
	} else {
		job.LastOutput = fitted(s.jobs.Tail(record, lastBytes), 2*lastBytes)
	}
	return job
}

// noteEndedJobs writes how each linked job has ended into its task's history, once.
func (s *Service) noteEndedJobs(ctx context.Context) error {
	const unnoted = " FROM tasks WHERE job IS NOT NULL AND NOT job_noted"
	endings := map[int64]string{}
	err := s.db.Read(ctx, func(tx *store.Tx) error {
		for _, id := range store.Column[int64](tx, "SELECT job"+unnoted) {
			if record, err := s.jobs.Read(int(id)); err == nil && record.State != jobs.Running {
				if endings[id] = fmt.Sprintf("job %d ended: %s", id, record.State); record.ExitCode != nil {
					endings[id] += fmt.Sprint(", exit ", *record.ExitCode)
				}
			}
		}
		return nil
	})
	if err != nil || len(endings) == 0 {
		return err
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		for job, ending := range endings {
			for _, id := range store.Column[int64](tx, "SELECT id"+unnoted+" AND job = ?", job) {
				tx.Exec("UPDATE tasks SET job_noted = true WHERE id = ?", id)
				record(tx, id, "shell-bridge", ending, "")
			}
		}
		return nil
	})
	if held, is := errors.AsType[*statefile.HeldError](err); is && held.Holder.Suspended {
		return nil // A read does not depend on this, and a later one makes the note.
	}
	return err
}
