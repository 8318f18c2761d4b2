package tasks

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// Board lays the tasks out in columns, with up to limit in each.
func (s *Service) Board(ctx context.Context, project string, limit, lineWidth int) (string, error) {
	const gap = 2
	columns := [][2]string{
		{
			"READY",
			"ready" + byUrgency,
		},
		{"BLOCKED", "status = 'pending' AND NOT ready" + byUrgency},
		{"IN PROGRESS", "status = 'in_progress'" + byUrgency},
		{"FAILED", "status = 'failed'" + byUrgency},
		{"COMPLETED", "status = 'completed' ORDER BY updated DESC"},
	}
	var cells [][]string
	err := s.db.Read(ctx, func(tx *store.Tx) error {
		for _, column := range columns {
			where := "WHERE ?1 IN ('', project COLLATE NOCASE) AND " + column[1]
			total := int(tx.Int("SELECT count(*) FROM tasks "+where, oneLine(project)))
			if total == 0 && column[0] == "FAILED" {
				continue
			}
			lines := []string{fmt.Sprintf("%s (%d)", column[0], total), ""}
			for _, t := range query(tx, where+" LIMIT ?2", oneLine(project), limit) {
				lines = append(lines, t.card()...)
			}
			if total > limit {
				lines = append(lines, fmt.Sprintf("… %d more", total-limit))
			}
			cells = append(cells, lines)
		}
		return nil
	})
	var out strings.Builder
	for i, more := 0, err == nil; more; i++ {
		line := ""
		more = false
		for _, lines := range cells {
			cell, room := "", max(lineWidth/len(cells), 12)-gap
			if i == 1 {
				cell = strings.Repeat("─", room)
			} else if i < len(lines) {
				cell = lines[i]
			}
			line, more = line+padded(cell, room)+strings.Repeat(" ", gap), more || i+1 < len(lines)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String(), err
}

func (t Task) card() []string {
	facts := []string{t.Assignee, t.Idle, t.Due}
	if t.Priority != priorities[usualPriority] {
		facts = append(facts, t.Priority)
	}
	if t.Progress > 0 && t.Status != Completed {
		facts = append(facts, fmt.Sprint(t.Progress, "%"))
	}
	if t.Overdue {
		facts[2] = "overdue"
	}
	card := []string{fmt.Sprint(t.ID, " ", t.Title)}
	if line := oneLine(strings.Join(facts, " ")); line != "" {
		card = append(card, "  "+line)
	}
	return card
}

// padded cuts or fills text to a number of a terminal's cells, and drops what could drive the terminal.
func padded(text string, room int) string {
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
