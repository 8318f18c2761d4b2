package tasks

import (
	"context"
	"errors"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// Create adds a task in a client's name, and returns it.
func (s *Service) Create(ctx context.Context, client string, f Fields) (created Task, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		r := newRow()
		if err := errors.Join(r.setPlain(f), r.setLinks(tx, f)); err != nil {
			return err
		}
		id := insert(tx, 0, r, time.Now(), time.Now())
		saveLists(tx, id, row{}, r)
		addEvent(tx, id, client, "created", "")
		index(tx, id, r, nil)
		rollUp(tx, r.parent)
		created = byID(tx, id)
		return nil
	})
	return created, err
}

// A Changed is a task after a change.
type Changed struct {
	Task
	// Unblocked has the most urgent of the tasks that the change made ready.
	Unblocked []Brief `json:"unblocked,omitempty"`
}

// Update sets fields on a task in a client's name, and adds what has changed to the task's history.
func (s *Service) Update(ctx context.Context, client, id string, f Fields) (changed Changed, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		t, err := find(tx, id)
		if err != nil {
			return err
		}
		changed, err = s.update(tx, client, t.ID, f)
		return err
	})
	return changed, err
}

// update does Update's work within a transaction. If it refuses the fields, it has written nothing.
func (s *Service) update(tx *store.Tx, client string, id int64, f Fields) (Changed, error) {
	old := load(tx, id)
	r := old
	if err := errors.Join(r.setPlain(f), r.setLinks(tx, f), s.setJob(&r, f.JobID)); err != nil {
		return Changed{}, err
	}
	if old.status != Pending && r.status == Pending && f.Assignee == nil {
		r.assignee = "" // Anyone can then claim it again.
	}
	if err := checkCycles(tx, id, old, r); err != nil {
		return Changed{}, err
	}

	save(tx, id, old, r)
	if changes := r.changesFrom(old); changes != "" || f.Note != "" {
		addEvent(tx, id, client, changes, f.Note)
	}
	if f.Note != "" || !r.indexesAs(old) {
		index(tx, id, r, latestNotes(tx, id))
	}
	rollUp(tx, r.parent)
	if old.parent != r.parent {
		rollUp(tx, old.parent)
	}

	changed := Changed{Task: byID(tx, id)}
	if isDone(r.status) && !isDone(old.status) {
		changed.Unblocked = briefs(tx, "id IN (SELECT task FROM dependencies WHERE needs = ?) AND +ready", id)
	}
	return changed, nil
}

// rollUp sets the progress of a task, and of those above it, to the mean of their subtasks that are not cancelled.
func rollUp(tx *store.Tx, id int64) {
	const statement = `UPDATE tasks SET rolled_up = mean
		FROM (SELECT sum(` + shownProgress + `) / count(*) AS mean
			FROM tasks WHERE parent = ?1 AND status != 'cancelled') AS subtasks
		WHERE id = ?1 AND rolled_up IS DISTINCT FROM mean`
	for id != 0 {
		if tx.Change(statement, id) == 0 {
			return
		}
		id = tx.Int("SELECT parent FROM tasks WHERE id = ?", id)
	}
}
