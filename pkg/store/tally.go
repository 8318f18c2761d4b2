package store

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"sync"
)

const (
	// These are BM25's k1 and b. Length counts for little, since a long note is seldom a padded one.
	saturation   = 1.0
	lengthWeight = 0.4
	// boostShare is what each doubling of a document's boost adds to its score.
	boostShare = 0.12
	// extraWordShare is what each matching word after the first adds: matching more of the question is worth more
	// than the sum of the words says.
	extraWordShare = 0.1
)

// A tally adds up one search's scores. Tallies are reused, and drain leaves one empty for the next search.
type tally struct {
	// marks is indexed by document id, and touched lists the ids whose marks are not zero.
	marks   []mark
	touched []int64
}

// A mark is one document's score so far, with a bit for each of the question's words that it has.
type mark struct {
	score float32
	words uint32
}

var tallies = sync.Pool{New: func() any { return &tally{} }}

// newTally takes an empty tally from the pool, with room for the documents up to lastID.
func newTally(lastID int) *tally {
	t, _ := tallies.Get().(*tally)
	missing := max(lastID+1-len(t.marks), 0)
	t.marks = append(t.marks, make([]mark, missing)...)
	return t
}

// add scores the documents in a list of postings for the word with the given bit. A word counts once for each
// document, by the first of its variants that is there. The list is read from the newest document, so that drain can
// pass over most of a run of equal scores with one comparison each.
func (t *tally) add(postings []byte, word uint32, weight, meanLength float32) {
	fixed := float32(saturation * (1 - lengthWeight))
	perTerm := saturation * lengthWeight / meanLength
	for at := len(postings) - postingSize; at >= 0; at -= postingSize {
		posting := binary.LittleEndian.Uint64(postings[at:])
		id := int64(uint32(posting))
		if id >= int64(len(t.marks)) || t.marks[id].words&word != 0 {
			continue
		}
		length := float32(uint16(posting >> 32))
		count := float32(uint8(posting >> 48))
		boostFactor := 1 + boostShare*float32(bits.Len64(posting>>56))

		m := &t.marks[id]
		if m.words == 0 {
			t.touched = append(t.touched, id)
		}
		m.score += weight * count * (saturation + 1) / (count + fixed + perTerm*length) * boostFactor
		m.words |= word
	}
}

// total returns the document's score, with what its further words add.
func (m mark) total() float32 {
	return m.score * (1 + extraWordShare*float32(max(bits.OnesCount32(m.words&^inGroup)-1, 0)))
}

// hitsAmong returns what the tally has for the documents whose ids are a map's keys, whether they match or not.
func (t *tally) hitsAmong(documents map[int64]float32) (hits []Hit) {
	for id := range documents {
		if id < int64(len(t.marks)) {
			hits = append(hits, Hit{ID: id, Score: t.marks[id].total(), Words: t.marks[id].words &^ inGroup})
		}
	}
	return hits
}

// drain empties the tally. It returns the best hits for a question of wordCount words, and how many documents match.
func (t *tally) drain(q Question, wordCount int) (hits []Hit, total int) {
	var cutoff Hit // No hit that ranks below this one can be among the best.
	for _, id := range t.touched {
		m := t.marks[id]
		t.marks[id] = mark{}
		words := m.words &^ inGroup
		matched := bits.OnesCount32(words)
		isInGroup := q.Group == "" || m.words&inGroup != 0
		if !isInGroup || matched == 0 || (q.All && matched < wordCount) {
			continue
		}
		total++
		score := m.total()
		if score < cutoff.Score || (score == cutoff.Score && id < cutoff.ID) {
			continue
		}
		hits = append(hits, Hit{ID: id, Score: score, Words: words})
		if q.Limit > 0 && len(hits) == 2*q.Limit {
			hits = bestHits(hits, q.Limit)
			cutoff = hits[q.Limit-1]
		}
	}
	t.touched = t.touched[:0]
	return bestHits(hits, cmp.Or(q.Limit, len(hits))), total
}
