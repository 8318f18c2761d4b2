package tree

import (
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

// A Copier copies trees. Modes, extended attributes and links come along.
type Copier struct {
	// AsMove also keeps times, owners and set-user-ID bits, as a rename would.
	AsMove bool
	// Check, if set, may refuse each node before it is read.
	Check func(Node) error
	// Progress, if set, hears how many bytes are done, from any goroutine.
	Progress func(bytes int64)
}

type copying struct {
	Copier
	done atomic.Int64
}

// Copy makes a tree at to, which must not exist, and puts it on disk. After an error part of it may be there.
func (c Copier) Copy(ctx context.Context, from, to string) error {
	job := &copying{Copier: c}
	return nofollow.InParent(from, func(source *nofollow.Dir, name string) error {
		return nofollow.InParent(to, func(target *nofollow.Dir, newName string) error {
			files, ctx := errgroup.WithContext(ctx)
			err := job.node(ctx, Node{Dir: source, Name: name}, target, newName, files)
			return errors.Join(err, files.Wait(), target.Sync())
		})
	})
}

func (c *copying) node(ctx context.Context, node Node, to *nofollow.Dir, name string, files *errgroup.Group) (err error) {
	if node.Info, err = node.Dir.Stat(node.Name); err != nil {
		return err
	}
	if c.Check != nil {
		if err := c.Check(node); err != nil {
			return err
		}
	}
	switch {
	case node.Mode.IsDir():
		return c.folder(ctx, node, to, name)
	case node.IsLink():
		target, err := node.Dir.Readlink(node.Name)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	case !node.Mode.IsRegular():
		return fmt.Errorf("%q %w", node.Dir.Join(node.Name), nofollow.ErrSpecial)
	}
	source, info, err := node.Dir.Open(node.Name, os.O_RDONLY)
	if err != nil {
		return err
	}
	files.Go(func() error {
		defer source.Close()
		return c.file(ctx, source, info, to, name)
	})
	return nil
}

func (c *copying) folder(ctx context.Context, node Node, parent *nofollow.Dir, name string) error {
	const private, atOnce = 0o700, 16 // each file waits for the disk, so many are copied at once
	if err := parent.Mkdir(name, private); err != nil {
		return err
	}
	to, err := parent.Sub(name)
	if err != nil {
		return err
	}
	defer to.Close()
	var files errgroup.Group
	files.SetLimit(atOnce)
	err = node.children(ctx, func(child Node) error { return c.node(ctx, child, to, child.Name, &files) })
	if failed := files.Wait(); err == nil {
		err = failed
	}
	if err != nil {
		return err
	}
	if err := errors.Join(to.Chmod(node.Mode), to.Sync()); err != nil || !c.AsMove {
		return err
	}
	return parent.SetModTime(name, node.ModTime)
}

func (c *copying) file(ctx context.Context, source *os.File, info nofollow.Info, to *nofollow.Dir, name string) error {
	const private = 0o600
	target, err := to.Create(name, private)
	if err != nil {
		return err
	}
	// Only root may give a file away, and a set-user-ID bit must not pass to another owner.
	if !c.AsMove || nofollow.CopyOwner(target, info) != nil {
		info.Mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	err = c.content(ctx, target, source)
	if err == nil {
		err = errors.Join(nofollow.CopyAttributes(target, source, info), nofollow.Flush(target))
	}
	if err := errors.Join(err, target.Close()); err != nil || !c.AsMove {
		return err
	}
	return to.SetModTime(name, info.ModTime)
}

func (c *copying) content(ctx context.Context, target, source *os.File) error {
	const piece = 16 << 20
	for ctx.Err() == nil {
		n, err := io.CopyN(target, source, piece)
		if done := c.done.Add(n); c.Progress != nil {
			c.Progress(done)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
