package tasks

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// DefaultLimit is how many tasks a list has.
const DefaultLimit = 50

// A Filter picks tasks. What is empty does not narrow.
type Filter struct {
	Project, Status, Query, Label, Assignee string
	Ready                                   bool
	Limit, Offset                           int
}

// A Listing is a page of tasks.
type Listing struct {
	Tasks      []Task `json:"tasks"`
	Total      int    `json:"total"`
	NextOffset int    `json:"nextOffset,omitzero"`
}

// List puts open tasks first and the most urgent of those first, or with a query the best match.
func (s *Service) List(ctx context.Context, f Filter) (l Listing, err error) {
	const shortestTask = 50
	f.Limit = min(cmp.Or(f.Limit, DefaultLimit), s.budget/shortestTask)
	if f.Status != "" {
		if f.Status, err = ParseStatus(f.Status); err != nil {
			return l, err
		}
	}
	err = s.db.Read(ctx, func(tx *store.Tx) error {
		if strings.TrimSpace(f.Query) != "" {
			if l = f.search(tx, true); l.Total == 0 {
				l = f.search(tx, false)
			}
		} else {
			l = f.list(tx)
		}
		return nil
	})
	room := s.budget
	for i, t := range l.Tasks {
		// Escapes are rare, so the exact size is worked out only when it could matter.
		if most := 6*(len(t.Title)+len(t.Project)+len(t.Assignee)+len(strings.Join(t.Labels, " "))) + 300; most*(len(l.Tasks)-i) <= room {
			room -= most
		} else if room -= reply.JSONSize(
			t,
		); room < 0 {
			l.Tasks = l.Tasks[:i]
			break
		}
	}
	if end := f.Offset + len(l.Tasks); end < l.Total {
		l.NextOffset = end
	}
	return l, err
}

// where also reports whether the counts table has every column that it names.
func (f Filter) where() (condition string, args []any, isCounted bool) {
	condition, isCounted = "WHERE true", f.Label == "" && f.Assignee == ""
	for _, part := range [][2]string{
		{"project = ?", f.Project}, {"status = ?", f.Status},
		{"assignee != '' AND assignee = ?", f.Assignee}, {"id IN (SELECT task FROM labels WHERE label = ?)", f.Label},
	} {
		if value := oneLine(part[1]); value != "" {
			condition, args = condition+" AND "+part[0], append(args, value)
		}
	}
	if f.Ready {
		condition += " AND ready"
	}
	return condition, args, isCounted
}

func (f Filter) list(tx *store.Tx) (l Listing) {
	where, args, isCounted := f.where()
	count, source, order := "SELECT count(*) FROM tasks ", "", " ORDER BY done, priority, deadline, id"
	if isCounted {
		count = "SELECT sum(count) FROM counts "
	}
	if f.Ready && isCounted {
		source, order = readyIndex(oneLine(f.Project)), byUrgency
	}
	l.Total = int(tx.Int(count+where, args...))
	l.Tasks = query(tx, source+where+order+" LIMIT +? OFFSET +?", append(args, f.Limit, f.Offset)...)
	return l
}

func (f Filter) search(tx *store.Tx, allWords bool) (l Listing) {
	question := store.Question{Text: f.Query, Group: oneLine(f.Project), All: allWords}
	f.Project = ""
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
	if l.Total = answer.Total; isFiltered {
		ids = store.Column[int64](
			tx,
			"SELECT id FROM (SELECT value FROM json_each(?)) CROSS JOIN tasks INDEXED BY tasks_to_filter ON id = value "+where,
			append([]any{store.List(ids)}, args...)...) // a cross join keeps the order of its left side
		l.Total = len(ids)
	}
	ids = ids[min(f.Offset, len(ids)):min(f.Offset+f.Limit, len(ids))]
	l.Tasks = query(tx, "WHERE id IN (SELECT value FROM json_each(?))", store.List(ids))
	slices.SortFunc(l.Tasks, func(a, b Task) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	return l
}
