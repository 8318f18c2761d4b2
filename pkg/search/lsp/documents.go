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

// Past these numbers of changed or open files, a fresh server is quicker than a long list of changes, and smaller.
const (
	maxChanges = 200
	maxOpen    = 2000
)

// Downloaded names the folders of a project's dependencies, which a server reads as it needs them.
var Downloaded = []string{"node_modules", "site-packages"}

// IsDownloaded reports whether a path, with forward slashes, names one of the Downloaded folders.
func IsDownloaded(rel string) bool { return slices.Contains(Downloaded, path.Base(rel)) }

// A document is a file's text as the server has been given it.
type document struct {
	text    string
	version int
}

// stampFiles returns, by full path, the stamps of the source files and project files that a server reads under root.
func stampFiles(ctx context.Context, p *policy.Policy, server *Server, root string) (map[string]nofollow.Stamp, error) {
	type file struct {
		path  string
		stamp nofollow.Stamp
	}
	start, err := p.Resolve(root, policy.Read)
	if err != nil {
		return nil, err
	}
	options := walk.Options{
		WantsFile: func(rel string) bool {
			return server.Handles(rel) || slices.Contains(server.projectFiles, path.Base(rel))
		},
		WantsIgnoredFiles: true,
		SkipsFolder:       IsDownloaded,
	}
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
	stampPackages(stamps, server, root)
	return stamps, errors.Join(err, ctx.Err())
}

// catchUp tells the server what has changed, given the stamps that its files have now. It reports false if the server
// should be started afresh instead.
func (s *Session) catchUp(now map[string]nofollow.Stamp) bool {
	select {
	case <-s.ended:
		return false
	case <-s.ready:
	default:
		return true // It is still loading, and a later call tells it.
	}
	changed, needsRestart := s.changedFiles(now)
	if needsRestart || len(changed) > maxChanges || len(s.open) > maxOpen || s.readyErr != nil {
		return false
	}
	s.announce(changed)
	s.files = now
	for _, path := range changed { // Some servers watch the disk themselves, and notice late.
		if _, err := s.Open(path); err != nil {
			return false
		}
	}
	return true
}

// changedFiles returns the source files that are new, or may have changed, since the server was last told. The server
// needs a restart if a file has gone, or if one that says how the project is built has changed.
func (s *Session) changedFiles(now map[string]nofollow.Stamp) (changed []string, needsRestart bool) {
	for path, stamp := range now {
		old, isKnown := s.files[path]
		if isKnown && !old.Differs(stamp) && !old.Recent() {
			continue
		}
		if !s.Handles(path) {
			return nil, true
		}
		changed = append(changed, path)
	}
	for path := range s.files {
		if _, exists := now[path]; !exists {
			return nil, true
		}
	}
	return changed, false
}

// announce notifies the server that files have changed, or have been created if they are not in s.files.
func (s *Session) announce(paths []string) {
	const created, changed = 1, 2 // These are LSP's FileChangeType.
	var events []object
	for _, path := range paths {
		kind := created
		if _, isKnown := s.files[path]; isKnown {
			kind = changed
		}
		events = append(events, object{"uri": uriOf(path), "type": kind})
	}
	if events != nil {
		s.notify("workspace/didChangeWatchedFiles", object{"changes": events})
	}
}

// Open returns a file's text, with LF endings, and makes sure that the server has the same.
func (s *Session) Open(path string) (string, error) {
	source, err := files.ReadSource(s.policy, path)
	if err != nil {
		return "", err
	}
	switch d := s.open[path]; {
	case d == nil:
		s.open[path] = &document{text: source, version: 1}
		s.notify("textDocument/didOpen", object{
			"textDocument": object{"uri": uriOf(path), "languageId": languageID(path), "version": 1, "text": source},
		})
	case d.text != source:
		d.text = source
		d.version++
		s.notify("textDocument/didChange", object{
			"textDocument":   object{"uri": uriOf(path), "version": d.version},
			"contentChanges": []object{{"text": source}},
		})
	default:
		return source, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.reportsStatus { // rust-analyzer sends a file's problems again only if they differ.
		delete(s.published, path)
	}
	s.publishedAt = time.Now()
	return source, nil
}

// Given returns a file's text as the server was last given it, if the file has been opened.
func (s *Session) Given(path string) (source string, isOpen bool) {
	d, isOpen := s.open[filepath.Clean(path)]
	if !isOpen {
		return "", false
	}
	return d.text, true
}

// Consider makes sure that the server looks for uses in these files, of those that it handles.
func (s *Session) Consider(ctx context.Context, paths []string) error {
	var opened []string
	for _, path := range paths {
		if !s.findsFiles && s.Handles(path) && len(s.open) < maxOpen {
			if _, err := s.Open(path); err == nil { // A file that cannot be read has no uses.
				opened = append(opened, path)
			}
		}
	}
	if !s.indexesLate {
		return nil
	}
	for _, path := range opened { // The answer waits until the file has been read.
		if _, err := s.Symbols(ctx, path); err != nil {
			return err
		}
	}
	return nil
}
