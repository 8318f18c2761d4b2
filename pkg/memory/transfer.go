package memory

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A line is one line of the official server's file: an entity or a relation. That server ignores the history, which is
// ours.
type line struct {
	Type string `json:"type"`
	*Entity
	*Relation
	History []Source `json:"history,omitempty"`
}

// Export returns the graph in the format of the official server's file, and if asked with each observation's source.
func (s *Service) Export(ctx context.Context, withHistory bool) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := s.db.Read(ctx, func(tx *store.Tx) (err error) {
		for _, e := range entities(tx, "WHERE +deletion IS NULL ORDER BY id") {
			l := line{Type: "entity", Entity: new(e.with(observations(tx, e)))}
			if withHistory {
				l.History = sources(tx, entity{id: e.id}) // The line has the name, so its sources need not.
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

// Import merges the content of such a file into the graph: all of it, or none.
func (s *Service) Import(ctx context.Context, content string) (counts Imported, err error) {
	err = s.save(ctx, "import", func(saver *saver) error {
		saver.importing = true
		return textfile.JSONLines(content, func(raw json.RawMessage) error { return saver.importLine(raw, &counts) })
	})
	return counts, err
}

// importLine merges one line of a file into the graph, and adds what was new to the counts.
func (s *saver) importLine(raw json.RawMessage, counts *Imported) error {
	var l line
	strict := json.NewDecoder(bytes.NewReader(raw))
	strict.DisallowUnknownFields()
	if strict.Decode(&l) != nil {
		if err := json.Unmarshal(raw, &l); err != nil {
			return err
		}
		counts.Notes = append(counts.Notes, "fields that the official server also drops were left out")
	}
	switch kind := strings.ToLower(strings.TrimSpace(l.Type)); {
	case kind == "entity" && l.Entity != nil:
		return s.importEntity(*l.Entity, l.History, counts)
	case kind == "relation" && l.Relation != nil:
		isNew, err := s.relate(*l.Relation)
		if isNew {
			counts.Relations++
		}
		return err
	}
	return errors.New(`it is neither {"type":"entity","name":...} nor {"type":"relation","from":...}`)
}

// importEntity merges an entity and its history into the graph, and adds what was new to the counts.
func (s *saver) importEntity(given Entity, history []Source, counts *Imported) error {
	lastOldID := s.Int("SELECT coalesce(max(id), 0) FROM observations")
	saved, existed, err := s.create(given)
	if err != nil {
		return err
	}
	counts.Observations += len(saved.Observations)
	if !existed {
		counts.Entities++
	}
	if saved.Type != given.Type {
		note := fmt.Sprintf("%q keeps its type %q, not %q", saved.Name, saved.Type, given.Type)
		counts.Notes = append(counts.Notes, note)
	}
	if history != nil {
		e, _ := findExact(s.Tx, saved.Name)
		s.importHistory(e, history, lastOldID, existed)
	}
	return nil
}

// importHistory sets the sources of the observations that the import has added, whose ids are above lastOldID.
// Unless the entity existed before, it also adds the superseded observations.
func (s *saver) importHistory(e entity, history []Source, lastOldID int64, existed bool) {
	const (
		insertSuperseded = `INSERT INTO observations (entity, text, digest, saved, client, superseded_by)
			VALUES (?, ?, ?, 0, '', ?)`
		setSource = `UPDATE observations SET saved = ?, client = ?, confirmations = ?,
			confirmed = CASE WHEN NOT ? THEN ? END WHERE id = ?`
	)
	ids := map[string]int64{}
	// This goes from the newest, so that an observation has its id before the one that it supersedes needs that.
	for _, source := range slices.Backward(history) {
		var id int64
		if source.SupersededBy == nil {
			id = observationID(s.Tx, e, source.Text)
		} else if !existed {
			newer := max(ids[*source.SupersededBy], observationID(s.Tx, e, *source.SupersededBy))
			id = s.Insert(insertSuperseded, e.id, source.Text, digest(source.Text), newer)
		}
		ids[source.Text] = id
		if id > lastOldID {
			s.Exec(setSource, source.Saved.UnixMilli(), source.Client, max(source.Confirmations, 0),
				source.Confirmed.IsZero(), source.Confirmed.UnixMilli(), id)
			reindex(s.Tx, observationKind, "id = ?", id)
		}
	}
}
