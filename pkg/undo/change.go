// Package undo makes changes to files all-or-nothing, durable and undoable.
//
// Store.Do takes the lock, lets its caller plan steps on a Tx, puts the record on
// disk, and only then applies them. A change that a crash cut short is finished or
// rolled back by the next process to open the store. docs/formats.md gives the format.
package undo

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// An op is a kind of step. The names are stored.
type op string

const (
	opRewrite op = "rewrite" // a file's content changes
	opCreate  op = "create"  // something staged at From is renamed to Path
	opMove    op = "move"    // From is renamed to Path
	opRemove  op = "remove"  // Path is moved into the store, as Slot
	opRestore op = "restore" // Slot is moved back to Path
	opRespell op = "respell" // From becomes Path, which the file system takes for the same name
	opMkdir   op = "mkdir"
	opRmdir   op = "rmdir"
)

// A change is what one call did. It is stored, so a field may be added but never altered or dropped.
type change struct {
	Tool   string   `json:"tool"`
	Undoes int64    `json:"undoes,omitzero"`
	Roots  []string `json:"roots"` // the allowed folders that it was made in
	Steps  []*step  `json:"steps"`
}

type step struct {
	Op   op     `json:"op"`
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	Slot string `json:"slot,omitempty"`
	// Temp is the stem of the names that the step may use beside its paths.
	Temp string `json:"temp,omitempty"`
	// Print is the fingerprint of what arrives at Path.
	Print string `json:"print,omitempty"`
	Mode  uint32 `json:"mode,omitzero"`

	// A rewrite leaves the first Head and the last Tail bytes, and replaces Old,
	// which lay between them. Before and After are the SHA-256 of the whole file.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Size   int64  `json:"size,omitzero"` // after
	Head   int    `json:"head,omitzero"`
	Tail   int    `json:"tail,omitzero"`
	Old    *blob  `json:"old,omitzero"`
	// New is kept only for a rewrite in place, to tell a torn write from someone else's change.
	New *blob `json:"new,omitzero"`

	// While the change is being made: the file to rewrite, and the bytes to write.
	file *File
	data []byte
	// replacement is the staged file of a rewrite.
	replacement nofollow.Info
	// rejoin has the hard links that a move between drives is to make again, and splitLinks those that it parted.
	rejoin, splitLinks map[string]nofollow.ID
	// leftAt is where a move between drives left what it could not take along.
	leftAt string
}

// A blob is bytes in the record itself, or in a file of the store.
type blob struct {
	Inline []byte `json:"inline,omitempty"`
	Slot   string `json:"slot,omitempty"`

	data []byte
}

const tempPrefix = ".drawbridge-"

func newTemp() string { return tempPrefix + strings.ToLower(rand.Text()[:12]) }

// beside names a temporary sibling of path.
func (s *step) beside(path, suffix string) string {
	return filepath.Join(filepath.Dir(path), s.Temp+suffix)
}

// paths gives the person's paths that a step touches.
func (s *step) paths() []string {
	if s.Op == opMove || s.Op == opRespell {
		return []string{s.From, s.Path}
	}
	return []string{s.Path}
}

func (s *step) onFolder() bool { return s.Op == opMkdir || s.Op == opRmdir }

// paths leaves out folders that were made only to hold something else.
func (c *change) paths() []string {
	hasOthers := slices.ContainsFunc(c.Steps, func(s *step) bool { return !s.onFolder() })
	var paths []string
	listed := map[string]bool{}
	for _, s := range c.Steps {
		for _, path := range s.paths() {
			if (!s.onFolder() || !hasOthers) && !listed[path] {
				listed[path] = true
				paths = append(paths, path)
			}
		}
	}
	return paths
}
