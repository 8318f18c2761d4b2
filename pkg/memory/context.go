package memory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

const (
	// answerShare is what a turn of a conversation gains from a hit just before it that asks something. nearShare is
	// what it gains from any other hit beside it, and farShare from one that is two turns away.
	answerShare, nearShare, farShare = 0.75, 0.25, 0.15
	// speakerShare is what a turn gains of its own score if the question names its speaker, and timeShare if the
	// question asks for a time and the turn tells one.
	speakerShare, timeShare = 0.7, 0.25
	// maxLabelBytes is how far into a turn its speaker's name may end.
	maxLabelBytes = 160
	// maxPause is the longest time between the saving of two turns of one conversation.
	maxPause = time.Hour
	// contextHits is how many of the best hits lend some of their scores to the turns around them.
	contextHits = 20
)

var (
	// speakerLabel matches the start of a turn, such as "Ana: " or "[9 May, 14:05] Ana: ".
	speakerLabel = lazy.Regexp(`^(?:[\[(][^\])]{1,60}[\])]:? *)?(\pL[\pL .'-]{0,30}?)(?: *[\[(][^\])]{1,60}[\])])?: `)
	asksForTime  = lazy.Regexp(
		`(?i)^\W*(when|since when|how long|(in |on |at )?(what|which) (time|day|date|month|year))\b`,
	)
	tellsTime = lazy.Regexp(
		`(?i)\b(yesterday|today|tonight|tomorrow|ago|(week|weekend|month|year|hour|minute|day)s?|` +
			`(mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|june|july|august|september|` +
			`october|november|december|spring|summer|autumn|winter|last night|(19|20)\d\d)\b`,
	)
)

// A saved is a live observation, with what is known of its saving.
type saved struct {
	observationHit
	owner entity
	at    time.Time
	// speaker and said are the parts of an observation that is a turn of a conversation. Otherwise speaker is empty.
	speaker, said string
}

// loadSaved returns the live observations among some ids, by id.
func loadSaved(tx *store.Tx, ids []int64) map[int64]*saved {
	const query = "SELECT o.id, text, saved, e.id, name, type FROM observations o " +
		"CROSS JOIN entities e ON e.id = entity WHERE o.deletion IS NULL AND superseded_by IS NULL AND o.id" + inList
	found := map[int64]*saved{}
	for row := range tx.Rows(query, store.ListOf(ids)) {
		var s saved
		var id, at int64
		row(&id, &s.text, &at, &s.owner.id, &s.owner.name, &s.owner.entityType)
		s.ID, s.at, s.said = documentID(observationKind, id), time.UnixMilli(at), s.text
		if start := reply.Prefix(s.text, maxLabelBytes); strings.Contains(start, ": ") {
			if label := speakerLabel().FindStringSubmatch(start); label != nil {
				s.speaker, s.said = label[1], s.text[len(label[0]):]
			}
		}
		found[id] = &s
	}
	return found
}

// isInConversation reports whether the observation with an id lies among turns in which two speakers alternate. Facts
// with labels, such as "Phone: ...", do not, and neither do facts that were only saved together.
func isInConversation(all map[int64]*saved, id int64) bool {
	for first := id - 2; first <= id; first++ {
		a, b, c := all[first], all[first+1], all[first+2]
		if a != nil && b != nil && c != nil && a.speaker != "" && b.speaker != "" &&
			a.speaker == c.speaker && a.speaker != b.speaker && c.at.Sub(a.at) < maxPause {
			return true
		}
	}
	return false
}

// withContext returns the observations that some hits are, by id, and the turns around those that are in a
// conversation. The hits come best first. A turn is scored by those beside it too, since an answer seldom repeats its
// question.
func withContext(tx *store.Tx, question string, hits []store.Hit) map[int64]*saved {
	ids := make([]int64, len(hits))
	for i, hit := range hits {
		ids[i] = hit.ID / kinds
	}
	scored := loadSaved(tx, ids)
	var turns, around []int64
	for i, id := range ids {
		if scored[id] == nil { // The transaction has failed.
			continue
		}
		scored[id].Hit = hits[i]
		if scored[id].speaker != "" && len(turns) < contextHits {
			turns, around = append(turns, id), append(around, id-2, id-1, id, id+1, id+2)
		}
	}
	if turns == nil {
		return scored
	}
	all := loadSaved(tx, around)
	turns = slices.DeleteFunc(turns, func(id int64) bool { return !isInConversation(all, id) })
	gains, speakers := map[int64]float32{}, map[string]bool{}
	for _, id := range turns {
		for other := id - 2; other <= id+2; other++ {
			if all[other] != nil && all[other].speaker != "" && other != id {
				gains[other] = max(gains[other], shareFor(all[id], other-id)*scored[id].Score)
				speakers[all[other].speaker] = true
			}
		}
	}
	for id, gain := range gains {
		if scored[id] == nil {
			scored[id] = all[id]
		}
		scored[id].Score += gain
	}
	for _, s := range scored {
		s.isTurn = speakers[s.speaker]
	}
	favourTurns(question, scored)
	return scored
}

// shareFor returns what a turn so far from a hit gains of the hit's score.
func shareFor(hit *saved, distance int64) float32 {
	switch {
	case distance == 1 && strings.Contains(hit.said, "?"):
		return answerShare
	case distance == 1 || distance == -1:
		return nearShare
	}
	return farShare
}

// favourTurns raises the turns of the speaker whom a question names, and those that tell a time if it asks for one.
func favourTurns(question string, scored map[int64]*saved) {
	terms := fulltext.Terms(question)
	if slices.ContainsFunc(terms, func(term string) bool { return term == "i" || term == "my" }) {
		terms = append(terms, "user") // A chat's own user asks in the first person.
	}
	wantsTime := asksForTime().MatchString(question)
	for _, s := range scored {
		if !s.isTurn {
			continue
		}
		if s.isNamedIn(terms) {
			s.Score *= 1 + speakerShare
		}
		if wantsTime && tellsTime().MatchString(s.said) {
			s.Score *= 1 + timeShare
		}
	}
}

// isNamedIn reports whether the first name of a turn's speaker is among some terms.
func (s *saved) isNamedIn(terms []string) bool {
	name := fulltext.Terms(s.speaker)
	return len(name) > 0 && slices.Contains(terms, name[0])
}

// topicOf returns a question without the names of those who speak in the conversations that it matches. Such a name
// says whose turns are meant, and would make all of those seem like the question.
func topicOf(tx *store.Tx, question string) string {
	hits := tx.Search(store.Question{Text: question, Limit: contextHits}).Hits
	hits = slices.DeleteFunc(hits, func(hit store.Hit) bool { return hit.ID%kinds != observationKind })
	terms := fulltext.Terms(question)
	var names []string
	for _, s := range withContext(tx, question, hits) {
		if s.isTurn && s.isNamedIn(terms) {
			names = append(names, fulltext.Terms(s.speaker)...)
		}
	}
	topic := strings.Join(slices.DeleteFunc(strings.Fields(question), func(word string) bool {
		own := fulltext.Terms(word)
		return len(own) > 0 && slices.Contains(names, own[0])
	}), " ")
	return cmp.Or(topic, question)
}

// turnText returns the observation with an id if it is a turn of a conversation, and otherwise "".
func turnText(tx *store.Tx, id int64) string {
	around := loadSaved(tx, []int64{id - 2, id - 1, id, id + 1, id + 2})
	if !isInConversation(around, id) {
		return ""
	}
	return around[id].text
}
