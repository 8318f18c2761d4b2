// Package memory keeps a knowledge graph, in the shapes of the official MCP memory server.
//
// Open gives a Service. Nothing is erased except by Forget. The first line of an error holds none of the graph's text.
package memory

import (
	"fmt"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A row that has been deleted names its deletion, and is otherwise as it was.
const schemaVersion1 = store.IndexSchema + `;
CREATE TABLE entities (id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL, deletion INTEGER);
CREATE UNIQUE INDEX entities_by_name ON entities (name) WHERE deletion IS NULL;
CREATE INDEX entities_in_any_case ON entities (name COLLATE NOCASE);
CREATE TABLE observations (
	id INTEGER PRIMARY KEY, entity INTEGER NOT NULL, text TEXT NOT NULL, digest INTEGER NOT NULL, saved INTEGER NOT NULL, client TEXT NOT NULL,
	confirmations INTEGER NOT NULL DEFAULT 0, confirmed INTEGER, superseded_by INTEGER, deletion INTEGER);
CREATE INDEX observations_by_entity ON observations (entity, digest);
CREATE TABLE relations (id INTEGER PRIMARY KEY, source TEXT NOT NULL, target TEXT NOT NULL, type TEXT NOT NULL, deletion INTEGER);
CREATE UNIQUE INDEX relations_by_source ON relations (source, target, type) WHERE deletion IS NULL;
CREATE INDEX relations_by_target ON relations (target) WHERE deletion IS NULL;
CREATE TABLE deletions (id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, client TEXT NOT NULL)`

// live picks the observations that hold today.
const live = " deletion IS NULL AND superseded_by IS NULL"

// Limits, in bytes.
const (
	longestName, longestObservation = 1000, 32 << 10
	noteRoom                        = 3000
)

// A Service is safe for concurrent use, also with other processes.
type Service struct {
	db     *store.DB
	budget int
}

// Open gives the Service for a DRAWBRIDGE_HOME. Its replies stay within maxReply bytes.
func Open(home string, maxReply int) *Service {
	return &Service{db: store.Open(filepath.Join(home, "memory.db"), schemaVersion1), budget: maxReply - noteRoom}
}

// Close puts every change on disk.
func (s *Service) Close() { s.db.Close() }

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

// An entity is a stored Entity.
type entity struct {
	id         int64
	name, kind string
}

func entities(tx *store.Tx, rest string, args ...any) (found []entity) {
	for row := range tx.Rows("SELECT id, name, type FROM entities "+rest, args...) {
		var e entity
		row(&e.id, &e.name, &e.kind)
		found = append(found, e)
	}
	return found
}

func named(tx *store.Tx, name string) (e entity, exists bool) {
	found := entities(tx, "WHERE name = ? AND deletion IS NULL", name)
	return append(found, entity{})[0], len(found) > 0
}

// meant also takes another letter case, if only one entity has that name.
func meant(tx *store.Tx, name string) (e entity, exists bool) {
	if e, exists = named(tx, name); exists {
		return e, true
	}
	found := entities(tx, "WHERE name = trim(?) COLLATE NOCASE AND +deletion IS NULL", name)
	return append(found, entity{})[0], len(found) == 1
}

// spelling gives a name as its entity has it, if there is one.
func spelling(tx *store.Tx, name string) string {
	if e, exists := meant(tx, name); exists {
		return e.name
	}
	return name
}

func spelt(tx *store.Tx, r Relation) Relation {
	return Relation{spelling(tx, r.From), spelling(tx, r.To), r.Type}
}

func notFound(name string) error {
	return fmt.Errorf(
		"nothing was saved, because an entity was not found; create_entities makes one\nEntity with name %.200s not found",
		name,
	)
}

// Each row is a document in the index, under an id that tells its table.
const (
	observationKind = iota
	entityKind
	relationKind
	kinds
)

func document(kind, id int64) int64 { return id*kinds + kind }

// reindex brings the index in line with the rows that a condition picks, in the table of a kind.
// An observation is indexed with its entity's name, since it seldom repeats that.
func reindex(tx *store.Tx, kind int64, condition string, args ...any) {
	query := [...]string{
		observationKind: "SELECT id, (SELECT name FROM entities WHERE entities.id = entity) || ' ' || text, confirmations," + live + " FROM observations WHERE ",
		entityKind:      "SELECT id, name || ' ' || name || ' ' || type, 0, deletion IS NULL FROM entities WHERE ",
		relationKind:    "SELECT id, source || ' ' || type || ' ' || target, 0, deletion IS NULL FROM relations WHERE ",
	}[kind]
	for row := range tx.Rows(query+condition, args...) {
		var id int64
		var text string
		var boost int
		var isLive bool
		if row(&id, &text, &boost, &isLive); isLive {
			tx.Index(document(kind, id), text, "", boost)
		} else {
			tx.Unindex(document(kind, id))
		}
	}
}
