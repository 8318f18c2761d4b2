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
const bold, faint, reverse, red, yellow, cyan = "1", "2", "7", "31", "33", "36"

func styled(style, line string) string { return "\x1b[" + style + "m" + line + "\x1b[m" }

func (s *screen) heading(title string) string {
	return styled(bold, title) + " " + styled(faint, strings.Repeat("─", max(s.width-ansi.StringWidth(title)-1, 0)))
}

// detailRoom is fixed, so that what the person is reading does not move.
func (s *screen) detailRoom() int { return max(s.height*2/5, 1) }

// detail is all of the chosen request, or of the chosen or newest call.
func (s *screen) detail() (lines []string) {
	var content string
	if r := s.request(); r != nil {
		content = r.Text()
	} else if len(s.calls) > 0 {
		c := s.calls[max(slices.IndexFunc(s.calls, func(c trace.Call) bool { return c.ID == s.chosen }), 0)]
		content = fmt.Sprintf(
			"%s, from %s\n%s\n→ %s\n%s",
			c.Tool,
			cmp.Or(c.Client, "a client"),
			c.Request,
			cmp.Or(c.Outcome, "running"),
			c.Reply,
		)
	}
	for line := range strings.SplitSeq(textfile.ToLF(content), "\n") {
		lines = append(
			lines,
			strings.Split(
				ansi.Wrap(reply.Printable(strings.ReplaceAll(line, "\t", "  ")), max(s.width, 1), ""),
				"\n",
			)...)
	}
	return lines
}

// list shows as many as fit, around the chosen one.
func (s *screen) list(title string, count, room int, row func(i int) (id, style, line string)) []string {
	from := 0
	for i := range count {
		if id, _, _ := row(i); id != "" && id == s.chosen {
			from = max(i-room+1, 0)
		}
	}
	lines := []string{s.heading(fmt.Sprintf("%s (%d)", title, count))}
	for i := from; i < min(from+room, count); i++ {
		id, style, line := row(i)
		if id != "" && id == s.chosen {
			lines = append(lines, styled(reverse, "> "+line))
		} else {
			lines = append(lines, styled(style, "  "+line))
		}
	}
	return lines
}

// bridgeRows puts several on a row if they do not fit one to a row.
func (s *screen) bridgeRows(room int) (rows []string) {
	var brief []string
	for _, b := range s.bridges {
		rows, brief = append(
			rows,
			b.line(),
		), append(
			brief,
			fmt.Sprintf("%-10s %5.1f MB", b.Name, float64(b.Memory)/(1<<20)),
		)
	}
	if len(rows) <= room {
		return rows
	}
	rows = nil
	for some := range slices.Chunk(brief, max(s.width/(len(brief[0])+3), 1)) {
		rows = append(rows, strings.Join(some, " │ "))
	}
	return rows[:min(len(rows), room+1)]
}

func (s *screen) View() tea.View {
	top := max(s.height-s.detailRoom()-2, 0)
	share := max(top/5, 1)
	rows := s.bridgeRows(2*share - 1)
	lines := s.list(
		"Bridges",
		len(s.bridges),
		len(rows),
		func(i int) (_, _, _ string) { return "", "", rows[min(i, len(rows)-1)] },
	)
	if len(s.jobs) > 0 {
		lines = append(
			lines,
			s.list("Jobs", len(s.jobs), share, func(i int) (_, _, _ string) { return "", "", jobLine(s.jobs[i]) })...)
	}
	if s.relay != (mailbox.Counts{}) {
		lines = append(lines, s.list("Relay", 1, 1, func(int) (_, _, _ string) { return "", "", s.relay.String() })...)
	}
	if len(s.waiting) > 0 {
		lines = append(
			lines,
			s.list(
				"Waiting for you",
				len(s.waiting),
				share,
				func(i int) (_, _, _ string) { return s.waiting[i].ID, yellow, approvalLine(s.waiting[i]) },
			)...)
	}
	lines = append(lines, s.list("Calls", len(s.calls), max(top-len(lines)-1, 1), func(i int) (_, _, _ string) {
		c := s.calls[i]
		return c.ID, map[string]string{"": cyan, "error": red, "refused": yellow, "cancelled": faint}[c.Outcome], callLine(
			c,
		)
	})...)
	lines = append(lines, make([]string, top)...)[:top]

	detail, title, keys := s.detail(), "Request and reply", "↑↓ choose · space/b scroll · esc follow the newest · q quit"
	if r := s.request(); r != nil {
		title, keys = "Request "+r.ID, "y approve · "+map[bool]string{true: "a always · "}[r.OffersAlways()]+"n deny · space/b scroll · q quit"
	}
	shown := detail[min(s.scroll, len(detail)):]
	if more := len(shown) - s.detailRoom(); more > 0 {
		title += " (" + reply.Count(more, "more line") + ")"
	}
	lines = slices.Concat(
		lines,
		[]string{s.heading(title)},
		append(shown, make([]string, s.detailRoom())...)[:s.detailRoom()],
		[]string{styled(faint, keys)},
	)
	if s.status != "" {
		lines[len(lines)-1] = styled(bold, s.status)
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, s.width, "…")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}
