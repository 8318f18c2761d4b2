// Package tasks keeps tasks, with their dependencies and history, in a store that every client shares.
//
// Open gives a Service. Each of its methods is one transaction. The first line of an error holds no task's text.
package tasks

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// The triggers keep blockers, the number of a task's dependencies that are not done, and the counts. So neither needs a scan.
const schemaVersion1 = store.IndexSchema + `;
CREATE TABLE tasks (
	id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, description TEXT NOT NULL, project TEXT NOT NULL COLLATE NOCASE,
	priority INTEGER NOT NULL, status TEXT NOT NULL, assignee TEXT NOT NULL COLLATE NOCASE, due TEXT NOT NULL, deadline INTEGER NOT NULL,
	parent INTEGER, progress INTEGER NOT NULL, rolled_up INTEGER, job INTEGER, job_noted INTEGER NOT NULL DEFAULT 0,
	created INTEGER NOT NULL, updated INTEGER NOT NULL, blockers INTEGER NOT NULL DEFAULT 0,
	done INTEGER AS (status IN ('completed', 'cancelled')), ready INTEGER AS (status = 'pending' AND blockers = 0));
CREATE INDEX tasks_in_order ON tasks (done, priority, deadline);
CREATE INDEX tasks_ready ON tasks (priority, deadline) WHERE ready;
CREATE INDEX tasks_ready_by_project ON tasks (project, priority, deadline) WHERE ready;
CREATE INDEX tasks_by_project ON tasks (project, done, priority, deadline);
CREATE INDEX tasks_by_status ON tasks (status, done, priority, deadline);
CREATE INDEX tasks_to_filter ON tasks (id, status, assignee, blockers, ready);
CREATE INDEX tasks_by_assignee ON tasks (assignee) WHERE assignee != '';
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_with_jobs ON tasks (job) WHERE job IS NOT NULL AND NOT job_noted;
CREATE TABLE dependencies (task INTEGER, needs INTEGER, PRIMARY KEY (task, needs)) WITHOUT ROWID;
CREATE INDEX dependents ON dependencies (needs);
CREATE TABLE labels (task INTEGER, label TEXT COLLATE NOCASE, PRIMARY KEY (task, label)) WITHOUT ROWID;
CREATE INDEX labelled ON labels (label);
CREATE TABLE history (task INTEGER NOT NULL, at INTEGER NOT NULL, client TEXT NOT NULL, change TEXT NOT NULL, note TEXT NOT NULL);
CREATE INDEX history_by_task ON history (task);
CREATE TABLE deleted (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE counts (project TEXT COLLATE NOCASE, status TEXT, ready INTEGER, count INTEGER, PRIMARY KEY (project, status, ready)) WITHOUT ROWID;

CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
	INSERT INTO counts VALUES (new.project, new.status, new.ready, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN
	UPDATE counts SET count = count - 1 WHERE (project, status, ready) = (old.project, old.status, old.ready);
END;
CREATE TRIGGER task_moved AFTER UPDATE OF project, status, blockers ON tasks
WHEN (old.project, old.status, old.ready) != (new.project, new.status, new.ready) BEGIN
	UPDATE counts SET count = count - 1 WHERE (project, status, ready) = (old.project, old.status, old.ready);
	INSERT INTO counts VALUES (new.project, new.status, new.ready, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER task_done AFTER UPDATE OF status ON tasks WHEN old.done != new.done BEGIN
	UPDATE tasks SET blockers = blockers + old.done - new.done WHERE id IN (SELECT task FROM dependencies WHERE needs = new.id);
END;
CREATE TRIGGER dependency_added AFTER INSERT ON dependencies WHEN NOT (SELECT done FROM tasks WHERE id = new.needs) BEGIN
	UPDATE tasks SET blockers = blockers + 1 WHERE id = new.task;
END;
CREATE TRIGGER dependency_removed AFTER DELETE ON dependencies WHEN NOT (SELECT done FROM tasks WHERE id = old.needs) BEGIN
	UPDATE tasks SET blockers = blockers - 1 WHERE id = old.task;
END`

// noteRoom is the part of a reply that is kept for what stands around its lists.
const noteRoom = 2000

// A Service is safe for concurrent use, also with other processes.
type Service struct {
	db     *store.DB
	policy *policy.Policy
	jobs   jobs.Store
	budget int
}

// Open gives a Service whose replies stay within maxReply bytes.
func Open(p *policy.Policy, maxReply int) *Service {
	return &Service{
		db:     store.Open(filepath.Join(p.Home, "tasks.db"), schemaVersion1),
		policy: p,
		jobs:   jobs.In(p.Home),
		budget: maxReply - noteRoom,
	}
}

// Close puts every change on disk.
func (s *Service) Close() { s.db.Close() }

// The statuses.
const (
	Pending    = "pending"
	InProgress = "in_progress"
	Completed  = "completed"
	Failed     = "failed"
	Cancelled  = "cancelled"
)

// A Task is what a list shows of one.
type Task struct {
	ID       int64    `json:"id"`
	Title    string   `json:"title"`
	Status   string   `json:"status"`
	Priority string   `json:"priority"`
	Project  string   `json:"project,omitempty"`
	Assignee string   `json:"assignee,omitempty"`
	Due      string   `json:"due,omitempty"`
	Overdue  bool     `json:"overdue,omitzero"`
	Labels   []string `json:"labels,omitempty"`
	Parent   int64    `json:"parent,omitzero"`
	// Progress is in percent. That of a task with subtasks is their mean.
	Progress int `json:"progress,omitzero"`
	// Blockers is how many of its dependencies are not done.
	Blockers int   `json:"openBlockers,omitzero"`
	JobID    int64 `json:"jobId,omitzero"`
	// Idle is how long a task in progress has gone without an update.
	Idle string `json:"idle,omitempty"`
}

const (
	shownProgress = "iif(status = 'completed', 100, coalesce(rolled_up, progress))"
	selectTasks   = `SELECT id, title, status, priority, project, assignee, due, deadline, parent, ` + shownProgress + `, blockers, job, updated,
		(SELECT group_concat(label, char(10)) FROM labels WHERE task = id) FROM tasks `
	byUrgency = " ORDER BY priority, deadline, id"
)

func query(tx *store.Tx, rest string, args ...any) []Task {
	found, now := []Task{}, time.Now()
	var t Task
	var priority, deadline, updated, progress, blockers int64
	var parent, job sql.NullInt64
	var labels sql.NullString
	columns := []any{
		&t.ID,
		&t.Title,
		&t.Status,
		&priority,
		&t.Project,
		&t.Assignee,
		&t.Due,
		&deadline,
		&parent,
		&progress,
		&blockers,
		&job,
		&updated,
		&labels,
	}
	for row := range tx.Rows(selectTasks+rest, args...) {
		t = Task{}
		row(columns...)
		t.Priority, t.Parent, t.JobID, t.Progress, t.Blockers = priorities[priority], parent.Int64, job.Int64, int(
			progress,
		), int(
			blockers,
		)
		t.Overdue = deadline < now.UnixMilli() && t.Status != Completed && t.Status != Cancelled
		if labels.Valid {
			t.Labels = strings.Split(labels.String, "\n")
		}
		if t.Status == InProgress {
			t.Idle = span(now.Sub(time.UnixMilli(updated)))
		}
		found = append(found, t)
	}
	return found
}

func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprint(int(d/day), "d")
	case d >= time.Minute:
		return strings.TrimSuffix(d.Truncate(time.Minute).String(), "0s")
	}
	return max(d, 0).Truncate(time.Second).String()
}

// find takes an id as it is said: 7, or #7.
func find(tx *store.Tx, said string) (Task, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(said), "#"), 10, 64)
	if err != nil {
		return Task{}, fmt.Errorf(
			"a task's id is a number, such as 7; list_tasks shows them\nit was given as %.80q",
			said,
		)
	}
	if found := query(tx, "WHERE id = ?", id); len(found) > 0 {
		return found[0], nil
	}
	if tx.Int("SELECT 1 FROM deleted WHERE id = ?", id) != 0 {
		return Task{}, fmt.Errorf(
			"task %d was deleted; the person can bring it back with `drawbridge task restore %[1]d`",
			id,
		)
	}
	return Task{}, fmt.Errorf("there is no task %d; list_tasks shows them", id)
}

func byID(tx *store.Tx, id int64) Task { return append(query(tx, "WHERE id = ?", id), Task{})[0] }
