package textfile

import (
	"math/bits"
	"strings"
)

const crlf = "\r\n"

// ToLF returns text with every CRLF replaced by LF.
func ToLF(text string) string { return strings.ReplaceAll(text, crlf, "\n") }

// ToCRLF returns text with CRLF as the ending of every line.
func ToCRLF(text string) string { return strings.ReplaceAll(ToLF(text), "\n", crlf) }

// Endings returns the name of the line endings in text: "LF", "CRLF", "mixed", or "" if it has none.
func Endings(text string) string {
	all, withCR := strings.Count(text, "\n"), strings.Count(text, crlf)
	switch {
	case all == 0:
		return ""
	case withCR == 0:
		return "LF"
	case withCR == all:
		return "CRLF"
	}
	return "mixed"
}

// A view is text as a model sees it, with LF endings, together with a map back to the offsets in the stored text.
type view struct {
	text string
	// blocks has an entry for each 64 bytes of text. It is nil if no CR was dropped.
	blocks []block
}

// blockSize is how many bytes of a view one block covers, which is the number of bits in its hadCR.
const blockSize = 64

// A block records which CRs were dropped from blockSize bytes of a view.
type block struct {
	// hadCR has a bit for each byte, which is set for an LF that had a CR before it.
	hadCR uint64
	// dropped counts the CRs before the block.
	dropped int
}

// newView returns the view of a stored text.
func newView(stored string) view {
	v := view{text: ToLF(stored)}
	total := len(stored) - len(v.text)
	if total == 0 {
		return v
	}
	v.blocks = make([]block, len(v.text)/blockSize+1)
	at := 0
	for dropped := range total {
		at += strings.Index(stored[at:], crlf)
		offset := at - dropped
		v.blocks[offset/blockSize].hadCR |= 1 << (offset % blockSize)
		at += len(crlf)
	}
	for i := 1; i < len(v.blocks); i++ {
		v.blocks[i].dropped = v.blocks[i-1].dropped + bits.OnesCount64(v.blocks[i-1].hadCR)
	}
	return v
}

// storedOffset maps an offset in the view to the stored text. The result never lies between a CR and its LF.
func (v view) storedOffset(offset int) int {
	if v.blocks == nil {
		return offset
	}
	b := v.blocks[offset/blockSize]
	earlier := uint64(1)<<(offset%blockSize) - 1
	return offset + b.dropped + bits.OnesCount64(b.hadCR&earlier)
}

// isCRLF reports whether the LF at an offset had a CR before it. An offset of -1 stands for no LF.
func (v view) isCRLF(offset int) bool {
	return v.blocks != nil && offset >= 0 && v.blocks[offset/blockSize].hadCR&(1<<(offset%blockSize)) != 0
}
