package text

import (
	"slices"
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
	text    string
	dropped []int // the offsets in text of each LF that had a CR before it
}

func viewOf(stored string) view {
	v := view{text: ToLF(stored)}
	for at := 0; len(v.dropped) < len(stored)-len(v.text); at += len(crlf) {
		at += strings.Index(stored[at:], crlf)
		v.dropped = append(v.dropped, at-len(v.dropped))
	}
	return v
}

// real never lands between a CR and its LF.
func (v view) real(offset int) int {
	before, _ := slices.BinarySearch(v.dropped, offset)
	return offset + before
}

// isCRLF tells the ending of the LF at an offset.
func (v view) isCRLF(offset int) bool {
	_, found := slices.BinarySearch(v.dropped, offset)
	return found
}
