package audit

import (
	"context"
	"maps"
	"sync"
)

// Notes gather what a call did, such as the files it wrote, for the entry that ends it.
type Notes struct {
	mu     sync.Mutex
	values map[string]any
}

type notesKey struct{}

// WithNotes returns a context in which Note adds to the returned Notes.
func WithNotes(ctx context.Context) (context.Context, *Notes) {
	notes := &Notes{values: map[string]any{}}
	return context.WithValue(ctx, notesKey{}, notes), notes
}

// Note adds a fact to the current call's entry. The caller has redacted value.
func Note(ctx context.Context, name string, value any) {
	if notes, ok := ctx.Value(notesKey{}).(*Notes); ok {
		notes.mu.Lock()
		defer notes.mu.Unlock()
		notes.values[name] = value
	}
}

// All returns a copy of the facts that have been noted so far.
func (n *Notes) All() map[string]any {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.values)
}
