package store

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

// IndexSchema is the migration that gives a store its index, in version 1.
//
// FTS5 would do the same job, but it takes 2 µs for each document that has a word of the
// question. Here a word's documents are a packed list, which takes a few nanoseconds each.
const IndexSchema = `
CREATE TABLE index_documents (id INTEGER PRIMARY KEY, terms TEXT NOT NULL, boost INTEGER NOT NULL);
CREATE TABLE index_pending (id INTEGER PRIMARY KEY);
CREATE TABLE index_postings (term TEXT NOT NULL, first INTEGER NOT NULL, list BLOB NOT NULL, UNIQUE (term, first));
CREATE TABLE index_words (initial TEXT, length INTEGER, term TEXT, PRIMARY KEY (initial, length, term)) WITHOUT ROWID;
CREATE TABLE index_totals (documents INTEGER NOT NULL, terms INTEGER NOT NULL);
INSERT INTO index_totals VALUES (0, 0)`

const (
	// A save only lists its document as pending. When this many are, they join the postings together.
	mostPending = 32
	// A posting is a document's id in 4 bytes and its length in 2, then the term's count and the boost in 1 each.
	postingSize = 8
	blockSize   = 500 * postingSize
)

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

// groupTerm is one that no text gives.
func groupTerm(group string) string { return "=0" + hex.EncodeToString([]byte(strings.ToLower(group))) }

// Unindex leaves no trace of a document's words.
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
		first, list := tx.block(term, id)
		if at := position(list, id); at < len(list) && idAt(list, at) == id {
			list = slices.Delete(list, at, at+postingSize)
		}
		if len(list) > 0 {
			tx.putBlock(term, first, list)
			continue
		}
		tx.Exec("DELETE FROM index_postings WHERE term = ? AND first = ?", term, first)
		if tx.Int("SELECT 1 FROM index_postings WHERE term = ? LIMIT 1", term) == 0 {
			tx.Exec(
				"DELETE FROM index_words WHERE initial = substr(?1, 1, 1) AND length = length(?1) AND term = ?1",
				term,
			)
		}
	}
}

func idAt(list []byte, at int) int64 { return int64(binary.LittleEndian.Uint32(list[at:])) }

// position gives where a document's posting is or belongs. Most belong at the end.
func position(list []byte, id int64) int {
	at := len(list)
	for at > 0 && idAt(list, at-postingSize) >= id {
		at -= postingSize
	}
	return at
}

// block gives the one in which a document's posting belongs, or a new one.
func (tx *Tx) block(term string, id int64) (first int64, list []byte) {
	for row := range tx.Rows("SELECT first, list FROM index_postings WHERE term = ? AND first <= ? ORDER BY first DESC LIMIT 1", term, id) {
		row(&first, &list)
	}
	return first, list
}

func (tx *Tx) putBlock(term string, first int64, list []byte) {
	for part := range slices.Chunk(list, blockSize) {
		if &part[0] != &list[0] {
			first = idAt(part, 0)
		}
		tx.Exec(
			"INSERT INTO index_postings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET list = excluded.list",
			term,
			first,
			part,
		)
	}
}

// pending gives the postings of the pending documents' wanted terms, in order.
func (tx *Tx) pending(wanted func(term string) bool) map[string][]byte {
	lists := map[string][]byte{}
	for row := range tx.Rows("SELECT id, terms, boost FROM index_pending CROSS JOIN index_documents USING (id) ORDER BY id") {
		var id, boost int64
		var terms string
		row(&id, &terms, &boost)
		length := min(strings.Count(terms, " ")+1, 1<<16-1)
		for term := range strings.FieldsSeq(terms) {
			if !wanted(term) {
				continue
			}
			if list := lists[term]; len(list) > 0 && idAt(list, len(list)-postingSize) == id {
				list[len(list)-2] = min(list[len(list)-2], 254) + 1
			} else {
				lists[term] = append(
					binary.LittleEndian.AppendUint16(
						binary.LittleEndian.AppendUint32(list, uint32(id)),
						uint16(length),
					),
					1,
					byte(boost),
				)
			}
		}
	}
	return lists
}

func (tx *Tx) mergePending() {
	if tx.Int("SELECT count(*) FROM index_pending") < mostPending {
		return
	}
	lists := tx.pending(func(string) bool { return true })
	for _, term := range slices.Sorted(maps.Keys(lists)) {
		// From the end, so that each block is found by the last posting that goes into it.
		for added := lists[term]; len(added) > 0 && tx.err == nil; {
			first, list := tx.block(term, idAt(added, len(added)-postingSize))
			if list == nil && isSpelt(term) {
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

// isSpelt is true of the terms that can be misspelt. One digit off makes another number.
func isSpelt(term string) bool { return len(term) >= 4 && !strings.ContainsFunc(term, unicode.IsDigit) }
