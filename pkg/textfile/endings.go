package textfile

import (
	"math/bits"
	"strings"
)

const crlf = "\r\n"

// ToLF gives text with every CRLF as LF.
func ToLF(text string) string { return strings.ReplaceAll(text, crlf, "\n") }

// ToCRLF gives text with every line ending as CRLF.
func ToCRLF(text string) string { return strings.ReplaceAll(ToLF(text), "\n", crlf) }

// Endings names the line endings in text: LF, CRLF, mixed, or "" if it has none.
func Endings(text string) string {
	all, windows := strings.Count(text, "\n"), strings.Count(text, crlf)
	switch {
	case all == 0:
		return ""
	case windows == 0:
		return "LF"
	case windows == all:
		return "CRLF"
	}
	return "mixed"
}

// A view is text as a model sees it, with LF endings, and the way back to the real offsets.
type view struct {
	text string
	// blocks has an entry for each 64 bytes of text. It is nil if no CR was dropped.
	blocks []block
}

const blockSize = 64

type block struct {
	// hadCR has a bit for each byte, which is set for an LF that had a CR before it.
	hadCR uint64
	// dropped counts the CRs before the block.
	dropped int
}

func viewOf(stored string) view {
	v := view{text: ToLF(stored)}
	total := len(stored) - len(v.text)
	if total == 0 {
		return v
	}
	v.blocks = make([]block, len(v.text)/blockSize+1)
	for at, dropped := 0, 0; dropped < total; at, dropped = at+len(crlf), dropped+1 {
		at += strings.Index(stored[at:], crlf)
		offset := at - dropped
		v.blocks[offset/blockSize].hadCR |= 1 << (offset % blockSize)
	}
	for i := 1; i < len(v.blocks); i++ {
		v.blocks[i].dropped = v.blocks[i-1].dropped + bits.OnesCount64(v.blocks[i-1].hadCR)
	}
	return v
}

// real returns the stored offset of one in the view. It never lands between a CR and its LF.
func (v view) real(offset int) int {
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
