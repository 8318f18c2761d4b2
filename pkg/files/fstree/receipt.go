package fstree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// claimPrefix starts the name that a file has between its last check and its removal.
const claimPrefix = ".drawbridge-erasing-"

// A Receipt records what a Copier read, so that the original can be checked against the copy, and then removed,
// without reading both again. The zero Receipt works too, by comparing every byte.
type Receipt struct {
	stamps map[string]nofollow.Stamp // by Rel
	linked map[nofollow.ID]*linkedFile
}

// A linkedFile is one with several names, of which the Copier has met the first.
type linkedFile struct {
	rel, copyPath string
	// otherNames counts those that have not been linked to the copy.
	otherNames uint64
}

// A BusyError reports that another program is at work on something in a tree that was to be moved.
type BusyError struct {
	Rel string
	// IsOpen says that the file is open for writing. Otherwise it differs from its copy.
	IsOpen bool
}

func (e *BusyError) Error() string {
	what := "it"
	if e.Rel != "" {
		what = fmt.Sprintf("%q in it", e.Rel)
	}
	if e.IsOpen {
		return "a program has " + what + " open for writing, and what it writes would not follow to another drive; " +
			"try again when that program has closed it"
	}
	return "another program changed " + what + " during the copy to another drive; try again when that has finished"
}

// SplitLinks returns the original identity of each file, by its Rel, that has a name which its copy does not share.
func (r Receipt) SplitLinks() map[string]nofollow.ID {
	split := map[string]nofollow.ID{}
	for id, file := range r.linked {
		if file.otherNames > 0 {
			split[file.rel] = id
		}
	}
	return split
}

// Verify returns a BusyError unless all that is in the original is also in the copy, and nothing in it is open for
// writing. The top of the original may have been renamed since it was copied.
func (r Receipt) Verify(ctx context.Context, original, copied string) error {
	return inParents(original, copied, func(top Node, copies *nofollow.Dir, name string) error {
		return r.verify(ctx, top, copies, name)
	})
}

func (r Receipt) verify(ctx context.Context, node Node, copies *nofollow.Dir, name string) (err error) {
	if node.Info, err = node.Dir.Stat(node.Name); err != nil {
		return node.unlessGone(err)
	}
	wasRenamed := node.Rel == ""
	if err := r.compare(ctx, node, wasRenamed, copies, name); err != nil || !node.Mode.IsDir() {
		return err
	}
	inner, err := copies.Sub(name)
	if err != nil {
		return err
	}
	defer inner.Close()
	return node.children(ctx, func(child Node) error { return r.verify(ctx, child, inner, child.Name) })
}

// compare returns nil only if name in copies is the same as node. It does not look into a folder.
func (r Receipt) compare(ctx context.Context, node Node, wasRenamed bool, copies *nofollow.Dir, name string) error {
	differs := &BusyError{Rel: node.Rel}
	copyInfo, err := copies.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return differs
	case err != nil:
		return err
	case copyInfo.Mode.Type() != node.Mode.Type():
		return differs
	case node.Mode.IsDir():
		return nil
	case node.IsLink():
		target, err := node.Dir.Readlink(node.Name)
		copyTarget, copyErr := copies.Readlink(name)
		if err != nil || copyErr != nil || target != copyTarget {
			return differs
		}
		return nil
	}
	err = r.compareFile(ctx, node, wasRenamed, copies, name)
	if errors.Is(err, fs.ErrNotExist) {
		return differs
	}
	return err
}

func (r Receipt) compareFile(ctx context.Context, node Node, wasRenamed bool, copies *nofollow.Dir, name string) error {
	file, _, err := node.Dir.Open(node.Name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	// Writers are looked for first, so that one which has just closed the file shows in what is read next.
	if nofollow.OpenForWriting(file) {
		return &BusyError{Rel: node.Rel, IsOpen: true}
	}
	now, err := nofollow.Describe(file)
	if err != nil {
		return err
	}
	stamp := r.stamps[node.Rel]
	if stamp.Holds(now) || (wasRenamed && stamp.HoldsAfterRename(now)) {
		return nil
	}
	copied, _, err := copies.Open(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer copied.Close()
	same, err := sameContent(ctx, file, copied)
	if err == nil && !same {
		return &BusyError{Rel: node.Rel}
	}
	return err
}

// sameContent compares two files, and passes over the holes that both have. It leaves them at their start.
func sameContent(ctx context.Context, a, b *os.File) (same bool, err error) {
	const piece = 256 << 10
	infoA, errA := nofollow.Describe(a)
	infoB, errB := nofollow.Describe(b)
	if err := errors.Join(errA, errB); err != nil || infoA.Size != infoB.Size {
		return false, err
	}
	defer rewind(a)
	defer rewind(b)
	size := infoA.Size
	bufferA, bufferB := make([]byte, min(size, piece)), make([]byte, min(size, piece))
	for offset := int64(0); offset < size; offset += piece {
		if infoA.Holes > 0 && infoB.Holes > 0 {
			startA, _ := nofollow.NextData(a, offset, size)
			startB, _ := nofollow.NextData(b, offset, size)
			offset = min(startA, startB)
		}
		n := min(size-offset, piece)
		_, errA = a.ReadAt(bufferA[:n], offset)
		_, errB = b.ReadAt(bufferB[:n], offset)
		if errA != nil || errB != nil || ctx.Err() != nil || !bytes.Equal(bufferA[:n], bufferB[:n]) {
			return false, ctx.Err() // A file that cannot be read to its end is not shown to be the same.
		}
	}
	return true, nil
}

func rewind(file *os.File) { _, _ = file.Seek(0, io.SeekStart) }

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

// A removal runs to its end, since half of it would leave the person a stray folder.
type removal struct {
	receipt Receipt
	claimed int
}

func (r *removal) remove(node Node, copies *nofollow.Dir, name string) (isGone bool) {
	var err error
	if node.Info, err = node.Dir.Stat(node.Name); err != nil {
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

func (r *removal) removeIfCopied(node Node, copies *nofollow.Dir, name string) bool {
	const wasRenamed = true
	err := r.receipt.compare(context.Background(), node, wasRenamed, copies, name)
	return err == nil && node.Dir.Remove(node.Name) == nil
}

// removeClaimed handles a file whose own name was lost in a crash, and which may so be any of the copies.
func (r *removal) removeClaimed(node Node, copies *nofollow.Dir) bool {
	entries, _ := copies.List() // If there is no list, the file stays.
	return slices.ContainsFunc(entries, func(e nofollow.Entry) bool { return r.removeIfCopied(node, copies, e.Name) })
}

func (r *removal) removeFolder(node Node, copies *nofollow.Dir, name string) bool {
	inner, err := copies.Sub(name)
	if err != nil {
		return false
	}
	defer inner.Close()
	node.unlock()
	// Rmdir tells whether anything was left.
	_ = node.children(context.Background(), func(child Node) error {
		r.remove(child, inner, child.Name)
		return nil
	})
	return node.Dir.Rmdir(node.Name) == nil
}
