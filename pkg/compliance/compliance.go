// Package compliance scans a repository, maps the findings to SOC 2 controls, and makes audit packets and tickets from
// them.
//
// Start with Open and Service.Repo. The methods of Repo are the steps, in this order: Scan and Get; WritePacket and
// Export; Remediate; PlanTickets, Approve and FileTickets. CI runs them in one go.
//
// The model can change what these steps write in .compliance. So each step puts its files' hashes on the audit chain,
// and every file is checked against the chain when it is read back.
package compliance

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Notice is the disclaimer in every report.
const Notice = "This supports an audit and does not replace one. A finding points to a possible gap, " +
	"coverage is how far the scanners reach, and hours saved are an estimate."

// A Service runs the scans and filings of all repositories. It is safe for concurrent use. A program that uses one
// must call sandbox.Serve first in its main.
type Service struct {
	policy    *policy.Policy
	audit     *audit.Log
	scanners  *scanners.Set
	approvals *approval.Store

	mu   sync.Mutex
	jobs map[string]*job // the running jobs, by the paths of their markers
}

// Open returns a Service that works under the policy and records its steps in the log. It touches no file.
func Open(p *policy.Policy, log *audit.Log) *Service {
	return &Service{
		policy:    p,
		audit:     log,
		scanners:  scanners.New(p),
		approvals: approval.Open(p, log),
		jobs:      map[string]*job{},
	}
}

// Close stops the running jobs, and gives them a moment to record how they ended.
func (s *Service) Close() {
	const timeout = 2 * time.Second
	s.mu.Lock()
	stopping := slices.Collect(maps.Values(s.jobs))
	s.mu.Unlock()
	for _, j := range stopping {
		j.stop()
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for _, j := range stopping {
		j.await(ctx, timeout, nil)
	}
	s.scanners.Close()
}

// A Repo is a repository, or any other folder that the policy allows to be read.
type Repo struct {
	*Service
	place policy.Place
	// stateDir is the repository's own folder under DRAWBRIDGE_HOME, which no tool can write.
	stateDir string
}

// show returns the function that spells a file of the repository as any tool takes it, with forward slashes.
func (r *Repo) show() func(file string) string {
	show := r.policy.ShownBelow(r.place.Path)
	return func(file string) string { return filepath.ToSlash(show(file)) }
}

// Repo returns the repository at a path as the model gave it, if the policy allows it to be read.
func (s *Service) Repo(path string) (*Repo, error) {
	place, err := s.policy.Folder(path)
	if err != nil {
		return nil, fmt.Errorf("repoPath must be a folder that can be read: %w", err)
	}
	stateDir := filepath.Join(s.stateFolder(), sum([]byte(place.Path))[:16])
	return &Repo{Service: s, place: place, stateDir: stateDir}, nil
}

// Path returns the repository's absolute path, with links resolved.
func (r *Repo) Path() string { return r.place.Path }

// normalize returns an id or an option as a caller typed it, trimmed and in lower case.
func normalize(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// firstN returns the first n items, or all if there are fewer.
func firstN[T any](items []T, n int) []T { return items[:min(n, len(items))] }
