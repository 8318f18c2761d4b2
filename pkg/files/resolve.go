package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// Existing resolves a path for reading, and describes what is there. An empty path is the first allowed folder.
func (s *Service) Existing(requested string) (policy.Place, nofollow.Info, error) {
	return s.resolveExisting(cmp.Or(requested, "."), policy.Read)
}

// resolveExisting resolves a path for a use that the policy must allow, and describes what is there.
func (s *Service) resolveExisting(requested string, use policy.Use) (policy.Place, nofollow.Info, error) {
	if use&policy.Write == 0 {
		use |= policy.AsFileOrFolder
	}
	place, info, err := s.policy.Existing(requested, use)
	return place, info, s.explainOpenError(place.Path, err)
}

// resolveFolder resolves a path that must be a folder. An empty path is the first allowed folder.
func (s *Service) resolveFolder(requested string) (policy.Place, error) {
	place, err := s.policy.Folder(requested)
	return place, s.explainOpenError(place.Path, err)
}

// explainOpenError rewords an error from opening path so that it says what to do next. Other errors, and nil, are
// returned as they are.
func (s *Service) explainOpenError(path string, err error) error {
	switch {
	case path == "": // The path did not pass the policy, so nothing may be said of what is there.
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%q does not exist%s", path, s.suggestName(path))
	case errors.Is(err, nofollow.ErrFolder):
		return fmt.Errorf("%q is a folder; list_directory shows what is in it", path)
	case errors.Is(err, nofollow.ErrSpecial):
		return fmt.Errorf("%q %w", path, nofollow.ErrSpecial)
	}
	return err
}

// suggestName returns the end of the error for a missing path: a similar name in its folder, or else how to search.
func (s *Service) suggestName(missing string) string {
	const maxNames = 5000
	var names []string
	err := nofollow.InParent(missing, func(dir *nofollow.Dir, _ string) error {
		entries, err := dir.List()
		hides := s.policy.HidesIn(dir.Path())
		for _, entry := range entries[:min(len(entries), maxNames)] {
			if !hides(entry.Name) {
				names = append(names, entry.Name)
			}
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return ", nor does its folder; glob_search finds files by name"
	}
	name := filepath.Base(missing)
	if nearest := spelling.Nearest(name, names); spelling.Close(name, nearest) {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "; glob_search finds files by name"
}
