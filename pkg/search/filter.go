package search

import (
	"bytes"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
)

// A filter is a Bloom filter, with one hash, of the trigrams in a text with its ASCII letters in lower case.
type filter []uint64

// newFilter takes a sixteenth of the text's size. A large file repeats its trigrams, and so needs less.
func newFilter(size int64) filter {
	const least, most = 4, 2048
	return make(filter, min(least+size/(16*8), most))
}

func hash(trigram uint32) uint32 { return (trigram << 8) * 0x9E3779B1 }

func (f filter) place(hashed uint32) (word int, bit uint64) {
	at := uint64(hashed) * uint64(len(f)) >> (32 - 6)
	return int(at / 64), 1 << (at % 64)
}

// with adds whole lines. It gives nil for text in which a search could match what its trigrams do not show.
func (f filter) with(data []byte) filter {
	if slices.ContainsFunc(regex.OddLetters, func(letter string) bool { return bytes.Contains(data, []byte(letter)) }) {
		return nil
	}
	var trigram uint32
	for _, b := range data {
		trigram = trigram<<8 | uint32(regex.Lower[b])
		word, bit := f.place(hash(trigram))
		f[word] |= bit
	}
	return f
}

// trigramNeeds has, for each literal of each clause, the hashes of its trigrams.
type trigramNeeds [][][]uint32

func trigramsOf(needs regex.Needs) (all trigramNeeds) {
	for _, clause := range needs.Clauses {
		literals := make([][]uint32, len(clause))
		for i, literal := range clause {
			var trigram uint32
			for at := range len(literal) {
				if trigram = trigram<<8 | uint32(regex.Lower[literal[at]]); at >= 2 {
					literals[i] = append(literals[i], hash(trigram))
				}
			}
		}
		all = append(all, literals)
	}
	return all
}

func (f filter) admits(needs trigramNeeds) bool {
	for _, clause := range needs {
		if f != nil && !slices.ContainsFunc(clause, f.hasAll) {
			return false
		}
	}
	return true
}

func (f filter) hasAll(hashes []uint32) bool {
	for _, hashed := range hashes {
		if word, bit := f.place(hashed); f[word]&bit == 0 {
			return false
		}
	}
	return true
}
