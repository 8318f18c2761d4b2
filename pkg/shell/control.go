package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// mayRead applies the rule for who may read a job.
func (s *Service) mayRead(ctx context.Context, record jobs.Record) bool {
	reader := jobs.ReaderFor(s.policy)
	if record.View != nil && record.View.Unfenced == sandbox.None && reader.View.Unfenced == "" {
		// Only the fence can tell that it does not work here either.
		if status, _ := s.fence.Status(ctx); status.Mechanism == sandbox.None {
			reader.View.Unfenced = sandbox.None
		}
	}
	return reader.MayRead(record)
}

// find returns a job of this bridge's, or one that another has run and this one may read.
func (s *Service) find(ctx context.Context, typed string) (*job, error) {
	id, _ := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "job")))
	s.mu.Lock()
	known := s.known[id]
	s.mu.Unlock()
	if known != nil {
		return known, nil
	}
	record, err := s.store.Read(id)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && !s.mayRead(ctx, record):
		return nil, fmt.Errorf("there is no job %.40q; list_jobs shows them", typed)
	case err != nil:
		return nil, err
	case record.State == jobs.Running:
		return nil, fmt.Errorf(
			"job %d is running in another client's shell-bridge, and can be read here once it has ended",
			id,
		)
	}
	j := newJob(s, Command{}, "")
	j.record, j.output = record, s.store.Output(record)
	close(j.exited)
	close(j.gone)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known[id] = j
	return j, nil
}

// A Reading says what to read of a job.
type Reading struct {
	// Offset asks for the page that starts at this byte, or that far before the end if it is negative.
	// Without it, the reading starts where the last one ended.
	Offset *int64
	// Wait is how long to wait for the pattern WaitFor, or for the job's end.
	Wait    time.Duration
	WaitFor string
}

// Read gives a job's output and its state.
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
		if v.paged, v.from = true, *r.Offset; v.from < 0 {
			v.from = max(j.output.Size()+v.from, 0)
		}
	}
	if r.WaitFor != "" && r.Wait == 0 {
		r.Wait = 30 * time.Second
	}
	waiting, cancel := context.WithTimeout(ctx, r.Wait)
	defer cancel()
	if r.WaitFor == "" {
		select {
		case <-j.gone:
		case <-waiting.Done():
		}
	} else if v.note, err = j.awaitPattern(waiting, r.WaitFor, v.start(j)); err != nil {
		return "", err
	}
	if errors.Is(ctx.Err(), context.Canceled) { // no one would get what was read
		return "", ctx.Err()
	}
	return s.report(ctx, j, v)
}

// awaitPattern gives a note if the pattern did not appear, or did where a reply may not show it.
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
		shown := jobs.Plain(data, j.tty)
		if at := pattern.FindStringIndex(shown); at != nil {
			if j.output.Size()-start > int64(j.service.budget) {
				line, _, _ := strings.Cut(shown[at[0]:], "\n")
				note = fmt.Sprintf("[waitFor matched %q, after offset %d]", reply.Clip(line, 200), from+int64(at[0]))
			}
			return note, nil
		}
		end := from + int64(len(data))
		if next = from; len(data) > overlap {
			next = end - overlap + int64(afterFirstLine(data[len(data)-overlap:]))
		}
		if end < j.output.Size() &&
			len(data) < window { // past here the file's cap has dropped some, or more has just come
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

// Write sends text to a job's input as it is, and then ends the input if asked.
func (s *Service) Write(ctx context.Context, id, input string, end bool) (string, error) {
	j, err := s.find(ctx, id)
	switch {
	case err != nil:
		return "", err
	case isClosed(j.gone):
		return "", fmt.Errorf("job %s has ended; read_job gives its output", id)
	case j.process.Input == nil:
		return "", fmt.Errorf("job %s takes no input, since run_command started it; use run_background", id)
	}
	note := ""
	if !end && !j.tty && !strings.HasSuffix(input, "\n") {
		note = "[sent with no newline, so a program that reads lines is still waiting]\n"
	}
	if j.tty && runtime.GOOS == "windows" {
		input = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(input)
	}
	if err := j.write(ctx, input, end); err != nil {
		return "", err
	}
	number, _ := j.register()
	return note + runningLine(number), nil
}

func (j *job) write(ctx context.Context, input string, end bool) error {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case j.writing <- struct{}{}:
	case <-ctx.Done():
		return errors.New("nothing was sent, because the job has not read its earlier input")
	}
	if end && j.tty { // Ctrl-D ends a terminal's input only at the start of a line
		input += map[bool]string{true: "\x04", false: "\x04\x04"}[input == "" || strings.HasSuffix(input, "\n")]
	}
	written := make(chan error, 1)
	go func() {
		_, err := io.WriteString(j.process.Input, input)
		if end && !j.tty {
			j.process.Input.Close()
		}
		<-j.writing
		written <- err
	}()
	select {
	case err := <-written:
		if err != nil {
			return errors.New("the job's input is closed")
		}
		return nil
	case <-ctx.Done():
		return errors.New(
			"the job is not reading its input; it will get the rest when it does, so do not send it again",
		)
	}
}

// Stop ends a job and all that it started, and gives the output that has not been read.
func (s *Service) Stop(ctx context.Context, id string) (string, error) {
	j, err := s.find(ctx, id)
	if err != nil {
		return "", err
	}
	j.stop(jobs.Stopped, "")
	select {
	case <-j.gone:
	case <-ctx.Done():
	}
	if withheld, isWithheld := s.withhold(ctx, j); isWithheld {
		return withheld, nil
	}
	return s.report(ctx, j, view{})
}

// withhold returns a job's state alone, if the policy has changed since and no longer lets its output be read.
func (s *Service) withhold(ctx context.Context, j *job) (reply string, isWithheld bool) {
	j.mu.Lock()
	record := j.record
	j.mu.Unlock()
	if j.service == s || s.mayRead(ctx, record) {
		return "", false
	}
	return "[its output is not shown: it could read more than the policy now allows]\n" + lastLine(record), true
}

// A Listed is a job in a Listing.
type Listed struct {
	ID       int       `json:"id"`
	Command  string    `json:"command"`
	Cwd      string    `json:"cwd"`
	State    string    `json:"state"`
	ExitCode *int      `json:"exitCode,omitzero"`
	Started  time.Time `json:"started"`
}

// A Listing has the running jobs and the latest of the others, newest first.
type Listing struct {
	Jobs []Listed `json:"jobs"`
	// Omitted is how many did not fit.
	Omitted int `json:"omitted,omitzero"`
}

// List returns the jobs, of any bridge, that this one may read.
func (s *Service) List(ctx context.Context) Listing {
	const mostEnded, overhead = 20, 130
	listing, room, ended := Listing{Jobs: []Listed{}}, s.budget, 0
	for _, id := range s.store.IDs() {
		r, err := s.store.Read(id)
		if err != nil || !s.mayRead(ctx, r) {
			continue
		}
		if r.State != jobs.Running {
			ended++
		}
		size := len(strconv.Quote(r.Command+r.Dir)) + overhead
		if size > room || (r.State != jobs.Running && ended > mostEnded) {
			listing.Omitted++
			continue
		}
		room -= size
		listing.Jobs = append(
			listing.Jobs,
			Listed{r.ID, r.Command, r.Dir, r.State, r.ExitCode, r.Started.Truncate(time.Second)},
		)
	}
	return listing
}
