package memory

import (
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

// maxCompared is how many of one call's new observations are compared with the earlier ones.
const maxCompared = 10

// A Similar is an earlier observation that a new one may repeat or contradict.
type Similar struct {
	EntityName string `json:"entityName"`
	Earlier    string `json:"earlier"`
}

const similarNote = "If one in similar is outdated or repeated, name it in supersedes of add_observations."

// noteSimilar finds, for each of an entity's observations that this call has added, the earlier one that is most like
// it. It goes by words, since a save does not wait for the model.
func (s *saver) noteSimilar(e entity, added []string) {
	const maxQuoted, maxCandidates = 2000, 30
	for _, text := range added {
		if s.compared++; s.compared > maxCompared {
			return
		}
		var ids []int64
		question := store.Question{Text: e.name + " " + reply.Prefix(text, maxQuoted), Limit: maxCandidates}
		for _, hit := range s.Search(question).Hits {
			if id := hit.ID / kinds; hit.ID%kinds == observationKind && !s.seen[id] {
				ids = append(ids, id)
			}
		}
		candidates := loadSaved(s.Tx, ids)
		for _, id := range ids {
			if candidates[id] == nil || candidates[id].owner.id != e.id {
				continue
			}
			earlier := candidates[id].text
			found := Similar{EntityName: e.name, Earlier: earlier}
			if len(earlier) <= maxQuoted && areAlike(text, earlier, e.name) && !slices.Contains(s.similar, found) {
				s.similar = append(s.similar, found)
				break
			}
		}
	}
}

// areAlike reports whether two texts share at least half of the telling words of each, other than a name's. So "Lives
// in Oslo" is like "Lives in Bergen", and "Does not eat fish" like "Eats fish".
func areAlike(a, b, name string) bool {
	nameTerms := fulltext.Terms(name)
	own := func(text string) []string {
		return slices.DeleteFunc(
			fulltext.Question(text),
			func(term string) bool { return slices.Contains(nameTerms, term) },
		)
	}
	first, second := own(a), own(b)
	shared := len(
		slices.DeleteFunc(slices.Clone(first), func(term string) bool { return !slices.Contains(second, term) }),
	)
	return shared > 0 && 2*shared >= min(len(first), len(second)) && 3*shared >= max(len(first), len(second))
}
