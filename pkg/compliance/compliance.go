// Package compliance scans a repository, maps the findings to SOC 2 controls, and makes audit packets and tickets of them.
//
// Open gives a Service, and Service.Repo all that can be done with one repository. What it writes in .compliance can
// be changed by the model, so every file is checked against the audit chain when it is read back.
package compliance

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Notice is in every report.
const Notice = "This supports an audit and does not replace one. A finding points to a possible gap, " +
	"coverage is how far the scanners reach, and hours saved are an estimate."

// format is the version of every file in .compliance.
const format = 1

// A Service is safe for concurrent use. A program that uses one calls sandbox.Serve first in its main.
type Service struct {
	policy    *policy.Policy
	audit     *audit.Log
	scanners  *scanners.Set
	approvals *approval.Store

	mu   sync.Mutex
	jobs map[string]*job // those that run
}

// Open touches no file.
func Open(p *policy.Policy, log *audit.Log) *Service {
	return &Service{
		policy:    p,
		audit:     log,
		scanners:  scanners.New(p),
		approvals: approval.Open(p, log),
		jobs:      map[string]*job{},
	}
}

// Close stops the jobs.
func (s *Service) Close() {
	const patience = 2 * time.Second
	s.mu.Lock()
	var ending []*job
	for _, j := range s.jobs {
		j.stop()
		ending = append(ending, j)
	}
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, j := range ending {
		j.await(ctx, patience, nil)
	}
	s.scanners.Close()
}

// A Repo is a folder that the policy allows.
type Repo struct {
	*Service
	place policy.Place
	// state is its own folder under DRAWBRIDGE_HOME.
	state string
}

// Repo takes a path as a model gave it.
func (s *Service) Repo(path string) (*Repo, error) {
	place, err := s.policy.Folder(path)
	if err != nil {
		return nil, fmt.Errorf("repoPath must be a folder that can be read: %w", err)
	}
	return &Repo{s, place, filepath.Join(s.stateFolder(), sum([]byte(place.Path))[:16])}, nil
}

// Path is where the repository really is.
func (r *Repo) Path() string { return r.place.Path }

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// encode gives the same bytes for the same value.
func encode(value any) []byte {
	data, err := json.Marshal(
		value,
		json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true),
		jsontext.WithIndent("  "),
	)
	if err != nil {
		panic(err)
	}
	return append(data, '\n')
}

// decode refuses a file of a later format.
func decode(data []byte, into any) error {
	var head struct {
		Version int `json:"v"`
	}
	// The version comes first, so a large file need not be read twice.
	if start, _, _ := strings.Cut(
		string(data[:min(len(data), 32)]),
		",",
	); json.Unmarshal([]byte(start+"}"), &head) == nil &&
		head.Version > format {
		return errors.New("it was written by a later release of Drawbridge")
	}
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
}
