package symbols

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Diagnostics gives the errors and warnings in a file, or in a folder's files, and says which it could not check.
func (s *Service) Diagnostics(ctx context.Context, q Question) (string, error) {
	const mostFiles = 500
	paths, skipped, err := s.servedFiles(ctx, q.Path)
	if err != nil {
		return "", err
	}
	var lines, notes []string
	checked := 0
	for rest := paths[:min(len(paths), mostFiles)]; len(rest) > 0 && ctx.Err() == nil; {
		var group []source
		if group, rest, err = s.nextProject(rest); err != nil {
			notes = append(notes, "[not checked: "+reply.OneLine(err.Error())+"]")
			continue
		}
		server, err := s.withServer(ctx, group[0], func(ctx context.Context, session *lsp.Session) error {
			for _, f := range group {
				if _, err := session.Open(f.Path); err != nil {
					return err
				}
			}
			for _, f := range group {
				problems, err := session.Diagnose(ctx, f.Path)
				if err != nil {
					return err
				}
				lines, checked = append(lines, s.problemLines(f, problems)...), checked+1
			}
			return nil
		})
		note := fromServer(server)
		if cannotFallBack(err) || (err != nil && len(paths) == len(group) && checked == 0) {
			return "", fmt.Errorf("nothing was checked: %w", err)
		} else if err != nil {
			note = "[not checked: " + reply.OneLine(err.Error()) + "]"
		}
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	summary := fmt.Sprintf("[%s in %s]", reply.Count(len(lines), "problem"), reply.Count(checked, "file"))
	if checked < len(paths) {
		summary += fmt.Sprintf(
			"\n[partial: %s not checked; a narrower path takes fewer]",
			reply.Count(len(paths)-checked, "file"),
		)
	}
	return strings.TrimPrefix(
		s.page(lines, q, "problems"),
		"\n",
	) + summary + skipped.Plain() + "\n" + strings.Join(
		notes[:min(len(notes), 6)],
		"\n",
	), nil
}

func (s *Service) servedFiles(ctx context.Context, requested string) ([]string, walk.Skipped, error) {
	place, info, err := s.files.Existing(requested)
	if err != nil || !info.Mode.IsDir() {
		return []string{place.Path}, walk.Skipped{}, err
	}
	options := walk.Options{
		WantsFile:   func(rel string) bool { return s.servers.ServerFor(rel) != nil },
		SkipsFolder: lsp.IsDownloaded,
	}
	paths, skipped, err := walk.Collect(
		ctx,
		s.policy,
		place,
		options,
		func(e walk.Entry) (string, bool) { return e.Dir.Join(e.Name), e.Type.IsRegular() },
	)
	if err == nil && len(paths) == 0 {
		err = errors.New("no file here is of a language with a language server" + skipped.Plain())
	}
	slices.SortFunc(
		paths,
		func(a, b string) int { return search.ComparePaths(filepath.ToSlash(a), filepath.ToSlash(b)) },
	)
	return paths, skipped, err
}

// nextProject reads the files that share the first one's server and project.
func (s *Service) nextProject(paths []string) (group []source, rest []string, err error) {
	first, err := s.read(paths[0])
	if err != nil {
		return nil, paths[1:], err
	}
	group = []source{first}
	for _, path := range paths[1:] {
		if s.servers.ServerFor(path) == s.servers.ServerFor(first.Path) &&
			s.servers.ProjectOf(policy.Place{Path: path, Root: first.Root}) == s.servers.ProjectOf(first.Place) {
			if f, err := s.read(path); err == nil {
				group = append(group, f)
				continue
			}
		}
		rest = append(rest, path)
	}
	return group, rest, nil
}

// problemLines leaves hints out.
func (s *Service) problemLines(f source, problems []lsp.Diagnostic) (lines []string) {
	slices.SortStableFunc(problems, func(a, b lsp.Diagnostic) int { return a.Range.Start.Line - b.Range.Start.Line })
	for _, p := range problems {
		if severity := map[int]string{1: "error", 2: "warning"}[cmp.Or(p.Severity, 1)]; severity != "" {
			message := reply.Clip(strings.Join(strings.Fields(p.Message), " "), 500)
			lines = append(
				lines,
				fmt.Sprintf(
					"%s:%d:%d: %s: %s",
					s.shown(f.Path),
					p.Range.Start.Line+1,
					p.Range.Start.Character+1,
					severity,
					message,
				),
			)
		}
	}
	return lines
}
