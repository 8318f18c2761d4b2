package tasks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A row is a task's stored fields, checked.
type row struct {
	title, description, project, status, assignee string
	// priority is an index into priorities.
	priority int64
	// due is the date or time as it is shown, and deadline its last millisecond, or noDeadline.
	due      string
	deadline int64
	// parent and job are ids, or zero for none.
	parent, job int64
	progress    int64
	labels      []string
	// needs has the ids of the tasks that this one depends on.
	needs []int64
}

// newRow returns the row of a task on which nothing has been set.
func newRow() row { return row{status: Pending, priority: defaultPriority, deadline: noDeadline} }

// load returns a task's row, with its labels and dependencies.
func load(tx *store.Tx, id int64) (r row) {
	const query = `SELECT title, description, project, status, assignee, due,
		priority, deadline, coalesce(parent, 0), progress, coalesce(job, 0) FROM tasks WHERE id = ?`
	for scan := range tx.Rows(query, id) {
		scan(&r.title, &r.description, &r.project, &r.status, &r.assignee, &r.due,
			&r.priority, &r.deadline, &r.parent, &r.progress, &r.job)
	}
	r.labels = sortedLabels(store.Column[string](tx, "SELECT label FROM labels WHERE task = ?", id))
	r.needs = store.Column[int64](tx, "SELECT needs FROM dependencies WHERE task = ? ORDER BY needs", id)
	return r
}

// insert adds a task under an id, or under a new one if that is zero, and returns the id. It leaves the task's labels
// and dependencies to saveLists.
func insert(tx *store.Tx, id int64, r row, created, updated time.Time) int64 {
	const statement = `INSERT INTO tasks (id, title, description, project, priority, status, assignee, due,
		deadline, parent, progress, job, created, updated)
		VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, nullif(?, 0), ?, ?)`
	return tx.Insert(statement, id, r.title, r.description, r.project, r.priority, r.status, r.assignee, r.due,
		r.deadline, r.parent, r.progress, r.job, created.UnixMilli(), updated.UnixMilli())
}

// save stores r in place of a task's old row, with its labels and dependencies.
func save(tx *store.Tx, id int64, old, r row) {
	const statement = `UPDATE tasks SET title = ?, description = ?, project = ?, priority = ?, status = ?,
		assignee = ?, due = ?, deadline = ?, parent = nullif(?, 0), progress = ?,
		job = nullif(?, 0), job_noted = job_noted AND ?, updated = ? WHERE id = ?`
	tx.Exec(statement, r.title, r.description, r.project, r.priority, r.status,
		r.assignee, r.due, r.deadline, r.parent, r.progress,
		r.job, r.job == old.job, time.Now().UnixMilli(), id)
	saveLists(tx, id, old, r)
}

// saveLists stores a task's labels and dependencies, where they differ from those in its old row.
func saveLists(tx *store.Tx, id int64, old, r row) {
	if !slices.Equal(old.labels, r.labels) {
		tx.Exec("DELETE FROM labels WHERE task = ?", id)
		for _, label := range r.labels {
			tx.Exec("INSERT INTO labels VALUES (?, ?) ON CONFLICT DO NOTHING", id, label)
		}
	}
	if slices.Equal(old.needs, r.needs) {
		return
	}
	if len(old.needs) > 0 {
		tx.Exec("DELETE FROM dependencies WHERE task = ?", id)
	}
	for _, needed := range r.needs {
		tx.Exec("INSERT INTO dependencies VALUES (?, ?)", id, needed)
	}
}

// index makes a task findable by its text and its notes. The title counts twice, since it says more.
func index(tx *store.Tx, id int64, r row, notes []string) {
	parts := slices.Concat([]string{r.title, r.title, r.description}, r.labels, notes)
	tx.Index(id, strings.Join(parts, "\n"), r.project, 0)
}

// plainText returns the text whose meaning is that of a task.
func plainText(tx *store.Tx, id int64) string {
	return tx.Text("SELECT title || '. ' || description FROM tasks WHERE id = ?", id)
}

// indexesAs reports whether two rows agree in all that index reads.
func (r row) indexesAs(other row) bool {
	return r.title == other.title && r.project == other.project && r.description == other.description &&
		slices.Equal(r.labels, other.labels)
}

// changesFrom describes for the history how a row differs from the old one, or returns "" if it does not.
// The description has the old title and description in it, so that no text is lost.
func (r row) changesFrom(old row) string {
	var changes []string
	compare := func(name string, from, to any) {
		if before, after := showValue(from), showValue(to); before != after {
			changes = append(changes, fmt.Sprintf("%s: %s → %s", name, before, after))
		}
	}
	compare("status", old.status, r.status)
	compare("assignee", old.assignee, r.assignee)
	compare("title", old.title, r.title)
	compare("project", old.project, r.project)
	compare("priority", priorities[old.priority], priorities[r.priority])
	compare("due", old.due, r.due)
	compare("progress", old.progress, r.progress)
	compare("parent", old.parent, r.parent)
	compare("labels", old.labels, r.labels)
	compare("dependsOn", old.needs, r.needs)
	compare("job", old.job%jobIDs, r.job%jobIDs)
	if old.description != r.description {
		changes = append(changes, "description was: "+old.description)
	}
	return strings.Join(changes, "; ")
}

// showValue returns a field's value as the history shows it, which for an empty one is "none".
func showValue(value any) string {
	if text := fmt.Sprint(value); text != "" && text != "[]" && value != int64(0) {
		return text
	}
	return "none"
}
