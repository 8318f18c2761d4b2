package tasks

import "github.com/drawbridge-mcp/drawbridge/pkg/store"

// schemaVersion1 is the first migration, and so never changes. Its triggers keep two things up to date, so that neither
// needs a scan: the column blockers, which is the number of a task's dependencies that are not done, and the table
// counts. Times are in Unix milliseconds.
const schemaVersion1 = store.IndexSchema + `;
CREATE TABLE tasks (
	id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, description TEXT NOT NULL,
	project TEXT NOT NULL COLLATE NOCASE, priority INTEGER NOT NULL, status TEXT NOT NULL,
	assignee TEXT NOT NULL COLLATE NOCASE, due TEXT NOT NULL, deadline INTEGER NOT NULL,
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
CREATE TABLE history (
	task INTEGER NOT NULL, at INTEGER NOT NULL, client TEXT NOT NULL, change TEXT NOT NULL, note TEXT NOT NULL);
CREATE INDEX history_by_task ON history (task);
CREATE TABLE deleted (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE counts (
	project TEXT COLLATE NOCASE, status TEXT, ready INTEGER, count INTEGER,
	PRIMARY KEY (project, status, ready)) WITHOUT ROWID;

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
	UPDATE tasks SET blockers = blockers + old.done - new.done
	WHERE id IN (SELECT task FROM dependencies WHERE needs = new.id);
END;
CREATE TRIGGER dependency_added AFTER INSERT ON dependencies
WHEN NOT (SELECT done FROM tasks WHERE id = new.needs) BEGIN
	UPDATE tasks SET blockers = blockers + 1 WHERE id = new.task;
END;
CREATE TRIGGER dependency_removed AFTER DELETE ON dependencies
WHEN NOT (SELECT done FROM tasks WHERE id = old.needs) BEGIN
	UPDATE tasks SET blockers = blockers - 1 WHERE id = old.task;
END`
