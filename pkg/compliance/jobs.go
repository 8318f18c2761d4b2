package compliance

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// Progress is told how much has been done, as a number that rises.
type Progress func(done int64, message string)

// A job is work that may outlast the call that began it.
type job struct {
	stop    context.CancelFunc
	ended   chan struct{}
	err     error // set before ended is closed
	steps   atomic.Int64
	message atomic.Pointer[string]
}

func (j *job) tell(message string) {
	j.message.Store(&message)
	j.steps.Add(1)
}

func (j *job) latest() string { return *j.message.Load() }

// begin gives the job of this name that runs already, if one does. While it runs, it holds the lock of the file at marker.
func (s *Service) begin(marker string, work func(ctx context.Context, j *job) error) (*job, error) {
	const mostAtOnce = 8
	s.mu.Lock()
	defer s.mu.Unlock()
	if j := s.jobs[marker]; j != nil {
		return j, nil
	} else if len(s.jobs) >= mostAtOnce {
		return nil, fmt.Errorf("%d scans or executions are running; wait for one to end", len(s.jobs))
	}
	ctx, stop := context.WithCancel(context.Background())
	j := &job{stop: stop, ended: make(chan struct{})}
	j.tell("starting")
	s.jobs[marker] = j
	go func() {
		defer close(j.ended)
		defer func() {
			if cause := recover(); cause != nil {
				j.err = fmt.Errorf("it failed through a fault in Drawbridge: %v", cause)
			}
			stop()
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.jobs, marker)
		}()
		lock := statefile.NewLock(marker)
		if j.err = lock.Acquire(ctx); j.err != nil {
			return
		}
		defer lock.Release()
		if j.err = work(ctx, j); j.err == nil {
			j.err = lock.Check() // Without its marker and its first entries, the work cannot be found again.
		}
	}()
	return j, nil
}

// HasJobs reports whether a scan or a filing of tickets runs.
func (s *Service) HasJobs() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.jobs) > 0
}

// untilDue ends a little before ctx does, which leaves time to answer.
func untilDue(ctx context.Context, most time.Duration) (context.Context, context.CancelFunc) {
	if due, has := ctx.Deadline(); has {
		most = min(most, time.Until(due)*9/10)
	}
	return context.WithTimeout(ctx, most)
}

const forever = 1000 * time.Hour

// await reports whether the job has ended.
func (j *job) await(ctx context.Context, most time.Duration, progress Progress) bool {
	ctx, cancel := untilDue(ctx, most)
	defer cancel()
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-j.ended:
			return true
		case <-ctx.Done():
			return false
		case <-ticks:
			if progress != nil {
				progress(j.steps.Load(), j.latest())
			}
		}
	}
}

// running waits for the job at a marker, of this process or another. If it has not ended by then, it gives what the job is doing.
func (s *Service) running(ctx context.Context, marker string, wait time.Duration, progress Progress) (doing string) {
	s.mu.Lock()
	j := s.jobs[filepath.Clean(marker)]
	s.mu.Unlock()
	if j != nil {
		if j.await(ctx, wait, progress) {
			return ""
		}
		return j.latest()
	}
	ctx, cancel := untilDue(ctx, max(wait, 100*time.Millisecond))
	defer cancel()
	lock := statefile.NewLock(marker)
	if lock.Acquire(ctx) != nil {
		return "running in another process"
	}
	lock.Release()
	return ""
}
