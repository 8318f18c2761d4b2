// Package fstree surveys, copies and removes a file or a whole folder, through
// handles and without following links. It applies no policy of its own.
package fstree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const maxDepth = 512

// A Node is one file, link or folder in a tree.
type Node struct {
	nofollow.Info
	Dir  *nofollow.Dir // holds it, and is open only during the visit
	Name string
	Rel  string // below the top of the tree, which itself has ""
}

// Visit calls visit for what is at path and all below it, parents first, in the order of their names.
func Visit(ctx context.Context, path string, visit func(Node) error) error {
	return nofollow.InParent(path, func(dir *nofollow.Dir, name string) error {
		return visitNode(ctx, Node{Dir: dir, Name: name}, visit)
	})
}

func visitNode(ctx context.Context, node Node, visit func(Node) error) (err error) {
	if node.Info, err = node.Dir.Stat(node.Name); err != nil {
		return node.unlessGone(err)
	}
	if err := visit(node); err != nil || !node.Mode.IsDir() {
		return err
	}
	return node.children(ctx, func(child Node) error { return visitNode(ctx, child, visit) })
}

// unlessGone drops the error for a name that was listed and is gone by now, such as an editor's temporary file.
func (n Node) unlessGone(err error) error {
	if n.Rel != "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Room returns how many bytes the node's content takes on a disk.
func (n Node) Room() int64 {
	if n.Mode.IsDir() {
		return 0
	}
	return n.Size - n.Holes
}

// children calls do for each name in a folder. It leaves their Info empty.
func (n Node) children(ctx context.Context, do func(child Node) error) error {
	if strings.Count(n.Rel, string(filepath.Separator)) >= maxDepth {
		return fmt.Errorf("folders are nested more than %d deep", maxDepth)
	}
	dir, err := n.Dir.Sub(n.Name)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := dir.List()
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b nofollow.Entry) int { return strings.Compare(a.Name, b.Name) })
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := do(Node{Dir: dir, Name: entry.Name, Rel: filepath.Join(n.Rel, entry.Name)}); err != nil {
			return err
		}
	}
	return nil
}

// Remove erases what is at path and all below it, read-only folders too. Nothing there is no error.
func Remove(path string) error {
	err := nofollow.InParent(
		path,
		func(dir *nofollow.Dir, name string) error { return remove(Node{Dir: dir, Name: name}) },
	)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func remove(node Node) (err error) {
	if node.Info, err = node.Dir.Stat(node.Name); err != nil {
		return err
	}
	if !node.Mode.IsDir() {
		return node.Dir.Remove(node.Name)
	}
	node.unlock()
	if err := node.children(context.Background(), remove); err != nil {
		return err
	}
	return node.Dir.Rmdir(node.Name)
}

// unlock lets the owner empty a read-only folder. If that fails, the removal that follows says why.
func (n Node) unlock() {
	const ownerAll = 0o700
	if n.Mode&ownerAll == ownerAll {
		return
	}
	if dir, err := n.Dir.Sub(n.Name); err == nil {
		_ = dir.Chmod(n.Mode | ownerAll)
		dir.Close()
	}
}
