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
	// minSimilarity is how like a question something must be to be found without any of its words.
	minSimilarity = 0.2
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
	topic := question
	if s.embedder.HasModel() {
		_ = s.db.Read(ctx, func(tx *store.Tx) error { // The search meets the same error.
			topic = topicOf(tx, question)
			return nil
		})
	}
	vector, note := s.embedder.Ask(ctx, topic)
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		r := rank(tx, store.Question{Text: question, Meaning: vector, MinSimilarity: minSimilarity}, end)
		ranked := r.ranked()
		g = r.graph(ranked[min(offset, len(ranked)):min(end, len(ranked))], s.budget)
		if next := offset + len(g.Entities); next < len(ranked) {
			g.NextOffset = next
		}
		g.Note = strings.TrimSpace(r.advice(g) + " " + note)
		return nil
	})
	return g, err
}

// advice says what to try after a search that has found nothing, or nothing that is sure.
func (r *ranking) advice(found Graph) string {
	const sureSimilarity = 0.4
	isSure := func(hit store.Hit) bool { return hit.Words != 0 || hit.Similarity >= sureSimilarity }
	switch {
	case slices.ContainsFunc(r.answer.Hits, isSure):
		return ""
	case len(found.Entities)+len(found.Relations) > 0:
		return "Nothing has these words. These are the nearest in meaning, and may be beside the point."
	case r.tx.Int("SELECT documents FROM index_totals") == 0:
		return "Nothing has been saved yet."
	}
	return "Nothing matches. Try the words that the fact would be saved in, a name, or read_graph to see all."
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

// matchingObservations returns a candidate's observations that match in their own right, best first. If only its name
// or type matches, it returns the most confirmed and the latest.
func (r *ranking) matchingObservations(c *candidate) []string {
	slices.SortFunc(c.observations, func(a, b observationHit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID))
	})
	inName := r.answer.WordsIn(c.name)
	found := []string{}
	for i, o := range c.observations {
		// One that matches only in meaning or by its context is shown if it is among the best, or is all that there is.
		isNear := (o.Similarity >= minSimilarity || o.isTurn) && (o.isAmongBest || (i == 0 && inName == 0))
		// A speaker's name is in half of a conversation, so a word in common is not enough for a turn.
		hasOwnWords := o.Words&^inName != 0 && (!o.isTurn || i == 0)
		if (hasOwnWords || isNear) && len(found) < maxObservations {
			found = append(found, o.text)
		}
	}
	if len(found) > 0 || (inName == 0 && !c.isNamed) {
		return found
	}
	const latest = "SELECT text FROM (SELECT id, text FROM observations WHERE entity = ? AND" + live +
		" ORDER BY confirmations DESC, id DESC LIMIT +?) AS latest ORDER BY id"
	return store.Column[string](r.tx, latest, c.id, maxObservations)
}
