package files

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
)

// Move renames files, links or folders as one change, all or none.
// No path may be in two of them, or inside another's.
func (s *Service) Move(ctx context.Context, transfers []Transfer) (string, error) {
	inMove := func(i int, err error) error {
		if len(transfers) == 1 {
			return err
		}
		return fmt.Errorf("nothing was changed: move %d of %d: %w", i+1, len(transfers), err)
	}
	routes := make([]route, len(transfers))
	used := usedPaths{ends: map[string]int{}, above: map[string]int{}}
	for i, t := range transfers {
		var err error
		if routes[i], err = s.resolveRoute(t, asEntry); err == nil {
			err = used.add(i+1, routes[i])
		}
		if err != nil {
			return "", inMove(i, err)
		}
	}
	var applied *undo.Tx
	var replaced int
	id, err := s.store.Do(ctx, "move_file", func(tx *undo.Tx) error {
		applied, replaced = tx, 0
		for i, r := range routes {
			hasReplaced, err := r.planMove(tx)
			if err != nil {
				return inMove(i, err)
			}
			if hasReplaced {
				replaced++
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	summary := "Made " + reply.Count(len(routes), "move")
	if len(routes) == 1 {
		summary = fmt.Sprintf("Moved %s to %s", displayPath(routes[0].from), displayPath(routes[0].to))
	}
	if replaced > 0 && len(routes) == 1 {
		summary += replacedNote
	} else if replaced > 0 {
		summary += fmt.Sprintf("%s in %d of them", replacedNote, replaced)
	}
	return withChangeID(summary, id) + applied.Remarks(), nil
}

// planMove adds a move to tx, and reports whether it replaces something.
func (r route) planMove(tx *undo.Tx) (replaces bool, err error) {
	if r.isRespelling() {
		return false, tx.Respell(r.from, r.to)
	}
	if replaces, err = r.planClearing(tx); err != nil {
		return false, err
	}
	return replaces, tx.Move(r.from, r.to)
}

// usedPaths has the number of the move that starts or ends at each path, and of one that does so below each folder.
type usedPaths struct{ ends, above map[string]int }

// add records a move, and refuses one whose result would depend on the order of the moves.
func (u usedPaths) add(number int, r route) error {
	for _, end := range []string{r.from, r.to} {
		other := u.above[end]
		for path := end; other == 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
			other = u.ends[path]
		}
		if other != 0 {
			return fmt.Errorf("%q is also part of move %d; give each path one move in a call", end, other)
		}
	}
	for _, end := range []string{r.from, r.to} {
		u.ends[end] = number
		for path := filepath.Dir(end); path != filepath.Dir(path); path = filepath.Dir(path) {
			u.above[path] = number
		}
	}
	return nil
}
