package store

import (
	"database/sql"
	"encoding/binary"
	"slices"
)

// A posting says that a document has a term. It is stored in postingSize bytes, little-endian: the document's id in 4,
// the document's length in terms in 2, the term's count in 1, and the document's boost in 1. A term's postings are a
// list in order of id, which is stored in blocks of at most blockSize bytes. This format cannot change without a
// migration.
const (
	postingSize = 8
	countOffset = 6
	blockSize   = 500 * postingSize
)

// appendPosting adds to a list the posting of a term that has been seen once in a document.
func appendPosting(list []byte, id int64, length int, boost int64) []byte {
	list = binary.LittleEndian.AppendUint32(list, uint32(id))
	list = binary.LittleEndian.AppendUint16(list, uint16(length))
	return append(list, 1, byte(boost))
}

// idAt returns the document's id in the posting at a byte offset of a list.
func idAt(list []byte, at int) int64 { return int64(binary.LittleEndian.Uint32(list[at:])) }

// position returns the byte offset at which a document's posting is or belongs. It looks from the end, where most do.
func position(list []byte, id int64) int {
	at := len(list)
	for at > 0 && idAt(list, at-postingSize) >= id {
		at -= postingSize
	}
	return at
}

// A block is a stored part of a term's postings. The zero block is the first of a term that has none yet.
type block struct {
	// first is the lowest id that it may hold.
	first int64
	list  []byte
}

// blockFor returns the block in which a document's posting for a term belongs.
func (tx *Tx) blockFor(term string, id int64) (b block) {
	const query = "SELECT first, list FROM index_postings WHERE term = ? AND first <= ? ORDER BY first DESC LIMIT 1"
	for row := range tx.Rows(query, term, id) {
		row(&b.first, &b.list)
	}
	return b
}

// lastBlocks returns the last block of each of some terms, which is where a new document's postings belong.
func (tx *Tx) lastBlocks(terms []string) map[string]block {
	const query = `SELECT term, first, list FROM json_each(?) CROSS JOIN index_postings ON term = value
		AND first = (SELECT max(first) FROM index_postings WHERE term = value)`
	blocks := map[string]block{}
	for row := range tx.Rows(query, ListOf(terms)) {
		var term string
		var b block
		row(&term, &b.first, &b.list)
		blocks[term] = b
	}
	return blocks
}

// putBlock stores a term's block under the id first, and splits it if it has outgrown blockSize.
func (tx *Tx) putBlock(term string, first int64, list []byte) {
	const upsert = `INSERT INTO index_postings VALUES (?, ?, ?)
		ON CONFLICT (term, first) DO UPDATE SET list = excluded.list`
	isSplitOff := false
	for part := range slices.Chunk(list, blockSize) {
		if isSplitOff {
			first = idAt(part, 0)
		}
		tx.Exec(upsert, term, first, part)
		isSplitOff = true
	}
}

// postingsOf returns all the postings of a term: the stored ones, and then the pending ones.
func (tx *Tx) postingsOf(term string, pending map[string][]byte) (postings []byte) {
	for row := range tx.Rows("SELECT list FROM index_postings WHERE term = ? ORDER BY first", term) {
		var block sql.RawBytes
		row(&block)
		postings = append(postings, block...)
	}
	return append(postings, pending[term]...)
}
