package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// stepCost is what a step adds to the journal, apart from its paths and blobs.
const stepCost = 600

// A Tx collects the steps of one change. It changes nothing itself. Its methods
// take resolved paths, and check the policy for each and for all below them.
type Tx struct {
	ctx    context.Context //nolint:containedctx // A Tx lives for one call.
	store  *Store
	change change
	cost   int64   // The most bytes that the change adds to the store.
	files  []*File // The files that Open has read, which stay open until the Tx is closed.
	// mayOverfill lets the change into a store that is full.
	mayOverfill bool
	// planned holds the paths that earlier steps fill (true) or empty (false).
	planned map[string]bool
}

func (s *Store) newTx(ctx context.Context, tool string) *Tx {
	return &Tx{ctx: ctx, store: s, change: change{Tool: tool, Job: s.job}, planned: map[string]bool{}}
}

// Preview runs plan on a Tx and then discards the steps, so that nothing is changed. It takes no lock.
func (s *Store) Preview(ctx context.Context, plan func(*Tx) error) error {
	tx := s.newTx(ctx, "")
	defer tx.close()
	return plan(tx)
}

// close closes the files that the Tx has opened.
func (tx *Tx) close() {
	for _, file := range tx.files {
		file.close()
	}
}

// Remarks returns what a reply must say about how the change turned out, each as a line that starts with a newline.
// Call it after Store.Do has succeeded.
func (tx *Tx) Remarks() (remarks string) {
	for _, st := range tx.change.Steps {
		if st.leftAt != "" {
			remarks += fmt.Sprintf("\n[what was saved meanwhile, or could not be removed, is still at %q]", st.leftAt)
		}
		if n := len(st.splitLinks); n > 0 && st.Op != opRestore {
			remarks += fmt.Sprintf("\n[%s had a hard link that cannot follow to another drive]", reply.Count(n, "file"))
		}
	}
	return remarks
}

// add appends a step to the change, counts its cost, and records the allowed folders that it touches.
func (tx *Tx) add(st *step) {
	st.Temp = newTempName()
	tx.change.Steps = append(tx.change.Steps, st)
	tx.cost += stepCost + int64(2*len(st.Path)+len(st.From))
	for _, root := range tx.store.policy.Roots() {
		holds := slices.ContainsFunc(st.paths(), func(path string) bool { return policy.Within(root.Path, path) })
		if holds && !root.ReadOnly && !slices.Contains(tx.change.Roots, root.Path) {
			tx.change.Roots = append(tx.change.Roots, root.Path)
		}
	}
}

// exists reports whether something will be at path once the steps so far have run.
func (tx *Tx) exists(path string) (bool, error) {
	if filled, planned := tx.planned[path]; planned {
		return filled, nil
	}
	return exists(path)
}

// exists reports whether a file, a link or a folder is at path now.
func exists(path string) (bool, error) {
	_, err := nofollow.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// missingFolders returns path and the folders above it, as far as they do not exist, outermost first.
func missingFolders(path string, exists func(string) (bool, error)) (missing []string, err error) {
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		if found, err := exists(path); err != nil || found {
			return missing, err
		}
		missing = slices.Insert(missing, 0, path)
	}
	return missing, nil
}

// MakeFolder plans to make a folder and those above it, where they are missing.
func (tx *Tx) MakeFolder(path string) error {
	missing, err := missingFolders(path, tx.exists)
	for _, folder := range missing {
		if err := tx.store.policy.CheckWrite(folder, true); err != nil {
			return err
		}
		tx.add(&step{Op: opMkdir, Path: folder})
		tx.planned[folder] = true
	}
	return err
}

// reserve marks a path as taken by a step that is about to be added, and plans the folders above it. It fails if
// something is in the way.
func (tx *Tx) reserve(path string) error {
	taken, err := tx.exists(path)
	if taken {
		return fmt.Errorf("%q is in the way: %w", path, fs.ErrExist)
	}
	if err != nil {
		return err
	}
	tx.planned[path] = true
	return tx.MakeFolder(filepath.Dir(path))
}

// stagingPath returns a new temporary path in the nearest folder above path that exists.
func stagingPath(path string) (string, error) {
	missing, err := missingFolders(filepath.Dir(path), exists)
	outermost := path
	if len(missing) > 0 {
		outermost = missing[0]
	}
	return filepath.Join(filepath.Dir(outermost), newTempName()), err
}

// Create plans to make a new file, and the folders above it.
func (tx *Tx) Create(path string, data []byte) error {
	writeErr := tx.store.policy.CheckWrite(path, false)
	sizeErr := tx.store.policy.CheckSize(path, int64(len(data)))
	if err := errors.Join(writeErr, sizeErr); err != nil {
		return err
	}
	staged, err := stagingPath(path)
	if err != nil {
		return err
	}
	if err := tx.reserve(path); err != nil {
		return err
	}
	tx.add(&step{
		Op:    opCreate,
		Path:  path,
		From:  staged,
		Print: fstree.FingerprintOf(data),
		After: audit.DigestOf(data).SHA256,
		Size:  int64(len(data)),
		data:  data,
	})
	return nil
}

// Adopt plans to put a staged copy at the path that it was made for.
func (tx *Tx) Adopt(staged *Staged) error {
	if err := tx.reserve(staged.destination); err != nil {
		return err
	}
	tx.add(&step{Op: opCreate, Path: staged.destination, From: staged.path, Print: staged.fingerprint})
	return nil
}

// Remove plans to move a file, a link or a whole folder into the store.
func (tx *Tx) Remove(path string) error {
	err := fstree.Visit(tx.ctx, path, func(node fstree.Node) error {
		tx.cost += node.DiskSize()
		return tx.store.checkNode(node, path)
	})
	if err != nil {
		return err
	}
	tx.cost += stepCost // The journal also records the step's arrival.
	tx.add(&step{Op: opRemove, Path: path})
	tx.planned[path] = false
	return nil
}

// Move plans to rename a file, a link or a whole folder, also to another drive.
func (tx *Tx) Move(from, to string) error {
	return tx.planRelocation(&step{Op: opMove, From: from, Path: to}, from, from, to)
}

// planRelocation adds a step that moves the tree at source to the step's Path. The policy must allow everything in the
// tree to be written, as if the tree lay at each of tops.
func (tx *Tx) planRelocation(st *step, source string, tops ...string) error {
	fingerprint := fstree.NewPrint()
	err := fstree.Visit(tx.ctx, source, func(node fstree.Node) error {
		if err := tx.store.checkNode(node, tops...); err != nil {
			return err
		}
		return fingerprint.Add(node)
	})
	if err != nil {
		return err
	}
	if st.Op != opRespell {
		if err := tx.reserve(st.Path); err != nil {
			return err
		}
	}
	st.Print = fingerprint.String()
	tx.planned[source] = false
	tx.add(st)
	return nil
}

// Respell plans to change only the letter case or Unicode form of a name, on a file system that ignores them.
func (tx *Tx) Respell(from, to string) error {
	return tx.planRelocation(&step{Op: opRespell, From: from, Path: to}, from, from, to)
}

// checkNode refuses a node that may not be written where it would be under each of tops.
func (s *Store) checkNode(node fstree.Node, tops ...string) error {
	for _, top := range tops {
		if err := s.checkHidden(node, top); err != nil {
			return err
		}
		if err := s.policy.CheckWrite(filepath.Join(top, node.Rel), node.Mode.IsDir()); err != nil {
			return err
		}
	}
	return nil
}

// checkHidden refuses a node that the policy would hide if its tree lay at top. The error does not name the node, since
// a denied file's name is hidden too.
func (s *Store) checkHidden(node fstree.Node, top string) error {
	if node.Rel != "" && s.policy.Hides(filepath.Join(top, node.Rel)) {
		return policy.Refuse(
			"%q holds, or would hold, something that is denied to every tool; take what else is in it one by one",
			top,
		)
	}
	return nil
}
