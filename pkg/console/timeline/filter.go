package timeline

import (
	"slices"
	"strings"
)

// terms are texts that must all be in a call's text.
type terms []string

// tag returns the form in which a call's text holds a fact about it. No word of a search can match a part of one, since
// that text is otherwise in lower case and a tag's letters are not.
func tag(kind, value string) string {
	const upperCaseDigits = "ABCDEFGHIJKLMNOP"
	sum := uint64(14695981039346656037) // FNV-1a
	for _, text := range []string{kind, value} {
		for i := range len(text) {
			sum = (sum ^ uint64(text[i])) * 1099511628211
		}
	}
	var digits [12]byte
	for i := range digits {
		digits[i], sum = upperCaseDigits[sum>>60], sum<<4
	}
	return string(digits[:])
}

// wanted returns the terms that a query asks for.
func (q Query) wanted() terms {
	wanted := terms(strings.Fields(strings.ToLower(q.Text)))
	for kind, value := range map[string]string{"client": q.Client, "project": q.Project, "only": q.Only} {
		if value != "" {
			wanted = append(wanted, tag(kind, value))
		}
	}
	return wanted
}

func (t terms) areAllIn(text string) bool {
	return !slices.ContainsFunc(t, func(term string) bool { return !strings.Contains(text, term) })
}

// grams returns the bits that a filter has for any text with all of the terms.
func (t terms) grams() (bits []uint16) {
	for _, term := range t {
		eachGram(term, func(bit uint16) { bits = append(bits, bit) })
	}
	return bits
}

const filterBits = 15

// A filter has a bit for the hash of each run of two and of four bytes in some texts.
type filter [1 << filterBits / 64]uint64

// eachGram calls use with the bit of each run of two and of four bytes in a text.
func eachGram(text string, use func(bit uint16)) {
	const multiplier = 0x9E3779B1
	var last4 uint32
	for i := range len(text) {
		last4 = last4<<8 | uint32(text[i])
		if i >= 1 {
			use(uint16((last4 & 0xFFFF) * multiplier >> (32 - filterBits)))
		}
		if i >= 3 {
			use(uint16(last4 * multiplier >> (32 - filterBits)))
		}
	}
}

func (f *filter) add(text string) {
	eachGram(text, func(bit uint16) { f[bit/64] |= 1 << (bit % 64) })
}

func (f *filter) hasAll(bits []uint16) bool {
	return !slices.ContainsFunc(bits, func(bit uint16) bool { return f[bit/64]&(1<<(bit%64)) == 0 })
}
