package tasks

import (
	"context"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A Detail is all that is known of a task. Each of its lists of tasks has the first maxBriefs, or fewer if those would
// not fit.
type Detail struct {
	Task
	Description string  `json:"description,omitempty"`
	DependsOn   []int64 `json:"dependsOn,omitempty"`
	// BlockedBy has the dependencies that are not done, and Blocks the tasks that depend on this one.
	BlockedBy    []Brief `json:"blockers,omitempty"`
	Blocks       []Brief `json:"blocks,omitempty"`
	Subtasks     []Brief `json:"subtasks,omitempty"`
	SubtaskCount int64   `json:"subtaskCount,omitzero"`
	Job          *Job    `json:"job,omitzero"`
	History      []Event `json:"history"`
	// NextOffset is set if there are earlier events.
	NextOffset int `json:"nextOffset,omitzero"`
}

// Get returns a task with its latest history. The offset counts events back from the latest; with one above zero, Get
// returns only the task's summary and its earlier events.
func (s *Service) Get(ctx context.Context, id string, offset int) (d Detail, err error) {
	if err := s.noteEndedJobs(ctx); err != nil {
		return d, err
	}
	var events []Event
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		t, err := find(tx, id)
		if err != nil {
			return err
		}
		d = Detail{Task: t}
		if offset <= 0 {
			s.fillDetail(tx, &d)
		}
		events = history(tx, t.ID)
		return nil
	})
	if err != nil {
		return Detail{}, err
	}
	if d.JobID != 0 && offset <= 0 {
		d.Job = s.job(d.storedJob)
	}
	d.History = []Event{}
	d.shortenLists(s.budget)
	events = events[:max(len(events)-offset, 0)]
	d.addHistory(events, offset, s.budget-reply.Budget(reply.JSONSize(d)))
	return d, nil
}

// fillDetail adds a task's description, and the tasks around it, to a Detail that has only its summary.
func (s *Service) fillDetail(tx *store.Tx, d *Detail) {
	r := load(tx, d.ID)
	d.Description = s.clipDescription(r.description)
	d.DependsOn = r.needs
	d.BlockedBy = briefs(tx, "id IN (SELECT needs FROM dependencies WHERE task = ?) AND NOT +done", d.ID)
	d.Blocks = briefs(tx, "id IN (SELECT task FROM dependencies WHERE needs = ?)", d.ID)
	d.Subtasks = briefs(tx, "parent = ?", d.ID)
	d.SubtaskCount = tx.Int("SELECT count(*) FROM tasks WHERE parent = ?", d.ID)
}

// shortenLists about halves the lists of tasks, again and again, until the Detail fits the budget or they are empty.
func (d *Detail) shortenLists(budget reply.Budget) {
	for _, limit := range []int{19, 8, 2, 0} {
		if reply.JSONSize(d) <= int(budget) {
			return
		}
		d.BlockedBy = d.BlockedBy[:min(len(d.BlockedBy), limit)]
		d.Blocks = d.Blocks[:min(len(d.Blocks), limit)]
		d.Subtasks = d.Subtasks[:min(len(d.Subtasks), limit)]
	}
}

// addHistory adds the latest of the events that fit the budget, oldest first, and sets NextOffset if some are left.
// If not even the latest fits, it is shortened.
func (d *Detail) addHistory(events []Event, offset int, budget reply.Budget) {
	for _, e := range slices.Backward(events) {
		isFirst := len(d.History) == 0
		if isFirst && offset > 0 && reply.JSONSize(e) > int(budget) { // No page has more room than this one.
			size := int(budget)/2 - 200
			e.Change = clipJSON(e.Change, size)
			e.Note = clipJSON(e.Note, size)
		}
		if !budget.Spend(reply.JSONSize(e)) {
			if !isFirst || offset > 0 {
				d.NextOffset = offset + len(d.History)
				break
			}
			e.Change = reply.Clip(e.Change, 100)
			e.Note = reply.Clip(e.Note, 100)
			budget = 0
		}
		d.History = append(d.History, e)
	}
	slices.Reverse(d.History)
}

// clipDescription cuts a description to half a reply. Only one that is mostly characters which JSON must escape is
// that long.
func (s *Service) clipDescription(text string) string { return clipJSON(text, int(s.budget)/2) }

// clipJSON cuts text so that its JSON string takes at most limit bytes. Unlike reply.FitJSON, it marks the cut.
func clipJSON(text string, limit int) string {
	for size := reply.JSONSize(text); size > limit; size = reply.JSONSize(text) {
		text = reply.Clip(text, len(text)*limit/size-len("…")-1)
	}
	return text
}
