// Package search finds and replaces text in trees of files.
//
// New gives a Service. Grep and Replace are tools, and Files serves other packages.
// An index narrows a search to the files that may match; it never decides what a file holds.
package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// noteRoom is the part of a reply that is kept for the notes after the matches.
const noteRoom = 6000

// A Service is safe for concurrent use.
type Service struct {
	policy *policy.Policy
	files  *files.Service
	index  *index
	budget int
}

// New makes a Service whose replies stay within maxReply bytes.
func New(p *policy.Policy, editor *files.Service, maxReply int) *Service {
	return &Service{policy: p, files: editor, index: newIndex(p), budget: maxReply - noteRoom}
}

// A Scope is the files to search.
type Scope struct {
	// Path is a file or a folder. If it is empty, it is the first allowed folder.
	Path string
	// Glob picks files as ripgrep's --glob does. It may hold several, with commas between them.
	Glob           string
	IncludeIgnored bool
}

// A target is a scope that has passed the policy.
type target struct {
	// folder is what paths are shown from, and file the one file in it that was named, if any.
	folder policy.Place
	file   string
	walk   walk.Options
}

func (t target) path(rel string) string { return filepath.Join(t.folder.Path, rel) }

func (s *Service) target(scope Scope) (t target, err error) {
	place, info, err := s.files.Existing(scope.Path)
	if err != nil {
		return t, err
	}
	if t.folder = place; !info.Mode.IsDir() {
		t.folder.Path, t.file = filepath.Dir(place.Path), filepath.Base(place.Path)
	}
	t.walk, err = globOptions(scope.Glob)
	t.walk.IncludeIgnored = scope.IncludeIgnored
	return t, err
}

// A result is a file with a match.
type result struct {
	rel string
	hits
}

// omissions are what a search left out. Its methods are safe for concurrent use.
type omissions struct {
	mu                          sync.Mutex
	walked                      walk.Skipped
	binary, links, huge, failed []string
}

func (o *omissions) add(list *[]string, rel string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	*list = append(*list, rel)
}

func (o *omissions) note(rel string, err error) {
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, context.DeadlineExceeded):
	case errors.Is(err, textfile.ErrBinary):
		o.add(&o.binary, rel)
	case errors.Is(err, errHuge):
		o.add(&o.huge, rel)
	default:
		o.add(&o.failed, rel)
	}
}

// isComplete reports whether every text file in the scope was searched.
func (o *omissions) isComplete() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.walked.Unfinished && len(o.huge)+len(o.failed)+len(o.walked.Unreadable) == 0
}

func (o *omissions) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	walked := o.walked
	walked.Unreadable = slices.Concat(walked.Unreadable, o.failed)
	notes := walked.String()
	if len(o.binary) > 0 {
		notes += "\n[skipped as binary: " + walk.Sample(o.binary, 3) + "; give one as the path to search it]"
	}
	if len(o.links) > 0 {
		notes += "\n[links were not followed: " + walk.Sample(o.links, 3) + "; give one as the path to search it]"
	}
	if len(o.huge) > 0 {
		notes += "\n[skipped " + walk.Sample(o.huge, 3) + ": each " + errHuge.Error() + "]"
	}
	return notes
}

// find gives the files with a match, in path order.
func (s *Service) find(ctx context.Context, t target, p *regex.Pattern, want wanted) ([]result, *omissions, error) {
	omitted := &omissions{}
	if t.file != "" {
		found, err := scanPath(ctx, t, t.file, p, want)
		if omitted.walked.Unfinished = errors.Is(
			err,
			context.DeadlineExceeded,
		); err != nil &&
			!omitted.walked.Unfinished {
			return nil, nil, fmt.Errorf("%q could not be searched: %w", t.path(t.file), err)
		}
		return slices.DeleteFunc([]result{{t.file, found}}, func(r result) bool { return r.count == 0 }), omitted, nil
	}

	query := s.index.query(p.Needs)
	t.walk.Memory = &query.memory.Memory
	results, walked, err := walk.Collect(ctx, s.policy, t.folder, t.walk, func(e walk.Entry) (result, bool) {
		if e.Type&fs.ModeSymlink != 0 {
			omitted.add(&omitted.links, e.Rel())
		}
		if !e.Type.IsRegular() {
			return result{}, false
		}
		verdict := query.judge(e)
		if verdict == isBinary {
			omitted.note(e.Rel(), textfile.ErrBinary)
		}
		if verdict == isBinary || verdict == cannotMatch {
			return result{}, false
		}
		file, info, err := e.Dir.Open(e.Name, os.O_RDONLY)
		var found hits
		if err == nil {
			found, err = scan(ctx, source{File: file, size: info.Size}, p, want)
			file.Close()
		}
		if verdict == notIndexed {
			query.missed(info.Size)
		}
		omitted.note(e.Rel(), err)
		return result{e.Rel(), found}, found.count > 0
	})
	query.finish(t)
	omitted.mu.Lock()
	defer omitted.mu.Unlock()
	omitted.walked = walked
	slices.SortFunc(results, func(a, b result) int { return ComparePaths(a.rel, b.rel) })
	return results, omitted, err
}

func scanPath(ctx context.Context, t target, rel string, p *regex.Pattern, want wanted) (hits, error) {
	file, info, err := nofollow.Open(t.path(rel), os.O_RDONLY)
	if err != nil {
		return hits{}, err
	}
	defer file.Close()
	return scan(ctx, source{File: file, size: info.Size, evenIfBinary: t.file != ""}, p, want)
}

// ComparePaths orders paths with forward slashes name by name, so that a folder's files stay together.
func ComparePaths(a, b string) int {
	same, _ := textfile.CommonEnds(a, b)
	switch {
	case same == len(a) || same == len(b):
	case a[same] == '/':
		return -1
	case b[same] == '/':
		return 1
	}
	return strings.Compare(a[same:], b[same:])
}

// Files gives the full paths of the files with a match, in order, and whether every text file could be searched.
func (s *Service) Files(
	ctx context.Context,
	scope Scope,
	options regex.Options,
) (paths []string, complete bool, err error) {
	t, p, err := s.prepare(scope, options)
	if err != nil {
		return nil, false, err
	}
	t.walk.WantsIgnoredFiles = false
	results, omitted, err := s.find(ctx, t, p, wanted{firstOnly: true})
	for _, r := range results {
		paths = append(paths, t.path(r.rel))
	}
	return paths, err == nil && omitted.isComplete(), err
}

func (s *Service) prepare(scope Scope, options regex.Options) (target, *regex.Pattern, error) {
	p, err := regex.Compile(options)
	if err != nil {
		return target{}, nil, err
	}
	t, err := s.target(scope)
	return t, p, err
}
