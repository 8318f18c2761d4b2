package undo

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/pkg/tree"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// ends gives where a step takes something from and where it puts it.
func (s *Store) ends(st *step) (from, to string) {
	switch st.Op {
	case opRemove:
		return st.Path, s.slotPath(st.Slot)
	case opRestore:
		return s.slotPath(st.Slot), st.Path
	default:
		return st.From, st.Path
	}
}

// rename is durable, and never replaces anything.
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

// relocate moves from to to, by way of a temporary name beside each if they are
// on different drives. The original steps aside before the copy takes its name,
// so a crash never leaves the thing under both names, and whenever both temporary
// names exist, each holds all of it.
func (s *Store) relocate(from, fromTemp, to, toTemp string) error {
	if err := rename(from, to); !nofollow.CrossesDevices(err) {
		return err
	}
	if err := (tree.Copier{AsMove: true}).Copy(context.Background(), from, toTemp); err != nil {
		return err
	}
	s.reached("copied across")
	if err := rename(from, fromTemp); err != nil {
		return err
	}
	s.reached("stepped aside")
	if err := rename(toTemp, to); err != nil {
		return err
	}
	s.reached("arrived")
	return tree.Remove(fromTemp)
}

func (s *Store) applyRelocation(st *step) error {
	from, to := s.ends(st)
	return s.relocate(from, st.beside(from, ".old"), to, st.beside(to, ".new"))
}

func (s *Store) revertRelocation(st *step) error {
	if err := s.settle(st); err != nil {
		return err
	}
	if got, err := s.relocationState(st); err != nil || got != applied {
		return err
	}
	from, to := s.ends(st)
	return s.relocate(to, st.beside(to, ".new"), from, st.beside(from, ".old"))
}

// settle clears a step's temporary names. A move between drives that stopped halfway goes back.
func (s *Store) settle(st *step) error {
	from, to := s.ends(st)
	if st.Op == opRewrite {
		return tree.Remove(st.beside(to, ".new"))
	}
	if st.onFolder() {
		return nil
	}
	fromTemp, toTemp := st.beside(from, ".old"), st.beside(to, ".new")
	aside, err := exists(fromTemp)
	if err != nil {
		return err
	}
	if aside {
		arrived, err := exists(to)
		copied, copyErr := exists(toTemp)
		if err := errors.Join(err, copyErr); err != nil {
			return err
		}
		if copied || !arrived { // with neither, the other drive is gone
			if err := rename(fromTemp, from); err != nil {
				return err
			}
		}
	}
	return errors.Join(tree.Remove(fromTemp), tree.Remove(toTemp))
}

func (s *Store) relocationState(st *step) (state, error) {
	from, to := s.ends(st)
	left, fromErr := exists(from)
	arrived, toErr := exists(to)
	switch err := errors.Join(fromErr, toErr); {
	case err != nil:
		return overtaken, err
	case st.Op == opRemove && arrived: // only we write to the store, whatever is at Path now
		return applied, nil
	case left || (!arrived && st.Op == opCreate):
		return notApplied, nil
	case !arrived:
		return overtaken, nil
	case st.Op == opCreate: // taking it back erases it, so it must be ours
		if now, err := tree.Fingerprint(context.Background(), to); err != nil || now != st.Print {
			return overtaken, nil //nolint:nilerr // what cannot be read is left alone
		}
	}
	return applied, nil
}

func respell(from, to string) error {
	return nofollow.InParent(from, func(dir *nofollow.Dir, name string) error {
		if err := dir.Replace(name, filepath.Base(to)); err != nil {
			return err
		}
		return dir.Sync()
	})
}
