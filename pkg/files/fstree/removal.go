package fstree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// claimPrefix starts the name that a file has between its last check and its removal.
const claimPrefix = ".drawbridge-erasing-"

// RemoveOriginal erases each thing in the original that is the same in the copy, and reports whether all is gone.
// Whatever differs, is open for writing or cannot be removed stays where it is. The original must already have a
// name that no other program knows.
func (r Receipt) RemoveOriginal(original, copied string) (allGone bool, err error) {
	err = inParents(original, copied, func(top Node, copies *nofollow.Dir, name string) error {
		removal := removal{receipt: r}
		allGone = removal.remove(top, copies, name)
		return nil
	})
	return allGone, err
}

// A removal is the state of one call of RemoveOriginal. It cannot be cancelled, since half of it would leave the person
// a stray folder.
type removal struct {
	receipt Receipt
	claimed int // How many temporary names have been used, which makes the next one unique.
}

// remove erases what of a node is the same as name in the folder copies, and reports whether all of the node is gone.
func (r *removal) remove(node Node, copies *nofollow.Dir, name string) (isGone bool) {
	if err := node.stat(); err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	switch {
	case node.Mode.IsDir():
		return r.removeFolder(node, copies, name)
	case node.Rel == "":
		return r.removeIfCopied(node, copies, name)
	case strings.HasPrefix(node.Name, claimPrefix):
		return r.removeClaimed(node, copies)
	}
	// A program whose working folder this is could save over the name between the check and the removal.
	r.claimed++
	node.Name = fmt.Sprint(claimPrefix, r.claimed)
	if err := node.Dir.Move(name, node.Dir, node.Name); err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	if r.removeIfCopied(node, copies, name) {
		return true
	}
	_ = node.Dir.Move(node.Name, node.Dir, name) // If a later save has the name, this one stays beside it.
	return false
}

// removeIfCopied erases a file or a link if it is the same as name in the folder copies, and reports whether it did.
func (r *removal) removeIfCopied(node Node, copies *nofollow.Dir, name string) bool {
	const wasRenamed = true
	err := r.receipt.compare(context.Background(), node, wasRenamed, copies, name)
	return err == nil && node.Dir.Remove(node.Name) == nil
}

// removeClaimed erases a file whose own name was lost in a crash, if it is the same as any file in copies.
func (r *removal) removeClaimed(node Node, copies *nofollow.Dir) bool {
	entries, _ := copies.List() // If there is no list, the file stays.
	return slices.ContainsFunc(entries, func(e nofollow.Entry) bool { return r.removeIfCopied(node, copies, e.Name) })
}

// removeFolder erases the copied entries of a folder, and then the folder if that leaves it empty.
func (r *removal) removeFolder(node Node, copies *nofollow.Dir, name string) bool {
	inner, err := copies.Sub(name)
	if err != nil {
		return false
	}
	defer inner.Close()
	node.makeWritable()
	// Rmdir tells whether anything was left.
	_ = node.forEachChild(context.Background(), func(child Node) error {
		r.remove(child, inner, child.Name)
		return nil
	})
	return node.Dir.Rmdir(node.Name) == nil
}
