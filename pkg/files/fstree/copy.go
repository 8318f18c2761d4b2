package fstree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A Copier copies trees. Modes, extended attributes, symbolic links and the holes of sparse files come along.
type Copier struct {
	// AsMove also keeps times, owners, set-user-ID bits and the hard links within the tree, as a rename would.
	// It refuses a file that is open for writing, since later writes would not reach the copy.
	AsMove bool
	// Rejoin maps the Rel of a file to the path of one on the target's drive. If both have the same content, the
	// copy is a hard link to that path.
	Rejoin map[string]string
	// Check, if set, may refuse each node before it is read.
	Check func(Node) error
	// Progress, if set, is told how many bytes are done. It may be called from any goroutine.
	Progress func(bytes int64)
}

// A copyJob is the state of one call of Copy.
type copyJob struct {
	Copier
	receipt     Receipt
	copiedBytes atomic.Int64
}

// Copy copies the tree at from to the path to, which must not exist, and syncs the copy to disk. After an error, part
// of the copy may be there. The Receipt is empty unless AsMove is set.
func (c Copier) Copy(ctx context.Context, from, to string) (Receipt, error) {
	receipt := Receipt{stamps: map[string]nofollow.Stamp{}, linked: map[nofollow.ID]*linkedFile{}}
	job := &copyJob{Copier: c, receipt: receipt}
	err := inParents(from, to, func(source Node, target *nofollow.Dir, name string) error {
		var group errgroup.Group
		err := job.copyNode(ctx, source, target, name, &group)
		return errors.Join(err, group.Wait(), target.Sync())
	})
	return job.receipt, err
}

// CopyFile copies an open file to a new name, with its owner and attributes. The two share their blocks where the file
// system can clone. It does not sync, and leaves nothing behind if it fails.
func CopyFile(source *os.File, info nofollow.Info, to *nofollow.Dir, name string) error {
	const private = 0o600
	if to.Clone(source, name) {
		return nil
	}
	target, err := to.Create(name, private)
	if err != nil {
		return err
	}
	job := copyJob{Copier: Copier{AsMove: true}}
	if err = errors.Join(job.copyContent(context.Background(), target, source, info), target.Close()); err != nil {
		_ = to.Remove(name)
	}
	return err
}

// inParents runs do on the top of the tree at from, and on the folder and the name of to.
func inParents(from, to string, do func(source Node, target *nofollow.Dir, name string) error) error {
	return nofollow.InParent(from, func(source *nofollow.Dir, name string) error {
		return nofollow.InParent(to, func(target *nofollow.Dir, newName string) error {
			return do(Node{Dir: source, Name: name}, target, newName)
		})
	})
}

// copyNode copies a node to name in the folder to. The content of a file is copied by a goroutine in group.
func (c *copyJob) copyNode(ctx context.Context, node Node, to *nofollow.Dir, name string, group *errgroup.Group) error {
	if err := node.stat(); err != nil {
		return node.ignoreVanished(err)
	}
	if c.Check != nil {
		if err := c.Check(node); err != nil {
			return err
		}
	}
	switch {
	case node.Mode.IsDir():
		return c.copyFolder(ctx, node, to, name)
	case node.IsLink():
		target, err := node.Dir.Readlink(node.Name)
		if err != nil {
			return node.ignoreVanished(err)
		}
		return to.Symlink(target, name)
	case node.Mode.IsRegular():
		return c.copyFile(ctx, node, to, name, group)
	}
	return fmt.Errorf("%q %w", node.Dir.Join(node.Name), nofollow.ErrSpecial)
}

// copyFolder copies a folder and all in it. The copy is private until it is complete, and then gets the folder's mode.
func (c *copyJob) copyFolder(ctx context.Context, node Node, parent *nofollow.Dir, name string) error {
	const private = 0o700
	const maxParallelFiles = 16 // Each file waits for the disk, so many are copied at once.
	if err := parent.Mkdir(name, private); err != nil {
		return err
	}
	to, err := parent.Sub(name)
	if err != nil {
		return err
	}
	defer to.Close()
	var group errgroup.Group
	group.SetLimit(maxParallelFiles)
	err = node.forEachChild(ctx, func(child Node) error { return c.copyNode(ctx, child, to, child.Name, &group) })
	contentErr := group.Wait()
	if err := cmp.Or(err, contentErr); err != nil {
		return err
	}
	if err := errors.Join(to.Chmod(node.Mode), to.Sync()); err != nil || !c.AsMove {
		return err
	}
	return parent.SetModTime(name, node.ModTime)
}

// copyFile creates the new file at once, so that later names can be linked to it, and copies the content in a
// goroutine of group.
func (c *copyJob) copyFile(ctx context.Context, node Node, to *nofollow.Dir, name string, group *errgroup.Group) error {
	const private = 0o600
	source, info, err := node.Dir.Open(node.Name, os.O_RDONLY)
	if err != nil {
		return node.ignoreVanished(err)
	}
	if c.AsMove {
		if nofollow.OpenForWriting(source) {
			source.Close()
			return &BusyError{Rel: node.Rel, IsOpen: true}
		}
		c.receipt.stamps[node.Rel] = info.Stamp()
		if c.linkToEarlier(node.Rel, info, to, name) || c.rejoin(ctx, node.Rel, source, to, name) {
			return source.Close()
		}
	}
	target, err := to.Create(name, private)
	if err != nil {
		source.Close()
		return err
	}
	group.Go(func() error {
		defer source.Close()
		err := c.copyContent(ctx, target, source, info)
		if err := errors.Join(err, nofollow.Flush(target), target.Close()); err != nil || !c.AsMove {
			return err
		}
		return to.SetModTime(name, info.ModTime)
	})
	return nil
}

// linkToEarlier links name to the copy of another name of the same file. It reports false if this is the first of
// them, or if the target's file system has no hard links.
func (c *copyJob) linkToEarlier(rel string, info nofollow.Info, to *nofollow.Dir, name string) bool {
	if info.Links <= 1 {
		return false
	}
	earlier := c.receipt.linked[info.ID()]
	if earlier == nil {
		c.receipt.linked[info.ID()] = &linkedFile{rel: rel, copyPath: to.Join(name), otherNames: info.Links - 1}
		return false
	}
	if earlier.otherNames == 0 || hardLink(earlier.copyPath, to, name) != nil {
		return false
	}
	earlier.otherNames--
	return true
}

// rejoin reports whether it linked name to the file that Rejoin gives for it.
func (c *copyJob) rejoin(ctx context.Context, rel string, source *os.File, to *nofollow.Dir, name string) bool {
	path, found := c.Rejoin[rel]
	if !found {
		return false
	}
	other, _, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer other.Close()
	same, err := SameContent(ctx, source, other)
	return err == nil && same && hardLink(path, to, name) == nil
}

// hardLink gives the file at path one more name, in the folder to.
func hardLink(path string, to *nofollow.Dir, newName string) error {
	return nofollow.InParent(path, func(dir *nofollow.Dir, name string) error { return dir.Link(name, to, newName) })
}

// copyContent copies a file's bytes and attributes into a new file.
func (c *copyJob) copyContent(ctx context.Context, target, source *os.File, info nofollow.Info) error {
	// Only root may give a file away, and a set-user-ID bit must not pass to another owner.
	if !c.AsMove || nofollow.CopyOwner(target, info) != nil {
		info.Mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	var err error
	if info.Holes > 0 {
		err = c.copySparse(ctx, target, source, info.Size)
	} else {
		err = c.copyBytes(ctx, target, source, info.Size)
	}
	if err != nil {
		return err
	}
	return nofollow.CopyAttributes(target, source, info)
}

// copySparse writes only what lies between the holes of source.
func (c *copyJob) copySparse(ctx context.Context, target, source *os.File, size int64) error {
	for offset := int64(0); offset < size; {
		start, end := nofollow.NextData(source, offset, size)
		for _, file := range []*os.File{source, target} {
			if _, err := file.Seek(start, io.SeekStart); err != nil {
				return err
			}
		}
		if err := c.copyBytes(ctx, target, source, end-start); err != nil {
			return err
		}
		offset = end
	}
	return target.Truncate(size)
}

// copyBytes copies count bytes from the position of source, or fewer if it ends first.
func (c *copyJob) copyBytes(ctx context.Context, target, source *os.File, count int64) error {
	const chunkSize = 16 << 20
	for count > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		n, err := io.CopyN(target, source, min(count, chunkSize))
		count -= n
		copiedBytes := c.copiedBytes.Add(n)
		if c.Progress != nil {
			c.Progress(copiedBytes)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}
