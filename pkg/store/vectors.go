package store

import (
	"cmp"
	"database/sql"
	"maps"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/meaning"
)

// VectorSchema is the migration that gives a store's index its vectors. Each document is either in index_unembedded or
// in index_vectors. A vector's serial is never used again, so a process can tell which ones it has not seen.
const VectorSchema = `
CREATE TABLE index_unembedded (id INTEGER PRIMARY KEY);
CREATE TABLE index_vectors (serial INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL);
INSERT INTO index_unembedded SELECT id FROM index_documents;
CREATE TRIGGER document_indexed AFTER INSERT ON index_documents BEGIN
	INSERT INTO index_unembedded VALUES (new.id);
END;
CREATE TRIGGER document_unindexed AFTER DELETE ON index_documents BEGIN
	DELETE FROM index_unembedded WHERE id = old.id;
	DELETE FROM index_vectors WHERE id = old.id;
END`

// minSieved is the least number of documents whose whole vectors are compared with a question's.
const minSieved = 200

// A sketch has the signs of all the store's vectors, by which the few that are worth reading are picked. It may still
// have those of vectors that are gone.
type sketch struct {
	// blocks each have up to blockSize entries, so that the sketch grows without being copied.
	blocks     [][]sketchEntry
	lastSerial int64
	expiry     *time.Timer
}

type sketchEntry struct {
	serial int64
	signs  meaning.Signs
}

// currentSketch returns the store's sketch, with the vectors that have been added since its last use.
func (tx *Tx) currentSketch() *sketch {
	const blockSize = 4096
	s := tx.session.sketch.Load()
	if s == nil {
		s = &sketch{expiry: time.AfterFunc(meaning.IdleTimeout, tx.session.Reset)}
		tx.session.sketch.Store(s)
	}
	s.expiry.Reset(meaning.IdleTimeout - time.Second) // The model's own expiry then gives this memory back too.
	var stored sql.RawBytes
	const newer = "SELECT serial, vector FROM index_vectors WHERE serial > ? ORDER BY serial"
	for row := range tx.Rows(newer, s.lastSerial) {
		if row(&s.lastSerial, &stored); len(stored) != meaning.Size {
			continue
		}
		if len(s.blocks) == 0 || len(s.blocks[len(s.blocks)-1]) == blockSize {
			s.blocks = append(s.blocks, make([]sketchEntry, 0, blockSize))
		}
		last := &s.blocks[len(s.blocks)-1]
		*last = append(*last, sketchEntry{serial: s.lastSerial, signs: (*meaning.Vector)(stored).Signs()})
	}
	return s
}

// nearest returns the serials of about the count vectors that are most like one.
func (s *sketch) nearest(asked *meaning.Vector, count int) (serials []int64) {
	sieve := asked.Sieve()
	var best []Hit
	cutoff := float32(-1 << 30)
	for _, block := range s.blocks {
		for i := range block {
			if score := float32(sieve.Score(&block[i].signs)); score > cutoff {
				if best = append(best, Hit{ID: block[i].serial, Score: score}); len(best) == 2*count {
					best = bestHits(best, count)
					cutoff = best[count-1].Score
				}
			}
		}
	}
	for _, hit := range bestHits(best, count) {
		serials = append(serials, hit.ID)
	}
	return serials
}

// similarities returns, by id, how like a vector the documents are whose value in a column is in a list.
func (tx *Tx) similarities(asked *meaning.Vector, column string, values []int64) map[int64]float32 {
	found := map[int64]float32{}
	query := "SELECT id, vector FROM index_vectors WHERE " + column + " IN (SELECT value FROM json_each(?))"
	var id int64
	var stored sql.RawBytes
	for row := range tx.Rows(query, ListOf(values)) {
		if row(&id, &stored); len(stored) == meaning.Size {
			found[id] = asked.Similarity((*meaning.Vector)(stored))
		}
	}
	return found
}

// mostSimilar returns, by id, the similarities of the documents that are most like a question.
func (tx *Tx) mostSimilar(q Question) map[int64]float32 {
	serials := tx.currentSketch().nearest(q.Meaning, max(minSieved, 2*q.Limit))
	similar := tx.similarities(q.Meaning, "serial", serials)
	if len(similar) < len(serials)/2 { // So many are gone that they may have kept others out.
		tx.session.Reset()
		return tx.similarities(q.Meaning, "serial", tx.currentSketch().nearest(q.Meaning, len(serials)))
	}
	return similar
}

// joinMeaning adds to an answer by words the hits for the most similar documents, and then adds each hit's similarity
// to its score.
func (tx *Tx) joinMeaning(q Question, answer *Answer, similar map[int64]float32, theirHits []Hit) {
	var others []int64
	isInAnswer := map[int64]bool{}
	for _, hit := range answer.Hits {
		isInAnswer[hit.ID] = true
		if _, isKnown := similar[hit.ID]; !isKnown && len(others) < max(minSieved, q.Limit) {
			others = append(others, hit.ID)
		}
	}
	maps.Copy(similar, tx.similarities(q.Meaning, "id", others))
	for _, hit := range theirHits {
		if !isInAnswer[hit.ID] && similar[hit.ID] >= q.MinSimilarity {
			answer.Hits = append(answer.Hits, hit)
			if hit.Words == 0 {
				answer.Total++
			}
		}
	}
	worth := answer.Worth()
	for i, hit := range answer.Hits {
		answer.Hits[i].Similarity = similar[hit.ID]
		answer.Hits[i].Score = meaning.Join(hit.Score, worth, similar[hit.ID])
	}
	answer.Hits = bestHits(answer.Hits, cmp.Or(q.Limit, len(answer.Hits)))
}
