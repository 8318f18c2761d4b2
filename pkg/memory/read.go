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
	// SupersededBy is the text of the observation that replaced this one, or nil if none has. It is empty if the newer
	// one has been deleted or forgotten.
	SupersededBy *string `json:"supersededBy,omitzero"`
}

// sources returns the history of an entity's observations, superseded ones included, oldest first.
func sources(tx *store.Tx, e entity) (all []Source) {
	const query = `SELECT o.text, o.saved, o.client, o.confirmations, o.confirmed,
			o.superseded_by IS NOT NULL, coalesce(CASE WHEN newer.deletion IS NULL THEN newer.text END, '')
		FROM observations o LEFT JOIN observations newer ON newer.id = o.superseded_by
		WHERE o.entity = ? AND o.deletion IS NULL ORDER BY o.saved, o.superseded_by IS NULL, o.id`
	for row := range tx.Rows(query, e.id) {
		source := Source{EntityName: e.name}
		var saved int64
		var confirmed sql.NullInt64
		var isSuperseded bool
		var newer string
		row(&source.Text, &saved, &source.Client, &source.Confirmations, &confirmed, &isSuperseded, &newer)
		source.Saved = time.UnixMilli(saved).UTC()
		if confirmed.Valid {
			source.Confirmed = time.UnixMilli(confirmed.Int64).UTC()
		}
		if isSuperseded {
			source.SupersededBy = &newer
		}
		all = append(all, source)
	}
	return all
}

// spendOn spends a budget on the first items, and returns those that it paid for. Unlike reply.Page, it may return
// none, and it leaves the rest of the budget to the reply's next list.
func spendOn[T any](budget *reply.Budget, items []T) []T {
	for i, item := range items {
		if !budget.Spend(reply.JSONSize(item)) {
			return items[:i]
		}
	}
	return items
}

// ReadGraph returns a page of entities, oldest first, with the relations that start at them. The relations that start
// at no entity are on the last page. A limit of zero means as many entities as fit.
func (s *Service) ReadGraph(ctx context.Context, limit, offset int) (g Graph, err error) {
	const minEntityBytes = 40
	maxLimit := int(s.budget) / minEntityBytes
	limit = min(cmp.Or(limit, maxLimit), maxLimit)
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		g = readPage(tx, s.budget, limit, offset)
		return nil
	})
	return g, err
}

// readPage returns one page of ReadGraph.
func readPage(tx *store.Tx, budget reply.Budget, limit, offset int) Graph {
	g := Graph{Entities: []Entity{}}
	related := relationSet{}
	// One more entity than the limit shows whether another page follows.
	found := entities(tx, "WHERE +deletion IS NULL ORDER BY id LIMIT ? OFFSET ?", limit+1, offset)
	for _, e := range found[:min(len(found), limit)] {
		shown := e.with(observations(tx, e))
		outgoing := relations(tx, "source = ?", e.name)
		if budget.Spend(reply.JSONSize([]any{shown, outgoing.inOrder()})) {
			g.Entities = append(g.Entities, shown)
			maps.Copy(related, outgoing)
			continue
		}
		if len(g.Entities) == 0 {
			g.Entities = append(g.Entities, e.with(spendOn(&budget, shown.Observations)))
			g.Note = fmt.Sprintf("%.200q is too large to show whole; open_nodes gives all of it. ", e.name)
			budget = 0
		}
		break
	}

	if len(g.Entities) < len(found) {
		total := tx.Int("SELECT count(*) FROM entities WHERE deletion IS NULL")
		g.NextOffset = offset + len(g.Entities)
		g.Note += fmt.Sprintf("There are %d entities; continue with offset=%d, or use search_nodes.",
			total, g.NextOffset)
	} else {
		loose := relations(tx, "NOT EXISTS (SELECT 1 FROM entities WHERE name = source AND entities.deletion IS NULL)")
		if len(loose) == 0 || budget.Spend(reply.JSONSize(loose.inOrder())) {
			maps.Copy(related, loose)
		} else {
			g.Note += fmt.Sprintf("%d relations that start at no entity do not fit; search_nodes finds them.",
				len(loose))
		}
	}
	g.Relations = related.inOrder()
	return g
}

// OpenNodes returns the named entities with the relations at either end, and if asked each observation's source.
// The offset counts observations, relations and sources together, in that order.
func (s *Service) OpenNodes(ctx context.Context, names []string, withHistory bool, offset int) (g Graph, err error) {
	g.Entities = []Entity{}
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		opened, missing := findEntities(tx, names)
		p := &pager{budget: s.budget, skip: offset}
		related := relationSet{}
		var history []Source
		for _, e := range opened {
			if p.isCut || !p.budget.Spend(reply.JSONSize(e.with(nil))) {
				p.isCut = true
				break
			}
			g.Entities = append(g.Entities, e.with(pageOf(p, observations(tx, e))))
			maps.Copy(related, relations(tx, "source = ?", e.name))
			maps.Copy(related, relations(tx, "target = ?", e.name))
			if withHistory && !p.isCut {
				history = append(history, sources(tx, e)...)
			}
		}
		g.Relations = pageOf(p, related.inOrder())
		g.History = pageOf(p, history)
		if p.isCut {
			g.NextOffset = offset + max(p.shown, 1)
			g.Note = fmt.Sprintf("There is more; continue with offset=%d. ", g.NextOffset)
		}
		if missing != nil && len(opened) > 0 { // If none was found, the empty list says so.
			g.Note += reply.Clip(fmt.Sprintf("Not found: %q", missing), 500)
		}
		g.Note = strings.TrimSpace(g.Note)
		return nil
	})
	return g, err
}

// findEntities returns the entities that the names mean, each once and oldest first, and the names that mean none.
func findEntities(tx *store.Tx, names []string) (found []entity, missing []string) {
	for _, name := range names {
		e, exists := findEntity(tx, name)
		if !exists {
			missing = append(missing, name)
		} else if !slices.Contains(found, e) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b entity) int { return cmp.Compare(a.id, b.id) })
	return found, missing
}

// A pager takes one page from several lists in turn, as if they were one list.
type pager struct {
	budget reply.Budget
	// skip is how many items are still to be passed over, and shown how many are on the page.
	skip, shown int
	// isCut is set once an item has not fitted. Nothing is taken after that.
	isCut bool
}

// pageOf returns the part of the next list that is on the pager's page.
func pageOf[T any](p *pager, items []T) []T {
	if p.isCut {
		return items[:0]
	}
	skipped := min(p.skip, len(items))
	page := spendOn(&p.budget, items[skipped:])
	p.skip -= skipped
	p.shown += len(page)
	p.isCut = skipped+len(page) < len(items)
	return page
}
