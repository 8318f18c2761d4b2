package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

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
)

// A match is a skill that has some of a request's words.
type match struct {
	*Skill
	score float32
	// inAbout and inBody have a bit for each word of the request that was found in that index.
	inAbout, inBody uint32
	// fits says that the skill is close enough to be applied unasked.
	fits bool
}

// rank returns up to count skills that have words of a request, best first.
func (l *Library) rank(request string, count int) (ranked []*match, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh(false)
	if l.finder.isStale {
		if err := l.finder.update(l.skills); err != nil {
			return nil, err
		}
	}
	request = reply.Prefix(request, maxRequestSize)
	matches := map[int64]*match{}
	var weights []float32 // of the request's words, in the last index, which is that of the instructions
	for _, db := range []*store.DB{l.finder.about, l.finder.bodies} {
		err = errors.Join(err, db.Read(context.Background(), func(tx *store.Tx) error {
			answer := tx.Search(store.Question{Text: request, Limit: max(count, candidates)})
			weights = answer.Weights
			for _, hit := range answer.Hits {
				if matches[hit.ID] == nil {
					matches[hit.ID] = &match{Skill: l.finder.indexed[hit.ID]}
					ranked = append(ranked, matches[hit.ID])
				}
				if m := matches[hit.ID]; db == l.finder.about {
					m.score += hit.Score
					m.inAbout = hit.Words
				} else {
					m.score += bodyWeight * hit.Score
					m.inBody = hit.Words
				}
			}
			return nil
		}))
	}
	byScore := func(a, b *match) int { return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.Name, b.Name)) }
	slices.SortFunc(ranked, byScore)
	terms := " " + strings.Join(fulltext.Terms(request), " ") + " "
	const maxWeighed = 8
	for _, m := range ranked[:min(len(ranked), maxWeighed)] {
		m.weigh(terms, weights)
	}
	slices.SortFunc(ranked, byScore)
	return ranked[:min(len(ranked), count)], err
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
	ranked, err := l.rank(request, min(cmp.Or(limit, defaultLimit), maxLimit))
	listing := Listing{Skills: []Listed{}}
	for _, m := range ranked {
		listing.Skills = append(listing.Skills, m.listed())
	}
	return listing, err
}

// Match applies the skill that best fits a request. On a guess it runs no code, asks for no approval, and gives no
// text of a project that the request may not be about.
func (l *Library) Match(ctx context.Context, request string) (string, error) {
	ranked, err := l.rank(request, 4)
	ranked = slices.DeleteFunc(ranked, func(m *match) bool { return m.onlyByName })
	switch {
	case err != nil:
		return "", err
	case len(ranked) == 0 || !ranked[0].fits:
		return "No skill fits this request; go on without one.", nil
	case ranked[0].Trust == Project:
		return fmt.Sprintf("The skill %s fits, if the work is in its project: %s\nCall apply_skill with its name.",
			ranked[0].Name, reply.OneLine(l.policy.Shown(ranked[0].Folder))), nil
	case ranked[0].Manifest != nil || ranked[0].awaitsApproval():
		return fmt.Sprintf("The skill %s (%s) fits: %s\nCall apply_skill with its name, and any args.", ranked[0].Name,
			ranked[0].Trust, ranked[0].listed().Description), nil
	}
	applied, err := l.Apply(ctx, ranked[0].Name, "", nil)
	if len(ranked) > 1 && ranked[1].fits {
		applied += "\n[the next best is " + ranked[1].Name + "]"
	}
	return applied, err
}
