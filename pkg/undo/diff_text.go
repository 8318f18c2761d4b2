package undo

import (
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A FileDiff is what a change did to one path.
type FileDiff struct {
	// Verb is added, changed, removed or moved. From is set only for the last.
	Verb string `json:"verb"`
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	// Detail says what is not in the content, such as a mode.
	Detail string `json:"detail,omitempty"`
	// Hunks is a unified diff without the files' names, and Note says why there is none.
	Hunks string `json:"hunks,omitempty"`
	Note  string `json:"note,omitempty"`
	// IsOverwritten says that the file no longer holds what the change left.
	IsOverwritten bool `json:"isOverwritten,omitzero"`
}

// String returns a line that names the path, and then the hunks.
func (f FileDiff) String() string {
	heading := f.Verb + " " + reply.OneLine(f.Path)
	if f.From != "" {
		heading = "moved " + reply.OneLine(f.From) + " to " + reply.OneLine(f.Path)
	}
	if f.Detail != "" {
		heading += ", " + f.Detail
	}
	if f.Note != "" {
		heading += " [" + f.Note + "]"
	}
	return heading + "\n" + f.Hunks
}

// A Diff is what a change did.
type Diff struct {
	Entry Entry      `json:"change"`
	Files []FileDiff `json:"files"`
	// Omitted counts the files for which there was no room.
	Omitted int `json:"omitted"`
}

// String returns the diff as a model or a terminal is shown it.
func (d Diff) String() string {
	var out strings.Builder
	fmt.Fprintln(&out, strings.TrimSpace("change "+d.Entry.ID+", "+d.Entry.Tool+" "+reply.OneLine(d.Entry.Command)))
	for _, f := range d.Files {
		out.WriteString(f.String())
	}
	if d.Omitted > 0 {
		fmt.Fprintf(&out, "[%s more; give a path to see a part]", reply.Count(d.Omitted, "file"))
	}
	return strings.TrimSuffix(out.String(), "\n")
}
