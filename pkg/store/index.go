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
	tx.addedDocuments++
	tx.addedTerms += len(terms)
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
	tx.addedDocuments--
	tx.addedTerms -= len(terms)
	if tx.Change("DELETE FROM index_pending WHERE id = ?", id) > 0 {
		return
	}
	slices.Sort(terms)
	for _, term := range slices.Compact(terms) {
		tx.removePosting(term, id)
	}
}

// removePosting takes a document out of a term's stored postings, and forgets the term if no document is left.
func (tx *Tx) removePosting(term string, id int64) {
	b := tx.blockFor(term, id)
	first, list := b.first, b.list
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

// finishIndexing does, once for a transaction, what its changes to the index have left to do.
func (tx *Tx) finishIndexing() {
	if tx.addedDocuments != 0 || tx.addedTerms != 0 {
		const update = "UPDATE index_totals SET documents = documents + ?, terms = terms + ?"
		tx.Exec(update, tx.addedDocuments, tx.addedTerms)
	}
	if tx.indexed {
		tx.mergePending()
	}
}

// mergePending moves the pending documents' postings into the stored blocks, once there are maxPending documents.
func (tx *Tx) mergePending() {
	if tx.Int("SELECT count(*) FROM index_pending") < maxPending {
		return
	}
	lists := tx.pendingPostings(func(string) bool { return true })
	const termsAtOnce = 500
	for terms := range slices.Chunk(slices.Sorted(maps.Keys(lists)), termsAtOnce) {
		last := tx.lastBlocks(terms)
		for _, term := range terms {
			if last[term].list == nil && canBeMisspelt(term) {
				const insert = `INSERT INTO index_words VALUES (substr(?1, 1, 1), length(?1), ?1)
					ON CONFLICT DO NOTHING`
				tx.Exec(insert, term)
			}
			tx.mergePostings(term, lists[term], last[term])
		}
	}
	tx.Exec("DELETE FROM index_pending")
}

// mergePostings adds postings to a term's blocks, of which b is the last. It goes from the end, so that each block is
// found by the last posting that goes into it.
func (tx *Tx) mergePostings(term string, added []byte, b block) {
	for len(added) > 0 && tx.err == nil {
		if id := idAt(added, len(added)-postingSize); id < b.first {
			b = tx.blockFor(term, id)
		}
		from := position(added, b.first)
		for posting := range slices.Chunk(added[from:], postingSize) {
			b.list = slices.Insert(b.list, position(b.list, idAt(posting, 0)), posting...)
		}
		tx.putBlock(term, b.first, b.list)
		added = added[:from]
	}
}

// canBeMisspelt reports whether a near miss of a term is likely to mean it. One digit off makes another number.
func canBeMisspelt(term string) bool {
	return len(term) >= 4 && !strings.ContainsFunc(term, unicode.IsDigit)
}
