// Package fstree visits, copies, fingerprints and removes a file or a whole folder, through handles and without
// following links. It applies no policy of its own. Start with Visit, Copier, Fingerprint or Remove.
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

// maxDepth is how deep the folders of a tree may be nested. Each level holds a handle open.
const maxDepth = 512

// A Node is one file, link or folder in a tree.
type Node struct {
	nofollow.Info
	Dir  *nofollow.Dir // The folder that holds the node. It is open only during the visit.
	Name string
	Rel  string // The path below the top of the tree, which is "" for the top itself.
}

// stat fills in the node's Info.
func (n *Node) stat() (err error) {
	n.Info, err = n.Dir.Stat(n.Name)
	return err
}

// Visit calls visit for what is at path and all below it, parents first, in the order of their names. If
// visit returns fs.SkipDir, what is below that node is passed over.
func Visit(ctx context.Context, path string, visit func(Node) error) error {
	return nofollow.InParent(path, func(dir *nofollow.Dir, name string) error {
		return visitNode(ctx, Node{Dir: dir, Name: name}, visit)
	})
}

// visitNode visits a node, and then everything below it.
func visitNode(ctx context.Context, node Node, visit func(Node) error) error {
	if err := node.stat(); err != nil {
		return node.ignoreVanished(err)
	}
	switch err := visit(node); {
	case errors.Is(err, fs.SkipDir):
		return nil
	case err != nil, !node.Mode.IsDir():
		return err
	}
	return node.forEachChild(ctx, func(child Node) error { return visitNode(ctx, child, visit) })
}

// ignoreVanished drops the error for a name that was listed and is gone by now, such as an editor's temporary file.
func (n Node) ignoreVanished(err error) error {
	if n.Rel != "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// DiskSize returns how many bytes the node's content takes on a disk.
func (n Node) DiskSize() int64 {
	if n.Mode.IsDir() {
		return 0
	}
	return n.Size - n.Holes
}

// forEachChild calls do for each entry of a folder, in the order of their names. It leaves their Info empty.
func (n Node) forEachChild(ctx context.Context, do func(child Node) error) error {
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

// Remove erases what is at path and all below it, even in read-only folders. It is no error if nothing is there.
func Remove(path string) error {
	err := nofollow.InParent(path, func(dir *nofollow.Dir, name string) error {
		return remove(Node{Dir: dir, Name: name})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// remove erases a node and everything below it.
func remove(node Node) error {
	if err := node.stat(); err != nil {
		return err
	}
	if !node.Mode.IsDir() {
		return node.Dir.Remove(node.Name)
	}
	node.makeWritable()
	if err := node.forEachChild(context.Background(), remove); err != nil {
		return err
	}
	return node.Dir.Rmdir(node.Name)
}

// makeWritable lets the owner empty a read-only folder. If that fails, the removal that follows says why.
func (n Node) makeWritable() {
	const ownerAll = 0o700
	if n.Mode&ownerAll == ownerAll {
		return
	}
	if dir, err := n.Dir.Sub(n.Name); err == nil {
		_ = dir.Chmod(n.Mode | ownerAll)
		dir.Close()
	}
}
