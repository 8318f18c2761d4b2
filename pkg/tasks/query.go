package tasks

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// These are pieces of SQL. In this package's queries, a + before a column keeps SQLite from choosing an index by it.
const (
	// shownProgress is a task's progress as it is reported.
	shownProgress = "CASE status WHEN 'completed' THEN 100 ELSE coalesce(rolled_up, progress) END"
	selectTasks   = "SELECT id, title, status, priority, project, assignee, due, deadline, parent, " + shownProgress +
		", blockers, job, updated, (SELECT string_agg(label, '\n') FROM labels WHERE task = id) FROM tasks "
	byUrgency = " ORDER BY priority, deadline, id"
	openFirst = " ORDER BY done, priority, deadline, id"
	// inList tests that a value is in the next argument, which is a store.List.
	inList = " IN (SELECT value FROM json_each(?))"
)

// queryTasks returns the tasks that the SQL clauses select, which follow "FROM tasks". The slice is never nil.
func queryTasks(tx *store.Tx, clauses string, args ...any) []Task {
	found := []Task{}
	now := time.Now()
	// All rows are scanned into the same variables, which saves allocations in a long list.
	var t Task
	var priority, deadline, updated, progress, blockers int64
	var parent, job sql.NullInt64
	var labels sql.NullString
	columns := []any{
		&t.ID, &t.Title, &t.Status, &priority, &t.Project, &t.Assignee, &t.Due, &deadline,
		&parent, &progress, &blockers, &job, &updated, &labels,
	}
	for scan := range tx.Rows(selectTasks+clauses, args...) {
		t = Task{}
		scan(columns...)
		t.Priority = priorities[priority]
		t.Parent = parent.Int64
		t.JobID, t.storedJob = job.Int64%jobIDs, job.Int64
		t.Progress = int(progress)
		t.Blockers = int(blockers)
		t.Overdue = deadline < now.UnixMilli() && !isDone(t.Status)
		if labels.Valid {
			t.Labels = sortedLabels(strings.Split(labels.String, "\n"))
		}
		if t.Status == InProgress {
			t.Idle = formatIdle(now.Sub(time.UnixMilli(updated)))
		}
		found = append(found, t)
	}
	return found
}

// sortedLabels sorts a task's labels in place, whatever the case of their letters, and returns them.
func sortedLabels(labels []string) []string {
	slices.SortFunc(labels, func(a, b string) int {
		return cmp.Or(strings.Compare(strings.ToLower(a), strings.ToLower(b)), strings.Compare(a, b))
	})
	return labels
}

// formatIdle returns a duration in the form 45s, 3h20m or 5d.
func formatIdle(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprint(int(d/day), "d")
	case d >= time.Minute:
		return strings.TrimSuffix(d.Truncate(time.Minute).String(), "0s")
	}
	return max(d, 0).Truncate(time.Second).String()
}

// find returns the task whose id a caller has given as 7 or #7. Its errors say what to do next.
func find(tx *store.Tx, given string) (Task, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(given), "#"), 10, 64)
	if err != nil {
		return Task{}, fmt.Errorf("a task's id is a number, such as 7; list_tasks shows them\n"+
			"it was given as %.80q", given)
	}
	if found := queryTasks(tx, "WHERE id = ?", id); len(found) > 0 {
		return found[0], nil
	}
	if tx.Int("SELECT 1 FROM deleted WHERE id = ?", id) != 0 {
		return Task{}, fmt.Errorf("task %d was deleted; "+
			"the person can bring it back with `drawbridge task restore %[1]d`", id)
	}
	return Task{}, fmt.Errorf("there is no task %d; list_tasks shows them", id)
}

// byID returns a task that is known to exist, or the zero Task if the transaction has failed.
func byID(tx *store.Tx, id int64) Task {
	if found := queryTasks(tx, "WHERE id = ?", id); len(found) > 0 {
		return found[0]
	}
	return Task{}
}

// A Brief names a task in the reply about another.
type Brief struct {
	ID     int64  `json:"id"`
	Title  string `json:"title"`
	Status string `json:"status"`
}

const maxBriefs = 40

// briefs returns the first maxBriefs tasks that meet an SQL condition: open ones first, and the most urgent of those.
func briefs(tx *store.Tx, condition string, args ...any) (found []Brief) {
	query := "SELECT id, title, status FROM tasks WHERE " + condition + openFirst + " LIMIT " + strconv.Itoa(maxBriefs)
	for scan := range tx.Rows(query, args...) {
		var b Brief
		scan(&b.ID, &b.Title, &b.Status)
		b.Title = reply.Clip(b.Title, 100)
		found = append(found, b)
	}
	return found
}

// readyIndex returns the clause that names the index of ready tasks, since SQLite has no statistics by which to
// prefer it.
func readyIndex(project string) string {
	if project != "" {
		return "INDEXED BY tasks_ready_by_project "
	}
	return "INDEXED BY tasks_ready "
}
