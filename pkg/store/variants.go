package store

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
)

const (
	// prefixWorth is what a longer word that starts with the one asked for is worth, beside the word itself.
	prefixWorth = 0.5
	// nearMissWorth is the same for a word that differs from it by a slip or two.
	nearMissWorth = 0.6
	// maxVariants is how many terms may stand for a word, beside the first.
	maxVariants = 8
)

// A postingList is all the postings of one term.
type postingList struct {
	term     string
	postings []byte
}

// A variantSet has the indexed terms that stand for one word of a question.
type variantSet struct {
	tx *Tx
	// pending has the postings of the pending documents, by term.
	pending map[string][]byte
	// lists has the word's own postings first, if it has any.
	lists []postingList
	// worth has, for each term in lists, the share of the word's weight that it earns.
	worth map[string]float32
}

// variantsOf looks up a word, the longer words that start with it and, if it finds none of those, its near misses.
func (tx *Tx) variantsOf(word string, pending map[string][]byte) variantSet {
	v := variantSet{tx: tx, pending: pending, worth: map[string]float32{}}
	v.add(word, 1)
	length := utf8.RuneCountInString(word)
	isIndexed := len(v.lists) > 0
	if (length >= 3 && !isIndexed) || (length >= 5 && canBeMisspelt(word)) {
		v.addLongerWords(word)
	}
	if len(v.lists) == 0 && length >= 4 && canBeMisspelt(word) {
		v.addNearMisses(word, length)
	}
	return v
}

// addLongerWords adds the terms that start with a word.
func (v *variantSet) addLongerWords(word string) {
	const query = "SELECT DISTINCT term FROM index_postings WHERE term > ? AND term < ? ORDER BY term LIMIT 16"
	stored := Column[string](v.tx, query, word, word+string(utf8.MaxRune))
	v.addMatching(stored, prefixWorth, func(term string) bool { return strings.HasPrefix(term, word) })
}

// addNearMisses adds the terms of which a word, of length characters, may be a misspelling.
func (v *variantSet) addNearMisses(word string, length int) {
	const query = `SELECT string_agg(term, ' ') FROM index_words
		WHERE initial = substr(?1, 1, 1) AND length BETWEEN ?2 AND ?3`
	maxEdits := min(length/4, 2)
	stored := strings.Fields(v.tx.Text(query, word, length-4, length+maxEdits))
	v.addMatching(stored, nearMissWorth, func(term string) bool {
		// A misspelt or unfinished word keeps an ending that the right one's stem has lost.
		isStem := len(term) >= 5 && strings.HasPrefix(word, term)
		return canBeMisspelt(term) && (isStem || spelling.Within(word, term, maxEdits))
	})
}

// addMatching adds those of the given terms, and of the pending ones, that match. The shortest come first.
func (v *variantSet) addMatching(terms []string, worth float32, matches func(term string) bool) {
	for term := range v.pending {
		terms = append(terms, term)
	}
	terms = slices.DeleteFunc(terms, func(term string) bool { return !matches(term) })
	slices.SortFunc(terms, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	for _, term := range terms {
		v.add(term, worth)
	}
}

// add puts a term in the set, unless the set is full, has it already, or no document has it.
func (v *variantSet) add(term string, worth float32) {
	if len(v.lists) > maxVariants || v.worth[term] > 0 {
		return
	}
	if postings := v.tx.postingsOf(term, v.pending); len(postings) > 0 {
		v.lists = append(v.lists, postingList{term: term, postings: postings})
		v.worth[term] = worth
	}
}

// documentCount returns about how many documents have the word. If the word itself is indexed its variants are not
// counted, since its longer forms must not make it look common.
func (v *variantSet) documentCount(word string) (count int) {
	if len(v.lists) > 0 && v.lists[0].term == word {
		return len(v.lists[0].postings) / postingSize
	}
	for _, list := range v.lists {
		count += len(list.postings) / postingSize
	}
	return count
}
