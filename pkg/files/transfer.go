package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A Transfer asks for a move or a copy.
type Transfer struct {
	// Destination is the whole new path, not the folder to put Source in.
	Source, Destination string
	// Overwrite allows whatever is at Destination to be replaced.
	Overwrite bool
}

// replacedNote ends the reply to a transfer that has overwritten something.
const replacedNote = ", replacing what was there"

// Copy copies a file or a folder. Links inside a folder are copied as links.
func (s *Service) Copy(ctx context.Context, t Transfer, progress func(bytes int64)) (string, error) {
	r, err := s.resolveRoute(t, policy.Read)
	if err != nil {
		return "", err
	}
	if _, err := r.mustReplace(); err != nil {
		return "", err
	}
	staged, err := s.store.StageCopy(ctx, r.from, r.to, progress)
	if err != nil {
		return "", err
	}
	var applied *undo.Tx
	var replaces bool
	id, err := s.store.Do(ctx, "copy_file", func(tx *undo.Tx) (err error) {
		applied = tx
		if replaces, err = r.planClearing(tx); err != nil {
			return err
		}
		return tx.Adopt(staged)
	})
	discardErr := staged.Discard()
	if err != nil {
		return "", errors.Join(err, discardErr)
	}
	summary := fmt.Sprintf("Copied %s to %s", displayPath(r.from), displayPath(r.to))
	if replaces {
		summary += replacedNote
	}
	return withChangeID(summary, id) + applied.Remarks(), nil
}

// A route is a Transfer that has passed the policy.
type route struct {
	from, to  string
	isFolder  bool
	overwrite bool
}

// resolveRoute checks both ends of a transfer against the policy, and refuses one that could never be made.
func (s *Service) resolveRoute(t Transfer, sourceUse policy.Use) (route, error) {
	from, info, err := s.resolveExisting(t.Source, sourceUse)
	if err != nil {
		return route{}, err
	}
	to, err := s.policy.Resolve(t.Destination, asEntry|policy.AsNamed)
	if err != nil {
		return route{}, err
	}
	r := route{from: from.Path, to: to.Path, isFolder: info.Mode.IsDir(), overwrite: t.Overwrite}
	switch {
	case strings.HasSuffix(t.Destination, "/") && !r.isFolder:
		return r, r.needsNameError()
	case r.from == r.to:
		return r, fmt.Errorf("the source and the destination are both %q", r.from)
	case r.isFolder && containsPath(r.from, filepath.Dir(r.to)):
		return r, fmt.Errorf("%q cannot go inside itself", r.from)
	}
	return r, nil
}

// planClearing adds to tx the removal of what is at the destination, if that may go, and reports whether it has.
func (r route) planClearing(tx *undo.Tx) (replaces bool, err error) {
	if replaces, err = r.mustReplace(); err != nil || !replaces {
		return false, err
	}
	return true, tx.Remove(r.to)
}

// mustReplace reports whether something at the destination must be replaced, or returns why it may not be.
func (r route) mustReplace() (bool, error) {
	there, err := nofollow.Stat(r.to)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case there.Mode.IsDir() && !r.isFolder:
		return false, r.needsNameError()
	case r.isRespelling():
		return false, fmt.Errorf("%q and %q are the same on this file system", r.from, r.to)
	case there.Mode.IsDir() && containsPath(r.to, r.from):
		return false, fmt.Errorf("%q holds the source, and cannot be replaced by it", r.to)
	case there.Mode.IsDir() && !r.overwrite:
		return false, fmt.Errorf("%q exists, and overwrite would replace all that is in it; %w",
			r.to, r.needsNameError())
	case !r.overwrite:
		return false, fmt.Errorf("%q exists; choose another name, unless overwrite is meant to replace it", r.to)
	}
	return true, nil
}

// isRespelling reports whether the destination is the source's own name in another letter case or Unicode form, on a
// file system that takes the two for the same name.
func (r route) isRespelling() bool {
	if _, err := nofollow.Stat(r.to); err != nil {
		return false
	}
	if !policy.SameName(r.from, r.to) || !containsPath(filepath.Dir(r.from), filepath.Dir(r.to)) {
		return false
	}
	// A file system that tells the two names apart lists both.
	listed := listEntries(filepath.Dir(r.to))
	isListed := func(path string) bool {
		return slices.ContainsFunc(listed, func(e nofollow.Entry) bool { return e.Name == filepath.Base(path) })
	}
	return filepath.Base(r.from) == filepath.Base(r.to) || !isListed(r.from) || !isListed(r.to)
}

// needsNameError returns the error for a destination that names only the folder into which the source should go.
func (r route) needsNameError() error {
	return fmt.Errorf(
		"the destination is the whole new path, not the folder to put it in; did you mean %q?",
		filepath.Join(r.to, filepath.Base(r.from)),
	)
}

// containsPath reports whether path is folder or lies below it, under any spelling that the file system accepts.
func containsPath(folder, path string) bool {
	top, err := nofollow.Stat(folder)
	hasIdentity := err == nil && top.Inode != 0
	for ; hasIdentity && filepath.Dir(path) != path; path = filepath.Dir(path) {
		if ancestor, err := nofollow.Stat(path); err == nil && ancestor.ID() == top.ID() {
			return true
		}
	}
	return policy.Within(folder, path)
}
