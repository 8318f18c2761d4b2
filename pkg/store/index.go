package store

import (
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

// IndexSchema is the migration that gives a store its index, in version 1.
//
// FTS5 would do the same job, but it takes microseconds for each document that has a word of the question. Here a
// word's documents are a packed list, which takes a few nanoseconds for each. BenchmarkSearch compares the two.
const IndexSchema = `
CREATE TABLE index_documents (id INTEGER PRIMARY KEY, terms TEXT NOT NULL, boost INTEGER NOT NULL);
CREATE TABLE index_pending (id INTEGER PRIMARY KEY);
CREATE TABLE index_postings (term TEXT NOT NULL, first INTEGER NOT NULL, list BLOB NOT NULL, UNIQUE (term, first));
CREATE TABLE index_words (initial TEXT, length INTEGER, term TEXT, PRIMARY KEY (initial, length, term)) WITHOUT ROWID;
CREATE TABLE index_totals (documents INTEGER NOT NULL, terms INTEGER NOT NULL);
INSERT INTO index_totals VALUES (0, 0)`

// A save only lists its document as pending. When maxPending documents are, they join the postings together.
const maxPending = 32

// Index makes a document findable by its text, in place of any earlier text. Its id is below 2³².
// Of two that match alike, the one with the higher boost ranks higher. A search can keep to one group.
func (tx *Tx) Index(id int64, text, group string, boost int) {
	tx.Unindex(id)
	terms := fulltext.Terms(text)
	if group != "" {
		terms = append(terms, groupTerm(group))
	}
	tx.Exec("INSERT INTO index_documents VALUES (?, ?, ?)", id, strings.Join(terms, " "), min(boost, 255))
	tx.Exec("INSERT INTO index_pending VALUES (?)", id)
	tx.Exec("UPDATE index_totals SET documents = documents + 1, terms = terms + ?", len(terms))
	tx.indexed = true
}

// groupTerm returns the term that marks the documents of a group. No text yields such a term.
func groupTerm(group string) string { return "=0" + hex.EncodeToString([]byte(strings.ToLower(group))) }

// Unindex removes a document, if it is in the index, and leaves no trace of its words.
func (tx *Tx) Unindex(id int64) {
	stored := Column[string](tx, "SELECT terms FROM index_documents WHERE id = ?", id)
	if len(stored) == 0 {
		return
	}
	terms := strings.Fields(stored[0])
	tx.Exec("DELETE FROM index_documents WHERE id = ?", id)
	tx.Exec("UPDATE index_totals SET documents = documents - 1, terms = terms - ?", len(terms))
	if tx.Exec("DELETE FROM index_pending WHERE id = ?", id) > 0 {
		return
	}
	slices.Sort(terms)
	for _, term := range slices.Compact(terms) {
		tx.removePosting(term, id)
	}
}

// removePosting takes a document out of a term's stored postings, and forgets the term if no document is left.
func (tx *Tx) removePosting(term string, id int64) {
	first, list := tx.block(term, id)
	if at := position(list, id); at < len(list) && idAt(list, at) == id {
		list = slices.Delete(list, at, at+postingSize)
	}
	if len(list) > 0 {
		tx.putBlock(term, first, list)
		return
	}
	tx.Exec("DELETE FROM index_postings WHERE term = ? AND first = ?", term, first)
	if tx.Int("SELECT 1 FROM index_postings WHERE term = ? LIMIT 1", term) == 0 {
		tx.Exec("DELETE FROM index_words WHERE initial = substr(?1, 1, 1) AND length = length(?1) AND term = ?1", term)
	}
}

// pendingPostings returns the postings that the pending documents have for the wanted terms, by term.
func (tx *Tx) pendingPostings(wanted func(term string) bool) map[string][]byte {
	const query = "SELECT id, terms, boost FROM index_pending CROSS JOIN index_documents USING (id) ORDER BY id"
	lists := map[string][]byte{}
	for row := range tx.Rows(query) {
		var id, boost int64
		var terms string
		row(&id, &terms, &boost)
		length := min(strings.Count(terms, " ")+1, math.MaxUint16)
		for term := range strings.FieldsSeq(terms) {
			if !wanted(term) {
				continue
			}
			list := lists[term]
			last := len(list) - postingSize
			if last < 0 || idAt(list, last) != id {
				lists[term] = appendPosting(list, id, length, boost)
			} else if list[last+countOffset] < math.MaxUint8 {
				list[last+countOffset]++
			}
		}
	}
	return lists
}

// mergePending moves the pending documents' postings into the stored blocks, once there are maxPending documents.
func (tx *Tx) mergePending() {
	if tx.Int("SELECT count(*) FROM index_pending") < maxPending {
		return
	}
	lists := tx.pendingPostings(func(string) bool { return true })
	for _, term := range slices.Sorted(maps.Keys(lists)) {
		// This goes from the end, so that each block is found by the last posting that goes into it.
		for added := lists[term]; len(added) > 0 && tx.err == nil; {
			first, list := tx.block(term, idAt(added, len(added)-postingSize))
			if list == nil && canBeMisspelt(term) {
				tx.Exec("INSERT OR IGNORE INTO index_words VALUES (substr(?1, 1, 1), length(?1), ?1)", term)
			}
			from := position(added, first)
			for posting := range slices.Chunk(added[from:], postingSize) {
				list = slices.Insert(list, position(list, idAt(posting, 0)), posting...)
			}
			tx.putBlock(term, first, list)
			added = added[:from]
		}
	}
	tx.Exec("DELETE FROM index_pending")
}

// canBeMisspelt reports whether a near miss of a term is likely to mean it. One digit off makes another number.
func canBeMisspelt(term string) bool {
	return len(term) >= 4 && !strings.ContainsFunc(term, unicode.IsDigit)
}
