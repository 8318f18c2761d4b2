package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestMigrationsKeepTheDataAndAFailureKeepsNothing(t *testing.T) {
	path, first := filepath.Join(t.TempDir(), "a #1?.db"), "CREATE TABLE notes (text)"
	if filepath.Separator == '\\' {
		path = strings.ReplaceAll(path, "?", "")
	}
	old := Open(path, first)
	defer old.Close()
	add := func(tx *Tx) error {
		tx.Exec("INSERT INTO notes VALUES ('kept')")
		return nil
	}
	testkit.Check(t, old.Write(t.Context(), add))
	testkit.Fails(t, old.Write(t.Context(), func(tx *Tx) error {
		tx.Exec("DELETE FROM notes")
		return errors.New("no")
	}), "no")

	broken := Open(path, first, "DROP TABLE notes; nonsense")
	testkit.Fails(t, broken.Read(t.Context(), add), "syntax")
	upgraded := Open(path, first, "ALTER TABLE notes ADD COLUMN stars DEFAULT 3")
	defer upgraded.Close()
	testkit.Check(t, upgraded.Read(t.Context(), func(tx *Tx) error {
		testkit.Equal(t, Column[string](tx, "SELECT text || stars FROM notes"), []string{"kept3"})
		return nil
	}))
	testkit.Fails(t, old.Write(t.Context(), add), "format version 2", "upgrade")
}

func TestTheIndexFindsWhatAScanWould(t *testing.T) {
	db := Open(filepath.Join(t.TempDir(), "a.db"), IndexSchema)
	defer db.Close()
	random, texts := rand.New(rand.NewPCG(1, 2)), map[int64][]string{}
	word := func() string { return fmt.Sprint(10 + random.IntN(1+random.IntN(30))) }
	for round := range 40 {
		testkit.Check(t, db.Write(t.Context(), func(tx *Tx) error {
			for range []int{3, 20, 150}[round%3] {
				if id := random.Int64N(2500); random.IntN(5) == 0 {
					tx.Unindex(id)
					delete(texts, id)
				} else {
					texts[id] = []string{"10", word(), word()}
					tx.Index(id, strings.Join(texts[id], " "), "", 0)
				}
			}
			return nil
		}))
		testkit.Check(t, db.Read(t.Context(), func(tx *Tx) error {
			asked := word()
			var got, want []int64
			all := tx.Search(Question{Text: "10 " + asked, All: true})
			for _, hit := range all.Hits {
				got = append(got, hit.ID)
			}
			for id, text := range texts {
				if slices.Contains(text, asked) {
					want = append(want, id)
				}
			}
			testkit.Equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
			best := tx.Search(Question{Text: "10 " + asked, All: true, Limit: 5})
			testkit.Equal(t, best.Hits, all.Hits[:min(5, len(all.Hits))])
			return nil
		}))
	}
}

func TestATransactionStopsWhenItsContextEnds(t *testing.T) {
	db := Open(filepath.Join(t.TempDir(), "a.db"), "CREATE TABLE notes (text)")
	defer db.Close()
	const endless = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers) SELECT n FROM numbers"
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	testkit.Fails(t, db.Write(ctx, func(tx *Tx) error {
		tx.Exec("INSERT INTO notes VALUES ('abandoned')")
		for range tx.Rows(endless) {
			cancel()
		}
		return nil
	}), "canceled")
	testkit.Check(t, db.Read(t.Context(), func(tx *Tx) error {
		testkit.Equal(t, tx.Int("SELECT count(*) FROM notes"), 0)
		return nil
	}))
}
