package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAPostingKeepsItsStoredBytes(t *testing.T) {
	testkit.Equal(t, appendPosting(nil, 0x04030201, 0x0605, 9), []byte{1, 2, 3, 4, 5, 6, 1, 9})
}

// BenchmarkSearch asks the index and SQLite's FTS5 for the ten best of 20,000 documents, by BM25.
func BenchmarkSearch(b *testing.B) {
	db := InMemory(IndexSchema, "CREATE VIRTUAL TABLE fts USING fts5 (text, tokenize = porter)")
	defer db.Close()
	// As in real text, a few words are common and most are rare. The word 1000 is the most common.
	ranks := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 8999)
	testkit.Check(b, db.Write(b.Context(), func(tx *Tx) error {
		for id := range int64(20_000) {
			var text strings.Builder
			for range 12 {
				fmt.Fprint(&text, 1000+ranks.Uint64(), " ")
			}
			tx.Index(id, text.String(), "", 0)
			tx.Exec("INSERT INTO fts (rowid, text) VALUES (?, ?)", id, text.String())
		}
		return nil
	}))
	engines := []struct {
		name string
		hits func(tx *Tx, words string) int
	}{
		{"index", func(tx *Tx, words string) int { return len(tx.Search(Question{Text: words, Limit: 10}).Hits) }},
		{"fts5", func(tx *Tx, words string) int {
			const query = "SELECT rowid FROM fts WHERE fts MATCH ? ORDER BY rank LIMIT 10"
			return len(Column[int64](tx, query, strings.ReplaceAll(words, " ", " OR ")))
		}},
	}
	for _, c := range []struct{ name, words string }{
		{"rare", "1500"}, {"common", "1000"}, {"three", "1005 1050 1500"},
	} {
		for _, engine := range engines {
			b.Run(c.name+"/"+engine.name, func(b *testing.B) {
				hits := 0
				for b.Loop() {
					testkit.Check(b, db.Read(b.Context(), func(tx *Tx) error {
						hits = engine.hits(tx, c.words)
						return nil
					}))
				}
				testkit.Equal(b, hits, 10)
			})
		}
	}
}
