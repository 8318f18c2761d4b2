package tasks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A Brief names a task.
type Brief struct {
	ID     int64  `json:"id"`
	Title  string `json:"title"`
	Status string `json:"status"`
}

const mostBriefs = 40

// briefs gives the first few of the tasks that a condition picks.
func briefs(tx *store.Tx, condition string, args ...any) (found []Brief) {
	for row := range tx.Rows("SELECT id, title, status FROM tasks WHERE "+condition+" ORDER BY done, priority, deadline, id LIMIT "+fmt.Sprint(mostBriefs), args...) {
		var b Brief
		row(&b.ID, &b.Title, &b.Status)
		b.Title = reply.Clip(b.Title, 100)
		found = append(found, b)
	}
	return found
}

// A Changed is a task after a change.
type Changed struct {
	Task
	// Unblocked has the most urgent of the tasks that the change made ready.
	Unblocked []Brief `json:"unblocked,omitempty"`
}

func record(tx *store.Tx, id int64, client, change, note string) {
	tx.Exec("INSERT INTO history VALUES (?, ?, ?, ?, ?)", id, time.Now().UnixMilli(), client, change, note)
}

// insert takes zero for a new id. It leaves the links to the caller.
func insert(tx *store.Tx, id int64, r row, created, updated time.Time) int64 {
	return tx.Insert(
		`INSERT INTO tasks (id, title, description, project, priority, status, assignee, due, deadline, parent, progress, job, created, updated)
		VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, nullif(?, 0), ?, ?)`,
		id,
		r.title,
		r.description,
		r.project,
		r.priority,
		r.status,
		r.assignee,
		r.due,
		r.deadline,
		r.parent,
		r.progress,
		r.job,
		created.UnixMilli(),
		updated.UnixMilli(),
	)
}

func newRow() row { return row{status: Pending, priority: usualPriority, deadline: noDeadline} }

// Create adds a task in a client's name.
func (s *Service) Create(ctx context.Context, client string, f Fields) (created Task, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		r := newRow()
		if err := errors.Join(r.setPlain(f), r.setLinks(tx, f)); err != nil {
			return err
		}
		id := insert(tx, 0, r, time.Now(), time.Now())
		saveLists(tx, id, row{}, r)
		record(tx, id, client, "created", "")
		index(tx, id, r, nil)
		rollUp(tx, r.parent)
		created = byID(tx, id)
		return nil
	})
	return created, err
}

func saveLists(tx *store.Tx, id int64, old, r row) {
	if !slices.Equal(old.labels, r.labels) {
		tx.Exec("DELETE FROM labels WHERE task = ?", id)
		tx.Exec("INSERT OR IGNORE INTO labels SELECT ?, value FROM json_each(?)", id, store.List(r.labels))
	}
	if len(old.needs) > 0 && !slices.Equal(old.needs, r.needs) {
		tx.Exec("DELETE FROM dependencies WHERE task = ?", id)
	}
	for i := 0; i < len(r.needs) && !slices.Equal(old.needs, r.needs); i++ {
		tx.Exec("INSERT INTO dependencies VALUES (?, ?)", id, r.needs[i])
	}
}

// index counts the title twice, since it says more.
func index(tx *store.Tx, id int64, r row, notes []string) {
	tx.Index(
		id,
		strings.Join(slices.Concat([]string{r.title, r.title, r.description}, r.labels, notes), "\n"),
		r.project,
		0,
	)
}

func latestNotes(tx *store.Tx, id int64) []string {
	return store.Column[string](
		tx,
		"SELECT note FROM history WHERE task = ? AND note != '' ORDER BY rowid DESC LIMIT 500",
		id,
	)
}

// rollUp gives a task and those above it the mean progress of their subtasks, of which cancelled ones do not count.
func rollUp(tx *store.Tx, id int64) {
	for id != 0 {
		changed := tx.Exec(
			`UPDATE tasks SET rolled_up = mean FROM (SELECT CAST(avg(`+shownProgress+`) AS INTEGER) AS mean
			FROM tasks WHERE parent = ?1 AND status != 'cancelled') WHERE id = ?1 AND rolled_up IS NOT mean`,
			id,
		)
		if changed == 0 {
			return
		}
		id = tx.Int("SELECT parent FROM tasks WHERE id = ?", id)
	}
}

// Update changes a task in a client's name.
func (s *Service) Update(ctx context.Context, client, id string, f Fields) (changed Changed, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		t, err := find(tx, id)
		if err == nil {
			changed, err = s.update(tx, client, t.ID, f)
		}
		return err
	})
	return changed, err
}

func isDone(status string) bool { return status == Completed || status == Cancelled }

func (s *Service) update(tx *store.Tx, client string, id int64, f Fields) (changed Changed, err error) {
	old := load(tx, id)
	r := old
	if err := errors.Join(r.setPlain(f), r.setLinks(tx, f), s.setJob(&r, f.JobID)); err != nil {
		return changed, err
	}
	if old.status != Pending && r.status == Pending && f.Assignee == nil { // so that anyone can claim it again
		r.assignee = ""
	}
	if err := checkCycles(tx, id, old, r); err != nil {
		return changed, err
	}
	tx.Exec(
		`UPDATE tasks SET title = ?, description = ?, project = ?, priority = ?, status = ?, assignee = ?, due = ?, deadline = ?,
		parent = nullif(?, 0), progress = ?, job = nullif(?, 0), job_noted = job_noted AND ?, updated = ? WHERE id = ?`,
		r.title,
		r.description,
		r.project,
		r.priority,
		r.status,
		r.assignee,
		r.due,
		r.deadline,
		r.parent,
		r.progress,
		r.job,
		r.job == old.job,
		time.Now().UnixMilli(),
		id,
	)
	saveLists(tx, id, old, r)
	if changes := r.changesFrom(old); changes != "" || f.Note != "" {
		record(tx, id, client, changes, f.Note)
	}
	if f.Note != "" || r.title != old.title || r.project != old.project || r.description != old.description ||
		!slices.Equal(r.labels, old.labels) {
		index(tx, id, r, latestNotes(tx, id))
	}
	if rollUp(tx, r.parent); old.parent != r.parent {
		rollUp(tx, old.parent)
	}
	if changed.Task = byID(tx, id); isDone(r.status) && !isDone(old.status) {
		changed.Unblocked = briefs(tx, "id IN (SELECT task FROM dependencies WHERE needs = ?) AND +ready", id)
	}
	return changed, nil
}

func checkCycles(tx *store.Tx, id int64, old, r row) error {
	if r.parent != old.parent && r.parent != 0 {
		if path := pathTo(
			tx,
			id,
			[]int64{r.parent},
			"SELECT id, parent FROM tasks WHERE parent IS NOT NULL AND id IN (SELECT value FROM json_each(?))",
		); path != "" {
			return fmt.Errorf("that would make a cycle of subtasks, each under the next: %s", path)
		}
	}
	added := slices.DeleteFunc(
		slices.Clone(r.needs),
		func(needed int64) bool { return slices.Contains(old.needs, needed) },
	)
	if len(added) == 0 ||
		(!slices.Contains(added, id) && tx.Int("SELECT 1 FROM dependencies WHERE needs = ? LIMIT 1", id) == 0) {
		return nil
	}
	if path := pathTo(
		tx,
		id,
		added,
		"SELECT task, needs FROM dependencies WHERE task IN (SELECT value FROM json_each(?))",
	); path != "" {
		return fmt.Errorf("that would make a cycle, each task waiting for the next: %s", path)
	}
	return nil
}

// pathTo gives the shortest way from a task, through one of its next ones, back to itself, or "" if there is none.
func pathTo(tx *store.Tx, id int64, next []int64, edges string) string {
	cameFrom := map[int64]int64{}
	for _, first := range next {
		cameFrom[first] = id
	}
	for len(next) > 0 && cameFrom[id] == 0 {
		frontier := store.List(next)
		next = nil
		for row := range tx.Rows(edges, frontier) {
			var from, to int64
			if row(&from, &to); cameFrom[to] == 0 {
				cameFrom[to], next = from, append(next, to)
			}
		}
	}
	if cameFrom[id] == 0 {
		return ""
	}
	path := []string{fmt.Sprint(id)}
	for at := cameFrom[id]; at != id; at = cameFrom[at] {
		path = append(path, fmt.Sprint(at))
	}
	path = append(path, fmt.Sprint(id))
	slices.Reverse(path)
	return reply.Clip(strings.Join(path, " → "), 2000)
}

// A Claim is the task that was taken, or why none was.
type Claim struct {
	Task        *Task  `json:"task,omitzero"`
	Description string `json:"description,omitempty"`
	Reason      string `json:"reason,omitempty"`
}

// Claim takes a ready task that is nobody else's: the one named, or else the most urgent.
func (s *Service) Claim(ctx context.Context, client, assignee, project, id string) (claim Claim, err error) {
	if assignee = oneLine(assignee); assignee == "" {
		return claim, errors.New("assignee must name who takes the task")
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		condition, args := "ready AND assignee IN ('', ?)", []any{assignee}
		if project = oneLine(project); project != "" {
			condition, args = condition+" AND project = ?", append(args, project)
		}
		claim.Reason = "no task is ready"
		source := readyIndex(project)
		if id != "" {
			t, err := find(tx, id)
			if err != nil {
				return err
			}
			source, condition, args = "", condition+" AND id = ?", append(args, t.ID)
			claim.Reason = fmt.Sprintf("task %d is not free: it %s", t.ID, whyNotFree(t, assignee))
		}
		taken := tx.Int("SELECT id FROM tasks "+source+"WHERE "+condition+byUrgency+" LIMIT 1", args...)
		if taken == 0 {
			return nil
		}
		changed, err := s.update(tx, client, taken, Fields{Status: new(InProgress), Assignee: &assignee})
		claim = Claim{
			Task:        &changed.Task,
			Description: fitted(tx.Text("SELECT description FROM tasks WHERE id = ?", taken), s.budget/2),
		}
		return err
	})
	return claim, err
}

// readyIndex is named in queries, since SQLite has no statistics by which to prefer it.
func readyIndex(project string) string {
	if project != "" {
		return "INDEXED BY tasks_ready_by_project "
	}
	return "INDEXED BY tasks_ready "
}

// fitted cuts only text that is mostly characters which JSON must escape.
func fitted(whole string, room int) string {
	for size := reply.JSONSize(whole); size > room; size = reply.JSONSize(whole) {
		whole = reply.Clip(whole, len(whole)*room/size-len("…")-1)
	}
	return whole
}

// A Deletion says what became of the tasks around a deleted one.
type Deletion struct {
	Deleted   int64   `json:"deleted"`
	Unblocked []Brief `json:"unblocked,omitempty"`
	// Subtasks stay, and move up a level.
	KeptSubtasks []Brief `json:"keptSubtasks,omitempty"`
}

// Delete sets a task aside, from where Restore takes it.
func (s *Service) Delete(ctx context.Context, client, id string) (d Deletion, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		t, err := find(tx, id)
		if err != nil {
			return err
		}
		record(tx, t.ID, client, "deleted", "")
		kept := deleted{Record: export(tx, t.ID)}
		kept.Dependents = store.Column[int64](tx, "SELECT task FROM dependencies WHERE needs = ?", t.ID)
		kept.Subtasks = store.Column[int64](tx, "SELECT id FROM tasks WHERE parent = ?", t.ID)
		tx.Exec("INSERT INTO deleted VALUES (?, ?)", t.ID, store.List([]deleted{kept}))
		d = Deletion{Deleted: t.ID, KeptSubtasks: briefs(tx, "parent = ?", t.ID)}
		tx.Exec("UPDATE tasks SET parent = nullif(?, 0) WHERE parent = ?", t.Parent, t.ID)
		for _, rows := range []string{"dependencies WHERE task = ?1 OR needs = ?1", "labels WHERE task = ?", "history WHERE task = ?", "tasks WHERE id = ?"} {
			tx.Exec("DELETE FROM "+rows, t.ID)
		}
		tx.Unindex(t.ID)
		rollUp(tx, t.Parent)
		if !isDone(t.Status) {
			d.Unblocked = briefs(tx, "id IN (SELECT value FROM json_each(?)) AND +ready", store.List(kept.Dependents))
		}
		return nil
	})
	return d, err
}

func whyNotFree(t Task, assignee string) string {
	switch {
	case t.Assignee != "" && !strings.EqualFold(t.Assignee, assignee):
		return fmt.Sprintf("is %s, and assigned to %q", t.Status, t.Assignee)
	case t.Status != Pending:
		return "is " + t.Status
	case t.Blockers > 0:
		return "has " + reply.Count(t.Blockers, "open blocker") + ", which get_task names"
	}
	return fmt.Sprintf("is in project %q, and assigned to %q", t.Project, t.Assignee)
}
