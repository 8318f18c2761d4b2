package symbols

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A diagnosis gathers the answer of Diagnostics.
type diagnosis struct {
	// problems has a line for each error or warning.
	problems []string
	// checked counts the files that a server has answered for.
	checked int
	// notes say which servers have answered, and why files were not checked.
	notes []string
}

// Diagnostics returns the errors and warnings in a file, or in a folder's files, and says which it could not check.
func (s *Service) Diagnostics(ctx context.Context, q Question) (string, error) {
	const maxFiles, maxNotes = 500, 6
	paths, skipped, err := s.servedFiles(ctx, q.Path)
	if err != nil {
		return "", err
	}
	var d diagnosis
	for rest := paths[:min(len(paths), maxFiles)]; len(rest) > 0 && ctx.Err() == nil; {
		var group []source
		group, rest, err = s.nextProject(rest)
		if err != nil {
			d.notes = append(d.notes, notChecked(err))
			continue
		}
		server, err := s.diagnose(ctx, group, &d)
		isTotalFailure := err != nil && len(paths) == len(group) && d.checked == 0
		if isTotalFailure || cannotFallBack(err) {
			return "", fmt.Errorf("nothing was checked: %w", err)
		}
		note := fromServer(server)
		if err != nil {
			note = notChecked(err)
		}
		if !slices.Contains(d.notes, note) {
			d.notes = append(d.notes, note)
		}
	}

	list := strings.TrimPrefix(s.page(d.problems, q, "problems"), "\n")
	summary := fmt.Sprintf("[%s in %s]", reply.Count(len(d.problems), "problem"), reply.Count(d.checked, "file"))
	if unchecked := len(paths) - d.checked; unchecked > 0 {
		summary += "\n[partial: " + reply.Count(unchecked, "file") + " not checked; a narrower path takes fewer]"
	}
	notes := strings.Join(d.notes[:min(len(d.notes), maxNotes)], "\n")
	return list + summary + skipped.Plain() + "\n" + notes, nil
}

// notChecked returns the note on files that could not be checked because of an error.
func notChecked(err error) string { return "[not checked: " + reply.OneLine(err.Error()) + "]" }

// diagnose adds to d the problems in files that share a server and a project, and returns the server's name.
func (s *Service) diagnose(ctx context.Context, group []source, d *diagnosis) (server string, err error) {
	return s.withServer(ctx, group[0], func(ctx context.Context, session *lsp.Session) error {
		for _, f := range group {
			if _, err := session.Open(f.Path); err != nil {
				return err
			}
		}
		if err := session.Check(ctx); err != nil {
			return err
		}
		for _, f := range group {
			problems, err := session.Diagnose(ctx, f.Path)
			if err != nil {
				return err
			}
			d.problems = append(d.problems, s.problemLines(f, problems)...)
			d.checked++
		}
		return nil
	})
}

// servedFiles returns the file at a path, or the files in a folder that have a language server, in order.
func (s *Service) servedFiles(ctx context.Context, requested string) ([]string, walk.Skipped, error) {
	place, info, err := s.files.Existing(requested)
	if err != nil || !info.Mode.IsDir() {
		return []string{place.Path}, walk.Skipped{}, err
	}
	options := walk.Options{
		WantsFile:   func(rel string) bool { return s.servers.ServerFor(rel) != nil },
		SkipsFolder: lsp.IsDownloaded,
	}
	paths, skipped, err := walk.Collect(ctx, s.policy, place, options, func(e walk.Entry) (string, bool) {
		return e.Dir.Join(e.Name), e.Type.IsRegular()
	})
	if err == nil && len(paths) == 0 {
		err = errors.New("no file here is of a language with a language server" + skipped.Plain())
	}
	slices.SortFunc(paths, compareNativePaths)
	return paths, skipped, err
}

// compareNativePaths orders paths that have the system's separators, so that a folder's files stay together.
func compareNativePaths(a, b string) int {
	return walk.ComparePaths(filepath.ToSlash(a), filepath.ToSlash(b))
}

// nextProject reads the first of the paths, and the others that share its server and its project. It also returns the
// paths that are left. The error is that of reading the first.
func (s *Service) nextProject(paths []string) (group []source, rest []string, err error) {
	first, err := s.read(paths[0])
	if err != nil {
		return nil, paths[1:], err
	}
	server := s.servers.ServerFor(first.Path)
	project := s.servers.ProjectOf(first.Place)
	group = []source{first}
	for _, path := range paths[1:] {
		place := policy.Place{Path: path, Root: first.Root}
		if s.servers.ServerFor(path) == server && s.servers.ProjectOf(place) == project {
			if f, err := s.read(path); err == nil {
				group = append(group, f)
				continue
			}
		}
		rest = append(rest, path)
	}
	return group, rest, nil
}

// problemLines returns a line for each of a file's errors and warnings, in order. It leaves lesser problems out.
func (s *Service) problemLines(f source, problems []lsp.Diagnostic) (lines []string) {
	slices.SortStableFunc(problems, func(a, b lsp.Diagnostic) int { return a.Range.Start.Line - b.Range.Start.Line })
	for _, p := range problems {
		var severity string
		switch p.Severity {
		case 0, lsp.SeverityError:
			severity = "error"
		case lsp.SeverityWarning:
			severity = "warning"
		default:
			continue
		}
		where := fmt.Sprintf("%s:%d:%d", s.displayPath(f.Path), p.Range.Start.Line+1, p.Range.Start.Character+1)
		message := reply.Clip(strings.Join(strings.Fields(p.Message), " "), 500)
		lines = append(lines, where+": "+severity+": "+message)
	}
	return lines
}
