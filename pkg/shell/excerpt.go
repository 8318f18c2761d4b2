package shell

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/termtext"
)

// An excerpt cuts a job's output to fit a reply. Offsets count the bytes as printed, before any are cleaned away.
type excerpt struct {
	job  *job
	size int64 // of the output, when the excerpt was begun
	// growing says that more may follow, so that a character or a colour code at the end may be half there.
	growing bool
	// reached is where the next reading starts.
	reached int64
}

// forward returns the text from an offset that fits in room bytes, and the offset at which it really begins.
func (e *excerpt) forward(offset int64, room int) (shown string, from int64, err error) {
	data, from, err := e.job.output.Read(offset, int(min(int64(room), e.size-offset)))
	data = data[:max(min(int64(len(data)), e.size-from), 0)]
	for ; ; data = data[:len(data)/2] {
		if from+int64(len(data)) < e.size {
			data = data[:cutPoint(data)]
		} else if e.growing {
			data = data[:wholeUnits(data)]
		}
		shown = termtext.Plain(data, e.job.command.TTY) // Decoding can make it longer than the data.
		if len(shown) <= room {
			e.reached = from + int64(len(data))
			return shown, from, err
		}
	}
}

// page returns the text that fits from an offset, with notes on what is gone before it and what follows it.
func (e *excerpt) page(offset int64, room int) (string, error) {
	shown, from, err := e.forward(offset, room)
	if from > offset {
		const format = "[%d bytes are gone, since a job keeps only its first and last 16 MB]\n"
		shown = fmt.Sprintf(format, from-offset) + shown
	}
	if unread := e.size - e.reached; unread > maxUnit || (unread > 0 && !e.growing) {
		shown = strings.TrimSuffix(shown, "\n")
		shown += fmt.Sprintf("\n[%d more bytes; continue with offset=%d]", unread, e.reached)
	}
	return shown, err
}

// headAndTail returns all of the text from an offset if that fits. Otherwise it returns the start and the end, and
// keeps the command as a job, so that the rest can be read.
func (e *excerpt) headAndTail(offset int64, room int) (string, error) {
	if e.size-offset <= int64(room) {
		shown, _, err := e.forward(offset, room)
		if err != nil || e.reached == e.size || (e.growing && e.size-e.reached <= maxUnit) {
			return shown, err
		}
	}
	id, keepErr := e.job.register()
	head, _, err := e.forward(offset, room/3)
	if err != nil {
		return "", err
	}
	gap := min(e.reached, e.size)
	tail, tailStart, err := e.tail(gap, room-len(head))
	advice := fmt.Sprintf("read_job with jobId=%d and offset=%d gives them", id, gap)
	if keepErr != nil {
		advice = fmt.Sprintf("they start at offset %d, and could not be kept", gap)
	}
	head = strings.TrimSuffix(head, "\n")
	return fmt.Sprintf("%s\n[%d bytes are left out here; %s]\n%s", head, tailStart-gap, advice, tail), err
}

// lastLines returns up to count lines at the end of the text from an offset. If that is not all of it, it keeps the
// command as a job, so that the rest can be read.
func (e *excerpt) lastLines(count int, offset int64, room int) (string, error) {
	shown, from, err := e.forward(offset, room)
	if e.size-e.reached > maxUnit {
		shown, from, err = e.tail(offset, room)
	}
	lines := slices.Collect(strings.Lines(shown))
	if err != nil || (from == offset && len(lines) <= count) {
		return shown, err
	}
	note := "[earlier output is left out, and could not be kept]\n"
	if id, err := e.job.register(); err == nil {
		note = fmt.Sprintf("[read_job with jobId=%d and offset=%d gives all %d bytes]\n", id, offset, e.size-offset)
	}
	return note + strings.Join(lines[max(len(lines)-count, 0):], ""), nil
}

// tail returns as much of the output's end as fits, from no earlier than an offset, and where that text begins.
func (e *excerpt) tail(earliest int64, room int) (shown string, from int64, err error) {
	for length := int64(room); ; length /= 2 {
		first, start, _ := e.job.output.Read(max(e.size-length, earliest), lineSearch)
		shown, from, err = e.forward(min(start+int64(afterFirstLine(first)), e.size), room)
		if err != nil || e.size-e.reached <= maxUnit {
			return shown, from, err
		}
	}
}

const (
	// lineSearch is how far a cut may move in order to fall between lines.
	lineSearch = 2 << 10
	// maxUnit is the most that is held back as part of a character or a colour code.
	maxUnit = 32
)

// finishedCode matches text that starts with a whole escape sequence, or with one that a newline has cut off.
var finishedCode = lazy.Regexp(`^\x1b(\[[0-?]*[ -/]*[@-~]|\].*\x07|[ -/]+[0-~]|[0-Z\\^-~])|\n`)

// lineEnd returns the place after a newline, which in UTF-16 has a second byte.
func lineEnd(data []byte, newline int) int {
	if newline+1 < len(data) && data[newline+1] == 0 {
		return newline + 2
	}
	return newline + 1
}

// cutPoint returns where to end a piece that is followed by more.
func cutPoint(data []byte) int {
	if i := bytes.LastIndexByte(data[:max(len(data)-1, 0)], '\n'); i >= 0 && len(data)-i <= lineSearch {
		return lineEnd(data, i)
	}
	return wholeUnits(data)
}

// wholeUnits returns the length without an unfinished character or colour code at the end.
func wholeUnits(data []byte) int {
	if i := bytes.LastIndexByte(data, '\x1b'); i >= 0 && len(data)-i <= maxUnit && !finishedCode().Match(data[i:]) {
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

// afterFirstLine returns how many bytes to skip so that a piece begins with a whole line, or else a whole character.
func afterFirstLine(data []byte) (skip int) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 && i+1 < len(data) {
		return lineEnd(data, i)
	}
	for skip < min(len(data), utf8.UTFMax-1) && !utf8.RuneStart(data[skip]) {
		skip++
	}
	return skip
}
