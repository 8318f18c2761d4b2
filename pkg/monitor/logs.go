package monitor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// Logs merges Desktop's MCP logs with the bridges' own.
type Logs struct {
	Machine clients.Machine
	Home    string
	// Server, if set, picks the lines whose source has it in its name.
	Server string

	read map[string]int64
	seen map[string]bool
	mask func(string) string
}

type logLine struct {
	time         time.Time
	source, text string
}

const stampForm = `^(?:time=)?(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)) `

var (
	stamp, firstStamp = lazy.Regexp(stampForm), lazy.Regexp(`(?m)` + stampForm)
	tagged            = lazy.Regexp(
		`^\[(info|warn|error|debug)\] \[([^\]]+)\] |^\[([^\]]+)\] \[(info|warn|error|debug)\] `,
	)
)

func (l *Logs) files() []string {
	ours, _ := os.ReadDir(filepath.Join(l.Home, "logs"))
	files := l.Machine.DesktopHost().DesktopLogs()
	for _, entry := range ours {
		if strings.HasSuffix(entry.Name(), "-bridge.log") {
			files = append(files, filepath.Join(l.Home, "logs", entry.Name()))
		}
	}
	return files
}

// fresh gives the lines that have come since it was last called, in order of time. A line with no time takes that of the one before.
func (l *Logs) fresh(follow bool) (lines []logLine) {
	const most = 2 << 20
	// Desktop logs most lines twice, and copies in what a bridge has logged itself.
	seen, before := map[string]bool{}, l.seen
	for _, path := range l.files() {
		info, err := os.Stat(path)
		from, isKnown := l.read[path]
		if err != nil || isKnown && info.Size() == from {
			continue
		} else if info.Size() < from { // it was rotated
			from = 0
		}
		content, end := clients.LinesFrom(path, from, most, follow && time.Since(info.ModTime()) < time.Second)
		if content == "" {
			continue
		}
		l.read[path] = end
		at, name := info.ModTime(), strings.TrimPrefix(strings.TrimSuffix(filepath.Base(path), ".log"), "mcp-server-")
		if first := firstStamp().FindStringSubmatch(content); first != nil {
			at, _ = time.Parse(time.RFC3339Nano, first[1])
		}
		for line := range strings.SplitSeq(strings.TrimSuffix(textfile.ToLF(l.mask(content)), "\n"), "\n") {
			source := name
			if found := stamp().FindStringSubmatch(line); found != nil {
				at, _ = time.Parse(time.RFC3339Nano, found[1])
				line = line[len(found[0]):]
				if tags := tagged().FindStringSubmatch(line); tags != nil {
					source, line = tags[2]+tags[3], tags[1]+tags[4]+": "+line[len(tags[0]):]
				}
				key := found[1] + strings.TrimSuffix(line, " { metadata: undefined }")
				if !strings.HasPrefix(found[0], "time=") { // Desktop may know a bridge by another name
					key += source
				}
				if seen[key] || before[key] {
					continue
				}
				seen[key] = true
			}
			if strings.Contains(strings.ToLower(source), strings.ToLower(l.Server)) {
				lines = append(lines, logLine{at, source, line})
			}
		}
	}
	if len(seen) > 0 {
		l.seen = seen
	}
	slices.SortStableFunc(lines, func(a, b logLine) int { return a.time.Compare(b.time) })
	return lines
}

// Print writes the last lines, or with a limit of zero all that it has read, and then if asked follows until ctx ends.
func (l *Logs) Print(ctx context.Context, out io.Writer, limit int, follow bool) (printed int, err error) {
	l.read, l.mask = map[string]int64{}, clients.Masker(l.Machine.Entries())
	lines := l.fresh(follow)
	lines = lines[max(len(lines)-cmp.Or(limit, len(lines)), 0):]
	for ticks := time.Tick(250 * time.Millisecond); ; lines = l.fresh(follow) {
		for _, line := range lines {
			words := reply.Printable(
				strings.ReplaceAll(fmt.Sprintf("%-18s %s", line.source, reply.Clip(line.text, 2000)), "\t", "  "),
			)
			if _, err := fmt.Fprintln(out, line.time.Local().Format("2006-01-02 15:04:05.000"), words); err != nil {
				return printed, err
			}
			printed++
		}
		if !follow {
			return printed, nil
		}
		select {
		case <-ctx.Done():
			return printed, nil
		case <-ticks:
		}
	}
}
