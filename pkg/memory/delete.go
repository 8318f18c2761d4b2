package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

var tables = [kinds]string{observationKind: "observations", entityKind: "entities", relationKind: "relations"}

// Deleted is the answer to a deletion. Its message names what was not there.
type Deleted struct {
	Success bool   `json:"success"`
	Message string `json:"message"`
}

// A marker marks the rows of a table that a condition picks as deleted, and reports whether there were any.
type marker func(kind int64, condition string, args ...any) bool

func (s *Service) delete(
	ctx context.Context, client, noun string, do func(*store.Tx, marker) (missing []string),
) (Deleted, error) {
	d := Deleted{true, noun + " deleted successfully"}
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		var deletion int64
		missing := do(tx, func(kind int64, condition string, args ...any) bool {
			ids := store.Column[int64](
				tx,
				"SELECT id FROM "+tables[kind]+" WHERE deletion IS NULL AND "+condition,
				args...)
			if deletion == 0 && len(ids) > 0 {
				deletion = tx.Insert("INSERT INTO deletions (at, client) VALUES (?, ?)", time.Now().UnixMilli(), client)
			}
			for _, id := range ids {
				tx.Exec("UPDATE "+tables[kind]+" SET deletion = ? WHERE id = ?", deletion, id)
				tx.Unindex(document(kind, id))
			}
			return len(ids) > 0
		})
		if missing != nil {
			d.Message += reply.Clip(fmt.Sprintf(", apart from these, which were not there: %q", missing), 2000)
		}
		return nil
	})
	return d, err
}

// DeleteEntities also deletes their observations and relations.
func (s *Service) DeleteEntities(ctx context.Context, client string, names []string) (Deleted, error) {
	return s.delete(ctx, client, "Entities", func(tx *store.Tx, mark marker) (missing []string) {
		for _, name := range names {
			e, _ := named(tx, spelling(tx, name))
			name = cmp.Or(e.name, name)
			mark(observationKind, "entity = ?", e.id)
			if !slices.Contains(
				[]bool{
					mark(entityKind, "id = ?", e.id),
					mark(relationKind, "source = ?", name),
					mark(relationKind, "target = ?", name),
				},
				true,
			) {
				missing = append(missing, name)
			}
		}
		return missing
	})
}

// A Removal is observations of one entity.
type Removal struct {
	EntityName   string   `json:"entityName" audit:"digest"`
	Observations []string `json:"observations" audit:"digest"`
}

// DeleteObservations takes their exact text.
func (s *Service) DeleteObservations(ctx context.Context, client string, removals []Removal) (Deleted, error) {
	return s.delete(ctx, client, "Observations", func(tx *store.Tx, mark marker) (missing []string) {
		for _, r := range removals {
			e, _ := meant(tx, r.EntityName)
			for _, observation := range r.Observations {
				if !mark(
					observationKind,
					"entity = ? AND digest = ? AND text = ?",
					e.id,
					digest(observation),
					observation,
				) {
					missing = append(missing, observation)
				}
			}
		}
		return missing
	})
}

// DeleteRelations leaves the entities.
func (s *Service) DeleteRelations(ctx context.Context, client string, relations []Relation) (Deleted, error) {
	return s.delete(ctx, client, "Relations", func(tx *store.Tx, mark marker) (missing []string) {
		for _, r := range relations {
			if own := spelt(
				tx,
				r,
			); !mark(
				relationKind,
				"source IN (?, ?) AND target IN (?, ?) AND type = ?",
				r.From,
				own.From,
				r.To,
				own.To,
				r.Type,
			) {
				missing = append(missing, r.From+" "+r.Type+" "+r.To)
			}
		}
		return missing
	})
}

// A Deletion is one call's worth of deleted rows.
type Deletion struct {
	ID     int64
	At     time.Time
	Client string
	// What names the entities, or else quotes the observations and relations.
	What string
}

const selectDeleted = `SELECT deletion, name, 0 FROM entities WHERE deletion IS NOT NULL
	UNION ALL SELECT o.deletion, name || ': ' || text, 1 FROM observations o JOIN entities e ON e.id = entity WHERE o.deletion IS NOT NULL AND o.deletion IS NOT e.deletion
	UNION ALL SELECT deletion, source || ' ' || type || ' ' || target, 2 FROM relations WHERE deletion IS NOT NULL ORDER BY 3`

// Deletions gives what can be restored, oldest first.
func (s *Service) Deletions(ctx context.Context) (all []Deletion, err error) {
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		what := map[int64][]string{}
		for row := range tx.Rows(selectDeleted) {
			var id, rank int64
			var line string
			row(&id, &line, &rank)
			what[id] = append(what[id], line)
		}
		for row := range tx.Rows("SELECT id, at, client FROM deletions ORDER BY id") {
			var d Deletion
			var at int64
			if row(&d.ID, &at, &d.Client); what[d.ID] != nil {
				d.At, d.What = time.UnixMilli(at), strings.Join(what[d.ID], "; ")
				all = append(all, d)
			}
		}
		return nil
	})
	return all, err
}

// Restore takes back a deletion. What has been saved again since is merged with it.
func (s *Service) Restore(ctx context.Context, deletion int64) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if tx.Exec("DELETE FROM deletions WHERE id = ?", deletion) == 0 {
			return fmt.Errorf("there is no deletion %d", deletion)
		}
		// An observation cannot come back without its entity.
		for _, e := range entities(tx, "WHERE deletion = ?1 OR (deletion IS NOT NULL AND id IN (SELECT entity FROM observations WHERE deletion = ?1))", deletion) {
			if again, exists := named(tx, e.name); exists {
				tx.Exec("UPDATE observations SET entity = ? WHERE entity = ?", again.id, e.id)
				tx.Exec("DELETE FROM entities WHERE id = ?", e.id)
			} else {
				tx.Exec("UPDATE entities SET deletion = NULL WHERE id = ?", e.id)
				reindex(tx, entityKind, "id = ?", e.id)
			}
		}
		tx.Exec(`DELETE FROM observations AS old WHERE deletion = ? AND superseded_by IS NULL AND EXISTS (
			SELECT 1 FROM observations WHERE (entity, digest, text) = (old.entity, old.digest, old.text) AND`+live+`)`, deletion)
		for _, kind := range []int64{observationKind, relationKind} {
			restored := store.Column[int64](
				tx,
				"UPDATE OR IGNORE "+tables[kind]+" SET deletion = NULL WHERE deletion = ? RETURNING id",
				deletion,
			)
			reindex(tx, kind, "id IN (SELECT value FROM json_each(?))", store.List(restored))
		}
		tx.Exec("DELETE FROM relations WHERE deletion = ?", deletion)
		return nil
	})
}

// What says what to forget: an entity with all that names it as an end, or only some of its observations, or all that has been deleted.
type What struct {
	Entity string
	// Containing picks the observations with this text, in any letter case; of the entity, or with none of all.
	Containing string
	Deleted    bool
}

// Forget erases for good, from the history and the store's files too. It gives the number of rows.
func (s *Service) Forget(ctx context.Context, what What) (erased int, err error) {
	const ofEntity = "entity IN (SELECT id FROM entities WHERE name = ?1)"
	var conditions [kinds]string
	switch {
	case what.Deleted && (what.Entity != "" || what.Containing != ""), what == What{}:
		return 0, errors.New("name an entity, or give --containing or --deleted")
	case what.Deleted:
		conditions = [kinds]string{
			"deletion IS NOT NULL AND ?1 = ?1",
			"deletion IS NOT NULL AND ?1 = ?1",
			"deletion IS NOT NULL AND ?1 = ?1",
		}
	case what.Containing != "":
		conditions[observationKind] = "(?1 = '' OR " + ofEntity + ")"
	default:
		conditions = [kinds]string{
			observationKind: ofEntity,
			entityKind:      "name = ?1",
			relationKind:    "?1 IN (source, target)",
		}
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		what.Entity = spelling(tx, what.Entity)
		for kind, condition := range conditions {
			if condition == "" {
				continue
			}
			for _, id := range store.Column[int64](tx, "SELECT id FROM "+tables[kind]+" WHERE "+condition, what.Entity) {
				if what.Containing == "" ||
					strings.Contains(
						strings.ToLower(tx.Text("SELECT text FROM observations WHERE id = ?", id)),
						strings.ToLower(what.Containing),
					) {
					tx.Exec("DELETE FROM "+tables[kind]+" WHERE id = ?", id)
					tx.Unindex(document(int64(kind), id))
					erased++
				}
			}
		}
		// The id of an erased row may be used again.
		tx.Exec("UPDATE observations SET superseded_by = 0 WHERE superseded_by NOT IN (SELECT id FROM observations)")
		return nil
	})
	if err != nil {
		return 0, err
	}
	return erased, s.db.Scrub(ctx)
}
