package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A result is a file with a match. Its path is relative to the target's folder, with forward slashes.
type result struct {
	rel string
	hits
}

// find returns the target's files that have a match, in path order, and what it left out. If ctx reaches its deadline,
// it returns what it has found by then.
func (s *Service) find(ctx context.Context, t target, p *regex.Pattern, o scanOptions) ([]result, *omissions, error) {
	if t.file != "" {
		return findInFile(ctx, t, p, o)
	}
	tree := &treeSearch{target: t, pattern: p, options: o, query: s.index.query(p.Needs), omitted: &omissions{}}
	t.walk.Memory = &tree.query.memory.Memory
	results, walked, err := walk.Collect(ctx, s.policy, t.folder, t.walk, func(e walk.Entry) (result, bool) {
		return tree.visit(ctx, e)
	})
	tree.omitted.setWalked(walked)
	if unread := tree.takeUnread(); err == nil && unread != nil {
		results = append(results, s.searchUnread(ctx, tree, unread)...)
	}
	tree.query.finish(t)
	slices.SortFunc(results, func(a, b result) int { return walk.ComparePaths(a.rel, b.rel) })
	return results, tree.omitted, err
}

// findInFile is find for a target that is one file. A failure to read that file is an error, and not an omission.
func findInFile(ctx context.Context, t target, p *regex.Pattern, o scanOptions) ([]result, *omissions, error) {
	found, err := scanPath(ctx, t, t.file, p, o)
	timedOut := errors.Is(err, context.DeadlineExceeded)
	if err != nil && !timedOut && !errors.Is(err, errHasGaps) {
		return nil, nil, fmt.Errorf("%q could not be searched: %w", t.path(t.file), err)
	}
	omitted := &omissions{walked: walk.Skipped{Unfinished: timedOut}}
	omitted.note(t.path(t.file), err)
	if found.count == 0 {
		return nil, omitted, nil
	}
	return []result{{rel: t.file, hits: found}}, omitted, nil
}

// A treeSearch is what the goroutines of one search through a folder share.
type treeSearch struct {
	target  target
	pattern *regex.Pattern
	options scanOptions
	query   *query
	omitted *omissions

	mu sync.Mutex
	// unread has the documents whose text has yet to be extracted.
	unread []string
}

// takeUnread returns the documents that the walk has put off, in the order of their paths.
func (s *treeSearch) takeUnread() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(slices.Values(s.unread), walk.ComparePaths)
}

// visit searches one entry of a folder, unless the index rules it out, and reports whether it has a match.
func (s *treeSearch) visit(ctx context.Context, e walk.Entry) (result, bool) {
	if e.Type&fs.ModeSymlink != 0 {
		s.omitted.add(&s.omitted.links, e.Rel())
	}
	if !e.Type.IsRegular() {
		return result{}, false
	}
	// The index has a document's text, and knows nothing of its bytes.
	usesIndex := s.target.documents != nil || !extract.IsNamed(e.Name)
	verdict, omission := mayMatch, error(nil)
	if usesIndex {
		verdict, omission = s.query.judge(e)
	}
	if verdict == cannotMatch {
		if omission != nil {
			s.omitted.note(e.Rel(), omission)
		}
		return result{}, false
	}
	rel := e.Rel()
	file, info, err := e.Dir.OpenLocal(e.Name)
	var src source
	var found hits
	if err == nil {
		src, err = s.target.sourceFor(rel, file, info, s.target.cachedText())
	}
	if errors.Is(err, extract.ErrNotCached) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unread = append(s.unread, rel)
		return result{}, false
	}
	if err == nil {
		found, err = scan(ctx, src, s.pattern, s.options)
		src.Close()
	}
	if verdict == notIndexed {
		s.query.countUnindexed(src.size)
	}
	s.omitted.note(rel, err)
	return result{rel: rel, hits: found}, found.count > 0
}

// scanPath opens one of the target's files by its relative path, and scans it. A file that was named is searched even
// if it is binary.
func scanPath(ctx context.Context, t target, rel string, p *regex.Pattern, want scanOptions) (hits, error) {
	file, info, err := nofollow.Open(t.path(rel), os.O_RDONLY)
	if err != nil {
		return hits{}, err
	}
	src, err := t.sourceFor(rel, file, info, t.extractedText(ctx))
	if err != nil {
		return hits{}, err
	}
	defer src.Close()
	src.evenIfBinary = t.file != ""
	return scan(ctx, src, p, want)
}
