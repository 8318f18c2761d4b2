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

const (
	maxTitleBytes = 1000
	// maxNameBytes limits a project, an assignee or a label, and maxTextBytes a description or a note.
	maxNameBytes    = 200
	maxTextBytes    = 20_000
	maxLabels       = 50
	maxDependencies = 1000
)

var (
	// priorities go from the most urgent. The store has their indexes, so the order cannot change.
	priorities = []string{"critical", "high", "medium", "low", "backlog"}
	statuses   = []string{Pending, InProgress, Completed, Failed, Cancelled}
)

const (
	defaultPriority = 2 // This is "medium".
	noDeadline      = math.MaxInt64
)

// Fields are what to set on a task, as a caller has given them. A nil field is left as it is, and an empty value
// clears it.
type Fields struct {
	Title, Description, Project, Priority, Assignee, Due, Status *string
	// Parent is a task's id, and JobID a shell job's.
	Parent, JobID *string
	Labels        *[]string
	// DependsOn has the ids of the tasks that must be done first.
	DependsOn *[]string
	// Progress is in percent.
	Progress *int
	// Note is added to the task's history.
	Note string
}

// tooLong returns the error for a field that is over its limit.
func tooLong(name string, limit int) error {
	return fmt.Errorf("%s may have %d bytes, and fewer if many must be escaped in JSON", name, limit)
}

// oneLine returns text with one space in place of each run of white space, and none at its ends.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// setPlain checks and sets the fields that name no other task or job. It stops at the first that is wrong.
func (r *row) setPlain(f Fields) (err error) {
	if err := r.setTexts(f); err != nil {
		return err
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

// setTexts checks and sets the fields that are free text. It also checks the note, which is no part of the row.
func (r *row) setTexts(f Fields) error {
	if f.Title != nil {
		r.title = oneLine(*f.Title)
	}
	if f.Description != nil {
		r.description = *f.Description
	}
	if f.Project != nil {
		r.project = oneLine(*f.Project)
	}
	if f.Assignee != nil {
		r.assignee = oneLine(*f.Assignee)
	}
	switch {
	case f.Title != nil && exceeds(r.title, maxTitleBytes):
		return tooLong("title", maxTitleBytes)
	case f.Description != nil && exceeds(r.description, maxTextBytes):
		return tooLong("description", maxTextBytes)
	case f.Project != nil && exceeds(r.project, maxNameBytes):
		return tooLong("project", maxNameBytes)
	case f.Assignee != nil && exceeds(r.assignee, maxNameBytes):
		return tooLong("assignee", maxNameBytes)
	case exceeds(f.Note, maxTextBytes):
		return tooLong("note", maxTextBytes)
	case r.title == "":
		return errors.New("a task needs a title")
	}
	return nil
}

// exceeds reports whether text is over a limit in bytes, or its JSON more than an eighth over it.
func exceeds(text string, limit int) bool {
	// JSON takes at most six bytes for one, so short text need not be measured.
	return len(text) > limit || (len(text) > limit/6 && reply.JSONSize(text) > limit*9/8)
}

// setLinks sets the parent and the dependencies, which must exist. A task with no project takes its new parent's.
func (r *row) setLinks(tx *store.Tx, f Fields) error {
	switch {
	case f.Parent == nil:
	case strings.TrimSpace(*f.Parent) == "", *f.Parent == "0":
		r.parent = 0
	default:
		parent, err := find(tx, *f.Parent)
		if err != nil {
			return err
		}
		r.parent = parent.ID
		if f.Project == nil && r.project == "" {
			r.project = parent.Project
		}
	}
	if f.DependsOn == nil {
		return nil
	}
	if len(*f.DependsOn) > maxDependencies {
		return fmt.Errorf("a task may depend on %d others", maxDependencies)
	}
	r.needs = nil
	for _, id := range *f.DependsOn {
		needed, err := find(tx, id)
		if err != nil {
			return err
		}
		r.needs = append(r.needs, needed.ID)
	}
	slices.Sort(r.needs)
	r.needs = slices.Compact(r.needs)
	return nil
}

// parsePriority returns the index in priorities of a name, of an alias such as "urgent", or of a rank such as 1 or P1.
func parsePriority(given string) (int64, error) {
	given = strings.ToLower(strings.TrimSpace(given))
	switch given {
	case "", "normal":
		given = "medium"
	case "urgent", "highest":
		given = "critical"
	case "lowest":
		given = "backlog"
	}
	rank, err := strconv.Atoi(strings.TrimPrefix(given, "p"))
	if err != nil {
		rank = slices.Index(priorities, given)
	}
	if rank < 0 || rank >= len(priorities) {
		return 0, fmt.Errorf("priority must be one of %s, or 0 to 4 in that order", strings.Join(priorities, ", "))
	}
	return int64(rank), nil
}

// ParseStatus returns the status that a caller means. It also takes other spellings, such as "In progress" and "done".
func ParseStatus(given string) (string, error) {
	given = strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(given)))
	switch given {
	case "done", "complete":
		return Completed, nil
	case "canceled":
		return Cancelled, nil
	case "todo":
		return Pending, nil
	}
	if !slices.Contains(statuses, given) {
		return "", fmt.Errorf("status must be one of %s", strings.Join(statuses, ", "))
	}
	return given, nil
}

// parseDue returns a date or a time as it is shown, and its deadline in Unix milliseconds. A date lasts until the end
// of its day, and what has no time zone is in this machine's.
func parseDue(given string) (due string, deadline int64, err error) {
	given = strings.ToUpper(strings.TrimSpace(given))
	if given == "" {
		return "", noDeadline, nil
	}
	given = strings.Replace(strings.ReplaceAll(given, "/", "-"), " ", "T", 1)
	if day, err := time.ParseInLocation("2006-1-2", given, time.Local); err == nil {
		return day.Format(time.DateOnly), day.AddDate(0, 0, 1).UnixMilli() - 1, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if moment, err := time.ParseInLocation(layout, given, time.Local); err == nil {
			return moment.Format(time.RFC3339), moment.UnixMilli(), nil
		}
	}
	return "", 0, fmt.Errorf("due must be a date with the year first, or a time, such as %s or %[1]sT17:00",
		time.Now().Format(time.DateOnly))
}

// parseLabels returns the labels in order, without empty ones, and with one of those that differ only in letter case.
func parseLabels(given []string) (labels []string, err error) {
	for _, label := range given {
		label = oneLine(label)
		if len(label) > maxNameBytes {
			return nil, tooLong("a label", maxNameBytes)
		}
		isSame := func(other string) bool { return strings.EqualFold(label, other) }
		if label != "" && !slices.ContainsFunc(labels, isSame) {
			labels = append(labels, label)
		}
		if len(labels) > maxLabels {
			return nil, fmt.Errorf("a task may have %d labels", maxLabels)
		}
	}
	slices.SortFunc(labels, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return labels, nil
}
