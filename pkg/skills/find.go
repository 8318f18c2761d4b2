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
	// A skill's instructions have the words for its symptoms that its description lacks. They are indexed for this many skills.
	mostBodies, longestBody = 200, 20 << 10
	longestRequest          = 4000
	candidates              = 30

	bodyWeight, phraseWeight = 0.6, 2.0
	// A skill fits if it knows this share of a request's words, counting half for those that only its instructions have.
	leastCoverage = 0.35
)

// A finder has two indexes, so that each kind of text has its own word counts. Both are in memory.
type finder struct {
	isStale       bool
	about, bodies *store.DB
	ids           map[string]int64 // by name
	indexed       map[int64]*Skill
}

// about repeats what says more. An unapproved skill is found by its name alone.
func (s *Skill) about() string {
	if s.isVeiled() {
		return s.Name
	}
	return reply.Prefix(
		strings.Join(slices.Concat([]string{s.Name, s.Name, s.Description}, s.Triggers), "\n"),
		longestBody,
	)
}

func (f *finder) update(skills []*Skill) error {
	if f.about == nil {
		f.about, f.bodies, f.ids = store.InMemory(
			store.IndexSchema,
		), store.InMemory(
			store.IndexSchema,
		), map[string]int64{}
	}
	now := map[int64]*Skill{}
	for _, s := range slices.Concat(builtIn(), skills) { // the built-in ones get the first ids
		if f.ids[s.Name] == 0 {
			f.ids[s.Name] = int64(len(f.ids) + 1)
		}
	}
	for _, s := range skills {
		if s.Problem == "" {
			now[f.ids[s.Name]] = s
		}
	}
	sync := func(db *store.DB, textOf func(int64, *Skill) string) error {
		return db.Write(context.Background(), func(tx *store.Tx) error {
			for id := range int64(len(f.ids) + 1) {
				var was, is string
				if f.indexed[id] != nil {
					was = textOf(id, f.indexed[id])
				}
				if now[id] != nil {
					is = textOf(id, now[id])
				}
				if is == "" && was != "" {
					tx.Unindex(id)
				} else if is != was {
					tx.Index(id, is, "", 0)
				}
			}
			return nil
		})
	}
	err := errors.Join(
		sync(f.about, func(_ int64, s *Skill) string { return s.about() }),
		sync(f.bodies, func(id int64, s *Skill) string {
			if id > mostBodies || s.isVeiled() {
				return ""
			}
			return reply.Prefix(s.body, longestBody)
		}),
	)
	if err == nil {
		f.indexed, f.isStale = now, false
	}
	return err
}

// A match is a skill that has some of a request's words.
type match struct {
	*Skill
	score           float32
	inAbout, inBody uint32
	phrases         int
	fits            bool
}

func (l *Library) rank(request string, count int) (ranked []*match, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refresh(false); l.finder.isStale {
		if err := l.finder.update(l.skills); err != nil {
			return nil, err
		}
	}
	request = reply.Prefix(request, longestRequest)
	matches, asked := map[int64]*match{}, 0
	for _, db := range []*store.DB{l.finder.about, l.finder.bodies} {
		err = errors.Join(err, db.Read(context.Background(), func(tx *store.Tx) error {
			answer := tx.Search(store.Question{Text: request, Limit: max(count, candidates)})
			asked = len(answer.Weights)
			for _, hit := range answer.Hits {
				if matches[hit.ID] == nil {
					matches[hit.ID] = &match{Skill: l.finder.indexed[hit.ID]}
					ranked = append(ranked, matches[hit.ID])
				}
				if m := matches[hit.ID]; db == l.finder.about {
					m.score, m.inAbout = m.score+hit.Score, hit.Words
				} else {
					m.score, m.inBody = m.score+bodyWeight*hit.Score, hit.Words
				}
			}
			return nil
		}))
	}
	byScore := func(a, b *match) int { return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.Name, b.Name)) }
	slices.SortFunc(ranked, byScore)
	terms := " " + strings.Join(fulltext.Terms(request), " ") + " "
	for _, m := range ranked[:min(len(ranked), 8)] {
		m.weigh(terms, asked)
	}
	slices.SortFunc(ranked, byScore)
	return ranked[:min(len(ranked), count)], err
}

// weigh adds the triggers and the name that a request has whole, and judges whether the skill fits at all.
func (m *match) weigh(terms string, asked int) {
	const mostTriggers = 60
	phrases := []string{m.Name}
	if !m.isVeiled() {
		phrases = append(phrases, m.Triggers[:min(len(m.Triggers), mostTriggers)]...)
	}
	longest := 0
	for _, phrase := range phrases {
		if own := fulltext.Terms(phrase); len(own) > 0 && strings.Contains(terms, " "+strings.Join(own, " ")+" ") {
			m.score, m.phrases, longest = m.score+phraseWeight*float32(
				min(len(own), 2),
			), m.phrases+1, max(
				longest,
				len(own),
			)
		}
	}
	inAbout := bits.OnesCount32(m.inAbout)
	coverage := (float64(inAbout) + 0.5*float64(bits.OnesCount32(m.inBody&^m.inAbout))) / float64(asked)
	m.fits = longest > 1 || (coverage >= leastCoverage && inAbout >= min(2, asked))
}

// Find gives the skills that best match a request.
func (l *Library) Find(request string, limit int) (Listing, error) {
	const usual, most = 5, 30
	ranked, err := l.rank(request, min(cmp.Or(limit, usual), most))
	listing := Listing{Skills: []Listed{}}
	for _, m := range ranked {
		listing.Skills = append(listing.Skills, m.listed())
	}
	return listing, err
}

// Match applies the skill that best fits a request. It neither runs code nor asks for an approval on a guess.
func (l *Library) Match(ctx context.Context, request string) (string, error) {
	ranked, err := l.rank(request, 4)
	ranked = slices.DeleteFunc(ranked, func(m *match) bool { return m.onlyByName })
	switch {
	case err != nil:
		return "", err
	case len(ranked) == 0 || !ranked[0].fits:
		return "No skill fits this request; go on without one.", nil
	case ranked[0].Manifest != nil || ranked[0].isVeiled():
		return fmt.Sprintf(
			"The skill %s (%s) fits: %s\nCall apply_skill with its name, and any args.",
			ranked[0].Name,
			ranked[0].Trust,
			ranked[0].listed().Description,
		), nil
	}
	applied, err := l.Apply(ctx, ranked[0].Name, "", nil)
	if len(ranked) > 1 && ranked[1].fits {
		applied += "\n[the next best is " + ranked[1].Name + "]"
	}
	return applied, err
}
