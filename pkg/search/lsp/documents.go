package lsp

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// Past these, a fresh server is quicker than a long list of changes, and smaller.
const mostChanges, mostOpen = 200, 2000

// Downloaded names the folders of a project's dependencies, which a server reads as it needs them.
var Downloaded = []string{"node_modules", "site-packages"}

// IsDownloaded is true of such a folder's path.
func IsDownloaded(rel string) bool { return slices.Contains(Downloaded, path.Base(rel)) }

// A document is a file's text as the server has been given it.
type document struct {
	text    string
	version int
}

// survey stamps the files that the server reads.
func survey(ctx context.Context, p *policy.Policy, server *Server, root string) (map[string]nofollow.Stamp, error) {
	type file struct {
		path  string
		stamp nofollow.Stamp
	}
	start, err := p.Resolve(root, policy.Read)
	if err != nil {
		return nil, err
	}
	options := walk.Options{WantsFile: func(rel string) bool {
		return server.Handles(rel) || slices.Contains(server.projectFiles, path.Base(rel))
	}}
	options.WantsIgnoredFiles, options.SkipsFolder = true, IsDownloaded
	found, _, err := walk.Collect(ctx, p, start, options, func(e walk.Entry) (file, bool) {
		if !e.Type.IsRegular() {
			return file{}, false
		}
		info, err := e.Dir.Stat(e.Name)
		return file{path: e.Dir.Join(e.Name), stamp: info.Stamp()}, err == nil
	})
	stamps := make(map[string]nofollow.Stamp, len(found))
	for _, f := range found {
		stamps[f.path] = f.stamp
	}
	return stamps, errors.Join(err, ctx.Err())
}

// catchUp tells the server what has changed, and reports false if it should be started afresh instead.
func (s *Session) catchUp(now map[string]nofollow.Stamp) bool {
	const created, changed = 1, 2
	select {
	case <-s.ended:
		return false
	case <-s.ready:
	default:
		return true // a later call tells it
	}
	var events []object
	var paths []string
	for path, is := range now {
		was, known := s.files[path]
		if known && !was.Differs(is) && !was.Recent() {
			continue
		}
		if !s.Handles(path) {
			return false
		}
		kind := created
		if known {
			kind = changed
		}
		paths = append(paths, path)
		events = append(events, object{"uri": uriOf(path), "type": kind})
	}
	for path := range s.files {
		if _, exists := now[path]; !exists {
			return false
		}
	}
	if len(paths) > mostChanges || len(s.open) > mostOpen || s.readyErr != nil {
		return false
	}
	if s.files = now; events != nil {
		s.notify("workspace/didChangeWatchedFiles", object{"changes": events})
	}
	for _, path := range paths { // some servers watch the disk themselves, and notice late
		if _, err := s.Open(path); err != nil {
			return false
		}
	}
	return true
}

// Open gives a file's text, with LF endings, and makes sure that the server has the same.
func (s *Session) Open(path string) (string, error) {
	source, err := files.Source(s.policy, path)
	if err != nil {
		return "", err
	}
	switch d := s.open[path]; {
	case d == nil:
		s.open[path] = &document{source, 1}
		s.notify(
			"textDocument/didOpen",
			object{
				"textDocument": object{
					"uri":        uriOf(path),
					"languageId": languageID(path),
					"version":    1,
					"text":       source,
				},
			},
		)
	case d.text != source:
		d.text, d.version = source, d.version+1
		s.notify(
			"textDocument/didChange",
			object{
				"textDocument":   object{"uri": uriOf(path), "version": d.version},
				"contentChanges": []object{{"text": source}},
			},
		)
	default:
		return source, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.published, path)
	s.publishedAt = time.Now()
	return source, nil
}

// Given gives the text of a file that has been opened.
func (s *Session) Given(path string) (source string, isOpen bool) {
	d, isOpen := s.open[filepath.Clean(path)]
	if !isOpen {
		return "", false
	}
	return d.text, true
}

// Consider makes sure that the server looks in these files, of those that it handles.
func (s *Session) Consider(paths []string) {
	for _, path := range paths {
		if !s.findsFiles && s.Handles(path) && len(s.open) < mostOpen {
			_, _ = s.Open(path) // one that cannot be read has no uses
		}
	}
}
