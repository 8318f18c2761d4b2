package tasks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// DefaultLimit is how many tasks a list has, unless its filter has a limit.
const DefaultLimit = 50

// A Filter selects tasks, and a page of them. An empty field does not narrow the selection.
type Filter struct {
	Project, Status, Query, Label, Assignee string
	// DueBefore is a date or a time. A task that is due on that day, or at that time, is not before it.
	DueBefore     string
	Ready         bool
	Limit, Offset int
}

// A Listing is a page of tasks.
type Listing struct {
	Tasks      []Task `json:"tasks"`
	Total      int    `json:"total"`
	NextOffset int    `json:"nextOffset,omitzero"`
	Note       string `json:"note,omitempty"`
}

// List returns a page of the tasks that a filter selects: open tasks first, and the most urgent of those first. With a
// query the best match comes first, and a task needs all of the query's words, unless none has them all. Then
// one word is enough, or being close in meaning.
func (s *Service) List(ctx context.Context, f Filter) (l Listing, err error) {
	const minTaskBytes = 50
	f.Limit = min(cmp.Or(f.Limit, DefaultLimit), int(s.budget)/minTaskBytes)
	if f.Status != "" {
		f.Status, err = ParseStatus(f.Status)
		if err != nil {
			return l, err
		}
	}
	if _, _, err := parseDue(f.DueBefore); err != nil {
		return l, fmt.Errorf("dueBefore is wrong: %w", err)
	}
	hasQuery := strings.TrimSpace(f.Query) != ""
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		if hasQuery {
			l = f.search(tx, store.Question{All: true})
		} else {
			l = f.list(tx)
		}
		return nil
	})
	if err == nil && hasQuery && l.Total == 0 {
		l, err = s.searchLoosely(ctx, f)
	}
	l.Tasks = tasksWithin(s.budget, l.Tasks)
	if end := f.Offset + len(l.Tasks); end < l.Total {
		l.NextOffset = end
	}
	return l, err
}

// searchLoosely returns the tasks that have any word of a filter's query, or are like it in meaning.
func (s *Service) searchLoosely(ctx context.Context, f Filter) (l Listing, err error) {
	const minSimilarity = 0.3
	vector, note := s.embedder.Ask(ctx, f.Query)
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		l = f.search(tx, store.Question{Meaning: vector, MinSimilarity: minSimilarity})
		return nil
	})
	if l.Total == 0 {
		note = strings.TrimSpace("No task matches. Try other words, or fewer filters. " + note)
	}
	l.Note = note
	return l, err
}

// tasksWithin returns the first tasks that fit in a budget. Unlike reply.Page, which encodes every item to measure it,
// it goes by an upper bound for as long as the rest of the list would fit at that size.
func tasksWithin(budget reply.Budget, tasks []Task) []Task {
	const maxEscapeBytes, otherFieldBytes = 6, 300
	for i, t := range tasks {
		textBytes := len(t.Title) + len(t.Project) + len(t.Assignee) + len(strings.Join(t.Labels, " "))
		size := maxEscapeBytes*textBytes + otherFieldBytes
		if size*(len(tasks)-i) > int(budget) {
			size = reply.JSONSize(t)
		}
		if !budget.Spend(size) {
			return tasks[:i]
		}
	}
	return tasks
}

// where returns the filter, apart from its query, as an SQL clause with its arguments. It also reports whether the
// counts table has every column that the clause names.
func (f Filter) where() (condition string, args []any, isCounted bool) {
	condition = "WHERE true"
	require := func(test, value string) {
		if value := oneLine(value); value != "" {
			condition += " AND " + test
			args = append(args, value)
		}
	}
	require(store.InAnyCase("project"), f.Project)
	require("status = ?", f.Status)
	require("assignee != '' AND "+store.InAnyCase("assignee"), f.Assignee)
	require("id IN (SELECT task FROM labels WHERE "+store.InAnyCase("label")+")", f.Label)
	if f.Ready {
		condition += " AND ready"
	}
	due, deadline, _ := parseDue(f.DueBefore) // List has checked it.
	if day, err := time.ParseInLocation(time.DateOnly, due, time.Local); err == nil {
		deadline = day.UnixMilli()
	}
	if due != "" {
		condition, args = condition+" AND deadline < ?", append(args, deadline)
	}
	return condition, args, f.Label == "" && f.Assignee == "" && due == ""
}

// list returns the page for a filter that has no query.
func (f Filter) list(tx *store.Tx) (l Listing) {
	where, args, isCounted := f.where()
	count := "SELECT count(*) FROM tasks "
	if isCounted {
		count = "SELECT sum(count) FROM counts "
	}
	clauses := where + openFirst
	if f.Ready && isCounted {
		clauses = readyIndex(oneLine(f.Project)) + where + byUrgency
	}
	l.Total = int(tx.Int(count+where, args...))
	l.Tasks = queryTasks(tx, clauses+" LIMIT +? OFFSET +?", append(args, f.Limit, f.Offset)...)
	return l
}

// search returns the page for a filter that has a query. The question says how that has to match.
func (f Filter) search(tx *store.Tx, question store.Question) (l Listing) {
	question.Text, question.Group = f.Query, oneLine(f.Project)
	if question.Meaning == nil {
		f.Project = "" // The index of words keeps to the project.
	}
	where, args, _ := f.where()
	isFiltered := f.Ready || args != nil
	if !isFiltered {
		question.Limit = f.Offset + f.Limit
	}
	answer := tx.Search(question)
	ids := make([]int64, len(answer.Hits))
	for i, hit := range answer.Hits {
		ids[i] = hit.ID
	}
	l.Total = answer.Total
	if isFiltered {
		const join = "SELECT id FROM (SELECT value FROM json_each(?)) AS hits " +
			"CROSS JOIN tasks INDEXED BY tasks_to_filter ON id = value "
		passing := store.Column[int64](tx, join+where, append([]any{store.ListOf(ids)}, args...)...)
		slices.Sort(passing)
		ids = slices.DeleteFunc(ids, func(id int64) bool {
			_, passes := slices.BinarySearch(passing, id)
			return !passes
		})
		l.Total = len(ids)
	}
	ids = ids[min(f.Offset, len(ids)):min(f.Offset+f.Limit, len(ids))]
	l.Tasks = queryTasks(tx, "WHERE id"+inList, store.ListOf(ids))
	slices.SortFunc(l.Tasks, func(a, b Task) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	return l
}
