package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/termtext"
)

// A Reading says what to read of a job.
type Reading struct {
	// Offset asks for the page that starts at this byte, or that far before the end if it is negative.
	// Without it, the reading starts where the last one ended.
	Offset *int64
	// Wait is how long to wait for the pattern WaitFor, or for the job's end.
	Wait    time.Duration
	WaitFor string
}

// Read returns a job's output and its state, after any wait that the reading asks for.
func (s *Service) Read(ctx context.Context, id string, r Reading) (string, error) {
	j, err := s.find(ctx, id)
	if err != nil {
		return "", err
	}
	if withheld, isWithheld := s.withhold(ctx, j); isWithheld {
		return withheld, nil
	}
	v := view{}
	if r.Offset != nil {
		v = view{paged: true, from: *r.Offset}
		if v.from < 0 {
			v.from = max(j.output.Size()+v.from, 0)
		}
	}
	if r.WaitFor != "" && r.Wait == 0 {
		r.Wait = 30 * time.Second
	}
	waiting, cancel := context.WithTimeout(ctx, r.Wait)
	defer cancel()
	if v.note, err = j.awaitReading(ctx, waiting, r.WaitFor, v.start(j)); err != nil {
		return "", err
	}
	if errors.Is(ctx.Err(), context.Canceled) { // No one would get the output, so it stays unread.
		return "", ctx.Err()
	}
	return s.report(ctx, j, v)
}

// awaitReading waits for a pattern, or with none for the job's end, and meanwhile passes on the job's questions.
func (j *job) awaitReading(ctx, waiting context.Context, waitFor string, start int64) (note string, err error) {
	if j.process != nil {
		j.process.Attend()
		defer j.process.Leave()
	}
	if waitFor == "" {
		return "", j.attend(ctx, waiting, j.gone)
	}
	waiting, cancel := context.WithCancel(waiting)
	defer cancel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		note, err = j.awaitPattern(waiting, waitFor, start)
	}()
	if j.process != nil {
		askErr := j.attend(ctx, waiting, done)
		cancel()
		defer func() { err = cmp.Or(askErr, err) }()
	}
	<-done
	return note, err
}

// awaitPattern waits until the output from start on matches waitFor. It returns a note if the pattern did not appear,
// or did where a reply may not show it.
func (j *job) awaitPattern(ctx context.Context, waitFor string, start int64) (note string, err error) {
	const window, overlap = 256 << 10, 4 << 10
	pattern, err := regexp.Compile("(?m)" + waitFor)
	if err != nil {
		return "", fmt.Errorf("waitFor is not a regular expression in Go's syntax: %w", err)
	}
	for next := start; ; {
		ended := isClosed(j.gone)
		data, from, err := j.output.Read(next, window)
		if err != nil {
			return "", err
		}
		shown := termtext.Plain(data, j.command.TTY)
		if at := pattern.FindStringIndex(shown); at != nil {
			if j.output.Size()-start > int64(j.service.budget) {
				line, _, _ := strings.Cut(shown[at[0]:], "\n")
				note = fmt.Sprintf("[waitFor matched %q, after offset %d]", reply.Clip(line, 200), from+int64(at[0]))
			}
			return note, nil
		}
		end := from + int64(len(data))
		next = from
		if len(data) > overlap { // The windows overlap, so that a match across two is found.
			next = end - overlap + int64(afterFirstLine(data[len(data)-overlap:]))
		}
		// A short read before the end means that the file's cap has dropped what follows, or that more has just come.
		if end < j.output.Size() && len(data) < window {
			if _, resumes, _ := j.output.Read(end, 0); resumes > end {
				next = resumes
			}
		}
		if ended && end == j.output.Size() {
			return "[the job ended, and waitFor did not match]", nil
		}
		select {
		case <-j.output.Beyond(end):
		case <-j.gone:
		case <-ctx.Done():
		}
		if isClosed(ctx.Done()) {
			return "[waitFor has not matched yet]", nil
		}
	}
}
