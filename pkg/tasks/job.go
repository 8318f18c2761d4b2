package tasks

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A Job is the state of the shell job that a task is linked to.
type Job struct {
	ID         int64  `json:"id"`
	State      string `json:"state"`
	ExitCode   *int   `json:"exitCode,omitzero"`
	LastOutput string `json:"lastOutput,omitempty"`
}

// jobIDs is how many ids a machine's jobs can have.
const jobIDs = 1 << 32

// machineMark returns a multiple of jobIDs that stands for a state folder on this machine. A job's id means something
// only there, so a store that other machines share keeps the sum of the two.
func machineMark(home string) int64 {
	machine, _ := os.Hostname()
	return int64(crc32.ChecksumIEEE([]byte(machine+"\x00"+home))>>1|1) * jobIDs
}

// setJob links a row to the shell job with the given id, which must exist. An empty id removes the link, and nil
// leaves it as it is.
func (s *Service) setJob(r *row, given *string) error {
	if given == nil {
		return nil
	}
	text := strings.TrimSpace(*given)
	if text == "" {
		r.job = 0
		return nil
	}
	id, _ := strconv.Atoi(text) // What is not a number becomes zero, which no job has.
	r.job = s.machine + int64(id)
	_, err := s.jobs.Read(id)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no job with that id; shell-bridge's list_jobs shows them")
	}
	return err
}

// job returns the state of a shell job, with the end of its output if this bridge may read that.
func (s *Service) job(stored int64) *Job {
	const tailBytes = 2000
	id := stored % jobIDs
	if stored-id != s.machine {
		return &Job{ID: id, State: "on another machine"}
	}
	record, err := s.jobs.Read(int(id))
	if err != nil {
		return &Job{ID: id, State: "no longer on record"}
	}
	job := &Job{ID: id, State: record.State, ExitCode: record.ExitCode}
	if jobs.ReaderFor(s.policy).MayRead(record) {
		job.LastOutput = clipJSON(s.jobs.Tail(record, tailBytes), 2*tailBytes)
	} else {
		job.LastOutput = "[not shown: the job is another token's, " +
			"or could read more than this bridge's ALLOWED_PATHS and other settings allow]"
	}
	return job
}

// noteEndedJobs writes how each linked job has ended into its task's history, once.
func (s *Service) noteEndedJobs(ctx context.Context) error {
	const unnoted = " FROM tasks WHERE job IS NOT NULL AND NOT job_noted"
	endings := map[int64]string{}
	err := s.db.Read(ctx, func(tx *store.Tx) error {
		for _, id := range store.Column[int64](tx, "SELECT job - ?1"+unnoted+" AND job BETWEEN ?1 AND ?2",
			s.machine, s.machine+jobIDs-1) {
			if record, err := s.jobs.Read(int(id)); err == nil && record.State != jobs.Running {
				endings[id] = fmt.Sprintf("job %d ended: %s", id, record.State)
				if record.ExitCode != nil {
					endings[id] += fmt.Sprint(", exit ", *record.ExitCode)
				}
			}
		}
		return nil
	})
	if err != nil || len(endings) == 0 {
		return err
	}
	err = s.db.Upkeep(ctx, func(tx *store.Tx) error {
		for job, ending := range endings {
			for _, id := range store.Column[int64](tx, "SELECT id"+unnoted+" AND job = ?", s.machine+job) {
				tx.Exec("UPDATE tasks SET job_noted = true WHERE id = ?", id)
				addEvent(tx, id, "shell-bridge", ending, "")
			}
		}
		return nil
	})
	if held, is := errors.AsType[*statefile.HeldError](err); is && held.Holder.Suspended {
		return nil // A read does not depend on this, and a later one makes the note.
	}
	return err
}
