package memory

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A line is one in the official server's file. That server ignores history, which is ours.
type line struct {
	Type string `json:"type"`
	*Entity
	*Relation
	History []Source `json:"history,omitempty"`
}

// Export gives the graph as the official server's file has it, and if asked with each observation's source.
func (s *Service) Export(ctx context.Context, withHistory bool) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := s.db.Read(ctx, func(tx *store.Tx) (err error) {
		for _, e := range entities(tx, "WHERE +deletion IS NULL ORDER BY id") {
			l := line{Type: "entity", Entity: &Entity{e.name, e.kind, observations(tx, e)}}
			if withHistory {
				l.History = sources(tx, entity{id: e.id})
			}
			err = errors.Join(err, encoder.Encode(l))
		}
		for _, r := range relations(tx, "true").inOrder() {
			err = errors.Join(err, encoder.Encode(line{Type: "relation", Relation: &r}))
		}
		return err
	})
	return out.Bytes(), err
}

// Imported counts what was new, and notes what could not be kept.
type Imported struct {
	Entities, Observations, Relations int
	Notes                             []string
}

// Import merges a whole file or none of it.
func (s *Service) Import(ctx context.Context, content string) (counts Imported, err error) {
	err = s.save(ctx, "import", func(saver *saver) error {
		saver.importing = true
		return textfile.JSONLines(content, func(raw json.RawMessage) error { return saver.importLine(raw, &counts) })
	})
	return counts, err
}

func (s *saver) importLine(raw json.RawMessage, counts *Imported) error {
	var l line
	strict := json.NewDecoder(bytes.NewReader(raw))
	if strict.DisallowUnknownFields(); strict.Decode(&l) != nil {
		if err := json.Unmarshal(raw, &l); err != nil {
			return err
		}
		counts.Notes = append(counts.Notes, "fields that the official server also drops were left out")
	}
	switch kind := strings.ToLower(strings.TrimSpace(l.Type)); {
	case kind == "relation" && l.Relation != nil:
		isNew, err := s.relate(*l.Relation)
		if isNew {
			counts.Relations++
		}
		return err
	case kind != "entity" || l.Entity == nil:
		return errors.New(`it is neither {"type":"entity","name":...} nor {"type":"relation","from":...}`)
	}
	before := s.Int("SELECT coalesce(max(id), 0) FROM observations")
	saved, existed, err := s.create(*l.Entity)
	if counts.Observations += len(saved.Observations); !existed {
		counts.Entities++
	}
	if saved.Type != l.Entity.Type {
		counts.Notes = append(
			counts.Notes,
			fmt.Sprintf("%q keeps its type %q, not %q", saved.Name, saved.Type, l.Entity.Type),
		)
	}
	if e, _ := named(s.Tx, saved.Name); l.History != nil {
		s.importHistory(e, l.History, before, existed)
	}
	return err
}

// importHistory touches only observations with an id above before.
func (s *saver) importHistory(e entity, history []Source, before int64, existed bool) {
	ids := map[string]int64{}
	for i := len(history) - 1; i >= 0; i-- { // the newer one comes later
		source := history[i]
		id := observationID(s.Tx, e, source.Text)
		if source.SupersededBy != nil {
			if id = 0; !existed {
				id = s.Insert(
					"INSERT INTO observations (entity, text, digest, saved, client, superseded_by) VALUES (?, ?, ?, 0, '', ?)",
					e.id,
					source.Text,
					digest(source.Text),
					max(ids[*source.SupersededBy], observationID(s.Tx, e, *source.SupersededBy)),
				)
			}
		}
		if ids[source.Text] = id; id > before {
			s.Exec(
				"UPDATE observations SET saved = ?, client = ?, confirmations = ?, confirmed = iif(?, NULL, ?) WHERE id = ?",
				source.Saved.UnixMilli(),
				source.Client,
				max(source.Confirmations, 0),
				source.Confirmed.IsZero(),
				source.Confirmed.UnixMilli(),
				id,
			)
			reindex(s.Tx, observationKind, "id = ?", id)
		}
	}
}
