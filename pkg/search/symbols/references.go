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
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
)

// References gives the lines that use a symbol. With no language server, it gives those with the same word.
func (s *Service) References(ctx context.Context, q Question) (string, error) {
	const mostDeclarations = 10
	found, err := s.locate(ctx, q)
	if err != nil {
		return "", err
	}
	because := found.unserved
	switch {
	case because != nil:
	case len(found.sites) == 0:
		because = errors.New("no declaration of it was found in the allowed folders")
	case len(found.sites) > mostDeclarations:
		because = fmt.Errorf(
			"%d symbols have this name; give a file as the path, or the type, as in Type.%s",
			len(found.sites),
			found.name.own,
		)
	default:
		var answer string
		if answer, because = s.trueReferences(ctx, found, q); because == nil || cannotFallBack(because) {
			return answer, because
		}
	}
	matches, err := s.search.Grep(
		ctx,
		search.Query{
			Scope:   search.Scope{Path: found.scope},
			Options: found.name.word(),
			Offset:  q.Offset,
			Limit:   q.Limit,
		},
	)
	return fmt.Sprintf(
		"[word matches in %s, which may be other symbols or comments]\n%s\n%s",
		s.shown(found.scope),
		matches,
		fromSyntax(because),
	), err
}

// consider has the server look in every file that has the word, and gives those files.
func (s *Service) consider(ctx context.Context, session *lsp.Session, n name) ([]string, error) {
	paths, _, err := s.search.Files(ctx, search.Scope{Path: session.Root}, n.word())
	paths = slices.DeleteFunc(
		paths,
		func(path string) bool { return hasFolder(strings.TrimPrefix(path, session.Root), lsp.Downloaded...) },
	)
	session.Consider(paths)
	return paths, err
}

func (s *Service) trueReferences(ctx context.Context, found finding, q Question) (string, error) {
	var lines, withWord []string
	var server string
	var listed []lsp.Location
	for _, at := range found.sites {
		if slices.ContainsFunc(
			listed,
			func(l lsp.Location) bool { return l.Path == at.file.Path && l.Start == at.file.Position(at.At) },
		) {
			continue // an overload or an implementation of one that has been listed
		}
		var locations []lsp.Location
		var err error
		server, err = s.withServer(ctx, at.file, func(ctx context.Context, session *lsp.Session) (err error) {
			if withWord, err = s.consider(ctx, session, found.name); err == nil {
				locations, err = session.References(ctx, at.file.location(at.At))
			}
			return err
		})
		if err != nil {
			return "", err
		}
		if len(found.sites) > 1 {
			lines = append(lines, "[of "+s.describe(at)+"]")
		}
		lines, listed = append(lines, s.linesAt(locations)...), append(listed, locations...)
	}
	others := s.elsewhere(ctx, found.name, slices.DeleteFunc(withWord, func(path string) bool {
		return slices.ContainsFunc(listed, func(l lsp.Location) bool { return l.Path == path })
	}))
	if len(lines) == 0 {
		return "No references\n" + others + fromServer(server), nil
	}
	return s.page(lines, q, "references") + others + fromServer(server), nil
}

// elsewhere names the files that have the word and that the server passed over. It misses code for another system, and some imports in JavaScript.
func (s *Service) elsewhere(ctx context.Context, n name, paths []string) (notes string) {
	const mostRead, shown = 50, 8
	var declaring, others []string
	for i, path := range paths {
		declares := false
		if i < mostRead && ctx.Err() == nil && outline.LanguageOf(path) != nil {
			f, err := s.read(path)
			hasName := func(symbol outline.Symbol) bool { return symbol.Name == n.own }
			declares = err == nil && slices.ContainsFunc(f.syntaxSymbols(ctx), hasName)
		}
		if declares {
			declaring = append(declaring, s.shown(path))
		} else {
			others = append(others, s.shown(path))
		}
	}
	if declaring != nil {
		notes = "[check these, which declare the name too, perhaps for another system: " + walk.Sample(
			declaring,
			shown,
		) + "]\n"
	}
	if others != nil {
		notes += "[the word also stands, as something else, in text or where the server cannot follow it, in " + walk.Sample(
			others,
			shown,
		) + "]\n"
	}
	return notes
}

// linesAt leaves out what the policy does not allow.
func (s *Service) linesAt(locations []lsp.Location) (lines []string) {
	slices.SortFunc(locations, func(a, b lsp.Location) int {
		return cmp.Or(
			search.ComparePaths(filepath.ToSlash(a.Path), filepath.ToSlash(b.Path)),
			a.Start.Line-b.Start.Line,
		)
	})
	var f source
	var err error
	for i, l := range locations {
		if i == 0 || l.Path != locations[i-1].Path {
			f, err = s.read(l.Path)
		}
		if err == nil {
			lines = append(lines, fmt.Sprintf("%s:%d:%s", s.shown(f.Path), l.Start.Line+1, f.excerpt(l.Start.Line)))
		}
	}
	return slices.Compact(lines)
}
