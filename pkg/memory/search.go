package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

const (
	// DefaultLimit is how many entities a search gives.
	DefaultLimit = 10
	// The most of an entity's observations, and of its relations, that a search gives.
	mostObservations, mostRelations = 10, 10

	// What an observation gains from a hit saved just before or after it: in a conversation, that is the question to its answer.
	neighbourShare = 0.3
	// What an entity gains from the words that only its lesser hits have.
	coverageShare = 0.6
	// What the ends of a matching relation get, and what an entity gets from a hit that it is linked to.
	relationShare, linkShare = 0.8, 0.2
	linkedHits               = 3
)

// A candidate is an entity that a search may give.
type candidate struct {
	entity
	score float32
	// best and all are the words of its best hit, and of all.
	best, all    uint32
	observations []observed
	// isNamed says that its name or its type matches.
	isNamed bool
}

type observed struct {
	store.Hit
	text string
}

// A ranking gathers one search's hits by entity.
type ranking struct {
	*store.Tx
	answer     store.Answer
	candidates map[string]*candidate
	relations  relationSet
}

// Search gives the entities that best answer a question, with the observations that match.
func (s *Service) Search(ctx context.Context, question string, limit, offset int) (g Graph, err error) {
	if strings.TrimSpace(question) == "" {
		return s.ReadGraph(ctx, limit, offset)
	}
	const hitsPerEntity, mostHits, longestQuestion, mostEntities = 3, 20_000, 4000, 1000
	if len(question) > longestQuestion {
		return g, fmt.Errorf("a query may have %d bytes", longestQuestion)
	}
	limit = min(cmp.Or(limit, DefaultLimit), mostEntities)
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		r := ranking{Tx: tx}
		for hits := min(hitsPerEntity*(offset+limit+1), mostHits); ; hits *= 4 {
			r.gather(tx.Search(store.Question{Text: question, Limit: hits}))
			if len(r.candidates) > offset+limit || r.answer.Total <= hits || hits >= mostHits {
				break
			}
		}
		r.followLinks()
		ranked := r.ranked()
		g = r.graph(ranked[min(offset, len(ranked)):min(offset+limit, len(ranked))], room(s.budget))
		if end := offset + len(g.Entities); end < len(ranked) {
			g.NextOffset = end
		}
		return nil
	})
	return g, err
}

func (r *ranking) credit(e entity, score float32, words uint32) *candidate {
	c := r.candidates[e.name]
	if c == nil {
		c = &candidate{entity: e}
		r.candidates[e.name] = c
	}
	if c.all |= words; score > c.score {
		c.score, c.best = score, words
	}
	return c
}

func (r *ranking) gather(answer store.Answer) {
	r.answer, r.candidates, r.relations = answer, map[string]*candidate{}, relationSet{}
	var ids [kinds][]int64
	hits := map[int64]store.Hit{}
	for _, hit := range answer.Hits {
		ids[hit.ID%kinds], hits[hit.ID] = append(ids[hit.ID%kinds], hit.ID/kinds), hit
	}
	const picked = "id IN (SELECT value FROM json_each(?))"
	if ids[observationKind] != nil {
		for row := range r.Rows("SELECT o.id, text, e.id, name, type FROM observations o CROSS JOIN entities e ON e.id = entity WHERE o."+picked, store.List(ids[observationKind])) {
			var o observed
			var e entity
			row(&o.ID, &o.text, &e.id, &e.name, &e.kind)
			o.Hit = hits[document(observationKind, o.ID)]
			c := r.credit(e, o.Score, o.Words)
			c.observations = append(c.observations, o)
		}
	}
	for _, c := range r.candidates {
		r.weighNeighbours(c)
	}
	if ids[entityKind] != nil {
		for _, e := range entities(r.Tx, "WHERE "+picked, store.List(ids[entityKind])) {
			hit := hits[document(entityKind, e.id)]
			r.credit(e, hit.Score, hit.Words).isNamed = true
		}
	}
	if ids[relationKind] != nil {
		r.relations = relations(r.Tx, picked, store.List(ids[relationKind]))
		r.creditEnds(r.relations, func(id int64, _ Relation) (float32, uint32) {
			hit := hits[document(relationKind, id)]
			return relationShare * hit.Score, hit.Words
		})
	}
	for _, c := range r.candidates {
		for i, weight := range answer.Weights {
			if (c.all&^c.best)&(1<<i) != 0 {
				c.score += coverageShare * weight
			}
		}
	}
}

// weighNeighbours counts only what a neighbour adds: words of the question that the observation itself lacks.
func (r *ranking) weighNeighbours(c *candidate) {
	own := slices.Clone(c.observations)
	slices.SortFunc(own, func(a, b observed) int { return cmp.Compare(a.ID, b.ID) })
	for i, o := range own {
		for _, other := range own[max(i-1, 0):min(i+2, len(own))] {
			if (other.ID == o.ID+kinds || other.ID == o.ID-kinds) && other.Words&^o.Words != 0 {
				o.Score += neighbourShare * min(other.Score, own[i].Score)
			}
		}
		c.observations[i] = o
		r.credit(c.entity, o.Score, o.Words)
	}
}

func (r *ranking) creditEnds(set relationSet, worth func(id int64, r Relation) (float32, uint32)) {
	var unknown []string
	for _, relation := range set {
		unknown = append(unknown, relation.From, relation.To)
	}
	if unknown = slices.DeleteFunc(
		unknown,
		func(name string) bool { return r.candidates[name] != nil },
	); len(
		unknown,
	) > 0 {
		for _, e := range entities(r.Tx, "WHERE deletion IS NULL AND name IN (SELECT value FROM json_each(?))", store.List(unknown)) {
			r.credit(e, 0, 0)
		}
	}
	for id, relation := range set {
		for _, end := range []string{relation.From, relation.To} {
			if c := r.candidates[end]; c != nil {
				score, words := worth(id, relation)
				r.credit(c.entity, score, words)
			}
		}
	}
}

func (r *ranking) ranked() []*candidate {
	return slices.SortedFunc(
		maps.Values(r.candidates),
		func(a, b *candidate) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id)) },
	)
}

func (r *ranking) touching(candidates []*candidate) relationSet {
	names := make([]string, len(candidates))
	for i, c := range candidates {
		names[i] = c.name
	}
	const ids = "SELECT id FROM (SELECT id FROM relations WHERE deletion IS NULL AND %s IN (SELECT value FROM json_each(?1)) LIMIT ?2)"
	return relations(
		r.Tx,
		fmt.Sprintf("id IN ("+ids+" UNION ALL "+ids+")", "source", "target"),
		store.List(names),
		mostRelations*len(names),
	)
}

// followLinks brings in what the best hits are linked to, below them.
func (r *ranking) followLinks() {
	ranked := r.ranked()
	top := ranked[:min(len(ranked), linkedHits)]
	if len(top) == 0 {
		return
	}
	r.creditEnds(r.touching(top), func(_ int64, relation Relation) (score float32, words uint32) {
		for _, c := range top {
			if c.name == relation.From || c.name == relation.To {
				score = max(score, linkShare*c.score)
			}
		}
		return score, 0
	})
}

// matching gives the observations that match in their own words, best first. If only the name matches, it gives the latest.
func (r *ranking) matching(c *candidate) []string {
	slices.SortFunc(
		c.observations,
		func(a, b observed) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID)) },
	)
	inName := r.answer.WordsIn(c.name)
	found := []string{}
	for _, o := range c.observations {
		if o.Words&^inName != 0 && len(found) < mostObservations {
			found = append(found, o.text)
		}
	}
	if len(found) > 0 || (inName == 0 && !c.isNamed) {
		return found
	}
	return store.Column[string](
		r.Tx,
		"SELECT text FROM (SELECT id, text FROM observations WHERE entity = ? AND"+live+" ORDER BY confirmations DESC, id DESC LIMIT +?) ORDER BY id",
		c.id,
		mostObservations,
	)
}

func (r *ranking) graph(page []*candidate, left room) Graph {
	g := Graph{Entities: []Entity{}}
	for _, c := range page {
		e := Entity{c.name, c.kind, r.matching(c)}
		if !left.takes(e) {
			if len(g.Entities) > 0 {
				break
			}
			e.Observations = fitting(&left, e.Observations)
		}
		g.Entities = append(g.Entities, e)
	}
	related := relationSet{}
	if len(page) > 0 {
		related = r.touching(page[:len(g.Entities)])
	}
	for id, relation := range r.relations {
		isLoose := r.candidates[relation.From] == nil && r.candidates[relation.To] == nil
		if isLoose ||
			slices.ContainsFunc(
				g.Entities,
				func(e Entity) bool { return e.Name == relation.From || e.Name == relation.To },
			) {
			related[id] = relation
		}
	}
	g.Relations = fitting(&left, related.inOrder())
	return g
}
