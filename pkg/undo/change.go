// Package undo makes changes to files all-or-nothing, durable and undoable.
//
// Start with Store.Do. It takes the lock, lets its caller plan steps on a Tx, puts the record on disk, and only then
// applies the steps. A change that a crash cut short is finished or rolled back by the next process to open the store.
// What a command changes is known only afterwards, and comes in through Store.Begin. docs/formats.md describes the
// format.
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
	opRewrite op = "rewrite" // The content of the file at Path changes.
	opCreate  op = "create"  // Something staged at From is renamed to Path.
	opMove    op = "move"    // From is renamed to Path.
	opRemove  op = "remove"  // Path is moved into the store, as Slot.
	opRestore op = "restore" // Slot is moved back to Path.
	opRespell op = "respell" // From becomes Path, which the file system takes for the same name.
	opMkdir   op = "mkdir"   // A folder is made at Path.
	opRmdir   op = "rmdir"   // The empty folder at Path is removed.
)

// A change is what one call did. It is stored, so a field may be added but never altered or dropped.
type change struct {
	Tool   string   `json:"tool"`
	Undoes int64    `json:"undoes,omitzero"` // The id of the change that this one takes back.
	Roots  []string `json:"roots"`           // The allowed folders that the change was made in.
	Steps  []*step  `json:"steps"`
	// Command is set in place of Steps for what a command changed, and for an undo of that.
	Command *commandRecord `json:"command,omitzero"`
	// Group is set in place of Steps for a change that stands for earlier ones.
	Group *groupRecord `json:"group,omitzero"`
	// Job is the id of the relayed job that made the change, if one did.
	Job string `json:"job,omitempty"`
	// PartOf is the id of the change of which this one takes back only what is at or below the path Part.
	PartOf int64  `json:"partOf,omitzero"`
	Part   string `json:"part,omitempty"`
}

// A step is one operation of a change. It is stored, so a field may be added but never altered or dropped.
type step struct {
	Op   op     `json:"op"`
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	// Slot is where the store keeps what was removed, as a path below the store's folder.
	Slot string `json:"slot,omitempty"`
	// Temp is the stem of the names that the step may use beside its paths.
	Temp string `json:"temp,omitempty"`
	// Print is the fingerprint of what arrives at Path.
	Print string `json:"print,omitempty"`
	// Mode is the permissions of a folder that is removed.
	Mode uint32 `json:"mode,omitzero"`

	// A rewrite leaves the first Head and the last Tail bytes, and replaces Old,
	// which lay between them. Before and After are the SHA-256 of the whole file.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Size   int64  `json:"size,omitzero"` // The file's size after the step.
	Head   int    `json:"head,omitzero"`
	Tail   int    `json:"tail,omitzero"`
	Old    *blob  `json:"old,omitzero"`
	// New is kept only for a rewrite in place, to tell a torn write from someone else's change.
	New *blob `json:"new,omitzero"`

	// The remaining fields are not stored, and exist only while the change is being made.

	// file is the file to rewrite, and data the bytes to write.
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

	data []byte // The bytes, until they are put in Inline or in the Slot.
}

// tempPrefix starts every temporary name that a change uses in the person's folders.
const tempPrefix = ".drawbridge-"

// newTempName returns a random file name that starts with tempPrefix.
func newTempName() string { return tempPrefix + strings.ToLower(rand.Text()[:12]) }

// tempPathBeside returns the step's temporary path with this suffix, in the same folder as path.
func (s *step) tempPathBeside(path, suffix string) string {
	return filepath.Join(filepath.Dir(path), s.Temp+suffix)
}

// paths returns the person's paths that a step touches.
func (s *step) paths() []string {
	if s.Op == opMove || s.Op == opRespell {
		return []string{s.From, s.Path}
	}
	return []string{s.Path}
}

// isFolderOp reports whether the step only makes or removes an empty folder.
func (s *step) isFolderOp() bool { return s.Op == opMkdir || s.Op == opRmdir }

// paths returns each of the person's paths that a change touches, once. It leaves out the folders that were made only
// to hold something else.
func (c *change) paths() []string {
	if c.Command != nil {
		return c.Command.Paths
	}
	if c.Group != nil {
		return c.Group.Paths
	}
	hasOthers := slices.ContainsFunc(c.Steps, func(s *step) bool { return !s.isFolderOp() })
	var paths []string
	listed := map[string]bool{}
	for _, s := range c.Steps {
		if s.isFolderOp() && hasOthers {
			continue
		}
		for _, path := range s.paths() {
			if !listed[path] {
				listed[path] = true
				paths = append(paths, path)
			}
		}
	}
	return paths
}
