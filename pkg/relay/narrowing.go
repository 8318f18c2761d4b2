package relay

import (
	"context"
	"maps"
	"slices"
	"time"
)

// A job carries its sender's policy with it, so the sender must stop it when that policy is narrowed.

const (
	narrowedReason = "The person narrowed the policy that it was under."
	// maxJobLife is the longest that a job can wait for a worker and then run.
	maxJobLife = time.Hour + jobTimeout
)

// noteSentJob remembers a job, so that CancelJobs can reach it.
func (s *Service) noteSentJob(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sentJobs[id] = time.Now()
	s.forgetOldJobs()
}

// forgetOldJobs forgets the jobs that must have ended by now. The caller holds s.mu.
func (s *Service) forgetOldJobs() {
	maps.DeleteFunc(s.sentJobs, func(_ string, sent time.Time) bool { return time.Since(sent) > maxJobLife })
}

// MayHaveJobs reports whether a job that this Service has sent could still be waiting or running.
func (s *Service) MayHaveJobs() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forgetOldJobs()
	return len(s.sentJobs) > 0
}

// CancelJobs cancels the jobs that this Service has sent and that have not ended.
func (s *Service) CancelJobs() {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	s.mu.Lock()
	box := s.box
	ids := slices.Collect(maps.Keys(s.sentJobs))
	s.mu.Unlock()
	for _, id := range ids {
		// If the mailbox cannot be written, no job can be reached at all.
		_ = box.Cancel(ctx, id, narrowedReason)
	}
}
