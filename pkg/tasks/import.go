package tasks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// maxID bounds an imported id, since a search takes memory for every id up to the highest.
const maxID = 10_000_000

// Imported counts the tasks in a file. Those that were Renumbered are also among the Added.
type Imported struct{ Added, Renumbered, AlreadyThere int }

// Import adds all of an export's tasks or none. It changes no task that is there, and takes a new id where one is in
// use.
func (s *Service) Import(ctx context.Context, content string) (counts Imported, err error) {
	records, err := parseRecords(content)
	if err != nil {
		return counts, err
	}
	err = s.db.Write(ctx, func(tx *store.Tx) (err error) {
		counts, err = addRecords(tx, records)
		return err
	})
	return counts, err
}

// parseRecords returns the records of an export, checked in all but their links. A record may lack an id.
func parseRecords(content string) (records []Record, err error) {
	seen := map[int64]bool{}
	err = textfile.JSONLines(content, func(r Record) error {
		if r.Version > exportVersion {
			return fmt.Errorf("it has format version %d; upgrade Drawbridge", r.Version)
		}
		if seen[r.ID] || r.ID < 0 || r.ID > maxID {
			return fmt.Errorf("the id %d is used twice, or is not between 1 and %d", r.ID, maxID)
		}
		if r.ID != 0 {
			seen[r.ID] = true
		}
		records = append(records, r)
		_, err := r.row()
		return err
	})
	return records, err
}

// row checks a record's fields, and returns them as a row that has no links.
func (r Record) row() (row, error) {
	checked := newRow()
	err := checked.setPlain(Fields{
		Title:       &r.Title,
		Description: &r.Description,
		Project:     &r.Project,
		Priority:    &r.Priority,
		Assignee:    &r.Assignee,
		Due:         &r.Due,
		Status:      new(cmp.Or(r.Status, Pending)),
		Labels:      &r.Labels,
		Progress:    &r.Progress,
	})
	return checked, err
}

// addRecords adds the records that are not in the store yet. It first places all those whose ids are free, then
// numbers the rest, and links them last.
func addRecords(tx *store.Tx, records []Record) (counts Imported, err error) {
	existing := loadIdentities(tx)
	// storedIDs maps the ids in the records to those in the store.
	storedIDs := map[int64]int64{}
	// addedAs has each record's id in the store, or zero if it was not added.
	addedAs := make([]int64, len(records))
	var displaced []int
	for i, r := range records {
		if id := existing.find(tx, r); id != 0 {
			storedIDs[r.ID] = id
			counts.AlreadyThere++
		} else if isFreeID(tx, r.ID) {
			addedAs[i] = insertRecord(tx, r.ID, r)
			storedIDs[r.ID] = addedAs[i]
		} else {
			displaced = append(displaced, i)
		}
	}
	for _, i := range displaced {
		r := records[i]
		addedAs[i] = insertRecord(tx, 0, r)
		storedIDs[r.ID] = addedAs[i]
		if r.ID != 0 {
			counts.Renumbered++
		}
	}
	counts.Added = len(records) - counts.AlreadyThere
	for i, r := range records {
		if addedAs[i] == 0 {
			continue
		}
		if err := link(tx, addedAs[i], r, storedIDs); err != nil {
			return counts, fmt.Errorf("task %d: %w", r.ID, err)
		}
	}
	return counts, nil
}

// An identity tells that two tasks are the same one, whatever their ids.
type identity struct {
	created int64
	title   string
}

// identities has the ids of the stored tasks with each identity.
type identities map[identity][]int64

// loadIdentities returns the identities of all the tasks in the store.
func loadIdentities(tx *store.Tx) identities {
	all := identities{}
	for scan := range tx.Rows("SELECT id, created, title FROM tasks ORDER BY id") {
		var id int64
		var key identity
		scan(&id, &key.created, &key.title)
		all[key] = append(all[key], id)
	}
	return all
}

// find returns the id of the stored task that a record describes, or zero if there is none.
func (all identities) find(tx *store.Tx, r Record) int64 {
	created := r.Created.UnixMilli()
	// A task with the same id and time of creation is the same one, even if it has been renamed.
	if !r.Created.IsZero() && tx.Int("SELECT 1 FROM tasks WHERE id = ? AND created = ?", r.ID, created) != 0 {
		return r.ID
	}
	same := all[identity{created: created, title: oneLine(r.Title)}]
	switch {
	case len(same) == 0:
		return 0
	case slices.Contains(same, r.ID):
		return r.ID
	}
	return same[0]
}

// isFreeID reports whether a task may take an id: it is not zero, and no task has it, not even a deleted one.
func isFreeID(tx *store.Tx, id int64) bool {
	return id != 0 && tx.Int("SELECT 1 FROM tasks WHERE id = ?1 UNION SELECT 1 FROM deleted WHERE id = ?1", id) == 0
}

// insertRecord adds a checked record with its history but without its links, under an id, or under a new one if that
// is zero. It returns the id.
func insertRecord(tx *store.Tx, id int64, r Record) int64 {
	checked, _ := r.row()
	created := cmp.Or(r.Created, time.Now())
	id = insert(tx, id, checked, created, cmp.Or(r.Updated, created))
	saveLists(tx, id, row{}, checked)
	for _, e := range r.History {
		insertEvent(tx, id, e)
	}
	index(tx, id, checked, latestNotes(tx, id))
	return id
}

// link sets a task's parent and dependencies to those in its record, by the ids that they have in the store.
func link(tx *store.Tx, id int64, r Record, storedIDs map[int64]int64) error {
	for _, other := range append([]int64{r.Parent}, r.DependsOn...) {
		if other != 0 && storedIDs[other] == 0 {
			return fmt.Errorf("it names task %d, which is not in the file", other)
		}
	}
	var links row
	if r.Parent != 0 {
		links.parent = storedIDs[r.Parent]
	}
	for _, needed := range r.DependsOn {
		if needed != 0 && !slices.Contains(links.needs, storedIDs[needed]) {
			links.needs = append(links.needs, storedIDs[needed])
		}
	}
	if err := checkCycles(tx, id, row{}, links); err != nil {
		return err
	}
	saveLists(tx, id, row{}, links)
	if links.parent != 0 {
		tx.Exec("UPDATE tasks SET parent = ? WHERE id = ?", links.parent, id)
		rollUp(tx, links.parent)
	}
	return nil
}
