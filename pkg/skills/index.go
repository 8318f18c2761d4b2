package skills

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A finder has two indexes, so that each kind of text has its own word counts. Both are in memory.
type finder struct {
	isStale       bool
	about, bodies *store.DB
	ids           map[string]int64 // by name
	indexed       map[int64]*Skill
}

// about returns the text by which a skill is found. The name is there twice, so that it counts for more. An unapproved
// skill is found by its name alone.
func (s *Skill) about() string {
	if s.awaitsApproval() {
		return s.Name
	}
	parts := slices.Concat([]string{s.Name, s.Name, s.Description}, s.Triggers)
	return reply.Prefix(strings.Join(parts, "\n"), maxIndexedText)
}

// phrases returns the texts whose meanings are the skill's: its description, and then its triggers, a few in each.
func (s *Skill) phrases() []string {
	const perPhrase, maxPhrases = 6, 8
	name := strings.ReplaceAll(s.Name, "-", " ")
	if s.awaitsApproval() {
		return []string{name}
	}
	phrases := []string{name + ": " + s.Description}
	for triggers := range slices.Chunk(s.Triggers, perPhrase) {
		phrases = append(phrases, strings.Join(triggers, ", "))
	}
	return phrases[:min(len(phrases), maxPhrases)]
}

// update brings both indexes in line with the skills. A broken skill is left out.
func (f *finder) update(skills []*Skill) error {
	if f.about == nil {
		f.about = store.InMemory(store.IndexSchema)
		f.bodies = store.InMemory(store.IndexSchema)
		f.ids = map[string]int64{}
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
	err := errors.Join(f.reindex(f.about, now, aboutText), f.reindex(f.bodies, now, bodyText))
	if err != nil {
		return err
	}
	f.indexed = now
	f.isStale = false
	return nil
}

// reindex changes the texts in one index from those of f.indexed to those of now. It leaves alone what is the same.
func (f *finder) reindex(db *store.DB, now map[int64]*Skill, textOf func(id int64, s *Skill) string) error {
	return db.Write(context.Background(), func(tx *store.Tx) error {
		for id := range int64(len(f.ids) + 1) {
			var before, after string
			if f.indexed[id] != nil {
				before = textOf(id, f.indexed[id])
			}
			if now[id] != nil {
				after = textOf(id, now[id])
			}
			if after == "" && before != "" {
				tx.Unindex(id)
			} else if after != before {
				tx.Index(id, after, "", 0)
			}
		}
		return nil
	})
}

// aboutText returns a skill's text for the index of names, descriptions and triggers.
func aboutText(_ int64, s *Skill) string { return s.about() }

// bodyText returns a skill's text for the index of instructions, or "" if it is not to be there.
func bodyText(id int64, s *Skill) string {
	if id > maxIndexedBodies || s.awaitsApproval() {
		return ""
	}
	return reply.Prefix(s.body, maxIndexedText)
}
