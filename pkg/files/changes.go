package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const pathsPerChange = 10

// Changes is a page of the undo store, newest first.
type Changes struct {
	Changes []undo.Entry `json:"changes"`
	// NextOffset is there if older changes follow.
	NextOffset int `json:"nextOffset,omitzero"`
}

// Changes lists the changes that the policy lets its holder know of, to a path or below it if one is given.
func (s *Service) Changes(ctx context.Context, requested string, page Page) (Changes, error) {
	var only policy.Place
	if requested != "" {
		var err error
		if only, err = s.policy.Resolve(requested, policy.Read); err != nil {
			return Changes{}, err
		}
	}
	const fieldsSize = 150
	list, seen, room := Changes{Changes: []undo.Entry{}}, 0, s.budget/2 // JSON doubles a backslash
	for e, err := range undo.History(s.policy.Home) {
		if err != nil || ctx.Err() != nil {
			return Changes{}, errors.Join(err, ctx.Err())
		}
		if (requested != "" && !e.Touches(only.Path)) || !s.store.Visible(e) {
			continue
		}
		if seen++; seen <= page.Offset {
			continue
		}
		e.Paths = somePaths(e.Paths)
		if room -= fieldsSize + len(
			strings.Join(e.Paths, `","`),
		); len(list.Changes) == page.Limit ||
			(room < 0 && len(list.Changes) > 0) {
			list.NextOffset = seen - 1
			break
		}
		list.Changes = append(list.Changes, e)
	}
	return list, nil
}

func somePaths(paths []string) []string {
	if len(paths) <= pathsPerChange {
		return paths
	}
	return append(paths[:pathsPerChange:pathsPerChange], fmt.Sprintf("and %d more", len(paths)-pathsPerChange))
}

// Undo takes back a change, by default the latest that the policy allows.
func (s *Service) Undo(ctx context.Context, id string) (string, error) {
	undone, undoID, err := s.store.Undo(ctx, id)
	if err != nil {
		return "", err
	}
	answer := fmt.Sprintf(
		"Undid change %s (%s of %s)",
		undone.ID,
		undone.Tool,
		shown(strings.Join(somePaths(undone.Paths), ", ")),
	)
	if undoID == 0 {
		return answer, nil
	}
	return done(answer, undoID) + undone.Remarks, nil
}
