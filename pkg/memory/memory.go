// Package memory keeps a knowledge graph, in the shapes of the official MCP memory server.
//
// Start at Open, which returns a Service. Its methods are in save.go, read.go, search.go, delete.go, forget.go and
// transfer.go; rows.go has the queries that they share. A deletion only marks rows, and nothing is erased except by
// Forget. The first line of an error holds none of the graph's text, since that line is audited.
package memory

import (
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// schemaVersion1 is the first migration, and so never changes.
// A row that has been deleted names its deletion, and is otherwise as it was.
const schemaVersion1 = store.IndexSchema + `;
CREATE TABLE entities (id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL, deletion INTEGER);
CREATE UNIQUE INDEX entities_by_name ON entities (name) WHERE deletion IS NULL;
CREATE INDEX entities_in_any_case ON entities (name COLLATE NOCASE);
CREATE TABLE observations (
	id INTEGER PRIMARY KEY, entity INTEGER NOT NULL, text TEXT NOT NULL, digest INTEGER NOT NULL,
	saved INTEGER NOT NULL, client TEXT NOT NULL,
	confirmations INTEGER NOT NULL DEFAULT 0, confirmed INTEGER, superseded_by INTEGER, deletion INTEGER);
CREATE INDEX observations_by_entity ON observations (entity, digest);
CREATE TABLE relations (
	id INTEGER PRIMARY KEY, source TEXT NOT NULL, target TEXT NOT NULL, type TEXT NOT NULL, deletion INTEGER);
CREATE UNIQUE INDEX relations_by_source ON relations (source, target, type) WHERE deletion IS NULL;
CREATE INDEX relations_by_target ON relations (target) WHERE deletion IS NULL;
CREATE TABLE deletions (id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, client TEXT NOT NULL)`

const (
	// maxNameBytes limits a name or a type, and maxObservationBytes an observation as JSON.
	maxNameBytes        = 1000
	maxObservationBytes = 32 << 10
	// noteRoom is the part of a reply that is kept for what stands around its lists.
	noteRoom = 3000
)

// A Service reads and changes one knowledge graph. It is safe for concurrent use, also with other processes.
type Service struct {
	db       store.Store
	embedder *store.Embedder
	budget   reply.Budget
}

// Open returns the Service for STORE_URL, or else for DRAWBRIDGE_HOME. It reaches neither at first, and soon embeds
// what has no vector yet.
func Open(settings policy.Settings) (s *Service) {
	if settings.StoreURL == "" {
		s = newService(settings, openFile(settings))
	} else {
		s = newService(settings, openServer(settings))
	}
	s.embedder.Wake()
	return s
}

func openFile(settings policy.Settings) *store.DB {
	return store.Open(filepath.Join(settings.Home, "memory.db"), schemaVersion1, store.VectorSchema)
}

func newService(settings policy.Settings, db store.Store) *Service {
	return &Service{
		db:       db,
		embedder: store.NewEmbedder(db, settings.ModelFolder(), plainText),
		budget:   reply.NewBudget(noteRoom),
	}
}

// Close puts every change on disk.
func (s *Service) Close() {
	s.embedder.Close()
	s.db.Close()
}

// An Entity is a person, a project or any other thing, and what is known of it.
type Entity struct {
	Name         string   `json:"name" audit:"digest"`
	Type         string   `json:"entityType" audit:"digest"`
	Observations []string `json:"observations" audit:"digest"`
}

// A Relation links two names, whose entities need not exist.
type Relation struct {
	From string `json:"from" audit:"digest"`
	To   string `json:"to" audit:"digest"`
	Type string `json:"relationType" audit:"digest"`
}
