// Package tasks keeps tasks, with their dependencies and history, in a store that every client shares.
//
// Start at Open, which returns a Service. Each of its methods is one transaction. Callers set a task through Fields,
// which are checked into a row (fields.go), and read it as a Task (query.go). The first line of an error holds no
// task's text, since that line is audited.
package tasks

import (
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// noteRoom is the part of a reply that is kept for what stands around its lists.
const noteRoom = 2000

// A Service reads and changes the tasks. It is safe for concurrent use, also with other processes.
type Service struct {
	db       store.Store
	embedder *store.Embedder
	policy   *policy.Policy
	jobs     jobs.Store
	// machine is added to the id of a job when that is stored. See machineMark.
	machine int64
	budget  reply.Budget
}

// Open returns the Service for the policy's STORE_URL, or else its DRAWBRIDGE_HOME. It reaches neither at first, and
// soon embeds the tasks that have no vector yet.
func Open(p *policy.Policy) (s *Service) {
	if p.StoreURL == "" {
		s = newService(p, openFile(p.Settings), 0)
	} else {
		s = newService(p, openServer(p.Settings), machineMark(p.Home))
	}
	s.embedder.Wake()
	return s
}

func openFile(settings policy.Settings) *store.DB {
	return store.Open(filepath.Join(settings.Home, "tasks.db"), schemaVersion1, store.VectorSchema)
}

func newService(p *policy.Policy, db store.Store, machine int64) *Service {
	return &Service{
		db:       db,
		embedder: store.NewEmbedder(db, p.ModelFolder(), plainText),
		policy:   p,
		jobs:     jobs.StoreIn(p.Home),
		machine:  machine,
		budget:   reply.NewBudget(noteRoom),
	}
}

// Close puts every change on disk.
func (s *Service) Close() {
	s.embedder.Close()
	s.db.Close()
}

// These are the statuses that a task can have.
const (
	Pending    = "pending"
	InProgress = "in_progress"
	Completed  = "completed"
	Failed     = "failed"
	Cancelled  = "cancelled"
)

// isDone reports whether a task with this status no longer blocks those that depend on it.
func isDone(status string) bool { return status == Completed || status == Cancelled }

// A Task is the summary of a task that lists show.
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

	// storedJob is JobID with its machine's mark.
	storedJob int64
}
