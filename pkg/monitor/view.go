package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/drawbridge-mcp/drawbridge/pkg/monitor/trace"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// The terminal's own styles and colours, which suit a light one and a dark one.
const (
	bold    = "1"
	faint   = "2"
	reverse = "7"
	red     = "31"
	yellow  = "33"
	cyan    = "36"
)

// styled returns a line in a style.
func styled(style, line string) string { return "\x1b[" + style + "m" + line + "\x1b[m" }

// heading returns a title with a rule to the edge of the screen.
func (s *screen) heading(title string) string {
	return styled(bold, title) + " " + styled(faint, strings.Repeat("─", max(s.width-ansi.StringWidth(title)-1, 0)))
}

// detailHeight returns the height of the pane with the detail. It does not depend on the content, so that what the
// person is reading does not move.
func (s *screen) detailHeight() int { return max(s.height*2/5, 1) }

// detail returns all of the chosen request, or of the chosen or newest call, wrapped to the screen's width.
func (s *screen) detail() (lines []string) {
	var content string
	if r := s.request(); r != nil {
		content = r.Text()
	} else if len(s.calls) > 0 {
		chosen := slices.IndexFunc(s.calls, func(c trace.Call) bool { return c.ID == s.chosen })
		c := s.calls[max(chosen, 0)]
		content = fmt.Sprintf("%s, from %s\n%s\n→ %s\n%s",
			c.Tool, cmp.Or(c.Client, "a client"), c.Request, cmp.Or(c.Outcome, "running"), c.Reply)
	}
	for line := range strings.SplitSeq(textfile.ToLF(content), "\n") {
		printable := reply.Printable(strings.ReplaceAll(line, "\t", "  "))
		wrapped := ansi.Wrap(printable, max(s.width, 1), "")
		lines = append(lines, strings.Split(wrapped, "\n")...)
	}
	return lines
}

// A row is one line of a list. Only a row with an id can be chosen.
type row struct{ id, style, text string }

// list returns a heading with a count, and then at most height rows, among them the chosen one.
func (s *screen) list(title string, count, height int, rows []row) []string {
	chosen := slices.IndexFunc(rows, func(r row) bool { return r.id != "" && r.id == s.chosen })
	first := max(chosen-height+1, 0)
	lines := []string{s.heading(fmt.Sprintf("%s (%d)", title, count))}
	for i := first; i < min(first+height, len(rows)); i++ {
		if i == chosen {
			lines = append(lines, styled(reverse, "> "+rows[i].text))
		} else {
			lines = append(lines, styled(rows[i].style, "  "+rows[i].text))
		}
	}
	return lines
}

// bridgeRows returns a row for each bridge if that fits in the height. Otherwise it puts several on each row.
func (s *screen) bridgeRows(height int) (rows []row) {
	if len(s.bridges) <= height {
		for _, b := range s.bridges {
			rows = append(rows, row{text: b.line()})
		}
		return rows
	}
	var cells []string
	for _, b := range s.bridges {
		cells = append(cells, fmt.Sprintf("%-10s %5.1f MB", b.Name, b.megabytes()))
	}
	perRow := max(s.width/(len(cells[0])+3), 1)
	for some := range slices.Chunk(cells, perRow) {
		rows = append(rows, row{text: strings.Join(some, " │ ")})
	}
	return rows[:min(len(rows), height+1)]
}

// outcomeStyle returns the style of a call with an outcome, which is empty while the call runs.
func outcomeStyle(outcome string) string {
	switch outcome {
	case "":
		return cyan
	case "error":
		return red
	case "refused":
		return yellow
	case "cancelled":
		return faint
	}
	return ""
}

// listsPane returns the upper part of the screen, in exactly height lines. The calls get what the other lists leave.
func (s *screen) listsPane(height int) []string {
	share := max(height/5, 1)
	bridges := s.bridgeRows(2*share - 1)
	lines := s.list("Bridges", len(s.bridges), len(bridges), bridges)
	var jobs, requests, calls []row
	for _, job := range s.jobs {
		jobs = append(jobs, row{text: jobLine(job)})
	}
	for _, r := range s.waiting {
		requests = append(requests, row{id: r.ID, style: yellow, text: approvalLine(r)})
	}
	for _, c := range s.calls {
		calls = append(calls, row{id: c.ID, style: outcomeStyle(c.Outcome), text: callLine(c)})
	}
	if jobs != nil {
		lines = append(lines, s.list("Jobs", len(jobs), share, jobs)...)
	}
	if s.relay != (mailbox.Counts{}) {
		lines = append(lines, s.list("Relay", 1, 1, []row{{text: s.relay.String()}})...)
	}
	if requests != nil {
		lines = append(lines, s.list("Waiting for you", len(requests), share, requests)...)
	}
	lines = append(lines, s.list("Calls", len(calls), max(height-len(lines)-1, 1), calls)...)
	return toHeight(lines, height)
}

// detailPane returns a heading, and the part of the detail that the person has scrolled to.
func (s *screen) detailPane() []string {
	title := "Request and reply"
	if r := s.request(); r != nil {
		title = "Request " + r.ID
	}
	detail := s.detail()
	rest := detail[min(s.scroll, len(detail)):]
	if more := len(rest) - s.detailHeight(); more > 0 {
		title += " (" + reply.Count(more, "more line") + ")"
	}
	return append([]string{s.heading(title)}, toHeight(rest, s.detailHeight())...)
}

// footer returns the last line, which is the status if there is one, and otherwise the keys that apply.
func (s *screen) footer() string {
	r := s.request()
	switch {
	case s.status != "":
		return styled(bold, s.status)
	case r == nil:
		return styled(faint, "↑↓ choose · space/b scroll · esc follow the newest · q quit")
	case r.OffersAlways():
		return styled(faint, "y approve · a always · n deny · space/b scroll · q quit")
	}
	return styled(faint, "y approve · n deny · space/b scroll · q quit")
}

// toHeight returns exactly height lines, cut or padded with empty ones.
func toHeight(lines []string, height int) []string {
	fitted := make([]string, height)
	copy(fitted, lines)
	return fitted
}

// View draws the whole screen.
func (s *screen) View() tea.View {
	listsHeight := max(s.height-s.detailHeight()-2, 0)
	lines := slices.Concat(s.listsPane(listsHeight), s.detailPane(), []string{s.footer()})
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, s.width, "…")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}
