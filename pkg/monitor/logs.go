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

	offsets map[string]int64 // how far each file has been read
	// Desktop logs most lines twice, and copies in what a bridge has logged itself. To show each once, seen holds the
	// keys of the lines in this pass over the files, and seenBefore those of the last pass that had any.
	seen, seenBefore map[string]bool
	mask             func(string) string
}

// A logLine is one line of a log, with the name of the server that it is about.
type logLine struct {
	time         time.Time
	source, text string
}

// stampPattern captures the time at the start of a line of Desktop's, or after "time=" of a bridge's.
const stampPattern = `^(?:time=)?(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)) `

var (
	lineStamp  = lazy.Regexp(stampPattern)
	firstStamp = lazy.Regexp(`(?m)` + stampPattern)
	// levelAndServer captures the two tags that Desktop puts after the time, in either order.
	levelAndServer = lazy.Regexp(
		`^\[(info|warn|error|debug)\] \[([^\]]+)\] |^\[([^\]]+)\] \[(info|warn|error|debug)\] `,
	)
)

// files returns the paths of Desktop's MCP logs and of the bridges' own.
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

// readNew returns the lines that have come since its last call, in order of time. With follow, it leaves an unfinished
// last line for the next call.
func (l *Logs) readNew(follow bool) (lines []logLine) {
	const maxRead = 2 << 20
	if len(l.seen) > 0 {
		l.seenBefore = l.seen
	}
	l.seen = map[string]bool{}
	for _, path := range l.files() {
		info, err := os.Stat(path)
		offset, isKnown := l.offsets[path]
		if err != nil || isKnown && info.Size() == offset {
			continue
		}
		if info.Size() < offset { // The log was rotated.
			offset = 0
		}
		mayGrow := follow && time.Since(info.ModTime()) < time.Second
		content, end := clients.ReadLogFrom(path, offset, maxRead, mayGrow)
		if content == "" {
			continue
		}
		l.offsets[path] = end
		server := strings.TrimPrefix(strings.TrimSuffix(filepath.Base(path), ".log"), "mcp-server-")
		lines = append(lines, l.parse(content, server, info.ModTime())...)
	}
	slices.SortStableFunc(lines, func(a, b logLine) int { return a.time.Compare(b.time) })
	return lines
}

// parse returns the masked lines of a server's log that are wanted and have not been seen. A line with no time takes
// that of the line before it, or else the first in the content, or else the file's.
func (l *Logs) parse(content, server string, modified time.Time) (lines []logLine) {
	at := modified
	if first := firstStamp().FindStringSubmatch(content); first != nil {
		at, _ = time.Parse(time.RFC3339Nano, first[1])
	}
	content = strings.TrimSuffix(textfile.ToLF(l.mask(content)), "\n")
	for text := range strings.SplitSeq(content, "\n") {
		line, key := parseLine(logLine{time: at, source: server, text: text})
		at = line.time
		if key != "" {
			if l.seen[key] || l.seenBefore[key] {
				continue
			}
			l.seen[key] = true
		}
		if strings.Contains(strings.ToLower(line.source), strings.ToLower(l.Server)) {
			lines = append(lines, line)
		}
	}
	return lines
}

// parseLine moves a time and a server's name from the start of a line's text into its fields. It also returns a key
// that all copies of the line share, or "" if the line has no time.
func parseLine(line logLine) (parsed logLine, key string) {
	stamp := lineStamp().FindStringSubmatch(line.text)
	if stamp == nil {
		return line, ""
	}
	line.time, _ = time.Parse(time.RFC3339Nano, stamp[1])
	line.text = line.text[len(stamp[0]):]
	if tags := levelAndServer().FindStringSubmatch(line.text); tags != nil {
		line.source = cmp.Or(tags[2], tags[3])
		line.text = cmp.Or(tags[1], tags[4]) + ": " + line.text[len(tags[0]):]
	}
	key = stamp[1] + strings.TrimSuffix(line.text, " { metadata: undefined }")
	// The key of a bridge's own line has no source, since Desktop may know the bridge by another name.
	if !strings.HasPrefix(stamp[0], "time=") {
		key += line.source
	}
	return line, key
}

// String returns the line as it is printed, with nothing in it that could drive the terminal.
func (l logLine) String() string {
	text := fmt.Sprintf("%-18s %s", l.source, reply.Clip(l.text, 2000))
	text = reply.Printable(strings.ReplaceAll(text, "\t", "  "))
	return l.time.Local().Format("2006-01-02 15:04:05.000") + " " + text
}

// Print writes the last lines of the logs, or with a limit of zero all that it has read. With follow, it then writes
// new lines until ctx ends. It returns how many it wrote.
func (l *Logs) Print(ctx context.Context, out io.Writer, limit int, follow bool) (printed int, err error) {
	l.offsets = map[string]int64{}
	l.mask = clients.Masker(l.Machine.Entries())
	lines := l.readNew(follow)
	if limit > 0 && len(lines) > limit {
		lines = lines[len(lines)-limit:]
	}
	ticks := time.Tick(250 * time.Millisecond)
	for {
		for _, line := range lines {
			if _, err := fmt.Fprintln(out, line); err != nil {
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
			lines = l.readNew(follow)
		}
	}
}
