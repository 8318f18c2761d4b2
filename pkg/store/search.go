package store

import (
	"cmp"
	"database/sql"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

const (
	// BM25's constants. Length counts for little, since a long note is seldom a padded one.
	saturation, lengthWeight = 1.0, 0.4
	// What a longer word that starts with the one asked for, or a near miss, is worth beside the word itself.
	prefixWeight, nearWeight = 0.5, 0.6
	mostVariants             = 8
	mostWords, inGroup       = 31, 1 << 31
)

// A Hit is a document that matches.
type Hit struct {
	ID    int64
	Score float32
	// Words has a bit for each of the question's words that it matches.
	Words uint32
}

// A Question is words to look for.
type Question struct {
	Text string
	// Group, if set, keeps to the documents in it.
	Group string
	// All wants every word. Otherwise one is enough.
	All bool
	// Limit is how many of the best hits to give. Zero is all.
	Limit int
}

// An Answer has the hits, best first, and among equals the newest.
type Answer struct {
	Hits  []Hit
	Total int

	variants []map[string]float32
	// Weights has how much each of the question's words tells.
	Weights []float32
}

// WordsIn gives the bits of the question's words that a text has.
func (a Answer) WordsIn(text string) (found uint32) {
	for _, term := range fulltext.Terms(text) {
		for i, variants := range a.variants {
			if variants[term] > 0 {
				found |= 1 << i
			}
		}
	}
	return found
}

// A tally has the scores so far, by id. It is kept clean between searches.
type tally struct {
	marks   []mark
	touched []int64
}

type mark struct {
	score float32
	words uint32
}

var tallies = sync.Pool{New: func() any { return &tally{} }}

// Search ranks by BM25. A word also matches longer ones, and near misses if no document has it.
func (tx *Tx) Search(q Question) (a Answer) {
	asked := fulltext.Question(q.Text)
	asked = asked[:min(len(asked), mostWords)]
	var documents, terms, lastID float64
	for row := range tx.Rows("SELECT documents, terms, (SELECT coalesce(max(id), 0) FROM index_documents) FROM index_totals") {
		row(&documents, &terms, &lastID)
	}
	pending := tx.pending(func(term string) bool {
		return (q.Group != "" && term[0] == '=') ||
			slices.ContainsFunc(asked, func(word string) bool { return term[0] == word[0] })
	})
	t, _ := tallies.Get().(*tally)
	defer tallies.Put(t)
	t.marks = append(t.marks, make([]mark, max(int(lastID)+1-len(t.marks), 0))...)

	for i, word := range asked {
		lists, variants := tx.postings(word, pending)
		with := 0
		for _, list := range lists {
			with += len(list.postings) / postingSize
		}
		if len(lists) > 0 && lists[0].term == word { // its longer forms must not make it look common
			with = len(lists[0].postings) / postingSize
		}
		weight := float32(math.Log(1 + (max(documents-float64(with), 0)+0.5)/(float64(with)+0.5)))
		a.variants, a.Weights = append(a.variants, variants), append(a.Weights, weight)
		for _, list := range lists {
			t.add(list.postings, 1<<i, weight*variants[list.term], float32(terms/documents))
		}
	}

	if q.Group != "" {
		t.add(tx.list(groupTerm(q.Group), pending), inGroup, 0, 1)
	}

	worst := Hit{}
	for _, id := range t.touched {
		m, isInGroup := t.marks[id], q.Group == "" || t.marks[id].words&inGroup != 0
		t.marks[id], m.words = mark{}, m.words&^inGroup
		if !isInGroup || m.words == 0 || (q.All && bits.OnesCount32(m.words) < len(asked)) {
			continue
		}
		// Matching more of the question is worth more than the sum says.
		hit := Hit{id, m.score * (1 + 0.1*float32(bits.OnesCount32(m.words)-1)), m.words}
		if a.Total++; hit.Score < worst.Score || (hit.Score == worst.Score && id < worst.ID) {
			continue
		}
		if a.Hits = append(a.Hits, hit); q.Limit > 0 && len(a.Hits) == 2*q.Limit {
			a.Hits = best(a.Hits, q.Limit)
			worst = a.Hits[q.Limit-1]
		}
	}
	t.touched = t.touched[:0]
	a.Hits = best(a.Hits, cmp.Or(q.Limit, len(a.Hits)))
	return a
}

func best(hits []Hit, count int) []Hit {
	slices.SortFunc(hits, func(a, b Hit) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return cmp.Compare(b.ID, a.ID)
	})
	return hits[:min(len(hits), count)]
}

// add counts a word once for each document, by the first of its variants that is there. It goes
// from the newest, so that most of a run of equal scores is then passed over at a glance.
func (t *tally) add(postings []byte, word uint32, weight, usualLength float32) {
	fixed, perTerm := float32(saturation*(1-lengthWeight)), saturation*lengthWeight/usualLength
	for at := len(postings) - postingSize; at >= 0; at -= postingSize {
		posting := binary.LittleEndian.Uint64(postings[at:])
		id, length, count, boost := int64(
			uint32(posting),
		), float32(
			uint16(posting>>32),
		), float32(
			uint8(posting>>48),
		), posting>>56
		if id >= int64(len(t.marks)) || t.marks[id].words&word != 0 {
			continue
		}
		m := &t.marks[id]
		if m.words == 0 {
			t.touched = append(t.touched, id)
		}
		m.score += weight * count * (saturation + 1) / (count + fixed + perTerm*length) * (1 + 0.12*float32(bits.Len64(boost)))
		m.words |= word
	}
}

func (tx *Tx) list(term string, pending map[string][]byte) (postings []byte) {
	for row := range tx.Rows("SELECT list FROM index_postings WHERE term = ? ORDER BY first", term) {
		var block sql.RawBytes
		row(&block)
		postings = append(postings, block...)
	}
	return append(postings, pending[term]...)
}

type postingList struct {
	term     string
	postings []byte
}

// postings gives the lists of a word and its variants, the word's own first, and each one's worth.
func (tx *Tx) postings(word string, pending map[string][]byte) (lists []postingList, variants map[string]float32) {
	variants = map[string]float32{}
	take := func(term string, worth float32) {
		if len(lists) > mostVariants || variants[term] > 0 {
			return
		}
		if postings := tx.list(term, pending); len(postings) > 0 {
			lists, variants[term] = append(lists, postingList{term, postings}), worth
		}
	}
	among := func(stored []string, worth float32, fits func(term string) bool) {
		for term := range pending {
			stored = append(stored, term)
		}
		stored = slices.DeleteFunc(stored, func(term string) bool { return !fits(term) })
		slices.SortFunc(stored, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		for _, term := range stored {
			take(term, worth)
		}
	}
	take(word, 1)
	length := utf8.RuneCountInString(word)
	if isKnown := len(lists) > 0; (length >= 3 && !isKnown) || (length >= 5 && isSpelt(word)) {
		longer := Column[string](
			tx,
			"SELECT DISTINCT term FROM index_postings WHERE term > ?1 AND term < ?1 || char(1114111) LIMIT 16",
			word,
		)
		among(longer, prefixWeight, func(term string) bool { return strings.HasPrefix(term, word) })
	}
	if len(lists) == 0 && length >= 4 && isSpelt(word) {
		allowed := min(length/4, 2)
		alike := tx.Text(
			"SELECT group_concat(term, ' ') FROM index_words WHERE initial = substr(?1, 1, 1) AND length BETWEEN ?2 AND ?3",
			word,
			length-4,
			length+allowed,
		)
		among(strings.Fields(alike), nearWeight, func(term string) bool {
			// A misspelt or unfinished word keeps an ending that the right one's stem has lost.
			return isSpelt(term) &&
				(spelling.Within(word, term, allowed) || (len(term) >= 5 && strings.HasPrefix(word, term)))
		})
	}
	return lists, variants
}
