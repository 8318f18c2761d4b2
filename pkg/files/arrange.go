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

// entry is how a move or a delete uses a path: it takes a link itself, and may take a folder.
const entry = policy.Write | policy.Folder | policy.Itself

// MakeFolder makes a folder and those above it.
func (s *Service) MakeFolder(ctx context.Context, requested string) (string, error) {
	if place, err := s.folder(requested); err == nil && requested != "" {
		return shown(place.Path) + " already exists", nil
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
		return shown(place.Path) + " already exists", err
	}
	return done("Created "+shown(place.Path), id), nil
}

// Delete takes a file, a link or a folder into the undo store.
func (s *Service) Delete(ctx context.Context, requested string, recursive bool) (string, error) {
	place, _, err := s.existing(requested, entry)
	if err != nil {
		return "", err
	}
	var last *undo.Tx
	id, err := s.store.Do(ctx, "delete_file", func(tx *undo.Tx) error {
		last = tx
		if !recursive && len(namesIn(place.Path)) > 0 {
			return fmt.Errorf("%q is a folder that is not empty; set recursive to delete all that is in it", place.Path)
		}
		return tx.Remove(place.Path)
	})
	if err != nil {
		return "", err
	}
	return done("Deleted "+shown(place.Path), id) + last.Remarks(), nil
}

// namesIn gives nothing for what is not a folder.
func namesIn(path string) []nofollow.Entry {
	dir, err := nofollow.OpenDir(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.List()
	return entries
}

// A Transfer is a move or a copy.
type Transfer struct {
	Source, Destination string
	Overwrite           bool
}

// A route is a Transfer that has passed the policy.
type route struct {
	from, to  string
	isFolder  bool
	overwrite bool
}

func (s *Service) route(t Transfer, sourceUse policy.Use) (route, error) {
	from, info, err := s.existing(t.Source, sourceUse)
	if err != nil {
		return route{}, err
	}
	to, err := s.policy.Resolve(t.Destination, entry|policy.AsNamed)
	if err != nil {
		return route{}, err
	}
	r := route{from: from.Path, to: to.Path, isFolder: info.Mode.IsDir(), overwrite: t.Overwrite}
	switch {
	case strings.HasSuffix(t.Destination, "/") && !r.isFolder:
		return r, r.needsName()
	case r.from == r.to:
		return r, fmt.Errorf("the source and the destination are both %q", r.from)
	case r.isFolder && holds(r.from, filepath.Dir(r.to)):
		return r, fmt.Errorf("%q cannot go inside itself", r.from)
	}
	return r, nil
}

// holds reports whether path is folder or lies below it, under any spelling that the file system accepts.
func holds(folder, path string) bool {
	top, err := nofollow.Stat(folder)
	for ; err == nil && top.Inode != 0 && filepath.Dir(path) != path; path = filepath.Dir(path) {
		if at, err := nofollow.Stat(path); err == nil && at.Inode == top.Inode && at.Device == top.Device {
			return true
		}
	}
	return policy.Within(folder, path)
}

func (r route) needsName() error {
	return fmt.Errorf(
		"the destination is the whole new path, not the folder to put it in; did you mean %q?",
		filepath.Join(r.to, filepath.Base(r.from)),
	)
}

// replaces tells whether something at the destination is to be replaced, or why it may not be.
func (r route) replaces() (bool, error) {
	there, err := nofollow.Stat(r.to)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case there.Mode.IsDir() && !r.isFolder:
		return false, r.needsName()
	case r.respells():
		return false, fmt.Errorf("%q and %q are the same on this file system", r.from, r.to)
	case there.Mode.IsDir() && holds(r.to, r.from):
		return false, fmt.Errorf("%q holds the source, and cannot be replaced by it", r.to)
	case there.Mode.IsDir() && !r.overwrite:
		return false, fmt.Errorf("%q exists, and overwrite would replace all that is in it; %w", r.to, r.needsName())
	case !r.overwrite:
		return false, fmt.Errorf("%q exists; choose another name, unless overwrite is meant to replace it", r.to)
	}
	return true, nil
}

// respells reports whether the destination is the source's own name in another letter case.
func (r route) respells() bool {
	if _, err := nofollow.Stat(
		r.to,
	); err != nil || !policy.SameName(r.from, r.to) ||
		!holds(filepath.Dir(r.from), filepath.Dir(r.to)) {
		return false
	}
	listed := namesIn(filepath.Dir(r.to))
	isListed := func(path string) bool {
		return slices.ContainsFunc(listed, func(e nofollow.Entry) bool { return e.Name == filepath.Base(path) })
	}
	return filepath.Base(r.from) == filepath.Base(r.to) || !isListed(r.from) || !isListed(r.to)
}

// arrive clears the destination if it may, lets place fill it, and answers.
func (s *Service) arrive(ctx context.Context, tool, verb string, r route, place func(*undo.Tx) error) (string, error) {
	replaced := ""
	var last *undo.Tx
	id, err := s.store.Do(ctx, tool, func(tx *undo.Tx) error {
		last = tx
		replaces, err := r.replaces()
		if replaces {
			replaced, err = ", replacing what was there", tx.Remove(r.to)
		}
		if err != nil {
			return err
		}
		return place(tx)
	})
	if err != nil {
		return "", err
	}
	return done(fmt.Sprintf("%s %s to %s%s", verb, shown(r.from), shown(r.to), replaced), id) + last.Remarks(), nil
}

// Move renames a file, a link or a folder.
func (s *Service) Move(ctx context.Context, t Transfer) (string, error) {
	r, err := s.route(t, entry)
	if err != nil {
		return "", err
	}
	if r.respells() {
		id, err := s.store.Do(ctx, "move_file", func(tx *undo.Tx) error { return tx.Respell(r.from, r.to) })
		return done(fmt.Sprintf("Moved %s to %s", shown(r.from), shown(r.to)), id), err
	}
	return s.arrive(ctx, "move_file", "Moved", r, func(tx *undo.Tx) error { return tx.Move(r.from, r.to) })
}

// Copy copies a file or a folder. Links inside a folder are copied as links.
func (s *Service) Copy(ctx context.Context, t Transfer, progress func(bytes int64)) (string, error) {
	r, err := s.route(t, policy.Read)
	if err != nil {
		return "", err
	}
	if _, err := r.replaces(); err != nil {
		return "", err
	}
	staged, err := s.store.StageCopy(ctx, r.from, r.to, progress)
	if err != nil {
		return "", err
	}
	answer, err := s.arrive(ctx, "copy_file", "Copied", r, func(tx *undo.Tx) error { return tx.Adopt(staged) })
	if leftover := staged.Discard(); err != nil {
		return "", errors.Join(err, leftover)
	}
	return answer, nil
}
