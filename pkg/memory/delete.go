package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// Deleted is the answer to a deletion. Its message names what was not there.
type Deleted struct {
	Success bool   `json:"success"`
	Message string `json:"message"`
}

// A deleter marks rows as deleted in one client's name, all under one deletion that Restore can take back.
type deleter struct {
	tx     *store.Tx
	client string
	// deletion is the id of the deletion's own row. It is zero until something has been marked.
	deletion int64
	// missing names what was asked for and was not there.
	missing []string
}

// mark marks the rows of one kind that meet an SQL condition as deleted, and returns how many there were.
func (d *deleter) mark(kind int64, condition string, args ...any) int {
	ids := store.Column[int64](d.tx, "SELECT id FROM "+tables[kind]+" WHERE deletion IS NULL AND "+condition, args...)
	if d.deletion == 0 && len(ids) > 0 {
		d.deletion = d.tx.Insert("INSERT INTO deletions (at, client) VALUES (?, ?)", time.Now().UnixMilli(), d.client)
	}
	for _, id := range ids {
		d.tx.Exec("UPDATE "+tables[kind]+" SET deletion = ? WHERE id = ?", d.deletion, id)
		d.tx.Unindex(documentID(kind, id))
	}
	return len(ids)
}

// delete runs do in one transaction, and returns an answer whose message starts with the noun.
func (s *Service) delete(ctx context.Context, client, noun string, do func(*deleter)) (Deleted, error) {
	answer := Deleted{Success: true, Message: noun + " deleted successfully"}
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		d := &deleter{tx: tx, client: tx.Signed(client)}
		do(d)
		if d.missing != nil {
			answer.Message += reply.Clip(fmt.Sprintf(", apart from these, which were not there: %q", d.missing), 2000)
		}
		return nil
	})
	return answer, err
}

// DeleteEntities deletes the named entities, their observations, and the relations that have those names at an end.
func (s *Service) DeleteEntities(ctx context.Context, client string, names []string) (Deleted, error) {
	return s.delete(ctx, client, "Entities", func(d *deleter) {
		for _, name := range names {
			e, _ := findExact(d.tx, storedName(d.tx, name))
			name = cmp.Or(e.name, name)
			d.mark(observationKind, "entity = ?", e.id)
			marked := d.mark(entityKind, "id = ?", e.id)
			marked += d.mark(relationKind, "source = ?", name)
			marked += d.mark(relationKind, "target = ?", name)
			if marked == 0 {
				d.missing = append(d.missing, name)
			}
		}
	})
}

// A Removal names observations to delete from one entity.
type Removal struct {
	EntityName   string   `json:"entityName" audit:"digest"`
	Observations []string `json:"observations" audit:"digest"`
}

// DeleteObservations deletes the observations that have exactly the given text.
func (s *Service) DeleteObservations(ctx context.Context, client string, removals []Removal) (Deleted, error) {
	return s.delete(ctx, client, "Observations", func(d *deleter) {
		for _, r := range removals {
			e, _ := findEntity(d.tx, r.EntityName)
			for _, text := range r.Observations {
				if d.mark(observationKind, "entity = ? AND digest = ? AND text = ?", e.id, digest(text), text) == 0 {
					d.missing = append(d.missing, text)
				}
			}
		}
	})
}

// DeleteRelations deletes relations, and leaves the entities at their ends.
func (s *Service) DeleteRelations(ctx context.Context, client string, relations []Relation) (Deleted, error) {
	const condition = "source IN (?, ?) AND target IN (?, ?) AND type = ?"
	return s.delete(ctx, client, "Relations", func(d *deleter) {
		for _, r := range relations {
			stored := withStoredNames(d.tx, r)
			if d.mark(relationKind, condition, r.From, stored.From, r.To, stored.To, r.Type) == 0 {
				d.missing = append(d.missing, r.From+" "+r.Type+" "+r.To)
			}
		}
	})
}

// A Deletion describes the rows that one call deleted.
type Deletion struct {
	ID     int64
	At     time.Time
	Client string
	// What names the entities, or else quotes the observations and relations, with "; " between them.
	What string
}

// IsNamedBy reports whether text is the deletion's id, or one of the things that it removed.
func (d Deletion) IsNamedBy(text string) bool {
	return text == strconv.FormatInt(d.ID, 10) || slices.Contains(strings.Split(d.What, "; "), text)
}

// selectDeleted describes each deleted row: entities first, then observations that were deleted without their entity,
// then relations.
const selectDeleted = `SELECT deletion, name, 0, id FROM entities WHERE deletion IS NOT NULL
	UNION ALL SELECT o.deletion, name || ': ' || text, 1, o.id FROM observations o JOIN entities e ON e.id = entity
		WHERE o.deletion IS NOT NULL AND o.deletion IS DISTINCT FROM e.deletion
	UNION ALL SELECT deletion, source || ' ' || type || ' ' || target, 2, id FROM relations WHERE deletion IS NOT NULL
	ORDER BY 3, 4`

// Deletions returns the deletions that can be restored, oldest first.
func (s *Service) Deletions(ctx context.Context) (all []Deletion, err error) {
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		descriptions := map[int64][]string{}
		for row := range tx.Rows(selectDeleted) {
			var id, rank, rowID int64
			var description string
			row(&id, &description, &rank, &rowID)
			descriptions[id] = append(descriptions[id], description)
		}
		for row := range tx.Rows("SELECT id, at, client FROM deletions ORDER BY id") {
			var d Deletion
			var at int64
			row(&d.ID, &at, &d.Client)
			if descriptions[d.ID] == nil { // Its rows have been forgotten.
				continue
			}
			d.At = time.UnixMilli(at)
			d.What = strings.Join(descriptions[d.ID], "; ")
			all = append(all, d)
		}
		return nil
	})
	return all, err
}

// Restore takes back a deletion. What has been saved again since is merged with it.
func (s *Service) Restore(ctx context.Context, deletion int64) error {
	const observationsSavedAgain = `DELETE FROM observations AS gone WHERE deletion = ? AND superseded_by IS NULL AND
		EXISTS (SELECT 1 FROM observations
			WHERE (entity, digest, text) = (gone.entity, gone.digest, gone.text) AND` + live + `)`
	const relationsMadeAgain = `DELETE FROM relations AS gone WHERE deletion = ? AND EXISTS (SELECT 1 FROM relations
		WHERE (source, target, type) = (gone.source, gone.target, gone.type) AND deletion IS NULL)`
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if tx.Change("DELETE FROM deletions WHERE id = ?", deletion) == 0 {
			return fmt.Errorf("there is no deletion %d", deletion)
		}
		restoreEntities(tx, deletion)
		tx.Exec(observationsSavedAgain, deletion)
		tx.Exec(relationsMadeAgain, deletion)
		for _, kind := range []int64{observationKind, relationKind} {
			unmark := "UPDATE " + tables[kind] + " SET deletion = NULL WHERE deletion = ? RETURNING id"
			restored := store.Column[int64](tx, unmark, deletion)
			reindex(tx, kind, "id"+inList, store.ListOf(restored))
		}
		return nil
	})
}

// restoreEntities brings back a deletion's entities, and those of its observations, which cannot come back without
// them. An entity whose name is in use again hands its observations to the new one.
func restoreEntities(tx *store.Tx, deletion int64) {
	const needed = `WHERE deletion = ?1
		OR (deletion IS NOT NULL AND id IN (SELECT entity FROM observations WHERE deletion = ?1)) ORDER BY id`
	for _, e := range entities(tx, needed, deletion) {
		if successor, exists := findExact(tx, e.name); exists {
			tx.Exec("UPDATE observations SET entity = ? WHERE entity = ?", successor.id, e.id)
			tx.Exec("DELETE FROM entities WHERE id = ?", e.id)
		} else {
			tx.Exec("UPDATE entities SET deletion = NULL WHERE id = ?", e.id)
			reindex(tx, entityKind, "id = ?", e.id)
		}
	}
}
