package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A missingError says that nothing is at a path that passed the policy. It is an fs.ErrNotExist.
type missingError struct{ path string }

func (e missingError) Error() string { return fmt.Sprintf("%q does not exist", e.path) }

func (missingError) Unwrap() error { return fs.ErrNotExist }

// Existing resolves a path, and describes what is there.
// If nothing is there, it returns the place with an error that is an fs.ErrNotExist.
func (p *Policy) Existing(requested string, use Use) (Place, nofollow.Info, error) {
	place, err := p.Resolve(requested, use)
	if err != nil {
		return place, nofollow.Info{}, err
	}
	info, err := nofollow.Stat(place.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = missingError{path: place.Path}
	}
	return place, info, err
}

// Folder resolves a path that must be a folder now. An empty path is the folder that relative paths start from.
// It reports a missing one as Existing does.
func (p *Policy) Folder(requested string) (Place, error) {
	place, info, err := p.Existing(cmp.Or(requested, "."), AsFolder)
	if err == nil && !info.Mode.IsDir() {
		err = fmt.Errorf("%q is not a folder; it is a file", place.Path)
	}
	return place, err
}
