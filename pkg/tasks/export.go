package tasks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// exportVersion is the version of the format that Export writes, and the newest that Import reads.
const exportVersion = 1

// A Record is a task as it is exported. docs/formats.md gives the format.
type Record struct {
	Version     int       `json:"v"`
	ID          int64     `json:"id"`
	Title       string    `json:"title"`
	Description string    `json:"description,omitempty"`
	Project     string    `json:"project,omitempty"`
	Priority    string    `json:"priority"`
	Status      string    `json:"status"`
	Assignee    string    `json:"assignee,omitempty"`
	Due         string    `json:"due,omitempty"`
	Labels      []string  `json:"labels,omitempty"`
	Parent      int64     `json:"parent,omitempty"`
	DependsOn   []int64   `json:"dependsOn,omitempty"`
	Progress    int       `json:"progress,omitempty"`
	Created     time.Time `json:"created"`
	Updated     time.Time `json:"updated"`
	History     []Event   `json:"history,omitempty"`
}

// export returns the record of a task that exists.
func export(tx *store.Tx, id int64) Record {
	r := load(tx, id)
	timeIn := func(column string) time.Time {
		return time.UnixMilli(tx.Int("SELECT "+column+" FROM tasks WHERE id = ?", id)).UTC()
	}
	return Record{
		Version:     exportVersion,
		ID:          id,
		Title:       r.title,
		Description: r.description,
		Project:     r.project,
		Priority:    priorities[r.priority],
		Status:      r.status,
		Assignee:    r.assignee,
		Due:         r.due,
		Labels:      r.labels,
		Parent:      r.parent,
		DependsOn:   r.needs,
		Progress:    int(r.progress),
		Created:     timeIn("created"),
		Updated:     timeIn("updated"),
		History:     history(tx, id),
	}
}

// Export returns every task as a line of JSON, in order of id.
func (s *Service) Export(ctx context.Context) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	noteErr := s.noteEndedJobs(ctx)
	err := s.db.Read(ctx, func(tx *store.Tx) (err error) {
		for _, id := range store.Column[int64](tx, "SELECT id FROM tasks ORDER BY id") {
			err = errors.Join(err, encoder.Encode(export(tx, id)))
		}
		return err
	})
	return out.Bytes(), errors.Join(noteErr, err)
}
