package compliance

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// A Progress function is called while a caller waits for a job. done is a number that never falls. Where one is asked
// for, it may be nil.
type Progress func(done int64, message string)

// A job is a scan or a filing, which may outlast the call that started it.
type job struct {
	stop     context.CancelFunc
	ended    chan struct{}
	err      error // set before ended is closed
	steps    atomic.Int64
	activity atomic.Pointer[string]
}

// setActivity says what the job is doing now, and counts a step. Any goroutine may call it.
func (j *job) setActivity(message string) {
	j.activity.Store(&message)
	j.steps.Add(1)
}

// currentActivity returns what the job last said that it was doing.
func (j *job) currentActivity() string { return *j.activity.Load() }

// startJob runs work in the background, or returns the job that is already running for the marker. A marker is a file
// that is locked while its job runs, which is how other processes can tell.
func (s *Service) startJob(marker string, work func(ctx context.Context, j *job) error) (*job, error) {
	const maxJobs = 8
	s.mu.Lock()
	defer s.mu.Unlock()
	if j := s.jobs[marker]; j != nil {
		return j, nil
	}
	if len(s.jobs) >= maxJobs {
		return nil, fmt.Errorf("%d scans or executions are running; wait for one to end", len(s.jobs))
	}
	ctx, stop := context.WithCancel(context.Background())
	j := &job{stop: stop, ended: make(chan struct{})}
	j.setActivity("starting")
	s.jobs[marker] = j
	go func() {
		j.err = runLocked(ctx, marker, func() error { return work(ctx, j) })
		stop()
		s.mu.Lock()
		delete(s.jobs, marker)
		s.mu.Unlock()
		close(j.ended)
	}()
	return j, nil
}

// runLocked runs work while it holds the marker's lock. It turns a panic into an error.
func runLocked(ctx context.Context, marker string, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it failed through a fault in Drawbridge: %v", cause)
		}
	}()
	lock := statefile.NewLock(marker)
	if err := lock.Acquire(ctx); err != nil {
		return err
	}
	defer lock.Release()
	if err := work(); err != nil {
		return err
	}
	return lock.Check() // If the state folder was removed meanwhile, the work cannot be found again.
}

// HasJobs reports whether a scan or a filing of tickets is running.
func (s *Service) HasJobs() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.jobs) > 0
}

// beforeDeadline returns a context that ends after the timeout, or a little before ctx's deadline if that is sooner,
// which leaves time to answer.
func beforeDeadline(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline)*9/10)
	}
	return context.WithTimeout(ctx, timeout)
}

// noTimeout is a timeout that is never reached, for a wait that only its context limits.
const noTimeout = 1000 * time.Hour

// await waits for the job until the timeout or shortly before ctx's deadline, and reports whether the job has ended.
func (j *job) await(ctx context.Context, timeout time.Duration, progress Progress) bool {
	ctx, cancel := beforeDeadline(ctx, timeout)
	defer cancel()
	ticks := time.Tick(250 * time.Millisecond)
	for {
		select {
		case <-j.ended:
			return true
		case <-ctx.Done():
			return false
		case <-ticks:
			if progress != nil {
				progress(j.steps.Load(), j.currentActivity())
			}
		}
	}
}

// awaitJob waits up to wait for the job at a marker, in this process or another. It returns what the job is doing, or
// "" if no job is running there any more.
func (s *Service) awaitJob(ctx context.Context, marker string, wait time.Duration, progress Progress) string {
	s.mu.Lock()
	j := s.jobs[filepath.Clean(marker)]
	s.mu.Unlock()
	if j != nil {
		if j.await(ctx, wait, progress) {
			return ""
		}
		return j.currentActivity()
	}
	ctx, cancel := beforeDeadline(ctx, max(wait, 100*time.Millisecond))
	defer cancel()
	lock := statefile.NewLock(marker)
	if lock.Acquire(ctx) != nil {
		return "running in another process"
	}
	lock.Release()
	return ""
}
