package tab

import (
	"context"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// roleIfListening is the page script's role for a row that is shown only if its element has a listener.
	roleIfListening = "?"
	// frameTimeout is how long a frame has for its part of a snapshot, so that a frozen one does not hide the page.
	frameTimeout = 3 * time.Second
)

// Snapshot returns a line and a reference for each element or text of the page and its frames. With reuseLast it
// returns the last snapshot of this document if there is one, so that paging skips no line. The caller must not change
// the lines.
func (p *Page) Snapshot(ctx context.Context, reuseLast bool) ([]Line, error) {
	p.reading.Lock()
	defer p.reading.Unlock()
	p.mu.Lock()
	last := p.lines
	p.mu.Unlock()
	if reuseLast && last != nil {
		return last, nil
	}
	navigations := p.navigations.Load()
	lines, err := p.appendFrame(ctx, make([]Line, 0, len(last)), nil, 0)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && navigations == p.navigations.Load() {
		p.lines = lines
	}
	return lines, err
}

// appendFrame appends the lines of the frame in an <iframe>, or with nil those of the top frame. After an error it
// returns the lines as they were.
func (p *Page) appendFrame(ctx context.Context, lines []Line, owner *element, depth int) ([]Line, error) {
	t, err := p.readTree(ctx, owner)
	if err != nil {
		return lines, err
	}
	refs := p.refsOf(t.frame, t.numberCount)
	for _, row := range t.rows.ForEach {
		line := lineFrom(row)
		line.Depth += depth
		line.ref = refs[line.number]
		if line.Role == roleIfListening {
			use, isListening := t.uses[line.number]
			if !isListening {
				continue
			}
			line.Role = "generic"
			line.states = " " + use + line.states
		}
		lines = append(lines, line)
		if line.Role == "iframe" {
			lines = p.appendIframe(ctx, lines, element{frame: t.frame, number: line.number})
		}
	}
	return lines, nil
}

// appendIframe appends the lines of the document in the <iframe> that the last line is for, or notes there why it
// cannot.
func (p *Page) appendIframe(ctx context.Context, lines []Line, owner element) []Line {
	ctx, cancel := context.WithTimeoutCause(ctx, frameTimeout, errNoAnswer)
	defer cancel()
	at := len(lines) - 1
	lines, err := p.appendFrame(ctx, lines, &owner, lines[at].Depth+1)
	if err != nil {
		lines[at].ref = 0
		lines[at].states += " (not shown: " + err.Error() + ")"
	}
	return lines
}

// A tree is the page script's snapshot of one frame.
type tree struct {
	frame       *frame
	rows        gjson.Result
	numberCount int
	// uses says what the doubtful elements that have listeners are for, by their numbers.
	uses map[int]string
}

// readTree returns the snapshot of the frame in an <iframe>, if that may be read. It reads again whenever it has found
// closed shadow roots, since those may hold more of their kind.
func (p *Page) readTree(ctx context.Context, owner *element) (tree, error) {
	const maxReadings = 8
	for reading := 1; ; reading++ {
		f, encoded, err := p.readFrame(ctx, owner, "readTree", p.Mark)
		read := gjson.Parse(encoded.Str)
		if err == nil {
			err = p.checkDocument(read.Get("document"))
		}
		if err != nil {
			return tree{}, err
		}
		t := tree{frame: f, rows: read.Get("rows"), numberCount: int(read.Get("numberCount").Int())}
		doubtful := read.Get("doubtful").Array()
		if len(doubtful) == 0 {
			return t, nil
		}
		var hasNewRoots bool
		t.uses, hasNewRoots, err = p.examine(ctx, f, doubtful)
		if err != nil || !hasNewRoots || reading == maxReadings {
			return t, err
		}
	}
}
