package undo

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// An Entry is one change, as people and models are shown it.
type Entry struct {
	ID    string    `json:"changeId"`
	Time  time.Time `json:"time"`
	Tool  string    `json:"tool"`
	Paths []string  `json:"paths"`
	// Job is the id of the relayed job that made the change, if one did.
	Job string `json:"job,omitempty"`
	// Command is the line that made the change, if a command did. Summary counts what that changed, or the members of
	// a group.
	Command string `json:"command,omitempty"`
	Summary string `json:"summary,omitempty"`
	// UndoesPartOf is the change of which this one took back a file or a folder.
	UndoesPartOf string `json:"undoesPartOf,omitempty"`
	// Undoes is the change that this one took back, and UndoneBy the one that took this one back.
	Undoes   string `json:"undoes,omitempty"`
	UndoneBy string `json:"undoneBy,omitempty"`
	// Incomplete marks a change that was cut short and could not be rolled back.
	Incomplete bool `json:"incomplete,omitzero"`
	// Dropped marks a change whose kept files the person has erased, and which so cannot be undone.
	Dropped bool `json:"dropped,omitzero"`

	id       int64
	change   *change
	arrivals []arrival
	// redo is the change that brought this one back after an undo. It holds what an undo needs now.
	redo *Entry
	// undoneParts are the paths of this change that have been taken back by themselves.
	undoneParts []string
}

// Folders returns the allowed folders that the change was made in.
func (e Entry) Folders() []string { return e.change.Roots }

// Touches reports whether the change was to a resolved path, to something below it, or to a folder above it.
func (e Entry) Touches(path string) bool {
	return slices.ContainsFunc(e.Paths, func(changed string) bool {
		return policy.Within(path, changed) || policy.Within(changed, path)
	})
}

// Latest reports whether an undo with no id may choose this change. Passing over
// undos makes repeated calls walk back through history, and not flip one change.
func (e Entry) Latest() bool {
	return e.Undoes == "" && e.UndoesPartOf == "" && e.UndoneBy == "" && !e.effective().Dropped
}

// effective returns the change that an undo of e would take back: its latest redo, or else e itself.
func (e Entry) effective() *Entry { return cmp.Or(e.redo, &e) }

// History returns the changes in the store under DRAWBRIDGE_HOME, newest first, whatever any policy says.
func History(home string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		all, err := segments(Dir(home))
		if err != nil {
			yield(Entry{}, err)
			return
		}
		ends := map[int64]record{}    // The last record with an End, by the id of its change.
		undos := map[int64]*Entry{}   // The latest undo, by the id of the change that it took back.
		parts := map[int64][]string{} // The parts that are undone, by the id of their change.
		for _, seg := range slices.Backward(all) {
			for r, err := range seg.records() {
				if err != nil {
					yield(Entry{}, err)
					return
				}
				end, ended := ends[r.ID]
				if !ended && r.End != "" {
					ends[r.ID] = r
				}
				if r.Change == nil || (end.End != endDone && end.End != endIncomplete) {
					continue
				}
				e := newEntry(r, end, undos, parts)
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}

// newEntry returns the Entry for a change's first and last record. It must be called for the newest change first,
// since it learns from undos and parts what later changes took back, and adds to them what this one takes back.
func newEntry(r, end record, undos map[int64]*Entry, parts map[int64][]string) Entry {
	e := Entry{
		ID:         FormatID(r.ID),
		Time:       r.Time.Truncate(time.Second),
		Tool:       r.Change.Tool,
		Paths:      r.Change.paths(),
		Job:        r.Change.Job,
		Undoes:     FormatID(r.Change.Undoes),
		Incomplete: end.End == endIncomplete,
		Dropped:    end.Dropped,
		id:         r.ID,
		change:     r.Change,
		arrivals:   end.Arrivals,

		UndoesPartOf: FormatID(r.Change.PartOf),
		undoneParts:  parts[r.ID],
	}
	if command := r.Change.Command; command != nil {
		e.Command, e.Summary = command.Line, command.Summary
	}
	if undo := undos[e.id]; undo != nil {
		if undo.UndoneBy == "" {
			e.UndoneBy = undo.ID
		} else if redo := undos[undo.id]; redo != nil { // A group whose members were redone one by one has none.
			e.redo = cmp.Or(redo.redo, redo)
		}
	}
	if group := r.Change.Group; group != nil {
		e.Summary = group.summary()
		e.UndoneBy = cmp.Or(e.UndoneBy, FormatID(group.lastUndoOf(undos)))
	}
	if target := r.Change.Undoes; target != 0 && !e.Incomplete && undos[target] == nil {
		undos[target] = &e
	}
	if whole := r.Change.PartOf; whole != 0 && e.UndoneBy == "" && !e.Incomplete {
		parts[whole] = append(parts[whole], r.Change.Part)
	}
	return e
}

// Since returns the changes that must be undone, in this order, to bring back the files as they were after the change
// with this id.
func Since(home, id string) (later []Entry, err error) {
	last, err := find(context.Background(), home, id, func(Entry) bool { return false })
	if err != nil {
		return nil, err
	}
	later, err = changesAfter(home, last.id)
	// An undo of one of these changes goes with that change, and a group with its members.
	later = slices.DeleteFunc(later, func(e Entry) bool {
		return e.UndoneBy != "" || max(e.change.Undoes, e.change.PartOf) > last.id || e.IsGroup()
	})
	sortForUndo(later)
	return later, err
}

// changesAfter returns the changes with a higher id than this, newest first.
func changesAfter(home string, id int64) (later []Entry, err error) {
	for e, err := range History(home) {
		if err != nil || e.id <= id {
			return later, err
		}
		later = append(later, e)
	}
	return later, nil
}

// sortForUndo puts changes in the order in which they must be undone. One that was redone counts from its redo.
func sortForUndo(changes []Entry) {
	slices.SortFunc(changes, func(a, b Entry) int { return cmp.Compare(b.effective().id, a.effective().id) })
}

// FormatID returns a change's id as text, or "" for the id zero, which no change has.
func FormatID(id int64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(id, 10)
}
