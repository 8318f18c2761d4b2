package files

import (
	"context"
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// MakeFolder makes a folder and any that are missing above it. A folder that exists already is no error.
func (s *Service) MakeFolder(ctx context.Context, requested string) (string, error) {
	if place, err := s.resolveFolder(requested); err == nil && requested != "" {
		return displayPath(place.Path) + " already exists", nil
	}
	place, err := s.policy.Resolve(requested, policy.Write|policy.Folder|policy.AsNamed)
	if err != nil {
		return "", err
	}
	id, err := s.store.Do(ctx, "create_directory", func(tx *undo.Tx) error {
		if info, err := nofollow.Stat(place.Path); err == nil && !info.Mode.IsDir() {
			return fmt.Errorf("%q is a file", place.Path)
		}
		return tx.MakeFolder(place.Path)
	})
	if err != nil || id == 0 {
		return displayPath(place.Path) + " already exists", err
	}
	return withChangeID("Created "+displayPath(place.Path), id), nil
}
