package store

import (
	"cmp"
	"math"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/meaning"
	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

const (
	// maxWords is how many of a question's words count. Each has one bit of a uint32.
	maxWords = 31
	// inGroup is the remaining bit, which marks the documents in the question's group during a search.
	inGroup = 1 << maxWords
)

// A Hit is a document that matches a question.
type Hit struct {
	ID    int64
	Score float32
	// Words has a bit for each of the question's words that the document matches.
	Words uint32
	// Similarity is how like the question it is in meaning, if that was asked and is known.
	Similarity float32
}

// A Question is what Search looks for.
type Question struct {
	Text string
	// Group, if set, limits the search to the documents that were indexed in that group.
	Group string
	// All requires a document to match every word. Otherwise one word is enough.
	All bool
	// Limit is how many of the best hits to return. Zero means all of them.
	Limit int
	// Meaning, if set, is the question's vector. Documents then also match if their similarity is MinSimilarity or
	// more, whatever their words and their group.
	Meaning       *meaning.Vector
	MinSimilarity float32
}

// An Answer is the result of a search.
type Answer struct {
	// Hits are the best matches, best first, and among equals the highest id first.
	Hits []Hit
	// Total counts all the documents that match, whatever the limit.
	Total int
	// Weights has, for each of the question's words, its inverse document frequency: a rarer word weighs more.
	Weights []float32

	// variants has, for each of the question's words, the worth of each term that stood for it.
	variants []map[string]float32
}

// Worth returns about the score of a document that has each of the question's words.
func (a Answer) Worth() (worth float32) {
	for _, weight := range a.Weights {
		worth += weight
	}
	return worth
}

// WordsIn returns a bit for each of the question's words that a text has, as Hit.Words does.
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

// Search returns the documents that match a question, ranked by BM25. A word also matches longer words that start with
// it, and near misses if no document has it.
func (tx *Tx) Search(q Question) (answer Answer) {
	words := fulltext.Question(q.Text)
	words = words[:min(len(words), maxWords)]

	const totals = "SELECT documents, terms, (SELECT coalesce(max(id), 0) FROM index_documents) FROM index_totals"
	var documents, terms, lastID float64
	for row := range tx.Rows(totals) {
		row(&documents, &terms, &lastID)
	}
	documents, terms = documents+float64(tx.addedDocuments), terms+float64(tx.addedTerms)
	meanLength := float32(terms / documents)
	// Every variant of a word starts with the word's first byte.
	pending := tx.pendingPostings(func(term string) bool {
		isGroup := q.Group != "" && term[0] == '='
		return isGroup || slices.ContainsFunc(words, func(word string) bool { return term[0] == word[0] })
	})

	t := newTally(int(lastID))
	defer tallies.Put(t)
	for i, word := range words {
		found := tx.variantsOf(word, pending)
		weight := inverseFrequency(found.documentCount(word), documents)
		answer.variants = append(answer.variants, found.worth)
		answer.Weights = append(answer.Weights, weight)
		for _, list := range found.lists {
			t.add(list.postings, 1<<i, weight*found.worth[list.term], meanLength)
		}
	}
	if q.Group != "" {
		t.add(tx.postingsOf(groupTerm(q.Group), pending), inGroup, 0, 1)
	}
	if q.Meaning == nil {
		answer.Hits, answer.Total = t.drain(q, len(words))
		return answer
	}
	// The few documents that are most like the question need their scores by words, however low those are.
	similar := tx.mostSimilar(q)
	alsoHits := t.hitsAmong(similar)
	answer.Hits, answer.Total = t.drain(q, len(words))
	tx.joinMeaning(q, &answer, similar, alsoHits)
	return answer
}

// inverseFrequency returns BM25's weight for a word that count of all the documents have.
func inverseFrequency(count int, documents float64) float32 {
	without := max(documents-float64(count), 0)
	return float32(math.Log(1 + (without+0.5)/(float64(count)+0.5)))
}

// bestHits sorts hits in place, and returns the best count of them.
func bestHits(hits []Hit, count int) []Hit {
	slices.SortFunc(hits, func(a, b Hit) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return cmp.Compare(b.ID, a.ID)
	})
	return hits[:min(len(hits), count)]
}
