package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

const (
	// DefaultLimit is how many entities a search returns, unless it is given a limit.
	DefaultLimit = 10
	// maxEntities caps that limit.
	maxEntities = 1000
	// maxObservations and maxRelations are how many of each a search returns for one entity.
	maxObservations  = 10
	maxRelations     = 10
	maxQuestionBytes = 4000
)

// Search returns the entities that best answer a question, with the observations that match. For a blank question it
// returns what ReadGraph does.
func (s *Service) Search(ctx context.Context, question string, limit, offset int) (g Graph, err error) {
	if strings.TrimSpace(question) == "" {
		return s.ReadGraph(ctx, limit, offset)
	}
	if len(question) > maxQuestionBytes {
		return g, fmt.Errorf("a query may have %d bytes", maxQuestionBytes)
	}
	end := offset + min(cmp.Or(limit, DefaultLimit), maxEntities)
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		r := rank(tx, question, end)
		ranked := r.ranked()
		g = r.graph(ranked[min(offset, len(ranked)):min(end, len(ranked))], s.budget)
		if next := offset + len(g.Entities); next < len(ranked) {
			g.NextOffset = next
		}
		return nil
	})
	return g, err
}

// graph returns the first candidates of a page that fit in the budget, and as many of their relations as then fit.
func (r *ranking) graph(page []*candidate, budget reply.Budget) Graph {
	g := Graph{Entities: []Entity{}}
	for _, c := range page {
		e := c.with(r.matchingObservations(c))
		if !budget.Spend(reply.JSONSize(e)) {
			if len(g.Entities) > 0 {
				break
			}
			e.Observations = spendOn(&budget, e.Observations)
		}
		g.Entities = append(g.Entities, e)
	}
	related := relationSet{}
	if len(page) > 0 {
		related = r.relationsOf(page[:len(g.Entities)])
	}
	// A relation that matches is shown with either of its ends, or by itself if neither is an entity.
	for id, relation := range r.relations {
		isLoose := r.candidates[relation.From] == nil && r.candidates[relation.To] == nil
		isEnd := func(e Entity) bool { return e.Name == relation.From || e.Name == relation.To }
		if isLoose || slices.ContainsFunc(g.Entities, isEnd) {
			related[id] = relation
		}
	}
	g.Relations = spendOn(&budget, related.inOrder())
	return g
}

// matchingObservations returns a candidate's observations that match in their own words, best first. If only its name
// or type matches, it returns the most confirmed and the latest.
func (r *ranking) matchingObservations(c *candidate) []string {
	slices.SortFunc(c.observations, func(a, b observationHit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID))
	})
	inName := r.answer.WordsIn(c.name)
	found := []string{}
	for _, o := range c.observations {
		if o.Words&^inName != 0 && len(found) < maxObservations {
			found = append(found, o.text)
		}
	}
	if len(found) > 0 || (inName == 0 && !c.isNamed) {
		return found
	}
	const latest = "SELECT text FROM (SELECT id, text FROM observations WHERE entity = ? AND" + live +
		" ORDER BY confirmations DESC, id DESC LIMIT +?) ORDER BY id"
	return store.Column[string](r.tx, latest, c.id, maxObservations)
}
