package tasks

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// Limits in bytes, and in items.
const (
	longestTitle, longestName, longestText = 1000, 200, 20_000
	mostLabels, mostDependencies           = 50, 1000
)

var (
	priorities = []string{"critical", "high", "medium", "low", "backlog"}
	statuses   = []string{Pending, InProgress, Completed, Failed, Cancelled}
)

const (
	usualPriority = 2
	noDeadline    = math.MaxInt64
)

// Fields are what to set on a task. nil leaves one as it is, and an empty value clears it.
type Fields struct {
	Title, Description, Project, Priority, Assignee, Due, Status, Parent, JobID *string
	Labels, DependsOn                                                           *[]string
	Progress                                                                    *int
	Note                                                                        string
}

// A row is a task's stored fields, checked.
type row struct {
	title, description, project, status, assignee, due string
	priority, deadline, parent, progress, job          int64
	labels                                             []string
	needs                                              []int64
}

func load(tx *store.Tx, id int64) (r row) {
	for scan := range tx.Rows(`SELECT title, description, project, status, assignee, due, priority, deadline, coalesce(parent, 0), progress, coalesce(job, 0)
		FROM tasks WHERE id = ?`, id) {
		scan(
			&r.title,
			&r.description,
			&r.project,
			&r.status,
			&r.assignee,
			&r.due,
			&r.priority,
			&r.deadline,
			&r.parent,
			&r.progress,
			&r.job,
		)
	}
	r.labels = store.Column[string](tx, "SELECT label FROM labels WHERE task = ?", id)
	r.needs = store.Column[int64](tx, "SELECT needs FROM dependencies WHERE task = ?", id)
	return r
}

func tooLong(name string, limit int) error {
	return fmt.Errorf("%s may have %d bytes, and fewer if many must be escaped in JSON", name, limit)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// setPlain takes the fields that name no other task.
func (r *row) setPlain(f Fields) (err error) {
	for _, field := range []struct {
		name     string
		from, to *string
		limit    int
	}{
		{"title", f.Title, &r.title, longestTitle}, {"description", f.Description, &r.description, longestText},
		{"project", f.Project, &r.project, longestName}, {"assignee", f.Assignee, &r.assignee, longestName}, {"note", &f.Note, new(string), longestText},
	} {
		if field.from == nil {
			continue
		}
		if *field.to = *field.from; field.limit < longestText {
			*field.to = oneLine(*field.from)
		}
		if len(*field.to) > field.limit ||
			(len(*field.to) > field.limit/6 && reply.JSONSize(*field.to) > field.limit*9/8) {
			return tooLong(field.name, field.limit)
		}
	}
	if r.title == "" {
		return errors.New("a task needs a title")
	}
	if f.Priority != nil {
		r.priority, err = parsePriority(*f.Priority)
	}
	if f.Status != nil && err == nil {
		r.status, err = ParseStatus(*f.Status)
	}
	if f.Due != nil && err == nil {
		r.due, r.deadline, err = parseDue(*f.Due)
	}
	if f.Labels != nil && err == nil {
		r.labels, err = parseLabels(*f.Labels)
	}
	if f.Progress != nil {
		r.progress = int64(min(max(*f.Progress, 0), 100))
	}
	return err
}

// setLinks takes the parent and the dependencies, which must exist.
func (r *row) setLinks(tx *store.Tx, f Fields) error {
	if f.Parent != nil {
		if r.parent = 0; strings.TrimSpace(*f.Parent) != "" && *f.Parent != "0" {
			parent, err := find(tx, *f.Parent)
			if err != nil {
				return err
			}
			if r.parent = parent.ID; f.Project == nil && r.project == "" {
				r.project = parent.Project
			}
		}
	}
	if f.DependsOn == nil {
		return nil
	}
	if len(*f.DependsOn) > mostDependencies {
		return fmt.Errorf("a task may depend on %d others", mostDependencies)
	}
	r.needs = nil
	for _, said := range *f.DependsOn {
		needed, err := find(tx, said)
		if err != nil {
			return err
		}
		r.needs = append(r.needs, needed.ID)
	}
	slices.Sort(r.needs)
	r.needs = slices.Compact(r.needs)
	return nil
}

func parsePriority(said string) (int64, error) {
	said = strings.ToLower(strings.TrimSpace(said))
	if name, isAlias := map[string]string{"": "medium", "normal": "medium", "urgent": "critical", "highest": "critical", "lowest": "backlog"}[said]; isAlias {
		said = name
	}
	rank, err := strconv.Atoi(strings.TrimPrefix(said, "p"))
	if err != nil {
		rank = slices.Index(priorities, said)
	}
	if rank < 0 || rank >= len(priorities) {
		return 0, fmt.Errorf("priority must be one of %s, or 0 to 4 in that order", strings.Join(priorities, ", "))
	}
	return int64(rank), nil
}

// ParseStatus also takes other spellings, such as "In progress" and "done".
func ParseStatus(said string) (string, error) {
	said = strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(said)))
	if status, isAlias := map[string]string{"done": Completed, "complete": Completed, "canceled": Cancelled, "todo": Pending}[said]; isAlias {
		return status, nil
	}
	if !slices.Contains(statuses, said) {
		return "", fmt.Errorf("status must be one of %s", strings.Join(statuses, ", "))
	}
	return said, nil
}

// parseDue takes a day to last until its end, in this machine's time zone.
func parseDue(said string) (due string, deadline int64, err error) {
	if said = strings.ToUpper(strings.TrimSpace(said)); said == "" {
		return "", noDeadline, nil
	}
	said = strings.Replace(strings.ReplaceAll(said, "/", "-"), " ", "T", 1)
	if day, err := time.ParseInLocation("2006-1-2", said, time.Local); err == nil {
		return day.Format(time.DateOnly), day.AddDate(0, 0, 1).UnixMilli() - 1, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if moment, err := time.ParseInLocation(layout, said, time.Local); err == nil {
			return moment.Format(time.RFC3339), moment.UnixMilli(), nil
		}
	}
	return "", 0, fmt.Errorf(
		"due must be a date with the year first, or a time, such as %s or %[1]sT17:00",
		time.Now().Format(time.DateOnly),
	)
}

func parseLabels(said []string) (labels []string, err error) {
	for _, label := range said {
		if label = oneLine(label); len(label) > longestName {
			return nil, tooLong("a label", longestName)
		}
		if label != "" &&
			!slices.ContainsFunc(labels, func(other string) bool { return strings.EqualFold(label, other) }) {
			labels = append(labels, label)
		}
		if len(labels) > mostLabels {
			return nil, fmt.Errorf("a task may have %d labels", mostLabels)
		}
	}
	slices.SortFunc(labels, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return labels, nil
}

// changesFrom keeps the old title and description in the history, so that no text is lost.
func (r row) changesFrom(old row) string {
	var changes []string
	note := func(name string, from, to any) {
		shown := func(value any) string {
			if text := fmt.Sprint(value); text != "" && text != "[]" && value != int64(0) {
				return text
			}
			return "none"
		}
		if shown(from) != shown(to) {
			changes = append(changes, fmt.Sprintf("%s: %s → %s", name, shown(from), shown(to)))
		}
	}
	note("status", old.status, r.status)
	note("assignee", old.assignee, r.assignee)
	note("title", old.title, r.title)
	note("project", old.project, r.project)
	note("priority", priorities[old.priority], priorities[r.priority])
	note("due", old.due, r.due)
	note("progress", old.progress, r.progress)
	note("parent", old.parent, r.parent)
	note("labels", old.labels, r.labels)
	note("dependsOn", old.needs, r.needs)
	note("job", old.job, r.job)
	if old.description != r.description {
		changes = append(changes, fmt.Sprintf("description was: %s", old.description))
	}
	return strings.Join(changes, "; ")
}
