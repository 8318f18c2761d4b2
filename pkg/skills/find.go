package skills

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/meaning"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

const (
	// A skill's instructions have the words for its symptoms that its description lacks. They are indexed for this many
	// skills.
	maxIndexedBodies = 200
	// maxIndexedText and maxRequestSize are in bytes.
	maxIndexedText = 20 << 10
	maxRequestSize = 4000
	// candidates is the least number of hits that are asked of each index.
	candidates = 30

	// bodyWeight scales a hit in the instructions, and phraseWeight is the score for each word of a whole trigger.
	bodyWeight   = 0.6
	phraseWeight = 2.0
	// A skill fits if it knows this share of a request's words, counting half for those that only its instructions
	// have.
	minCoverage = 0.35
	// A word that weighs less than this is in the instructions of three skills in five, as "change" and "open" are.
	// Such words alone make no skill fit.
	minTellingWeight = 0.52
	// With the model, a skill also fits if it scores this share of what all of a request's words are worth.
	minWorthShare = 0.5
)

// A match is a skill that has some of a request's words, or is like it in meaning.
type match struct {
	*Skill
	score float32
	// inAbout and inBody have a bit for each word of the request that was found in that index.
	inAbout, inBody uint32
	// hasMeaning says that the model has had a part in the score.
	hasMeaning bool
	// fits says that the skill is close enough to be applied unasked.
	fits bool
}

// rank returns up to count skills for a request, best first, and perhaps a note on the model.
func (l *Library) rank(request string, count int) (ranked []*match, note string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh(false)
	if l.finder.isStale {
		if err := l.finder.update(l.skills); err != nil {
			return nil, "", err
		}
	}
	request = reply.Prefix(request, maxRequestSize)
	matches, wordsWorth, err := l.finder.byWords(request, max(count, candidates))
	similarities, note := l.similarities(request)
	for id, similarity := range similarities {
		if matches[id] == nil && similarity > meaning.Unrelated {
			matches[id] = &match{Skill: l.finder.indexed[id]}
		}
	}
	for id, m := range matches {
		similarity, isKnown := similarities[id]
		m.score, m.hasMeaning = meaning.Join(m.score, wordsWorth, similarity), isKnown
		if isKnown {
			m.fits = similarity > meaning.Unrelated && (m.fits || m.score >= minWorthShare*wordsWorth)
		}
	}
	ranked = bestFirst(matches)
	return ranked[:min(len(ranked), count)], note, err
}

func bestFirst(matches map[int64]*match) []*match {
	return slices.SortedFunc(maps.Values(matches), func(a, b *match) int {
		return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.Name, b.Name))
	})
}

// byWords returns, by id, the skills among so many hits of each index for a request. wordsWorth is the score of a
// description that has all of its words.
func (f *finder) byWords(request string, hits int) (matches map[int64]*match, wordsWorth float32, err error) {
	var about, bodies store.Answer
	for db, answer := range map[*store.DB]*store.Answer{f.about: &about, f.bodies: &bodies} {
		err = errors.Join(err, db.Read(context.Background(), func(tx *store.Tx) error {
			*answer = tx.Search(store.Question{Text: request, Limit: hits})
			return nil
		}))
	}
	matches = map[int64]*match{}
	for _, hit := range about.Hits {
		matches[hit.ID] = &match{Skill: f.indexed[hit.ID], score: hit.Score, inAbout: hit.Words}
	}
	for _, hit := range bodies.Hits {
		if matches[hit.ID] == nil {
			matches[hit.ID] = &match{Skill: f.indexed[hit.ID]}
		}
		matches[hit.ID].score += bodyWeight * hit.Score
		matches[hit.ID].inBody = hit.Words
	}
	const maxWeighed = 8
	terms := " " + strings.Join(fulltext.Terms(request), " ") + " "
	for _, m := range bestFirst(matches)[:min(len(matches), maxWeighed)] {
		m.weigh(terms, bodies.Weights)
	}
	return matches, about.Worth(), err
}

// similarities returns how like a request each skill is, by its id, or nil if there is no model. A skill is as like it
// as its description and the nearest group of its triggers are on average.
func (l *Library) similarities(request string) (byID map[int64]float32, note string) {
	ids := slices.Sorted(maps.Keys(l.finder.indexed))
	var texts []string
	ends := make([]int, len(ids))
	if l.meanings.HasModel() {
		for i, id := range ids {
			texts = append(texts, l.finder.indexed[id].phrases()...)
			ends[i] = len(texts)
		}
	}
	all, note := l.meanings.Similarities(request, texts)
	if len(all) == 0 {
		return nil, note
	}
	byID = map[int64]float32{}
	start := 0
	for i, id := range ids {
		own := all[start:ends[i]]
		byID[id], start = (own[0]+slices.Max(own))/2, ends[i]
	}
	return byID, ""
}

// weigh adds the triggers and the name that a request has whole, and judges whether the skill fits at all.
func (m *match) weigh(terms string, weights []float32) {
	const maxTriggers = 60
	asked, isTelling := len(weights), false
	for i, weight := range weights {
		isTelling = isTelling || (m.inAbout&(1<<i) != 0 && weight >= minTellingWeight)
	}
	phrases := []string{m.Name}
	if !m.awaitsApproval() {
		phrases = append(phrases, m.Triggers[:min(len(m.Triggers), maxTriggers)]...)
	}
	longest := 0
	for _, phrase := range phrases {
		if own := fulltext.Terms(phrase); len(own) > 0 && strings.Contains(terms, " "+strings.Join(own, " ")+" ") {
			m.score += phraseWeight * float32(min(len(own), 2))
			longest = max(longest, len(own))
		}
	}
	inAbout := bits.OnesCount32(m.inAbout)
	coverage := (float64(inAbout) + 0.5*float64(bits.OnesCount32(m.inBody&^m.inAbout))) / float64(asked)
	m.fits = longest > 1 || ((isTelling || longest > 0) && coverage >= minCoverage && inAbout >= min(2, asked))
}

// Find returns the skills that best match a request.
func (l *Library) Find(request string, limit int) (Listing, error) {
	const defaultLimit, maxLimit = 5, 30
	ranked, note, err := l.rank(request, min(cmp.Or(limit, defaultLimit), maxLimit))
	listing := Listing{Skills: []Listed{}, Note: note}
	for _, m := range ranked {
		listing.Skills = append(listing.Skills, m.listed())
	}
	if len(ranked) == 0 {
		listing.Note = strings.TrimSpace("No skill matches. Try other words, or list_skills. " + note)
	}
	return listing, err
}
