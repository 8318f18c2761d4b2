package files

import (
	"context"
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// asEntry is how a move or a delete uses a path: it takes a link itself, not its target, and may take a folder.
const asEntry = policy.Write | policy.Folder | policy.LinkItself

// Delete moves a file, a link or a folder into the undo store. A folder that is not empty needs recursive.
func (s *Service) Delete(ctx context.Context, requested string, recursive bool) (string, error) {
	place, _, err := s.resolveExisting(requested, asEntry)
	if err != nil {
		return "", err
	}
	var applied *undo.Tx
	id, err := s.store.Do(ctx, "delete_file", func(tx *undo.Tx) error {
		applied = tx
		if !recursive && len(listEntries(place.Path)) > 0 {
			return fmt.Errorf("%q is a folder that is not empty; set recursive to delete all that is in it", place.Path)
		}
		return tx.Remove(place.Path)
	})
	if err != nil {
		return "", err
	}
	s.documents.Tidy()
	return withChangeID("Deleted "+displayPath(place.Path), id) + applied.Remarks(), nil
}

// listEntries returns the entries of a folder, or none if path is not a folder that can be read.
func listEntries(path string) []nofollow.Entry {
	dir, err := nofollow.OpenDir(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.List()
	return entries
}
