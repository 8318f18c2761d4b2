package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// endpoints returns where a step takes something from and where it puts it.
func (s *Store) endpoints(st *step) (from, to string) {
	switch st.Op {
	case opRemove:
		return st.Path, s.slotPath(st.Slot)
	case opRestore:
		return s.slotPath(st.Slot), st.Path
	default:
		return st.From, st.Path
	}
}

// A route is one direction of a step that moves something, with the temporary names that it needs between drives.
type route struct {
	from, to string
	// aside is beside from, and is the original's name once it has been copied. staged is the copy's, beside to.
	aside, staged string
}

// forwardRoute returns the route by which a step is applied.
func (s *Store) forwardRoute(st *step) route {
	from, to := s.endpoints(st)
	return route{from: from, to: to, aside: st.tempPathBeside(from, ".old"), staged: st.tempPathBeside(to, ".new")}
}

// backwardRoute returns the route by which a step is reverted. Its temporary names differ from those of the forward
// route, so that recovery can tell the original from the copy.
func (s *Store) backwardRoute(st *step) route {
	to, from := s.endpoints(st)
	return route{from: from, to: to, aside: st.tempPathBeside(from, ".undone"), staged: st.tempPathBeside(to, ".back")}
}

// rename renames and syncs both folders. It never replaces anything.
func rename(from, to string) error {
	return nofollow.InParent(from, func(source *nofollow.Dir, name string) error {
		return nofollow.InParent(to, func(target *nofollow.Dir, newName string) error {
			if err := source.Move(name, target, newName); err != nil {
				return err
			}
			if err := target.Sync(); err != nil || source.Path() == target.Path() {
				return err
			}
			return source.Sync()
		})
	})
}

// relocate moves something along a route. After an error the caller must settle the route.
//
// Between drives it makes a copy. The original then steps aside, where no program finds it by its path, and is
// compared with the copy. Only after that does the copy take its name, so a crash never leaves the thing under both.
func (s *Store) relocate(ctx context.Context, st *step, r route) error {
	if err := rename(r.from, r.to); !nofollow.CrossesDevices(err) {
		return err
	}
	copier := fstree.Copier{AsMove: true, Rejoin: s.findOtherNames(ctx, st.rejoin)}
	receipt, err := copier.Copy(ctx, r.from, r.staged)
	if err != nil {
		return err
	}
	s.reached("copied across")
	if err := rename(r.from, r.aside); err != nil {
		return err
	}
	s.reached("stepped aside")
	if err := receipt.Verify(ctx, r.aside, r.staged); err != nil {
		return err
	}
	if err := rename(r.staged, r.to); err != nil {
		return err
	}
	s.reached("arrived")
	st.splitLinks = receipt.SplitLinks()
	allGone, err := receipt.RemoveOriginal(r.aside, r.to)
	if err != nil || allGone {
		return err
	}
	st.leftAt, err = putBack(r.aside, r.from)
	return err
}

// putBack renames temp to path or, if path has been taken, to a visible name beside it. It returns the path it used.
func putBack(temp, path string) (string, error) {
	err := rename(temp, path)
	if errors.Is(err, fs.ErrExist) {
		return keepBeside(temp, path)
	}
	return path, err
}

// keepBeside gives the person's data, which is under a temporary name, a visible name beside path, and returns it.
func keepBeside(temp, path string) (string, error) {
	const maxStem = 200
	mark := strings.TrimPrefix(newTempName(), tempPrefix)
	kept := filepath.Join(filepath.Dir(path), reply.Prefix(filepath.Base(path), maxStem)+".kept-"+mark)
	return kept, rename(temp, kept)
}

// A keptError reports that one version of the person's file could not keep its path, and where that version is.
type keptError struct{ path, kept string }

func (e *keptError) Error() string {
	return fmt.Sprintf("another program wrote to %q at the same moment, so there are two versions, and one is at %q",
		e.path, e.kept)
}

// keepAndReport is like keepBeside for a caller that cannot go on, and returns a keptError if it succeeds.
func keepAndReport(temp, path string) error {
	kept, err := keepBeside(temp, path)
	if err != nil {
		return err
	}
	return &keptError{path: path, kept: kept}
}

// revertRelocation moves back what a step has moved, if the step was applied.
func (s *Store) revertRelocation(st *step) error {
	if err := s.settle(st); err != nil {
		return err
	}
	if got, err := s.relocationState(st); err != nil || got != applied {
		return err
	}
	back := step{rejoin: st.splitLinks}
	if err := s.relocate(context.Background(), &back, s.backwardRoute(st)); err != nil {
		return errors.Join(err, s.settle(st))
	}
	return nil
}

// settle clears a route's temporary names. A move between drives that had not arrived goes back.
func (r route) settle() error {
	steppedAside, err := exists(r.aside)
	if err != nil {
		return err
	}
	if !steppedAside {
		return fstree.Remove(r.staged)
	}
	arrived, err := exists(r.to)
	staged, stagedErr := exists(r.staged)
	if err := errors.Join(err, stagedErr); err != nil {
		return err
	}
	if arrived && !staged {
		allGone, err := fstree.Receipt{}.RemoveOriginal(r.aside, r.to)
		if err != nil || allGone {
			return err
		}
		return keepAndReport(r.aside, r.from)
	}
	// If there is no copy under either name, the other drive is gone.
	current, err := putBack(r.aside, r.from)
	if err != nil {
		return err
	}
	if err := fstree.Remove(r.staged); err != nil || current == r.from {
		return err
	}
	return &keptError{path: r.from, kept: current}
}

// relocationState tells how far a step that moves something got, from which of its two ends exist.
func (s *Store) relocationState(st *step) (state, error) {
	from, to := s.endpoints(st)
	atSource, fromErr := exists(from)
	arrived, toErr := exists(to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return overtaken, err
	}
	switch {
	case st.Op == opRemove && arrived: // No other program writes to the store, whatever is at Path now.
		return applied, nil
	case atSource || (!arrived && st.Op == opCreate):
		return notApplied, nil
	case !arrived:
		return overtaken, nil
	case st.Op == opCreate: // A revert erases what is there, so it must be what the step made.
		if current, err := fstree.Fingerprint(context.Background(), to); err != nil || current != st.Print {
			return overtaken, nil //nolint:nilerr // What cannot be read is left alone.
		}
	}
	return applied, nil
}

// respell renames from to a spelling of the same name in the same folder, and syncs the folder.
func respell(from, to string) error {
	return nofollow.InParent(from, func(dir *nofollow.Dir, name string) error {
		if err := dir.Replace(name, filepath.Base(to)); err != nil {
			return err
		}
		return dir.Sync()
	})
}
