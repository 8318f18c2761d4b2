package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// maxPathsPerChange is how many of a change's paths a reply names.
const maxPathsPerChange = 10

// Changes is a page of the undo store, newest first.
type Changes struct {
	Changes []undo.Entry `json:"changes"`
	// NextOffset is the offset of the next page, or zero if no older changes follow.
	NextOffset int `json:"nextOffset,omitzero"`
}

// Changes returns a page of the changes whose paths the policy lets the caller read. If a path is requested, only the
// changes that touch it are listed.
func (s *Service) Changes(ctx context.Context, requested string, page Page) (Changes, error) {
	isWanted, err := s.changeFilter(requested)
	if err == nil {
		err = s.store.Recover(ctx) // A killed bridge may have left a command's change to be finished.
	}
	if err != nil {
		return Changes{}, err
	}
	list := Changes{Changes: []undo.Entry{}}
	budget := s.budget / 2 // JSON doubles each backslash in a path.
	skipped := 0
	for entry, err := range undo.History(s.policy.Home) {
		if err != nil || ctx.Err() != nil {
			return Changes{}, errors.Join(err, ctx.Err())
		}
		if !isWanted(entry) {
			continue
		}
		if skipped < page.Offset {
			skipped++
			continue
		}
		entry = s.store.AsShown(entry)
		entry.Paths = abridgePaths(entry.Paths)
		fits := budget.Spend(listedSize(entry))
		if len(list.Changes) == page.Limit || (!fits && len(list.Changes) > 0) {
			list.NextOffset = skipped + len(list.Changes)
			break
		}
		if !fits {
			budget = 0 // The first change is listed even if it alone is too large, so that paging advances.
		}
		list.Changes = append(list.Changes, entry)
	}
	return list, nil
}

// changeFilter returns a test for the changes that the caller may know of and that touch the requested path, if any.
func (s *Service) changeFilter(requested string) (func(undo.Entry) bool, error) {
	if requested == "" {
		return s.store.Visible, nil
	}
	place, err := s.policy.Resolve(requested, policy.Read)
	if err != nil {
		return nil, err
	}
	return func(entry undo.Entry) bool { return entry.Touches(place.Path) && s.store.Visible(entry) }, nil
}

// listedSize returns about how many bytes a change takes in the list.
func listedSize(entry undo.Entry) int {
	const otherFields = 150
	return otherFields + len(entry.Command) + len(entry.Summary) + len(strings.Join(entry.Paths, `","`))
}

// abridgePaths returns the first paths of a change, followed by a count of the rest if there are too many.
func abridgePaths(paths []string) []string {
	if len(paths) <= maxPathsPerChange {
		return paths
	}
	rest := fmt.Sprintf("and %d more", len(paths)-maxPathsPerChange)
	return append(slices.Clone(paths[:maxPathsPerChange]), rest)
}

// partOf returns the resolved path of the part of a change that a caller names, or "" if it names none.
func (s *Service) partOf(requested string) (string, error) {
	if requested == "" {
		return "", nil
	}
	place, err := s.policy.Resolve(requested, policy.LinkItself|policy.AsNamed)
	return place.Path, err
}

// Diff returns what a change did, or only its part at or below a requested path.
func (s *Service) Diff(ctx context.Context, id, requested string) (string, error) {
	part, err := s.partOf(requested)
	if err != nil {
		return "", err
	}
	diff, err := s.store.Diff(
		ctx,
		id,
		undo.DiffOptions{Only: part, Limit: int(s.budget) / 2, TextOf: s.Documents().TextOf},
	)
	return diff.String(), err
}

// Undo takes back a change, by default the latest that the policy allows. If a path is requested, it takes back only
// what is at or below that.
func (s *Service) Undo(ctx context.Context, id, requested string) (string, error) {
	part, err := s.partOf(requested)
	if err != nil {
		return "", err
	}
	undone, undoID, err := s.store.UndoPart(ctx, id, part)
	if err != nil {
		return "", err
	}
	paths := displayPath(strings.Join(abridgePaths(undone.Paths), ", "))
	answer := fmt.Sprintf("Undid change %s (%s of %s)", undone.ID, undone.Tool, paths)
	if part != "" {
		answer = fmt.Sprintf("Undid change %s (%s) at %s", undone.ID, undone.Tool, displayPath(part))
	}
	if undoID == 0 {
		return answer, nil
	}
	return withChangeID(answer, undoID) + undone.Remarks, nil
}
