package shell

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
)

// An excerpt cuts a job's output to fit a reply. Offsets count the bytes as printed, before any are cleaned away.
type excerpt struct {
	job  *job
	size int64
	// growing says that more may follow, so that a character or a colour code at the end may be half there.
	growing bool
	// reached is where the next reading starts.
	reached int64
}

// forward gives the text that fits from an offset, and where it began.
func (e *excerpt) forward(offset int64, room int) (shown string, from int64, err error) {
	data, from, err := e.job.output.Read(offset, int(min(int64(room), e.size-offset)))
	data = data[:max(min(int64(len(data)), e.size-from), 0)]
	for ; ; data = data[:len(data)/2] {
		if from+int64(len(data)) < e.size {
			data = data[:cutPoint(data)]
		} else if e.growing {
			data = data[:wholeUnits(data)]
		}
		if shown = jobs.Plain(data, e.job.tty); len(shown) <= room {
			e.reached = from + int64(len(data))
			return shown, from, err
		}
	}
}

func (e *excerpt) page(offset int64, room int) (string, error) {
	shown, from, err := e.forward(offset, room)
	if from > offset {
		shown = fmt.Sprintf(
			"[%d bytes are gone, since a job keeps only its first and last 16 MB]\n%s",
			from-offset,
			shown,
		)
	}
	if e.size-e.reached > longestUnit || (e.reached < e.size && !e.growing) {
		shown = fmt.Sprintf(
			"%s\n[%d more bytes; continue with offset=%d]",
			strings.TrimSuffix(shown, "\n"),
			e.size-e.reached,
			e.reached,
		)
	}
	return shown, err
}

func (e *excerpt) headAndTail(offset int64, room int) (string, error) {
	if e.size-offset <= int64(room) {
		shown, _, err := e.forward(offset, room)
		if err != nil || e.reached == e.size || (e.growing && e.size-e.reached <= longestUnit) {
			return shown, err
		}
	}
	id, err := e.job.register()
	rest := fmt.Sprintf("read_job with jobId=%d and offset=%%d gives them", id)
	if err != nil {
		rest = "they start at offset %d, and could not be kept"
	}
	head, _, err := e.forward(offset, room/3)
	if err != nil {
		return "", err
	}
	gap, tailRoom := min(e.reached, e.size), room-len(head)
	for length := int64(tailRoom); ; length /= 2 {
		start := max(e.size-length, gap)
		first, start, _ := e.job.output.Read(start, lineSearch)
		tail, start, err := e.forward(min(start+int64(afterFirstLine(first)), e.size), tailRoom)
		if err != nil || e.size-e.reached <= longestUnit {
			return fmt.Sprintf(
				"%s\n[%d bytes are left out here; "+rest+"]\n%s",
				strings.TrimSuffix(head, "\n"),
				start-gap,
				gap,
				tail,
			), err
		}
	}
}

const (
	// A cut moves this far to fall between lines.
	lineSearch = 2 << 10
	// longestUnit is the most that is held back as part of a character or a colour code.
	longestUnit = 32
)

var finishedCode = lazy.Regexp(`^\x1b(\[[0-?]*[ -/]*[@-~]|\].*\x07|[ -/]+[0-~]|[0-Z\\^-~])|\n`)

// lineEnd gives the place after a newline, which in UTF-16 has a second byte.
func lineEnd(data []byte, newline int) int {
	if newline+1 < len(data) && data[newline+1] == 0 {
		return newline + 2
	}
	return newline + 1
}

// cutPoint gives where to end a piece that is followed by more.
func cutPoint(data []byte) int {
	if i := bytes.LastIndexByte(data[:max(len(data)-1, 0)], '\n'); i >= 0 && len(data)-i <= lineSearch {
		return lineEnd(data, i)
	}
	return wholeUnits(data)
}

// wholeUnits gives the length without an unfinished character or colour code at the end.
func wholeUnits(data []byte) int {
	if i := bytes.LastIndexByte(data, '\x1b'); i >= 0 && len(data)-i <= longestUnit && !finishedCode().Match(data[i:]) {
		return i
	}
	for i := len(data) - 1; i >= max(len(data)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return i
			}
			break
		}
	}
	return len(data)
}

// afterFirstLine gives where to begin a piece that starts anywhere.
func afterFirstLine(data []byte) (skip int) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 && i+1 < len(data) {
		return lineEnd(data, i)
	}
	for skip < min(len(data), utf8.UTFMax-1) && !utf8.RuneStart(data[skip]) {
		skip++
	}
	return skip
}
