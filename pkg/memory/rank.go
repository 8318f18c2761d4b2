package memory

import (
	"cmp"
	"maps"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

const (
	// neighbourShare is what an observation gains from a hit saved just before or after it for the same entity.
	// The turns of a conversation have rules of their own, in context.go.
	neighbourShare = 0.3
	// coverageShare is what an entity gains from the words that only its lesser hits have.
	coverageShare = 0.6
	// relationShare is what the ends of a matching relation get of its score.
	relationShare = 0.8
	// linkShare is what an entity gets of the score of one of the best linkedHits entities, if it is linked to that.
	linkShare  = 0.2
	linkedHits = 3
)

// A candidate is an entity that a search may return.
type candidate struct {
	entity
	score float32
	// bestWords has a bit for each of the question's words that its best hit matches, and allWords for any hit.
	bestWords, allWords uint32
	observations        []observationHit
	// isNamed says that its name or its type matches.
	isNamed bool
}

// An observationHit is an observation that matches the question.
type observationHit struct {
	store.Hit
	text string
	// isAmongBest says that few observations of any entity score higher. isTurn says that it is in a conversation.
	isAmongBest, isTurn bool
}

// A ranking turns the index's hits, which are observations, entities and relations, into scores for entities.
type ranking struct {
	tx     *store.Tx
	answer store.Answer
	// candidates are by name.
	candidates map[string]*candidate
	// relations are those that match the question.
	relations relationSet
	// hasTurns says that some of the hits are in a conversation.
	hasTurns bool
}

// rank scores the entities for a question. One entity may have many hits, so it asks the index for more and more until
// it has more than count entities, or there are no more hits.
func rank(tx *store.Tx, question store.Question, count int) *ranking {
	const hitsPerEntity, maxHits = 3, 20_000
	firstLimit := min(hitsPerEntity*(count+1), maxHits)
	for question.Limit = firstLimit; ; question.Limit *= 4 {
		r := newRanking(tx, question.Text, tx.Search(question), count)
		// Something is always like a question, so hits that have none of its words are no reason to ask for more.
		hits := r.answer.Hits
		isExhausted := len(hits) < question.Limit || (hits[len(hits)-1].Words == 0 && !r.hasTurns)
		// Context reorders the turns of a conversation, so that the best may come from further down.
		isEnough := len(r.candidates) > count && (!r.hasTurns || question.Limit > firstLimit)
		if isEnough || isExhausted || r.answer.Total <= question.Limit || question.Limit >= maxHits {
			r.followLinks()
			return r
		}
	}
}

// newRanking credits each hit of an answer to the entities that it is about. count is how many are wanted.
func newRanking(tx *store.Tx, question string, answer store.Answer, count int) *ranking {
	r := &ranking{tx: tx, answer: answer, candidates: map[string]*candidate{}, relations: relationSet{}}
	var rowIDs [kinds][]int64
	var observationHits []store.Hit
	hits := map[int64]store.Hit{}
	for _, hit := range answer.Hits {
		kind := hit.ID % kinds
		rowIDs[kind] = append(rowIDs[kind], hit.ID/kinds)
		hits[hit.ID] = hit
		if kind == observationKind {
			observationHits = append(observationHits, hit)
		}
	}
	if observationHits != nil {
		r.creditObservations(withContext(tx, question, observationHits), count)
	}
	if ids := rowIDs[entityKind]; ids != nil {
		for _, e := range entities(tx, "WHERE id"+inList, store.ListOf(ids)) {
			hit := hits[documentID(entityKind, e.id)]
			r.credit(e, hit.Score, hit.Words).isNamed = true
		}
	}
	if ids := rowIDs[relationKind]; ids != nil {
		r.relations = relations(tx, "id"+inList, store.ListOf(ids))
		r.creditEnds(r.relations, func(id int64, _ Relation) (float32, uint32) {
			hit := hits[documentID(relationKind, id)]
			return relationShare * hit.Score, hit.Words
		})
	}
	r.creditCoverage()
	return r
}

// credit records a hit for an entity, whose score is that of its best hit, and returns the entity's candidate.
func (r *ranking) credit(e entity, score float32, words uint32) *candidate {
	c := r.candidates[e.name]
	if c == nil {
		c = &candidate{entity: e}
		r.candidates[e.name] = c
	}
	c.allWords |= words
	if score > c.score {
		c.score = score
		c.bestWords = words
	}
	return c
}

// creditObservations credits observations to their entities, and marks the best count of them, or at least ten.
func (r *ranking) creditObservations(scored map[int64]*saved, count int) {
	bestFirst := func(a, b *saved) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID)) }
	for i, s := range slices.SortedFunc(maps.Values(scored), bestFirst) {
		s.isAmongBest = i < max(count, maxObservations)
		r.hasTurns = r.hasTurns || s.isTurn
		c := r.credit(s.owner, s.Score, s.Words)
		c.observations = append(c.observations, s.observationHit)
	}
	for _, c := range r.candidates {
		r.creditNeighbours(c)
	}
}

// creditNeighbours raises each of a candidate's observations by those saved just before and after it. A neighbour
// counts only if it has words of the question that the observation itself lacks.
func (r *ranking) creditNeighbours(c *candidate) {
	original := slices.Clone(c.observations)
	slices.SortFunc(original, func(a, b observationHit) int { return cmp.Compare(a.ID, b.ID) })
	for i, o := range original {
		for _, other := range original[max(i-1, 0):min(i+2, len(original))] {
			isAdjacent := other.ID == o.ID+kinds || other.ID == o.ID-kinds
			if isAdjacent && !o.isTurn && other.Words&^o.Words != 0 {
				o.Score += neighbourShare * min(other.Score, original[i].Score)
			}
		}
		c.observations[i] = o
		r.credit(c.entity, o.Score, o.Words)
	}
}

// creditCoverage raises each candidate by the question's words that it matches, but not in its best hit.
func (r *ranking) creditCoverage() {
	for _, c := range r.candidates {
		otherWords := c.allWords &^ c.bestWords
		for i, weight := range r.answer.Weights {
			if otherWords&(1<<i) != 0 {
				c.score += coverageShare * weight
			}
		}
	}
}

// creditEnds credits the entities at both ends of each relation with the score and the words that worth returns.
func (r *ranking) creditEnds(set relationSet, worth func(id int64, r Relation) (score float32, words uint32)) {
	var unknown []string
	for _, relation := range set {
		unknown = append(unknown, relation.From, relation.To)
	}
	unknown = slices.DeleteFunc(unknown, func(name string) bool { return r.candidates[name] != nil })
	if len(unknown) > 0 {
		for _, e := range entities(r.tx, "WHERE deletion IS NULL AND name"+inList, store.ListOf(unknown)) {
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

// followLinks adds the entities that the best candidates are linked to, with lower scores than those.
func (r *ranking) followLinks() {
	ranked := r.ranked()
	top := ranked[:min(len(ranked), linkedHits)]
	if len(top) == 0 {
		return
	}
	r.creditEnds(r.relationsOf(top), func(_ int64, relation Relation) (score float32, words uint32) {
		for _, c := range top {
			if c.name == relation.From || c.name == relation.To {
				score = max(score, linkShare*c.score)
			}
		}
		return score, 0
	})
}

// ranked returns the candidates, best first, and among equals the newest first.
func (r *ranking) ranked() []*candidate {
	return slices.SortedFunc(maps.Values(r.candidates), func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id))
	})
}

// relationsOf returns relations that start or end at the candidates: in each direction, maxRelations times as many as
// there are candidates at most.
func (r *ranking) relationsOf(candidates []*candidate) relationSet {
	const condition = `id IN (
		SELECT id FROM (SELECT id FROM relations WHERE deletion IS NULL AND source IN (SELECT value FROM json_each(?1))
			ORDER BY source, target, type LIMIT ?2) AS outgoing
		UNION ALL
		SELECT id FROM (SELECT id FROM relations WHERE deletion IS NULL AND target IN (SELECT value FROM json_each(?1))
			ORDER BY target, id LIMIT ?2) AS incoming)`
	names := make([]string, len(candidates))
	for i, c := range candidates {
		names[i] = c.name
	}
	return relations(r.tx, condition, store.ListOf(names), maxRelations*len(names))
}
