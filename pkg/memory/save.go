package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

// A saver adds to the graph in one transaction, in one client's name.
type saver struct {
	*store.Tx
	client string
	// seen has the ids of the observations that this call has saved, so that one given twice does not confirm itself.
	seen map[int64]bool
	// importing is set for an import, which does not confirm the observations that are there already.
	importing bool
	// similar has the earlier observations that new ones are like, and compared counts the new ones that were tried.
	similar  []Similar
	compared int
}

// save runs do with a saver, and keeps all that it saved or nothing.
func (s *Service) save(ctx context.Context, client string, do func(*saver) error) error {
	defer s.embedder.Wake()
	return s.db.Write(ctx, func(tx *store.Tx) error {
		return do(&saver{Tx: tx, client: tx.Signed(client), seen: map[int64]bool{}})
	})
}

// checkNames fails if a name is blank, or if it or any of the types is too long.
func checkNames(name string, types ...string) error {
	isTooLong := func(text string) bool { return len(text) > maxNameBytes }
	if isTooLong(name) || slices.ContainsFunc(types, isTooLong) {
		return fmt.Errorf("nothing was saved: a name or a type may have %d bytes", maxNameBytes)
	}
	if strings.TrimSpace(name) == "" {
		return errors.New("nothing was saved: a name is empty")
	}
	return nil
}

// checkObservation fails if an observation is too long for a reply.
func checkObservation(text string) error {
	// JSON takes at most six bytes for one, so short text need not be measured.
	if len(text) > maxObservationBytes/6 && reply.JSONSize(text) > maxObservationBytes {
		return fmt.Errorf("nothing was saved: an observation may have %d KB as JSON; split it into several",
			maxObservationBytes>>10)
	}
	return nil
}

// observe saves an entity's observations, and returns those that are new. The others count as confirmed.
func (s *saver) observe(e entity, observations []string) (added []string, err error) {
	const insert = "INSERT INTO observations (entity, text, digest, saved, client) VALUES (?, ?, ?, ?, ?)"
	added = []string{}
	for _, text := range observations {
		if err := checkObservation(text); err != nil {
			return nil, err
		}
		now := time.Now().UnixMilli()
		id := observationID(s.Tx, e, text)
		switch {
		case id == 0:
			id = s.Insert(insert, e.id, text, digest(text), now, s.client)
			added = append(added, text)
		case s.seen[id] || s.importing:
			continue
		default:
			s.Exec("UPDATE observations SET confirmations = confirmations + 1, confirmed = ? WHERE id = ?", now, id)
		}
		s.seen[id] = true
		reindex(s.Tx, observationKind, "id = ?", id)
	}
	return added, nil
}

// create saves an entity, or merges it into the one of that name, which keeps its type. It returns the entity with only
// the observations that were new.
func (s *saver) create(given Entity) (saved Entity, existed bool, err error) {
	if err := checkNames(given.Name, given.Type); err != nil {
		return saved, false, err
	}
	e, existed := findExact(s.Tx, given.Name)
	if !existed {
		id := s.Insert("INSERT INTO entities (name, type) VALUES (?, ?)", given.Name, given.Type)
		e = entity{id: id, name: given.Name, entityType: given.Type}
		reindex(s.Tx, entityKind, "id = ?", e.id)
	}
	added, err := s.observe(e, given.Observations)
	if existed && !s.importing {
		s.noteSimilar(e, added)
	}
	return e.with(added), existed, err
}

// Created has the entities that are new, and those that gained observations.
type Created struct {
	Entities []Entity  `json:"entities"`
	Similar  []Similar `json:"similar,omitempty"`
	Note     string    `json:"note,omitempty"`
}

// CreateEntities saves all of the given entities or none. One whose name is in use adds its observations to that
// entity.
func (s *Service) CreateEntities(ctx context.Context, client string, given []Entity) (Created, error) {
	created := Created{Entities: []Entity{}}
	var notes []string
	err := s.save(ctx, client, func(saver *saver) error {
		for _, e := range given {
			saved, existed, err := saver.create(e)
			if err != nil {
				return err
			}
			if !existed || len(saved.Observations) > 0 {
				created.Entities = append(created.Entities, saved)
			}
			if saved.Type != e.Type {
				notes = append(notes, fmt.Sprintf("%q exists and keeps its type %q, not %q; "+
					"its observations were merged.", e.Name, saved.Type, e.Type))
			}
		}
		created.Similar = saver.similar
		return nil
	})
	created.Entities, created.Note = echo(created.Entities, created.Similar, s.budget, notes)
	return created, err
}

// echo cuts the list of what was saved to fit a reply beside the similar ones. It returns the list, and a note that
// says whether it was cut and then has the given notes.
func echo[T any](saved []T, similar []Similar, budget reply.Budget, notes []string) ([]T, string) {
	if similar != nil {
		budget.Spend(reply.JSONSize(similar))
		notes = append([]string{similarNote}, notes...)
	}
	note := reply.Clip(strings.Join(notes, " "), 400)
	shown := spendOn(&budget, saved)
	if omitted := len(saved) - len(shown); omitted > 0 {
		note = strings.TrimSpace(fmt.Sprintf("All were saved; %d more are not repeated here. %s", omitted, note))
	}
	return shown, note
}

// An Addition has new observations for one entity, and the earlier ones that they replace.
type Addition struct {
	EntityName string   `json:"entityName" audit:"digest"`
	Contents   []string `json:"contents" audit:"digest"`
	Supersedes []string `json:"supersedes,omitempty" help:"Its earlier observations that are no longer true" audit:"digest"` //nolint:lll // A tag cannot be split.
}

// Added says what each Addition added.
type Added struct {
	Results []AddedTo `json:"results"`
	Similar []Similar `json:"similar,omitempty"`
	Note    string    `json:"note,omitempty"`
}

// AddedTo lists one entity's new observations.
type AddedTo struct {
	EntityName string   `json:"entityName"`
	Added      []string `json:"addedObservations"`
}

// AddObservations saves all of the additions or none. Their entities must exist.
func (s *Service) AddObservations(ctx context.Context, client string, additions []Addition) (Added, error) {
	added := Added{Results: []AddedTo{}}
	err := s.save(ctx, client, func(saver *saver) error {
		for _, a := range additions {
			e, exists := findEntity(saver.Tx, a.EntityName)
			if !exists {
				return fmt.Errorf("nothing was saved, because an entity was not found; create_entities makes one\n"+
					"Entity with name %.200s not found", a.EntityName)
			}
			fresh, err := saver.observe(e, a.Contents)
			if err != nil {
				return err
			}
			if err := saver.supersede(e, a); err != nil {
				return err
			}
			added.Results = append(added.Results, AddedTo{EntityName: e.name, Added: fresh})
			saver.noteSimilar(e, fresh)
		}
		added.Similar = saver.similar
		return nil
	})
	added.Results, added.Note = echo(added.Results, added.Similar, s.budget, nil)
	return added, err
}

// supersede marks each observation that an addition supersedes as replaced by the most similar of its new ones.
func (s *saver) supersede(e entity, a Addition) error {
	for _, old := range slices.Compact(slices.Sorted(slices.Values(a.Supersedes))) {
		if len(a.Contents) == 0 || slices.Contains(a.Contents, old) {
			return errors.New("nothing was saved: supersedes needs a new observation in contents; " +
				"delete_observations removes one")
		}
		id := observationID(s.Tx, e, old)
		if id == 0 {
			return fmt.Errorf("nothing was saved: supersedes must quote an observation exactly, "+
				"as open_nodes gives it\n%.200q has none that reads %.500q", e.name, old)
		}
		newer := observationID(s.Tx, e, mostSimilar(old, a.Contents))
		s.Exec("UPDATE observations SET superseded_by = ? WHERE id = ?", newer, id)
		s.Unindex(documentID(observationKind, id))
	}
	return nil
}

// mostSimilar returns the first of the candidates that lacks the fewest of a text's terms. There must be one.
func mostSimilar(text string, candidates []string) string {
	terms := fulltext.Terms(text)
	lacking := func(candidate string) (count int) {
		present := fulltext.Terms(candidate)
		for _, term := range terms {
			if !slices.Contains(present, term) {
				count++
			}
		}
		return count
	}
	return slices.MinFunc(candidates, func(a, b string) int { return lacking(a) - lacking(b) })
}

// Related has the relations that are new.
type Related struct {
	Relations []Relation `json:"relations"`
	Note      string     `json:"note,omitempty"`
}

// relate saves a relation, and reports whether it was new.
func (s *saver) relate(r Relation) (isNew bool, err error) {
	if err := errors.Join(checkNames(r.From, r.Type), checkNames(r.To)); err != nil {
		return false, err
	}
	const insert = "INSERT INTO relations (source, target, type) VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING id"
	id := s.Int(insert, r.From, r.To, r.Type)
	reindex(s.Tx, relationKind, "id = ?", id)
	return id != 0, nil
}

// CreateRelations saves all of the relations or none, and returns those that were new.
func (s *Service) CreateRelations(ctx context.Context, client string, relations []Relation) (Related, error) {
	related := Related{Relations: []Relation{}}
	err := s.save(ctx, client, func(saver *saver) error {
		for _, r := range relations {
			r = withStoredNames(saver.Tx, r)
			isNew, err := saver.relate(r)
			if err != nil {
				return err
			}
			if isNew {
				related.Relations = append(related.Relations, r)
			}
		}
		return nil
	})
	related.Relations, related.Note = echo(related.Relations, nil, s.budget, nil)
	return related, err
}
