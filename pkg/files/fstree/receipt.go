package fstree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A Receipt records what a Copier read, so that the original can be checked against the copy, and then removed,
// without reading both again. The zero Receipt works too, by comparing every byte.
type Receipt struct {
	stamps map[string]nofollow.Stamp // The state of each file when it was copied, by its Rel.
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
	Rel string // The path of that thing below the top of the tree.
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

// verify compares a node, and everything below it, with name in the folder copies.
func (r Receipt) verify(ctx context.Context, node Node, copies *nofollow.Dir, name string) error {
	if err := node.stat(); err != nil {
		return node.ignoreVanished(err)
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
	return node.forEachChild(ctx, func(child Node) error { return r.verify(ctx, child, inner, child.Name) })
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

// compareFile returns a BusyError if a regular file is open for writing or differs from its copy. It reads both only
// if the file's stamp cannot prove that it is unchanged.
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
	same, err := SameContent(ctx, file, copied)
	if err == nil && !same {
		return &BusyError{Rel: node.Rel}
	}
	return err
}

// SameContent reports whether two files hold the same bytes. It skips the holes that both have, and leaves both files
// positioned at their start.
func SameContent(ctx context.Context, a, b *os.File) (same bool, err error) {
	const chunkSize = 256 << 10
	infoA, errA := nofollow.Describe(a)
	infoB, errB := nofollow.Describe(b)
	if err := errors.Join(errA, errB); err != nil || infoA.Size != infoB.Size {
		return false, err
	}
	defer rewind(a)
	defer rewind(b)
	size := infoA.Size
	bufferA, bufferB := make([]byte, min(size, chunkSize)), make([]byte, min(size, chunkSize))
	for offset := int64(0); offset < size; offset += chunkSize {
		if infoA.Holes > 0 && infoB.Holes > 0 {
			startA, _ := nofollow.NextData(a, offset, size)
			startB, _ := nofollow.NextData(b, offset, size)
			offset = min(startA, startB)
		}
		n := min(size-offset, chunkSize)
		_, errA = a.ReadAt(bufferA[:n], offset)
		_, errB = b.ReadAt(bufferB[:n], offset)
		if errA != nil || errB != nil || ctx.Err() != nil || !bytes.Equal(bufferA[:n], bufferB[:n]) {
			return false, ctx.Err() // A file that cannot be read to its end is not shown to be the same.
		}
	}
	return true, nil
}

// rewind moves a file's position back to its start.
func rewind(file *os.File) { _, _ = file.Seek(0, io.SeekStart) }
