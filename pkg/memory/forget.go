package memory

import (
	"context"
	"errors"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A Selection says what to forget.
type Selection struct {
	// Entity, by itself, selects that entity with its observations and the relations that have it at an end.
	Entity string
	// Containing selects the observations that have this text in any letter case: those of Entity, or else of all.
	Containing string
	// Exactly makes Containing the whole of an observation, as it is spelt.
	Exactly bool
	// Deleted selects all that has been deleted. It cannot be combined with the other fields.
	Deleted bool
}

// conditions returns an SQL condition for each kind of row, or "" for a kind that is not selected.
// Each condition takes the entity's name as its one argument.
func (s Selection) conditions() ([kinds]string, error) {
	const (
		ofEntity  = "entity IN (SELECT id FROM entities WHERE name = ?1)"
		isDeleted = "deletion IS NOT NULL AND ?1 = ?1"
	)
	switch {
	case s.Deleted == (s.Entity != "" || s.Containing != ""), s.Exactly && s.Containing == "":
		return [kinds]string{}, errors.New("name an entity, or give --containing or --deleted")
	case s.Deleted:
		return [kinds]string{observationKind: isDeleted, entityKind: isDeleted, relationKind: isDeleted}, nil
	case s.Containing != "":
		return [kinds]string{observationKind: "(?1 = '' OR " + ofEntity + ")"}, nil
	}
	return [kinds]string{
		observationKind: ofEntity,
		entityKind:      "name = ?1",
		relationKind:    "?1 IN (source, target)",
	}, nil
}

// Forget erases the selected rows for good, from the history and the store's files too. It returns their number.
func (s *Service) Forget(ctx context.Context, selection Selection) (erased int, err error) {
	conditions, err := selection.conditions()
	if err != nil {
		return 0, err
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		name := storedName(tx, selection.Entity)
		for kind, condition := range conditions {
			if condition == "" {
				continue
			}
			for _, id := range store.Column[int64](tx, "SELECT id FROM "+tables[kind]+" WHERE "+condition, name) {
				if selection.Containing != "" && !selection.matches(tx, id) {
					continue
				}
				tx.Exec("DELETE FROM "+tables[kind]+" WHERE id = ?", id)
				tx.Unindex(documentID(int64(kind), id))
				erased++
			}
		}
		// The id of an erased row may be used again, so nothing may go on pointing to it.
		tx.Exec("UPDATE observations SET superseded_by = 0 WHERE superseded_by NOT IN (SELECT id FROM observations)")
		return nil
	})
	if err != nil {
		return 0, err
	}
	return erased, s.db.Scrub(ctx)
}

// matches reports whether the observation with an id has the selection's text.
func (s Selection) matches(tx *store.Tx, id int64) bool {
	text := tx.Text("SELECT text FROM observations WHERE id = ?", id)
	if s.Exactly {
		return text == s.Containing
	}
	return strings.Contains(strings.ToLower(text), strings.ToLower(s.Containing))
}
