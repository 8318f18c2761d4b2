package memory

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A Graph is part of the graph. Its note says what was left out, and how to get it.
type Graph struct {
	Entities   []Entity   `json:"entities"`
	Relations  []Relation `json:"relations"`
	History    []Source   `json:"history,omitempty"`
	NextOffset int        `json:"nextOffset,omitzero"`
	Note       string     `json:"note,omitempty"`
}

// A Source says where an observation came from, and what has become of it.
type Source struct {
	EntityName    string    `json:"entityName,omitempty"`
	Text          string    `json:"text"`
	Saved         time.Time `json:"saved"`
	Client        string    `json:"client"`
	Confirmations int       `json:"confirmations,omitzero"`
	Confirmed     time.Time `json:"lastConfirmed,omitzero"`
	// SupersededBy is empty if the newer one has been forgotten.
	SupersededBy *string `json:"supersededBy,omitzero"`
}

func sources(tx *store.Tx, e entity) (all []Source) {
	for row := range tx.Rows(`SELECT o.text, o.saved, o.client, o.confirmations, o.confirmed, o.superseded_by IS NOT NULL, coalesce(iif(newer.deletion IS NULL, newer.text), '')
		FROM observations o LEFT JOIN observations newer ON newer.id = o.superseded_by WHERE o.entity = ? AND o.deletion IS NULL ORDER BY o.saved, o.superseded_by IS NULL, o.id`, e.id) {
		source := Source{EntityName: e.name}
		var saved int64
		var confirmed sql.NullInt64
		var isSuperseded bool
		var newer string
		row(&source.Text, &saved, &source.Client, &source.Confirmations, &confirmed, &isSuperseded, &newer)
		if source.Saved = time.UnixMilli(saved).UTC(); confirmed.Valid {
			source.Confirmed = time.UnixMilli(confirmed.Int64).UTC()
		}
		if isSuperseded {
			source.SupersededBy = &newer
		}
		all = append(all, source)
	}
	return all
}

func observations(tx *store.Tx, e entity) []string {
	return store.Column[string](tx, "SELECT text FROM observations WHERE entity = ? AND"+live+" ORDER BY id", e.id)
}

// A relationSet has relations by id, which is the order in which they were made.
type relationSet map[int64]Relation

func relations(tx *store.Tx, condition string, args ...any) relationSet {
	found := relationSet{}
	for row := range tx.Rows("SELECT id, source, target, type FROM relations WHERE deletion IS NULL AND "+condition, args...) {
		var id int64
		var r Relation
		row(&id, &r.From, &r.To, &r.Type)
		found[id] = r
	}
	return found
}

func (set relationSet) inOrder() []Relation {
	list := []Relation{}
	for _, id := range slices.Sorted(maps.Keys(set)) {
		list = append(list, set[id])
	}
	return list
}

// room is what is left of a reply.
type room int

func (r *room) takes(value any) bool {
	size := room(reply.JSONSize(value))
	if size > *r {
		return false
	}
	*r -= size
	return true
}

// fitting gives as many of the first items as there is room for.
func fitting[T any](r *room, items []T) []T {
	for i, item := range items {
		if !r.takes(item) {
			return items[:i]
		}
	}
	return items
}

const dangling = "NOT EXISTS (SELECT 1 FROM entities WHERE name = source AND entities.deletion IS NULL)"

// ReadGraph gives a page of entities, oldest first, with the relations that start at them. Those that start at no entity are on the last page.
func (s *Service) ReadGraph(ctx context.Context, limit, offset int) (g Graph, err error) {
	const smallestEntity = 40
	g.Entities = []Entity{}
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		left, related := room(s.budget), relationSet{}
		limit = min(cmp.Or(limit, s.budget), s.budget/smallestEntity)
		page := entities(tx, "WHERE +deletion IS NULL ORDER BY id LIMIT ? OFFSET ?", limit+1, offset)
		for _, e := range page[:min(len(page), limit)] {
			whole, from := Entity{e.name, e.kind, observations(tx, e)}, relations(tx, "source = ?", e.name)
			if !left.takes([]any{whole, from.inOrder()}) {
				if len(g.Entities) > 0 {
					break
				}
				whole.Observations, from = fitting(&left, whole.Observations), nil
				g.Note, left = fmt.Sprintf("%.200q is too large to show whole; open_nodes gives all of it. ", e.name), 0
			}
			g.Entities = append(g.Entities, whole)
			maps.Copy(related, from)
		}
		if len(g.Entities) < len(page) {
			g.NextOffset = offset + len(g.Entities)
			g.Note += fmt.Sprintf(
				"There are %d entities; continue with offset=%d, or use search_nodes.",
				tx.Int("SELECT count(*) FROM entities WHERE deletion IS NULL"),
				g.NextOffset,
			)
		} else if loose := relations(tx, dangling); len(loose) == 0 || left.takes(loose.inOrder()) {
			maps.Copy(related, loose)
		} else {
			g.Note += fmt.Sprintf(
				"%d relations that start at no entity do not fit; search_nodes finds them.",
				len(loose),
			)
		}
		g.Relations = related.inOrder()
		return nil
	})
	return g, err
}

// OpenNodes gives entities with the relations at either end, and if asked each observation's source.
// The offset counts observations, relations and sources together, in that order.
func (s *Service) OpenNodes(ctx context.Context, names []string, withHistory bool, offset int) (g Graph, err error) {
	g.Entities = []Entity{}
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		var opened []entity
		var missing []string
		for _, name := range names {
			if e, exists := meant(tx, name); !exists {
				missing = append(missing, name)
			} else if !slices.Contains(opened, e) {
				opened = append(opened, e)
			}
		}
		slices.SortFunc(opened, func(a, b entity) int { return cmp.Compare(a.id, b.id) })
		p := pager{left: room(s.budget), skip: offset}
		related := relationSet{}
		var history []Source
		for _, e := range opened {
			if p.isCut = p.isCut || !p.left.takes(Entity{Name: e.name, Type: e.kind}); !p.isCut {
				g.Entities = append(g.Entities, Entity{e.name, e.kind, pageOf(&p, observations(tx, e))})
				maps.Copy(related, relations(tx, "source = ?", e.name))
				maps.Copy(related, relations(tx, "target = ?", e.name))
			}
			if withHistory && !p.isCut {
				history = append(history, sources(tx, e)...)
			}
		}
		if g.Relations, g.History = pageOf(&p, related.inOrder()), pageOf(&p, history); p.isCut {
			g.NextOffset = offset + max(p.shown, 1)
			g.Note = fmt.Sprintf("There is more; continue with offset=%d. ", g.NextOffset)
		}
		if missing != nil && len(opened) > 0 { // with none, the empty list says it
			g.Note += reply.Clip(fmt.Sprintf("Not found: %q", missing), 500)
		}
		g.Note = strings.TrimSpace(g.Note)
		return nil
	})
	return g, err
}

// A pager takes one page from several lists in turn.
type pager struct {
	left        room
	skip, shown int
	isCut       bool
}

func pageOf[T any](p *pager, items []T) []T {
	if p.isCut {
		return items[:0]
	}
	skipped := min(p.skip, len(items))
	page := fitting(&p.left, items[skipped:])
	p.skip, p.shown, p.isCut = p.skip-skipped, p.shown+len(page), skipped+len(page) < len(items)
	return page
}
