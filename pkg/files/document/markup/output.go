// Package markup is the notation in which every kind of document is shown. Start with Output, which takes the lines,
// and Mark, which shows the formatting that changes a text's meaning.
//
// Bold and italics are left out. Their marks would keep a search or an edit from finding a phrase that they divide.
package markup

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// An Output writes a document's lines until there are enough.
type Output struct {
	// HasGaps is set by whoever leaves words of the document out.
	HasGaps bool

	writer *bufio.Writer
	// wanted is the request's Enough, with the bytes that remain.
	wanted      wire.Enough
	isLimited   bool
	size, lines int
	hasDropped  bool
}

// NewOutput returns an Output that writes to w. The caller must call Finish.
func NewOutput(w io.Writer, enough wire.Enough) *Output {
	const bufferSize = 16 << 10
	return &Output{writer: bufio.NewWriterSize(w, bufferSize), wanted: enough, isLimited: enough.Bytes > 0}
}

// IsFull reports whether further lines will be dropped. A caller that asks has more to write, and should stop.
func (o *Output) IsFull() bool {
	hasEnough := o.isLimited && (o.wanted.Bytes <= 0 || (o.lines > 0 && o.lines == o.wanted.MaxLines))
	o.hasDropped = o.size > wire.MaxText || hasEnough
	return o.hasDropped
}

// IsEmpty reports whether nothing has been written.
func (o *Output) IsEmpty() bool { return o.size == 0 }

// Line writes each text as one line, unless it is blank.
func (o *Output) Line(texts ...string) {
	for _, text := range texts {
		if text = AsLine(text); text != "" {
			o.write(text)
		}
	}
}

// Marker writes the line that names a part of the document, such as a page.
func (o *Output) Marker(format string, arguments ...any) {
	o.write(MarkerLine(fmt.Sprintf(format, arguments...)))
}

// Section writes a marker and some lines, or nothing if there are no lines.
func (o *Output) Section(name string, lines []string) {
	if len(lines) > 0 {
		o.Marker("%s", name)
		o.Line(lines...)
	}
}

func (o *Output) write(line string) {
	if o.IsFull() {
		return
	}
	o.size, o.lines = o.size+len(line)+1, o.lines+1
	if o.lines > o.wanted.Lines {
		o.wanted.Bytes -= len(line) + 1
	}
	_, _ = o.writer.WriteString(line) // The writer keeps its error, and Finish returns it.
	_ = o.writer.WriteByte('\n')
}

// Finish adds a note if the text was cut at its limit, and returns the outcome and the first error of any write.
func (o *Output) Finish() (wire.Outcome, error) {
	isCut := o.hasDropped && o.size > wire.MaxText
	if isCut {
		const note = "[the text is cut here, at %d MB; pages, sheet or range picks a part]\n"
		fmt.Fprintf(o.writer, note, wire.MaxText>>20)
	}
	return wire.Outcome{IsPartial: o.hasDropped && !isCut, HasGaps: o.HasGaps || isCut}, o.writer.Flush()
}

// MarkerLine returns the line that Marker writes for a name.
func MarkerLine(name string) string { return wire.MarkerStart + Clean(name) + " ---" }

// AsLine returns a text as Line writes it, or "" if Line drops it.
func AsLine(text string) string {
	text = Clean(text)
	switch {
	case strings.TrimSpace(text) == "":
		return ""
	case strings.HasPrefix(text, wire.MarkerStart):
		return " " + text // It must not pass for a marker.
	}
	return text
}

// Clean returns a text with each character as CleanRune shows it.
func Clean(text string) string {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf || (text[i] < ' ' && text[i] != '\t') {
			return strings.Map(CleanRune, text)
		}
	}
	return text
}

// CleanRune returns what a person would type to look for a character, or -1 for one that does not show.
func CleanRune(r rune) rune {
	const (
		softHyphen, zeroWidthSpace, wordJoiner, byteOrderMark = '\u00AD', '\u200B', '\u2060', '\uFEFF'
		noBreakSpace, narrowNoBreakSpace, noBreakHyphen       = '\u00A0', '\u202F', '\u2011'
	)
	switch r {
	case softHyphen, zeroWidthSpace, wordJoiner, byteOrderMark:
		return -1
	case noBreakHyphen:
		return '-'
	case noBreakSpace, narrowNoBreakSpace:
		return ' '
	}
	if r < ' ' && r != '\t' {
		return ' '
	}
	return r
}

// CollapseSpaces returns a text with one space for each run of white space, as HTML and OpenDocument show it.
func CollapseSpaces(text string) string {
	if !strings.ContainsAny(text, "\t\r\n") && !strings.Contains(text, "  ") {
		return text
	}
	collapsed := make([]byte, 0, len(text))
	for _, c := range []byte(text) {
		if c > ' ' {
			collapsed = append(collapsed, c)
		} else if len(collapsed) == 0 || collapsed[len(collapsed)-1] != ' ' {
			collapsed = append(collapsed, ' ')
		}
	}
	return string(collapsed)
}
