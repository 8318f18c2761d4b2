package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// mayRead reports whether this bridge may see a job's command and output.
func (s *Service) mayRead(ctx context.Context, record jobs.Record) bool {
	reader := jobs.ReaderFor(s.policy)
	if record.View != nil && record.View.Unfenced == sandbox.None && reader.View.Unfenced == "" {
		// Only the fence can tell that it does not work here either.
		if status, _ := s.fenced.Status(ctx); status.Mechanism == sandbox.None {
			reader.View.Unfenced = sandbox.None
		}
	}
	return reader.MayRead(record)
}

// find returns a job of this bridge's, or one that another has run and this one may read.
func (s *Service) find(ctx context.Context, typed string) (*job, error) {
	id := parseJobID(typed)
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
	j.record = record
	j.output = s.store.Output(record)
	close(j.exited)
	close(j.gone)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known[id] = j
	return j, nil
}

// parseJobID returns the number in "7" or "Job 7", or zero, which no job has.
func parseJobID(typed string) int {
	number := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "job")
	id, _ := strconv.Atoi(strings.TrimSpace(number))
	return id
}

// Stop ends a job and all that it started, and returns the output that has not been read.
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
func (s *Service) withhold(ctx context.Context, j *job) (state string, isWithheld bool) {
	j.mu.Lock()
	record := j.record
	j.mu.Unlock()
	if j.service == s || s.mayRead(ctx, record) {
		return "", false
	}
	return "[its output is not shown: it could read more than the policy now allows]\n" + lastLine(record), true
}
