package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A Deletion says what became of the tasks around a deleted one.
type Deletion struct {
	Deleted   int64   `json:"deleted"`
	Unblocked []Brief `json:"unblocked,omitempty"`
	// KeptSubtasks stay, and move up a level.
	KeptSubtasks []Brief `json:"keptSubtasks,omitempty"`
}

// A deletedTask is a task that was set aside, with the ids of the tasks that pointed to it. It is stored as a JSON
// array of one element, so the names of its fields cannot change.
type deletedTask struct {
	Record               Record
	Dependents, Subtasks []int64
}

// Delete sets a task aside in a client's name, from where Restore takes it.
func (s *Service) Delete(ctx context.Context, client, id string) (d Deletion, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		t, err := find(tx, id)
		if err != nil {
			return err
		}
		addEvent(tx, t.ID, client, "deleted", "")
		kept := deletedTask{
			Record:     export(tx, t.ID),
			Dependents: store.Column[int64](tx, "SELECT task FROM dependencies WHERE needs = ? ORDER BY task", t.ID),
			Subtasks:   store.Column[int64](tx, "SELECT id FROM tasks WHERE parent = ? ORDER BY id", t.ID),
		}
		stored, err := json.Marshal([]deletedTask{kept})
		if err != nil {
			return err
		}
		tx.Exec("INSERT INTO deleted VALUES (?, ?)", t.ID, string(stored))
		d = Deletion{Deleted: t.ID, KeptSubtasks: briefs(tx, "parent = ?", t.ID)}
		remove(tx, t)
		if !isDone(t.Status) {
			d.Unblocked = briefs(tx, "id"+inList+" AND +ready", store.ListOf(kept.Dependents))
		}
		return nil
	})
	return d, err
}

// remove takes a task out of the tables and the index, and hands its subtasks to its parent.
func remove(tx *store.Tx, t Task) {
	tx.Exec("UPDATE tasks SET parent = nullif(?, 0) WHERE parent = ?", t.Parent, t.ID)
	tx.Exec("DELETE FROM dependencies WHERE task = ?1 OR needs = ?1", t.ID)
	tx.Exec("DELETE FROM labels WHERE task = ?", t.ID)
	tx.Exec("DELETE FROM history WHERE task = ?", t.ID)
	tx.Exec("DELETE FROM tasks WHERE id = ?", t.ID)
	tx.Unindex(t.ID)
	rollUp(tx, t.Parent)
}

// Deleted returns the tasks that can be restored, in order of id.
func (s *Service) Deleted(ctx context.Context) (found []Brief, err error) {
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		for _, stored := range store.Column[string](tx, "SELECT record FROM deleted ORDER BY id") {
			var kept [1]deletedTask
			if err := json.Unmarshal([]byte(stored), &kept); err != nil {
				return err
			}
			found = append(
				found,
				Brief{ID: kept[0].Record.ID, Title: kept[0].Record.Title, Status: kept[0].Record.Status},
			)
		}
		return nil
	})
	return found, err
}

// Restore brings a deleted task back in a client's name, with those of its links that can still be made.
func (s *Service) Restore(ctx context.Context, client string, id int64) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		stored := tx.Text("DELETE FROM deleted WHERE id = ? RETURNING record", id)
		var kept [1]deletedTask
		if json.Unmarshal([]byte(stored), &kept) != nil {
			return fmt.Errorf("task %d is not among the deleted", id)
		}
		unlinked := kept[0].Record
		unlinked.Parent = 0
		unlinked.DependsOn = nil
		if _, err := addRecords(tx, []Record{unlinked}); err != nil {
			return err
		}
		addEvent(tx, id, client, "restored", "")
		s.restoreLinks(tx, client, id, kept[0])
		return nil
	})
}

// restoreLinks links a restored task as it was, one link at a time. It ignores update's errors: a link to a task that
// is gone, or one that would now make a cycle, is refused before anything is written.
func (s *Service) restoreLinks(tx *store.Tx, client string, id int64, kept deletedTask) {
	setParent := func(task, parent int64) {
		_, _ = s.update(tx, client, task, Fields{Parent: new(strconv.FormatInt(parent, 10))})
	}
	addDependency := func(task, needed int64) {
		all := []string{strconv.FormatInt(needed, 10)}
		for _, other := range load(tx, task).needs {
			all = append(all, strconv.FormatInt(other, 10))
		}
		_, _ = s.update(tx, client, task, Fields{DependsOn: &all})
	}
	setParent(id, kept.Record.Parent)
	for _, needed := range kept.Record.DependsOn {
		addDependency(id, needed)
	}
	for _, dependent := range kept.Dependents {
		addDependency(dependent, id)
	}
	for _, subtask := range kept.Subtasks {
		if load(tx, subtask).parent == kept.Record.Parent { // Otherwise it has been moved since.
			setParent(subtask, id)
		}
	}
}
