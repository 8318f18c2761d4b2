package tasks

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// A boardColumn is one column of the board.
type boardColumn struct {
	heading string
	// condition is the SQL that selects its tasks, and order is their ORDER BY clause.
	condition, order string
	isHiddenIfEmpty  bool
}

var boardColumns = []boardColumn{
	{heading: "READY", condition: "ready", order: byUrgency},
	{heading: "BLOCKED", condition: "status = 'pending' AND NOT ready", order: byUrgency},
	{heading: "IN PROGRESS", condition: "status = 'in_progress'", order: byUrgency},
	{heading: "FAILED", condition: "status = 'failed'", order: byUrgency, isHiddenIfEmpty: true},
	{heading: "COMPLETED", condition: "status = 'completed'", order: " ORDER BY updated DESC, id DESC"},
}

// Board returns the tasks of a project, or of all if that is empty, laid out for a terminal that is lineWidth wide.
// There is a column for each state, with up to limit tasks in it.
func (s *Service) Board(ctx context.Context, project string, limit, lineWidth int) (string, error) {
	var columns [][]string
	err := s.db.Read(ctx, func(tx *store.Tx) error {
		for _, column := range boardColumns {
			if lines := column.lines(tx, oneLine(project), limit); lines != nil {
				columns = append(columns, lines)
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return sideBySide(columns, lineWidth), nil
}

// lines returns a column's heading, a blank line for the rule under it, and its cards; or nil if it is hidden.
func (c boardColumn) lines(tx *store.Tx, project string, limit int) []string {
	where := "WHERE ?1 COLLATE NOCASE IN ('', project COLLATE NOCASE) AND " + c.condition
	total := int(tx.Int("SELECT count(*) FROM tasks "+where, project))
	if total == 0 && c.isHiddenIfEmpty {
		return nil
	}
	lines := []string{fmt.Sprintf("%s (%d)", c.heading, total), ""}
	for _, t := range queryTasks(tx, where+c.order+" LIMIT ?2", project, limit) {
		lines = append(lines, t.card()...)
	}
	if total > limit {
		lines = append(lines, fmt.Sprintf("… %d more", total-limit))
	}
	return lines
}

// sideBySide lays columns of lines out in equal widths, with a rule as the second line of each.
func sideBySide(columns [][]string, lineWidth int) string {
	const gap, minWidth, ruleLine = "  ", 12, 1
	cellWidth := max(lineWidth/len(columns), minWidth) - len(gap)
	height := 0
	for _, lines := range columns {
		height = max(height, len(lines))
	}
	var out strings.Builder
	for i := range height {
		line := ""
		for _, lines := range columns {
			cell := ""
			if i == ruleLine {
				cell = strings.Repeat("─", cellWidth)
			} else if i < len(lines) {
				cell = lines[i]
			}
			line += fitCells(cell, cellWidth) + gap
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

// card returns a task's lines on the board: its id and title, and under them whatever else is worth knowing.
func (t Task) card() []string {
	due := t.Due
	if t.Overdue {
		due = "overdue"
	}
	facts := []string{t.Assignee, t.Idle, due}
	if t.Priority != priorities[defaultPriority] {
		facts = append(facts, t.Priority)
	}
	if t.Progress > 0 && t.Status != Completed {
		facts = append(facts, fmt.Sprint(t.Progress, "%"))
	}

	card := []string{fmt.Sprint(t.ID, " ", t.Title)}
	if line := oneLine(strings.Join(facts, " ")); line != "" {
		card = append(card, "  "+line)
	}
	return card
}

// fitCells cuts or pads text to a number of a terminal's cells, and replaces characters that could drive the terminal.
func fitCells(text string, room int) string {
	var out strings.Builder
	for i, r := range text {
		cells := 1
		switch kind := width.LookupRune(r).Kind(); {
		case !unicode.IsGraphic(r):
			r = '?'
		case unicode.IsMark(r):
			cells = 0
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			cells = 2
		}
		if cells > room || (cells == room && i+len(string(r)) < len(text)) {
			return out.String() + "…" + strings.Repeat(" ", max(room-1, 0))
		}
		out.WriteRune(r)
		room -= cells
	}
	return out.String() + strings.Repeat(" ", room)
}
