package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/meaning"
)

const (
	// embedBatch is how many documents are embedded between two transactions.
	embedBatch = 16
	// A search waits for a backlog of up to maxAwaited documents, for embedPatience at most.
	maxAwaited    = 3000
	embedPatience = 15 * time.Second
	// wakeDelay lets a run of saves end before the model is loaded for them.
	wakeDelay = 2 * time.Second
)

// An Embedder gives a store's documents their vectors, so that no save has to wait for the model. It is safe for
// concurrent use.
type Embedder struct {
	db    Store
	model *meaning.Model
	// textOf returns what a document means, in plain words.
	textOf func(tx *Tx, id int64) string

	// turn keeps two goroutines from embedding the same documents.
	turn     sync.Mutex
	isAwake  atomic.Bool
	isClosed atomic.Bool
}

// NewEmbedder returns the Embedder of a store that has VectorSchema, with the model in a folder. The caller must Close
// it before the store.
func NewEmbedder(db Store, modelFolder string, textOf func(tx *Tx, id int64) string) *Embedder {
	return &Embedder{db: db, model: meaning.New(modelFolder), textOf: textOf}
}

// Close ends the work in the background.
func (e *Embedder) Close() {
	e.isClosed.Store(true)
	e.turn.Lock()
	defer e.turn.Unlock()
	e.model.Close()
}

// HasModel reports whether the model seems to be installed.
func (e *Embedder) HasModel() bool { return e.model.IsInstalled() }

// Wake has the documents that lack a vector embedded soon, on one core in the background.
func (e *Embedder) Wake() {
	if !e.isAwake.CompareAndSwap(false, true) {
		return
	}
	time.AfterFunc(wakeDelay, func() {
		defer e.isAwake.Store(false)
		if !e.db.MayExist() || !e.HasModel() {
			return
		}
		for more := true; more; {
			more = e.embedNewest(context.Background(), 1)
		}
	})
}

// Ask is meaning.Model.Ask for a search of the store. It first embeds what has just been saved. While a large backlog
// is being worked off, its note says so.
func (e *Embedder) Ask(ctx context.Context, question string) (vector *meaning.Vector, note string) {
	if vector, note = e.model.Ask(question); vector == nil {
		return nil, note
	}
	deadline := time.Now().Add(embedPatience)
	for backlog := e.backlog(ctx); backlog > 0; backlog = e.backlog(ctx) {
		if !e.embedNewest(ctx, meaning.Cores()) {
			break
		}
		if backlog > maxAwaited || time.Now().After(deadline) {
			e.Wake()
			return vector, "Older entries are still being indexed by meaning, and until then are found only by words."
		}
	}
	return vector, ""
}

// backlog counts the documents that lack a vector, up to more than maxAwaited. A store that fails has none; the search
// then meets the same error.
func (e *Embedder) backlog(ctx context.Context) (count int64) {
	_ = e.db.Read(ctx, func(tx *Tx) error {
		count = tx.Int("SELECT count(*) FROM (SELECT 1 FROM index_unembedded LIMIT ?) AS few", maxAwaited+1)
		return nil
	})
	return count
}

// embedNewest embeds one batch of documents, and reports whether it did. After an error they stay as they are, to be
// found by their words and tried again.
func (e *Embedder) embedNewest(ctx context.Context, cores int) bool {
	e.turn.Lock()
	defer e.turn.Unlock()
	if e.isClosed.Load() {
		return false
	}
	var ids []int64
	var texts []string
	err := e.db.Read(ctx, func(tx *Tx) error {
		ids, texts = Column[int64](tx, "SELECT id FROM index_unembedded ORDER BY id DESC LIMIT ?", embedBatch), nil
		for _, id := range ids {
			texts = append(texts, e.textOf(tx, id))
		}
		return nil
	})
	if err != nil || len(ids) == 0 {
		return false
	}
	vectors, err := e.model.Embed(texts, cores)
	return err == nil && e.db.Upkeep(ctx, func(tx *Tx) error {
		for i, id := range ids {
			// Meanwhile the document may have been changed or erased, or another process may have embedded it.
			if e.textOf(tx, id) == texts[i] && tx.Change("DELETE FROM index_unembedded WHERE id = ?", id) > 0 {
				tx.Exec("INSERT INTO index_vectors (id, vector) VALUES (?, ?)", id, vectors[i][:])
			}
		}
		return nil
	}) == nil
}
