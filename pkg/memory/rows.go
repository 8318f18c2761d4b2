package memory

import (
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

const (
	// live is the SQL condition for an observation that holds today.
	live = " deletion IS NULL AND superseded_by IS NULL"
	// inList is the SQL test that a value is in the next argument, which is a store.List.
	inList = " IN (SELECT value FROM json_each(?))"
)

// These are the kinds of row. Their numbers are part of the index's document ids, and so cannot change.
const (
	observationKind = iota
	entityKind
	relationKind
	kinds
)

// tables has the name of the table for each kind of row.
var tables = [kinds]string{observationKind: "observations", entityKind: "entities", relationKind: "relations"}

// An entity is a row of the entities table.
type entity struct {
	id               int64
	name, entityType string
}

// with returns the entity as a reply shows it, with the given observations.
func (e entity) with(observations []string) Entity {
	return Entity{Name: e.name, Type: e.entityType, Observations: observations}
}

// entities returns the entities that the SQL clauses select, which start with WHERE.
func entities(tx *store.Tx, clauses string, args ...any) (found []entity) {
	for row := range tx.Rows("SELECT id, name, type FROM entities "+clauses, args...) {
		var e entity
		row(&e.id, &e.name, &e.entityType)
		found = append(found, e)
	}
	return found
}

// findExact returns the entity that has exactly this name, unless it has been deleted.
func findExact(tx *store.Tx, name string) (e entity, exists bool) {
	found := entities(tx, "WHERE name = ? AND deletion IS NULL", name)
	if len(found) == 0 {
		return entity{}, false
	}
	return found[0], true
}

// findEntity returns the entity that a name means: the one with exactly that name, or else the only one that has it
// in another letter case.
func findEntity(tx *store.Tx, name string) (e entity, exists bool) {
	if e, exists := findExact(tx, name); exists {
		return e, true
	}
	// Here and elsewhere, a + keeps SQLite from choosing an index by that column.
	found := entities(tx, "WHERE "+store.InAnyCase("name")+" AND +deletion IS NULL", strings.Trim(name, " "))
	if len(found) != 1 {
		return entity{}, false
	}
	return found[0], true
}

// storedName returns a name as its entity spells it, or unchanged if it means no entity.
func storedName(tx *store.Tx, name string) string {
	if e, exists := findEntity(tx, name); exists {
		return e.name
	}
	return name
}

// withStoredNames returns a relation with both ends as their entities spell them.
func withStoredNames(tx *store.Tx, r Relation) Relation {
	return Relation{From: storedName(tx, r.From), To: storedName(tx, r.To), Type: r.Type}
}

// observations returns the text of an entity's live observations, oldest first.
func observations(tx *store.Tx, e entity) []string {
	return store.Column[string](tx, "SELECT text FROM observations WHERE entity = ? AND"+live+" ORDER BY id", e.id)
}

// digest returns the hash by which an observation's text is looked up. It is stored, and so cannot change.
func digest(observation string) int64 {
	sum := fnv.New32a()
	sum.Write([]byte(observation))
	return int64(sum.Sum32())
}

// observationID returns the id of an entity's live observation with exactly this text, or zero if there is none.
func observationID(tx *store.Tx, e entity, text string) int64 {
	const query = "SELECT id FROM observations WHERE entity = ? AND digest = ? AND text = ? AND" + live
	return tx.Int(query, e.id, digest(text), text)
}

// A relationSet has relations by id, which is the order in which they were made.
type relationSet map[int64]Relation

// relations returns the relations that meet an SQL condition and have not been deleted.
func relations(tx *store.Tx, condition string, args ...any) relationSet {
	const query = "SELECT id, source, target, type FROM relations WHERE deletion IS NULL AND "
	found := relationSet{}
	for row := range tx.Rows(query+condition, args...) {
		var id int64
		var r Relation
		row(&id, &r.From, &r.To, &r.Type)
		found[id] = r
	}
	return found
}

// inOrder returns the relations, oldest first. The slice is never nil.
func (set relationSet) inOrder() []Relation {
	list := []Relation{}
	for _, id := range slices.Sorted(maps.Keys(set)) {
		list = append(list, set[id])
	}
	return list
}

// documentID returns a row's id in the full-text index. Divided by kinds, it leaves the row's kind as the remainder.
func documentID(kind, id int64) int64 { return id*kinds + kind }

// documentQueries select, for each kind of row, its id, the text to index, its boost, and whether it is live.
// An observation is indexed with its entity's name, since it seldom repeats that.
var documentQueries = [kinds]string{
	observationKind: "SELECT id, (SELECT name FROM entities WHERE entities.id = entity) || ' ' || text, " +
		"confirmations," + live + " FROM observations",
	entityKind:   "SELECT id, name || ' ' || name || ' ' || type, 0, deletion IS NULL FROM entities",
	relationKind: "SELECT id, source || ' ' || type || ' ' || target, 0, deletion IS NULL FROM relations",
}

// reindex brings the full-text index in line with the rows of one kind that meet an SQL condition.
func reindex(tx *store.Tx, kind int64, condition string, args ...any) {
	for row := range tx.Rows(documentQueries[kind]+" WHERE "+condition, args...) {
		var id int64
		var text string
		var boost int
		var isLive bool
		row(&id, &text, &boost, &isLive)
		if isLive {
			tx.Index(documentID(kind, id), text, "", boost)
		} else {
			tx.Unindex(documentID(kind, id))
		}
	}
}

// plainQueries select, for each kind of row, what it says as a phrase.
var plainQueries = [kinds]string{
	observationKind: "SELECT (SELECT name FROM entities WHERE entities.id = entity) || ': ' || text FROM observations",
	entityKind:      "SELECT name || ', ' || type FROM entities",
	relationKind:    "SELECT source || ' ' || replace(type, '_', ' ') || ' ' || target FROM relations",
}

// plainText returns the text whose meaning is that of a document in the index. A turn of a conversation is about
// its speaker, and not about the entity under which it was filed.
func plainText(tx *store.Tx, document int64) string {
	if document%kinds == observationKind {
		if turn := turnText(tx, document/kinds); turn != "" {
			return turn
		}
	}
	return tx.Text(plainQueries[document%kinds]+" WHERE id = ?", document/kinds)
}
