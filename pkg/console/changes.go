package console

import (
	"context"
	"errors"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/rewind"
)

// A part names a change, or with Path only that much of it.
type part struct {
	ID   string `json:"id"`
	Path string `json:"path"`
}

// find returns the change that the page names. With no id, rewind.Find would choose one by itself.
func (p part) find(ctx context.Context) (undo.Entry, error) {
	if p.ID == "" {
		return undo.Entry{}, errors.New("no change was named")
	}
	return rewind.Find(ctx, p.ID, "")
}

func showChange(ctx context.Context, p part) (undo.Diff, error) {
	change, err := p.find(ctx)
	if err != nil {
		return undo.Diff{}, err
	}
	return rewind.Diff(ctx, change, p.Path)
}

func changesSince(ctx context.Context, p part) ([]undo.Entry, error) { return rewind.Since(ctx, p.ID) }

// An undoing asks for a part to be undone or, with Later, for all changes after it.
type undoing struct {
	part
	// Later has the ids of those changes, as the person was shown them.
	Later []string `json:"later"`
}

// An undone says how far an undoing got.
type undone struct {
	Replies []string `json:"replies"`
	Problem string   `json:"problem"`
}

func undoChanges(ctx context.Context, u undoing) (result undone, err error) {
	ctx = context.WithoutCancel(ctx) // Closing the page must not leave a rewind half done.
	changes, err := u.changes(ctx)
	if err != nil {
		return result, err
	}
	err = rewind.Undo(ctx, u.Path, changes, func(reply string) { result.Replies = append(result.Replies, reply) })
	if err != nil {
		result.Problem = err.Error()
	}
	return result, nil
}

// changes returns what is to be undone. It refuses a rewind that would take back a change which the person has not
// seen.
func (u undoing) changes(ctx context.Context) ([]undo.Entry, error) {
	if len(u.Later) == 0 {
		change, err := u.find(ctx)
		return []undo.Entry{change}, err
	}
	later, err := rewind.Since(ctx, u.ID)
	if err == nil && !slices.EqualFunc(later, u.Later, func(e undo.Entry, id string) bool { return e.ID == id }) {
		err = errors.New("more has changed since that list was shown, so nothing was undone; look at it again")
	}
	return later, err
}
