package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// An arrival describes what a step moved, as it was when it had arrived. It cannot be part of the step, since
// another program may save between the plan and the move. It is stored, so a field may be added but never altered.
type arrival struct {
	// Step is an index into the change's steps.
	Step int `json:"step"`
	// Print is the fingerprint of a kept copy. It leaves out the files in Open, which a program had open for
	// writing and so may go on changing.
	Print string   `json:"print,omitempty"`
	Open  []string `json:"open,omitempty"`
	// SplitLinks has the files that were copied to another drive and so parted from another of their names.
	SplitLinks map[string]nofollow.ID `json:"splitLinks,omitempty"`
}

// maxSplitLinks bounds a line of the journal. A package manager's folder can have many thousands of such links.
const maxSplitLinks = 1000

// arrivals describes what a change that has landed put in the store or on another drive.
func (s *Store) arrivals(c *change) (all []arrival) {
	for i, st := range c.Steps {
		a := arrival{Step: i}
		if len(st.splitLinks) <= maxSplitLinks {
			a.SplitLinks = st.splitLinks
		}
		if st.Op == opRemove {
			a.Print, a.Open = fingerprintKept(s.slotPath(st.Slot))
		}
		if a.Print != "" || len(a.SplitLinks) > 0 {
			all = append(all, a)
		}
	}
	return all
}

// fingerprintKept returns the fingerprint of a kept copy, and the files that it leaves out because they are open for
// writing. A copy that cannot be read has no fingerprint, and is then restored without a check.
func fingerprintKept(path string) (sum string, open []string) {
	fingerprint := fstree.NewPrint()
	err := fstree.Visit(context.Background(), path, func(node fstree.Node) error {
		if isOpenForWriting(node) {
			open = append(open, node.Rel)
			return nil
		}
		return fingerprint.Add(node)
	})
	if err != nil {
		return "", nil
	}
	return fingerprint.String(), open
}

// isOpenForWriting reports whether a node is a file that some program is known to have open for writing.
func isOpenForWriting(node fstree.Node) bool {
	if !node.Mode.IsRegular() {
		return false
	}
	file, _, err := node.Dir.Open(node.Name, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	return nofollow.OpenForWriting(file)
}

// arrivalOf returns what is on record about a step's arrival, which may be nothing.
func (s *Store) arrivalOf(ctx context.Context, e *Entry, index int) arrival {
	if i := slices.IndexFunc(e.arrivals, func(a arrival) bool { return a.Step == index }); i >= 0 {
		return e.arrivals[i]
	}
	st := e.change.Steps[index]
	if st.Op != opRemove || e.Undoes == "" {
		return arrival{}
	}
	// An undo removes only what is as the undone change left it, so that change's fingerprint serves.
	undone, err := find(ctx, s.policy.Home, e.Undoes, nil)
	if err != nil {
		return arrival{}
	}
	for _, earlier := range slices.Backward(undone.change.Steps) {
		if earlier.Path == st.Path && earlier.Print != "" {
			return arrival{Print: earlier.Print}
		}
	}
	return arrival{}
}

// restore plans to bring back what a step removed, unless the kept copy is no longer as it arrived.
func (tx *Tx) restore(removal *step, kept arrival) error {
	slot := tx.store.slotPath(removal.Slot)
	if found, _ := exists(slot); !found {
		return fmt.Errorf("the undo store no longer has %q", removal.Path)
	}
	st := &step{Op: opRestore, Slot: removal.Slot, Path: removal.Path, rejoin: kept.SplitLinks}
	if err := tx.planRelocation(st, slot, removal.Path); err != nil || kept.Print == "" {
		return err
	}
	now := st.Print
	if len(kept.Open) > 0 {
		var err error
		now, err = fingerprintWithout(tx.ctx, slot, kept.Open)
		if err != nil {
			return err
		}
	}
	if now != kept.Print {
		return fmt.Errorf("the undo store's copy of %q is damaged: it has been cut short or altered since it was "+
			"kept; the person can look at what is left of it in %q", removal.Path, slot)
	}
	return nil
}

// fingerprintWithout returns the fingerprint of the tree at path, leaving out the nodes whose Rel is in omitted.
func fingerprintWithout(ctx context.Context, path string, omitted []string) (string, error) {
	fingerprint := fstree.NewPrint()
	err := fstree.Visit(ctx, path, func(node fstree.Node) error {
		if slices.Contains(omitted, node.Rel) {
			return nil
		}
		return fingerprint.Add(node)
	})
	return fingerprint.String(), err
}

// findOtherNames looks in the allowed folders for the files that some copies were once hard links to. It returns a
// path for each that it finds, under the same key as in wanted.
func (s *Store) findOtherNames(ctx context.Context, wanted map[string]nofollow.ID) map[string]string {
	const maxVisited = 200_000
	if len(wanted) == 0 {
		return nil
	}
	missing := map[nofollow.ID]string{}
	for rel, id := range wanted {
		missing[id] = rel
	}
	found := map[string]string{}
	visited := 0
	stop := errors.New("the search is over")
	for _, root := range s.policy.Roots() {
		// A link that is not found again leaves a whole copy, so no error matters here.
		_ = fstree.Visit(ctx, root.Path, func(node fstree.Node) error {
			path := node.Dir.Join(node.Name)
			if rel, isWanted := missing[node.ID()]; isWanted && s.policy.CheckWrite(path, false) == nil {
				found[rel] = path
				delete(missing, node.ID())
			}
			visited++
			if len(missing) == 0 || visited > maxVisited {
				return stop
			}
			return nil
		})
	}
	return found
}
