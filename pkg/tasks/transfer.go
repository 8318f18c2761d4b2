package tasks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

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

// deleted is a task that was set aside, with the tasks that pointed to it.
type deleted struct {
	Record               Record
	Dependents, Subtasks []int64
}

func export(tx *store.Tx, id int64) Record {
	r := load(tx, id)
	at := func(column string) time.Time {
		return time.UnixMilli(tx.Int("SELECT "+column+" FROM tasks WHERE id = ?", id)).UTC()
	}
	return Record{
		exportVersion, id, r.title, r.description, r.project, priorities[r.priority], r.status, r.assignee, r.due,
		r.labels, r.parent, r.needs, int(r.progress), at("created"), at("updated"), history(tx, id),
	}
}

// Export gives every task, a line each.
func (s *Service) Export(ctx context.Context) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := errors.Join(s.noteEndedJobs(ctx), s.db.Read(ctx, func(tx *store.Tx) (err error) {
		for _, id := range store.Column[int64](tx, "SELECT id FROM tasks ORDER BY id") {
			err = errors.Join(err, encoder.Encode(export(tx, id)))
		}
		return err
	}))
	return out.Bytes(), err
}

// Imported counts the tasks in a file.
type Imported struct{ Added, Renumbered, AlreadyThere int }

// Import adds all of a file's tasks or none. It changes no task that is there, and gives a new id where one is taken.
func (s *Service) Import(ctx context.Context, content string) (counts Imported, err error) {
	var records []Record
	inFile := map[int64]bool{}
	err = textfile.JSONLines(content, func(r Record) error {
		const largestID = 10_000_000 // the index has a slot for each
		switch _, err := r.row(); {
		case r.Version > exportVersion:
			return fmt.Errorf("it has format version %d; upgrade Drawbridge", r.Version)
		case inFile[r.ID], r.ID < 0, r.ID > largestID:
			return fmt.Errorf("the id %d is used twice, or is not between 1 and %d", r.ID, largestID)
		default:
			records, inFile[r.ID] = append(records, r), r.ID != 0
			return err
		}
	})
	if err != nil {
		return counts, err
	}
	err = s.db.Write(ctx, func(tx *store.Tx) (err error) {
		counts, err = add(tx, records)
		return err
	})
	return counts, err
}

func (r Record) row() (row, error) {
	checked := newRow()
	err := checked.setPlain(Fields{
		Title: &r.Title, Description: &r.Description, Project: &r.Project, Priority: &r.Priority, Assignee: &r.Assignee,
		Due: &r.Due, Status: new(cmp.Or(r.Status, Pending)), Labels: &r.Labels, Progress: &r.Progress,
	})
	return checked, err
}

// add keeps every id that is free, and then numbers the rest.
func add(tx *store.Tx, records []Record) (counts Imported, err error) {
	type identity struct {
		created int64
		title   string
	}
	here := map[identity][]int64{}
	for row := range tx.Rows("SELECT id, created, title FROM tasks") {
		var id int64
		var known identity
		row(&id, &known.created, &known.title)
		here[known] = append(here[known], id)
	}
	ids, placed := map[int64]int64{}, make([]int64, len(records))
	var displaced []int
	place := func(i int, id int64) {
		r := records[i]
		checked, _ := r.row()
		created := cmp.Or(r.Created, time.Now())
		placed[i] = insert(tx, id, checked, created, cmp.Or(r.Updated, created))
		saveLists(tx, placed[i], row{}, checked)
		for _, e := range r.History {
			tx.Exec(
				"INSERT INTO history VALUES (?, ?, ?, ?, ?)",
				placed[i],
				e.At.UnixMilli(),
				e.Client,
				e.Change,
				e.Note,
			)
		}
		index(tx, placed[i], checked, latestNotes(tx, placed[i]))
		ids[r.ID] = placed[i]
		counts.Added++
	}
	for i, r := range records {
		switch same := here[identity{r.Created.UnixMilli(), oneLine(r.Title)}]; {
		case !r.Created.IsZero() && tx.Int("SELECT created FROM tasks WHERE id = ?", r.ID) == r.Created.UnixMilli(): // it may have been renamed
			ids[r.ID] = r.ID
			counts.AlreadyThere++
		case len(same) > 0:
			ids[r.ID] = same[max(slices.Index(same, r.ID), 0)]
			counts.AlreadyThere++
		case r.ID == 0 || tx.Int("SELECT 1 FROM tasks WHERE id = ?1 UNION SELECT 1 FROM deleted WHERE id = ?1", r.ID) != 0:
			displaced = append(displaced, i)
		default:
			place(i, r.ID)
		}
	}
	for _, i := range displaced {
		if place(i, 0); records[i].ID != 0 {
			counts.Renumbered++
		}
	}
	for i, r := range records {
		if placed[i] != 0 {
			if err := link(tx, placed[i], r, ids); err != nil {
				return counts, fmt.Errorf("task %d: %w", r.ID, err)
			}
		}
	}
	return counts, nil
}

// link gives a task its parent and dependencies, by the ids that those now have.
func link(tx *store.Tx, id int64, r Record, ids map[int64]int64) error {
	var links row
	for i, other := range append([]int64{r.Parent}, r.DependsOn...) {
		switch {
		case other == 0:
		case ids[other] == 0:
			return fmt.Errorf("it names task %d, which is not in the file", other)
		case i == 0:
			links.parent = ids[other]
		case !slices.Contains(links.needs, ids[other]):
			links.needs = append(links.needs, ids[other])
		}
	}
	if err := checkCycles(tx, id, row{}, links); err != nil {
		return err
	}
	if saveLists(tx, id, row{}, links); links.parent != 0 {
		tx.Exec("UPDATE tasks SET parent = ? WHERE id = ?", links.parent, id)
		rollUp(tx, links.parent)
	}
	return nil
}

// Deleted gives the tasks that can be restored.
func (s *Service) Deleted(ctx context.Context) (found []Brief, err error) {
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		for row := range tx.Rows("SELECT id, record ->> '$[0].Record.title', record ->> '$[0].Record.status' FROM deleted ORDER BY id") {
			var b Brief
			row(&b.ID, &b.Title, &b.Status)
			found = append(found, b)
		}
		return nil
	})
	return found, err
}

// Restore brings a deleted task back, with those of its links that still can be.
func (s *Service) Restore(ctx context.Context, client string, id int64) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		var kept [1]deleted
		if json.Unmarshal([]byte(tx.Text("DELETE FROM deleted WHERE id = ? RETURNING record", id)), &kept) != nil {
			return fmt.Errorf("task %d is not among the deleted", id)
		}
		r, bare := kept[0].Record, kept[0].Record
		bare.Parent, bare.DependsOn = 0, nil
		if _, err := add(tx, []Record{bare}); err != nil {
			return err
		}
		record(tx, id, client, "restored", "")
		said := func(id int64) *string { return new(strconv.FormatInt(id, 10)) }
		// One that is gone, or would now make a cycle, is refused before anything is written.
		depend := func(task, needs int64) {
			all := []string{*said(needs)}
			for _, other := range load(tx, task).needs {
				all = append(all, *said(other))
			}
			_, _ = s.update(tx, client, task, Fields{DependsOn: &all})
		}
		_, _ = s.update(tx, client, id, Fields{Parent: said(r.Parent)})
		for _, needed := range r.DependsOn {
			depend(id, needed)
		}
		for _, dependent := range kept[0].Dependents {
			depend(dependent, id)
		}
		for _, subtask := range kept[0].Subtasks {
			if load(tx, subtask).parent == r.Parent {
				_, _ = s.update(tx, client, subtask, Fields{Parent: said(id)})
			}
		}
		return nil
	})
}
