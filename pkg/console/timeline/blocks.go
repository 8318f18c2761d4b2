package timeline

import (
	"bufio"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const blockSize = 64 << 10

// A blockID names the lines that start in one range of a file.
type blockID struct {
	path   string
	offset int64
}

// A block is a blockID as it is now.
type block struct {
	blockID
	// reach is how far the file goes past the offset, up to twice a block. It changes when a line is added or finished.
	reach int64
}

// A summary is what is kept of a block.
type summary struct {
	reach int64
	// firstSeq is the number of its first entry, or zero if it has none.
	firstSeq int64
	filter   filter
	// unended has the starts whose ends had not been seen.
	unended []int64
}

// blocks returns the chain's blocks, oldest first.
func (t *Timeline) blocks() (all []block) {
	for _, path := range audit.Files(t.dir) {
		info, err := os.Stat(path)
		if err != nil {
			continue // It has just been archived.
		}
		for offset := int64(0); offset < info.Size(); offset += blockSize {
			id := blockID{path: path, offset: offset}
			all = append(all, block{blockID: id, reach: min(info.Size()-offset, 2*blockSize)})
		}
	}
	return all
}

// summarise returns a block's summary, and its calls if it had to be read for that. Later blocks must have been
// summarised first, since they may end this one's calls. The caller holds t.mu.
func (t *Timeline) summarise(b block) (*summary, []Call, error) {
	hasEnded := func(start int64) bool { return t.lateEnds[start] != "" }
	if known := t.summaries[b.blockID]; known != nil && known.reach == b.reach &&
		!slices.ContainsFunc(known.unended, hasEnded) {
		return known, nil, nil
	}
	known, calls, err := t.read(b)
	if err != nil {
		return nil, nil, err
	}
	for _, call := range calls {
		known.filter.add(call.text)
		addName(t.clients, call.Client)
		addName(t.projects, call.Project)
	}
	t.summaries[b.blockID] = known
	return known, calls, nil
}

// addName adds a name to a list that the person chooses from, unless that is already too long to be of use.
func addName(names map[string]bool, name string) {
	const maxNames = 500
	if name != "" && !names[name] && len(names) < maxNames {
		names[strings.Clone(name)] = true
	}
}

// read returns the calls that start in a block, oldest first, and its summary without the filter.
func (t *Timeline) read(b block) (*summary, []Call, error) {
	lines, err := b.lines()
	if err != nil {
		return nil, nil, err
	}
	known := &summary{reach: b.reach}
	var entries []entry
	ends := map[int64]entry{}
	for line := range strings.Lines(lines) {
		e := parseEntry(line)
		if known.firstSeq == 0 {
			known.firstSeq = e.seq
		}
		switch {
		case e.seq == 0: // A damaged line is for `audit verify` to report.
		case e.kind != audit.KindEnd:
			entries = append(entries, e)
		case e.start() < known.firstSeq:
			t.lateEnds[e.start()] = strings.Clone(line)
		default:
			ends[e.start()] = e
		}
	}
	calls := make([]Call, 0, len(entries))
	for _, e := range entries {
		end, hasEnded := ends[e.seq]
		if late := t.lateEnds[e.seq]; late != "" {
			end = parseEntry(late)
		} else if e.kind == audit.KindStart && !hasEnded {
			known.unended = append(known.unended, e.seq)
		}
		if call := newCall(e, end, t.projectOf); !call.isConsolesOwnRead() {
			calls = append(calls, call)
		}
	}
	return known, calls, nil
}

// lines returns the whole lines that start in a block.
func (b block) lines() (string, error) {
	file, err := os.Open(b.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// The byte before the block tells whether its first byte starts a line.
	from := max(b.offset-1, 0)
	if _, err := file.Seek(from, io.SeekStart); err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(blockSize + blockSize/8)
	_, err = io.CopyN(&text, file, b.offset+blockSize-from)
	if err == nil && !strings.HasSuffix(text.String(), "\n") {
		var rest []byte
		rest, err = bufio.NewReader(file).ReadBytes('\n')
		text.Write(rest)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	lines := text.String()
	lines = lines[:strings.LastIndexByte(lines, '\n')+1]
	if b.offset > 0 {
		_, lines, _ = strings.Cut(lines, "\n")
	}
	return lines, nil
}
