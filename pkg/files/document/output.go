package document

import (
	"bufio"
	"fmt"
	"io"
)

// maxText is the size, in bytes, past which a document's text is cut.
const maxText = 32 << 20

// An output writes a document's lines, and drops those that come after maxText bytes.
type output struct {
	writer *bufio.Writer
	size   int // The number of bytes written so far.
}

func newOutput(w io.Writer) *output { return &output{writer: bufio.NewWriter(w)} }

// isFull reports whether further lines will be dropped, so that the caller can stop parsing.
func (o *output) isFull() bool { return o.size > maxText }

// writeLine writes text and a newline, unless the output is full.
func (o *output) writeLine(text string) {
	if o.isFull() {
		return
	}
	o.size += len(text) + 1
	_, _ = o.writer.WriteString(text + "\n") // The writer keeps its error, and finish returns it.
}

// finish adds a note if the text was cut, flushes the output, and returns the first error of any write.
func (o *output) finish() error {
	if o.isFull() {
		fmt.Fprintf(o.writer, "\n[the text is cut here, at %d MB; pages or sheet picks a part]\n", maxText>>20)
	}
	return o.writer.Flush()
}
