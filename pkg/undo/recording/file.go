// Package recording keeps what a command is about to lose, and takes a command's changes back.
//
// Start with New. Whoever makes a change for the command does it through the Recording, which first keeps what is at
// that path and writes a line to its log. Close then compares each touched path with what it was, and returns one File
// for each difference. Resume does that for a process that was killed. A Reversal undoes the Files, through another
// Recording, so an undo is undone in the same way.
package recording

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A File is one file, link or folder that a command changed. It is stored, so a field may be added but never altered.
type File struct {
	// From is its path before the command, and is empty for what was added. To is its path afterwards, and is empty
	// for what was removed. They also differ if only a folder above it was moved.
	From Text `json:"from,omitempty"`
	To   Text `json:"to,omitempty"`
	// Moved says that it was itself given another name or folder.
	Moved  bool   `json:"moved,omitzero"`
	Before *State `json:"before,omitzero"`
	After  *State `json:"after,omitzero"`
}

// A State is what was at a path. It is stored, so a field may be added but never altered.
type State struct {
	Mode fs.FileMode `json:"mode"`
	Size int64       `json:"size,omitzero"`
	// Modified is in nanoseconds since 1970.
	Modified int64 `json:"modified,omitzero"`
	Target   Text  `json:"target,omitempty"` // of a link
	// Sum is a checksum of the content, if one was taken. See sumOf.
	Sum string `json:"sum,omitempty"`
	// SHA256 is that of content which a snapshot kept.
	SHA256 string `json:"sha256,omitempty"`
	// Shared is the inode of a file that has other names too.
	Shared uint64 `json:"shared,omitzero"`
	// Slot is where the content is kept, below the recording's folder. Lost says that it could not be kept. With
	// neither, the content did not change.
	Slot string `json:"slot,omitempty"`
	Lost bool   `json:"lost,omitzero"`
	// Whole marks a folder that a tool makes again. It stands for all that is in it.
	Whole bool `json:"whole,omitzero"`
}

// stateOf describes what has been looked up, without reading a file's content.
func stateOf(at nofollow.Located) *State {
	s := &State{Mode: at.Mode}
	switch {
	case at.IsLink():
		target, _ := at.Dir.Readlink(at.Name) // A link that is gone by now differs from any other.
		s.Target = Text(target)
	case at.Mode.IsRegular():
		s.Size, s.Modified = at.Size, at.ModTime.UnixNano()
		if at.Links > 1 {
			s.Shared = at.Inode
		}
	}
	return s
}

// looksLike reports whether two states agree in all that can be seen without reading the content.
func (s *State) looksLike(other *State) bool {
	return s.Mode == other.Mode && s.Size == other.Size && s.Modified == other.Modified && s.Target == other.Target
}

// Path returns where the file was last: after the command, or else before it.
func (f File) Path() string {
	if f.To != "" {
		return string(f.To)
	}
	return string(f.From)
}

// IsWithin reports whether the file was at or below a path, before or after the command.
func (f File) IsWithin(path string) bool {
	return policy.Within(path, string(f.From)) || policy.Within(path, string(f.To))
}

// IsFolder reports whether it was a folder where it was last.
func (f File) IsFolder() bool {
	if f.After != nil {
		return f.After.Mode.IsDir()
	}
	return f.Before.Mode.IsDir()
}

// IsReplaced reports whether something else is there after the command, as opposed to the same thing with another mode
// or name.
func (f File) IsReplaced() bool {
	if f.Before == nil || f.After == nil {
		return false
	}
	return f.Before.Slot != "" || f.Before.Lost || f.Before.Mode.Type() != f.After.Mode.Type() ||
		f.Before.Target != f.After.Target
}

// A Text is a path or a link's target, which need not be valid UTF-8. JSON holds % and any such byte as %XX.
type Text string

// MarshalText escapes what JSON cannot hold.
func (t Text) MarshalText() ([]byte, error) {
	escaped := make([]byte, 0, len(t))
	for rest := string(t); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if r == '%' || (r == utf8.RuneError && size == 1) {
			escaped = fmt.Appendf(escaped, "%%%02X", rest[0])
		} else {
			escaped = append(escaped, rest[:size]...)
		}
		rest = rest[size:]
	}
	return escaped, nil
}

// UnmarshalText reads what MarshalText returned.
func (t *Text) UnmarshalText(escaped []byte) error {
	plain, err := url.PathUnescape(string(escaped))
	*t = Text(plain)
	return err
}

// listName is the file in a recording's folder that lists its Files, one to a line.
const listName = "files.jsonl"

// writeFiles saves the list of a recording's Files. It does not sync.
func writeFiles(folder string, files []File) error {
	list, err := os.OpenFile(filepath.Join(folder, listName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, statefile.FileMode)
	if err != nil {
		return err
	}
	lines := bufio.NewWriterSize(list, 64<<10)
	for i := 0; i < len(files) && err == nil; i++ {
		err = errors.Join(json.MarshalWrite(lines, &files[i]), lines.WriteByte('\n'))
	}
	return errors.Join(err, lines.Flush(), list.Close())
}

// ReadFiles returns the Files of the closed recording in a folder. count is how many there must be.
func ReadFiles(folder string, count int) ([]File, error) {
	data, err := os.ReadFile(filepath.Join(folder, listName))
	if err != nil {
		return nil, err
	}
	files := make([]File, 0, count)
	for line := range bytes.Lines(data) {
		var f File
		if json.Unmarshal(line, &f) != nil || (f.From == "") != (f.Before == nil) || (f.To == "") != (f.After == nil) ||
			f.Path() == "" {
			break
		}
		files = append(files, f)
	}
	if len(files) != count {
		return nil, fmt.Errorf("its list of files in %q is damaged: %w", folder, io.ErrUnexpectedEOF)
	}
	return files, nil
}
