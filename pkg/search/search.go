// Package search finds and replaces text in trees of files.
//
// Start at New, which returns a Service. Its Grep and Replace methods are tools, and Files serves other packages.
// All three go through find.go, which walks the tree and has scan.go go through each file. An index (index.go) narrows
// a search to the files that may match; it never decides what a file holds.
package search

import (
	"context"
	"path/filepath"
	"sync/atomic"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// noteRoom is the part of a reply that is kept for the notes after the matches.
const noteRoom = 6000

// A Service searches and replaces within the allowed folders. It is safe for concurrent use.
type Service struct {
	policy   *policy.Policy
	files    *files.Service
	index    *index
	budget   reply.Budget
	isClosed atomic.Bool
}

// New returns a Service that searches where the policy allows, and changes files through editor.
func New(p *policy.Policy, editor *files.Service) *Service {
	return &Service{policy: p, files: editor, index: newIndex(p), budget: reply.NewBudget(noteRoom)}
}

// Close has the Service start on no further document in the background.
func (s *Service) Close() { s.isClosed.Store(true) }

// A Scope is the files to search.
type Scope struct {
	// Path is a file or a folder. If it is empty, it is the first allowed folder.
	Path string
	// Glob picks files as ripgrep's --glob does. It may hold several, with commas between them.
	Glob string
	// IncludeIgnored also searches the files that git ignores.
	IncludeIgnored bool
}

// A target is a scope that has passed the policy.
type target struct {
	// folder is where the search starts, and file the one file in it that was named, if any.
	folder policy.Place
	file   string
	walk   walk.Options
	// documents is set if the search looks into them.
	documents *extract.Service
}

// path returns the full path of a file in the target's folder.
func (t target) path(rel string) string { return filepath.Join(t.folder.Path, rel) }

// target checks a scope against the policy, and parses its globs.
func (s *Service) target(scope Scope) (t target, err error) {
	place, info, err := s.files.Existing(scope.Path)
	if err != nil {
		return t, err
	}
	t.folder = place
	if !info.Mode.IsDir() {
		t.folder.Path = filepath.Dir(place.Path)
		t.file = filepath.Base(place.Path)
	}
	t.walk, err = globOptions(scope.Glob)
	t.walk.IncludeIgnored = scope.IncludeIgnored
	return t, err
}

// Files returns the full paths of the files with a match, in order, and whether every text file could be searched.
func (s *Service) Files(
	ctx context.Context, scope Scope, options regex.Options,
) (paths []string, complete bool, err error) {
	t, p, err := s.prepare(scope, options)
	if err != nil {
		return nil, false, err
	}
	t.walk.WantsIgnoredFiles = false
	results, omitted, err := s.find(ctx, t, p, scanOptions{firstOnly: true})
	for _, r := range results {
		paths = append(paths, t.path(r.rel))
	}
	return paths, err == nil && omitted.isComplete(), err
}

// prepare compiles a search's pattern and checks its scope.
func (s *Service) prepare(scope Scope, options regex.Options) (target, *regex.Pattern, error) {
	p, err := regex.Compile(options)
	if err != nil {
		return target{}, nil, err
	}
	t, err := s.target(scope)
	return t, p, err
}
