package search

import (
	"bytes"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
)

// A filter is a Bloom filter, with one hash, of the trigrams in a text with its ASCII letters in lower case.
// The nil filter admits every search.
type filter []uint64

// newFilter returns an empty filter for a text of size bytes. It takes a sixteenth of that, up to a cap: a large file
// repeats its trigrams, and so needs less.
func newFilter(size int64) filter {
	const minWords, maxWords, textBytesPerWord = 4, 2048, 16 * 8
	return make(filter, min(minWords+size/textBytesPerWord, maxWords))
}

// hashTrigram returns a multiplicative hash of the low three bytes of its argument.
func hashTrigram(trigram uint32) uint32 { return (trigram << 8) * 0x9E3779B1 }

// place returns the word of the filter, and the bit in it, that stand for a hash.
func (f filter) place(hash uint32) (word int, bit uint64) {
	at := uint64(hash) * uint64(len(f)) >> (32 - 6) // This scales the hash to the filter's len(f) << 6 bits.
	return int(at / 64), 1 << (at % 64)
}

// with adds the trigrams of whole lines to the filter, and returns it. It returns nil for text in which a search could
// match what its trigrams do not show.
func (f filter) with(data []byte) filter {
	for _, letter := range regex.OddLetters {
		if bytes.Contains(data, []byte(letter)) {
			return nil
		}
	}
	var trigram uint32
	for _, b := range data {
		trigram = trigram<<8 | uint32(regex.Lower[b])
		word, bit := f.place(hashTrigram(trigram))
		f[word] |= bit
	}
	return f
}

// trigramNeeds is a regex.Needs in a filter's terms: for each clause, for each of its literals, the trigrams' hashes.
type trigramNeeds [][][]uint32

// trigramsOf hashes the trigrams of the literals that a pattern needs. A literal of under three bytes has none.
func trigramsOf(needs regex.Needs) (all trigramNeeds) {
	for _, clause := range needs.Clauses {
		literals := make([][]uint32, len(clause))
		for i, literal := range clause {
			var trigram uint32
			for at := range len(literal) {
				trigram = trigram<<8 | uint32(regex.Lower[literal[at]])
				if at >= 2 {
					literals[i] = append(literals[i], hashTrigram(trigram))
				}
			}
		}
		all = append(all, literals)
	}
	return all
}

// admits reports whether the filter's text may have a literal of every clause. If not, the text has no match.
func (f filter) admits(needs trigramNeeds) bool {
	if f == nil {
		return true
	}
	for _, clause := range needs {
		if !slices.ContainsFunc(clause, f.hasAll) {
			return false
		}
	}
	return true
}

// hasAll reports whether the bit of every hash is set.
func (f filter) hasAll(hashes []uint32) bool {
	for _, hash := range hashes {
		if word, bit := f.place(hash); f[word]&bit == 0 {
			return false
		}
	}
	return true
}
