package undo

import (
	"context"
	"errors"
	"io/fs"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// These are the modes of new files and folders, before the umask.
const (
	newFileMode   fs.FileMode = 0o666
	newFolderMode fs.FileMode = 0o777
)

// A state is how far a step got, as the files show it.
type state int

const (
	notApplied state = iota
	applied
	torn      // A write in place stopped midway.
	overtaken // Another program has changed the file since.
)

// stage does all of a step that can be done without touching the person's files.
func (s *Store) stage(st *step) error {
	switch {
	case st.Op == opRewrite:
		return stageRewrite(st)
	case st.Op == opCreate && st.After != "": // A copy has no After, and is staged already.
		return nofollow.InParent(st.From, func(dir *nofollow.Dir, name string) error {
			file, err := dir.Create(name, newFileMode)
			if err != nil {
				return err
			}
			return statefile.Fill(file, st.data)
		})
	}
	return nil
}

// apply makes a step and puts it on disk, so that steps reach the disk in order.
func (s *Store) apply(ctx context.Context, st *step) error {
	switch st.Op {
	case opRewrite:
		return s.applyRewrite(st)
	case opMkdir:
		return makeFolder(st)
	case opRmdir:
		return removeFolder(st)
	case opRespell:
		return respell(st.From, st.Path)
	default:
		return s.relocate(ctx, st, s.forwardRoute(st))
	}
}

// revert takes a step back if it was applied. It may be called again after a crash.
func (s *Store) revert(st *step) error {
	switch st.Op {
	case opRewrite:
		return s.revertRewrite(st)
	case opMkdir:
		_ = removeFolder(st) // A folder that is not empty is in use by now, and stays.
		return nil
	case opRmdir:
		if err := makeFolder(st); !errors.Is(err, fs.ErrExist) {
			return ignoreMissing(err)
		}
		return nil
	case opRespell:
		return ignoreMissing(respell(st.Path, st.From))
	default:
		return s.revertRelocation(st)
	}
}

// settle clears a step's temporary names, and loses nothing of the person's that is under one.
func (s *Store) settle(st *step) error {
	switch {
	case st.Op == opRewrite:
		return s.settleReplacement(st)
	case st.isFolderOp():
		return nil
	}
	return errors.Join(s.forwardRoute(st).settle(), s.backwardRoute(st).settle())
}

// state looks at the files to tell how far a step got.
func (s *Store) state(st *step) (state, error) {
	switch st.Op {
	case opRewrite:
		file, err := openFile(st.Path, anySize)
		if err != nil {
			return overtaken, ignoreMissing(err)
		}
		defer file.close()
		return s.rewriteState(st, file.Data), nil
	case opMkdir, opRmdir:
		found, err := exists(st.Path)
		if found == (st.Op == opMkdir) {
			return applied, err
		}
		return notApplied, err
	default:
		return s.relocationState(st)
	}
}

// makeFolder makes the folder at a step's Path, and syncs the folder above it.
func makeFolder(st *step) error {
	return nofollow.InParent(st.Path, func(dir *nofollow.Dir, name string) error {
		mode := newFolderMode
		if st.Mode != 0 {
			mode = fs.FileMode(st.Mode)
		}
		if err := dir.Mkdir(name, mode); err != nil {
			return err
		}
		return dir.Sync()
	})
}

// removeFolder removes the empty folder at a step's Path, and syncs the folder above it.
func removeFolder(st *step) error {
	return nofollow.InParent(st.Path, func(dir *nofollow.Dir, name string) error {
		if err := dir.Rmdir(name); err != nil {
			return err
		}
		return dir.Sync()
	})
}

// ignoreMissing returns nil for an error that says that a file does not exist, and any other error as it is.
func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
