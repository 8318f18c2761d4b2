package recording

import (
	"path/filepath"
	"strings"
)

const separator = string(filepath.Separator)

// A tree holds the names that a command has touched, as they are now, and knows where each was before the command. It
// touches no file, so the log of a killed process builds the same tree again.
type tree struct {
	top node
	// removed has the state of all that was there before the command and is gone, by its path at that time.
	removed map[string]*State
	// leftOut has the folders that a tool makes again, and in which something changed.
	leftOut []string
}

// A node is one name in the tree.
type node struct {
	children map[string]*node
	// origin is its path before the command, or "" if the command made it.
	origin string
	// before is nil until the command touches it.
	before *State
	// after is how the command left it, or nil if the command may still be at work on it.
	after *State
	// isMade says that the command made it.
	isMade bool
	// isWhole marks a new folder whose content is left out.
	isWhole bool

	// These are not in the log. isRemade says that a tool makes this folder again, once isJudged is set.
	isJudged, isRemade bool
}

// An event is one line of the log. Its kind says which other fields count.
type event struct {
	Kind     kind
	Path, To string
	State    *State
	// Inode is that of the thing which a rename moves.
	Inode uint64
}

// A kind is what an event says. The numbers are stored.
type kind uint8

const (
	touched   kind = iota + 1 // Path is about to change. State is what it was, if that is new knowledge.
	made                      // Something new is put at Path.
	madeWhole                 // A new folder is put at Path, and its content is left out.
	removed                   // Path is removed. State is as for touched.
	renamed                   // Path becomes To. What was at To has been touched.
	exchanged                 // Path and To are swapped.
	settled                   // The command has left Path in State.
	skipped                   // Something changed in Path, a folder that is left out.
	cancelled                 // The event before did not happen.
)

// child returns the node of a name in this folder at which something is known to be. path is the name's path now. If
// the command has not put it there, it counts as having been there before.
func (n *node) child(name, path string) *node {
	found := n.children[name]
	if found == nil {
		found = &node{origin: path}
		if n.origin != "" {
			found.origin = strings.TrimSuffix(n.origin, separator) + separator + name
		}
		n.put(name, found)
	}
	return found
}

func (n *node) put(name string, child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	n.children[name] = child
}

// split returns the node of a path's folder, which it adds if need be, and the path's last name.
func (t *tree) split(path string) (folder *node, name string) {
	folder = &t.top
	for start := 0; ; {
		length := strings.Index(path[start:], separator)
		if length < 0 {
			return folder, path[start:]
		}
		folder = folder.child(path[start:start+length], path[:start+length])
		start += length + 1
	}
}

// apply brings the tree up to date with an event that has happened.
func (t *tree) apply(e event) {
	if e.Kind == skipped {
		t.leftOut = append(t.leftOut, e.Path)
		return
	}
	folder, name := t.split(e.Path)
	if e.Kind == made || e.Kind == madeWhole {
		folder.put(name, &node{isMade: true, isWhole: e.Kind == madeWhole})
		return
	}
	n := folder.child(name, e.Path)
	if e.Kind == settled {
		n.after = e.State
		return
	}
	n.after = nil
	if e.State != nil {
		n.before = e.State
		if n.isMade { // Another program has changed it since, so it is no longer only the command's.
			n.origin, n.isMade = e.Path, false
		}
		delete(t.removed, n.origin)
	}
	switch e.Kind {
	case removed:
		t.drop(n)
		delete(folder.children, name)
	case renamed, exchanged:
		toFolder, toName := t.split(e.To)
		displaced := toFolder.children[toName]
		toFolder.put(toName, n)
		if e.Kind == exchanged && displaced != nil {
			folder.put(name, displaced)
		} else {
			t.drop(displaced)
			delete(folder.children, name)
		}
	}
}

// drop notes that what a node stands for is gone. The node may be nil.
func (t *tree) drop(n *node) {
	if n == nil || n.before == nil {
		return
	}
	if t.removed == nil {
		t.removed = map[string]*State{}
	}
	t.removed[n.origin] = n.before
}

// A visit is a node that is there now, with its place.
type visit struct {
	*node
	path string
	// place is what the path was called before the command, or "" in a folder that the command made.
	place string
}

// walk calls do for each name that is there now, each folder before those in it. do may give a node an origin.
func (t *tree) walk(do func(visit)) {
	var below func(folder *node, path string)
	below = func(folder *node, path string) {
		for name, n := range folder.children {
			v := visit{node: n, path: path + separator + name}
			if !folder.isMade {
				v.place = folder.origin + separator + name
			}
			do(v)
			below(n, v.path)
		}
	}
	for volume, top := range t.top.children { // On Unix the one volume has the empty name.
		below(top, volume)
	}
}
