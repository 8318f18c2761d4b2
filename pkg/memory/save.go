package memory

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

// A saver saves in one client's name.
type saver struct {
	*store.Tx
	client string
	// seen keeps an observation that one call has twice from confirming itself.
	seen map[int64]bool
	// importing leaves what is there already as it is.
	importing bool
}

func (s *Service) save(ctx context.Context, client string, do func(*saver) error) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		return do(&saver{Tx: tx, client: client, seen: map[int64]bool{}})
	})
}

func checkNames(names ...string) error {
	for _, name := range names {
		if len(name) > longestName {
			return fmt.Errorf("nothing was saved: a name or a type may have %d bytes", longestName)
		}
	}
	if strings.TrimSpace(names[0]) == "" {
		return errors.New("nothing was saved: a name is empty")
	}
	return nil
}

func digest(observation string) int64 {
	sum := fnv.New32a()
	sum.Write([]byte(observation))
	return int64(sum.Sum32())
}

func observationID(tx *store.Tx, e entity, observation string) int64 {
	return tx.Int(
		"SELECT id FROM observations WHERE entity = ? AND digest = ? AND text = ? AND"+live,
		e.id,
		digest(observation),
		observation,
	)
}

// observe gives the observations that are new. The others count as confirmed.
func (s *saver) observe(e entity, observations []string) (added []string, err error) {
	added = []string{}
	for _, observation := range observations {
		if len(observation) > longestObservation/6 && reply.JSONSize(observation) > longestObservation {
			return nil, fmt.Errorf(
				"nothing was saved: an observation may have %d KB as JSON; split it into several",
				longestObservation>>10,
			)
		}
		now := time.Now().UnixMilli()
		id := observationID(s.Tx, e, observation)
		switch {
		case id == 0:
			id = s.Insert(
				"INSERT INTO observations (entity, text, digest, saved, client) VALUES (?, ?, ?, ?, ?)",
				e.id,
				observation,
				digest(observation),
				now,
				s.client,
			)
			added = append(added, observation)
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

// create merges into an entity that exists, which keeps its type. It gives the entity with what was new.
func (s *saver) create(given Entity) (saved Entity, existed bool, err error) {
	if err := checkNames(given.Name, given.Type); err != nil {
		return saved, false, err
	}
	e, existed := named(s.Tx, given.Name)
	if !existed {
		e = entity{
			s.Insert("INSERT INTO entities (name, type) VALUES (?, ?)", given.Name, given.Type),
			given.Name,
			given.Type,
		}
		reindex(s.Tx, entityKind, "id = ?", e.id)
	}
	added, err := s.observe(e, given.Observations)
	return Entity{e.name, e.kind, added}, existed, err
}

// Created has the entities that are new, and those that gained observations.
type Created struct {
	Entities []Entity `json:"entities"`
	Note     string   `json:"note,omitempty"`
}

// CreateEntities saves all of them or none.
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
				notes = append(
					notes,
					fmt.Sprintf(
						"%q exists and keeps its type %q, not %q; its observations were merged.",
						e.Name,
						saved.Type,
						e.Type,
					),
				)
			}
		}
		return nil
	})
	created.Entities, created.Note = echo(created.Entities, s.budget, notes)
	return created, err
}

// echo cuts the list of what was saved to fit a reply.
func echo[T any](saved []T, room int, notes []string) ([]T, string) {
	note := reply.Clip(strings.Join(notes, " "), 400)
	for i, item := range saved {
		if room -= reply.JSONSize(item); room < 0 {
			return saved[:i], strings.TrimSpace(
				fmt.Sprintf("All were saved; %d more are not repeated here. %s", len(saved)-i, note),
			)
		}
	}
	return saved, note
}

// An Addition is observations for one entity.
type Addition struct {
	EntityName string   `json:"entityName" audit:"digest"`
	Contents   []string `json:"contents" audit:"digest"`
	Supersedes []string `json:"supersedes,omitempty" help:"Its earlier observations that are no longer true" audit:"digest"`
}

// Added says what each Addition added.
type Added struct {
	Results []AddedTo `json:"results"`
	Note    string    `json:"note,omitempty"`
}

// AddedTo is one entity's new observations.
type AddedTo struct {
	EntityName string   `json:"entityName"`
	Added      []string `json:"addedObservations"`
}

// AddObservations saves all of them or none.
func (s *Service) AddObservations(ctx context.Context, client string, additions []Addition) (Added, error) {
	added := Added{Results: []AddedTo{}}
	err := s.save(ctx, client, func(saver *saver) error {
		for _, a := range additions {
			e, exists := meant(saver.Tx, a.EntityName)
			if !exists {
				return notFound(a.EntityName)
			}
			fresh, err := saver.observe(e, a.Contents)
			if err == nil {
				err = saver.supersede(e, a)
			}
			if err != nil {
				return err
			}
			added.Results = append(added.Results, AddedTo{e.name, fresh})
		}
		return nil
	})
	added.Results, added.Note = echo(added.Results, s.budget, nil)
	return added, err
}

func (s *saver) supersede(e entity, a Addition) error {
	for _, old := range slices.Compact(slices.Sorted(slices.Values(a.Supersedes))) {
		id := observationID(s.Tx, e, old)
		switch {
		case len(a.Contents) == 0, slices.Contains(a.Contents, old):
			return errors.New(
				"nothing was saved: supersedes needs a new observation in contents; delete_observations removes one",
			)
		case id == 0:
			return fmt.Errorf(
				"nothing was saved: supersedes must quote an observation exactly, as open_nodes gives it\n%.200q has none that reads %.500q",
				e.name,
				old,
			)
		}
		terms := fulltext.Terms(old)
		unshared := func(observation string) int {
			theirs := fulltext.Terms(observation)
			return len(
				slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return slices.Contains(theirs, term) }),
			)
		}
		closest := slices.MinFunc(a.Contents, func(a, b string) int { return unshared(a) - unshared(b) })
		s.Exec("UPDATE observations SET superseded_by = ? WHERE id = ?", observationID(s.Tx, e, closest), id)
		s.Unindex(document(observationKind, id))
	}
	return nil
}

// Related has the relations that are new.
type Related struct {
	Relations []Relation `json:"relations"`
	Note      string     `json:"note,omitempty"`
}

func (s *saver) relate(r Relation) (isNew bool, err error) {
	if err := errors.Join(checkNames(r.From, r.Type), checkNames(r.To)); err != nil {
		return false, err
	}
	id := s.Int(
		"INSERT OR IGNORE INTO relations (source, target, type) VALUES (?, ?, ?) RETURNING id",
		r.From,
		r.To,
		r.Type,
	)
	reindex(s.Tx, relationKind, "id = ?", id)
	return id != 0, nil
}

// CreateRelations saves all of them or none.
func (s *Service) CreateRelations(ctx context.Context, client string, relations []Relation) (Related, error) {
	related := Related{Relations: []Relation{}}
	err := s.save(ctx, client, func(saver *saver) error {
		for _, r := range relations {
			r = spelt(saver.Tx, r)
			if isNew, err := saver.relate(r); err != nil {
				return err
			} else if isNew {
				related.Relations = append(related.Relations, r)
			}
		}
		return nil
	})
	related.Relations, related.Note = echo(related.Relations, s.budget, nil)
	return related, err
}
