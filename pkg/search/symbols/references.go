package symbols

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
)

// References returns the lines that use a symbol. If no language server can say, it returns those with the same word.
func (s *Service) References(ctx context.Context, q Question) (string, error) {
	found, err := s.locate(ctx, q)
	if err != nil {
		return "", err
	}
	answer, serverErr := s.serverReferences(ctx, found, q)
	if serverErr == nil || cannotFallBack(serverErr) {
		return answer, serverErr
	}
	matches, err := s.search.Grep(ctx, search.Query{
		Scope:   search.Scope{Path: found.scope},
		Options: found.name.wholeWord(),
		Offset:  q.Offset,
		Limit:   q.Limit,
	})
	heading := "[word matches in " + s.displayPath(found.scope) + ", which may be other symbols or comments]"
	return heading + "\n" + matches + "\n" + fromSyntax(serverErr), err
}

// consider has the server look in each of the project's own files that has a name as a word, and returns those files.
func (s *Service) consider(ctx context.Context, session *lsp.Session, n name) ([]string, error) {
	paths, _, err := s.search.Files(ctx, search.Scope{Path: session.Root}, n.wholeWord())
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return repomap.HasFolder(strings.TrimPrefix(path, session.Root), lsp.Downloaded...)
	})
	return paths, errors.Join(err, session.Consider(ctx, paths))
}

// serverReferences returns a page of the uses that the language server finds for each declaration, or the reason why it
// cannot be asked.
func (s *Service) serverReferences(ctx context.Context, found finding, q Question) (string, error) {
	const maxDeclarations = 10
	switch {
	case found.serverErr != nil:
		return "", found.serverErr
	case len(found.sites) == 0:
		return "", errors.New("no declaration of it was found in the allowed folders")
	case len(found.sites) > maxDeclarations:
		return "", fmt.Errorf("%d symbols have this name; give a file as the path, or the type, as in Type.%s",
			len(found.sites), found.name.own)
	}
	var lines, withWord []string
	var server string
	var listed []lsp.Location
	for _, at := range found.sites {
		if at.isAmong(listed) {
			continue // It is an overload or an implementation of one that has been listed.
		}
		var locations []lsp.Location
		var err error
		server, err = s.withServer(ctx, at.file, func(ctx context.Context, session *lsp.Session) (err error) {
			withWord, err = s.consider(ctx, session, found.name)
			if err == nil {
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
		lines = append(lines, s.linesAt(locations)...)
		listed = append(listed, locations...)
	}
	passedOver := slices.DeleteFunc(withWord, func(path string) bool {
		return slices.ContainsFunc(listed, func(l lsp.Location) bool { return l.Path == path })
	})
	others := s.passedOverNotes(ctx, found.name, passedOver)
	if len(lines) == 0 {
		return "No references\n" + others + fromServer(server), nil
	}
	return s.page(lines, q, "references") + others + fromServer(server), nil
}

// passedOverNotes returns notes on files that have a symbol's name as a word, and in which the server found no use of
// it. A server misses code for another system, and some imports in JavaScript.
func (s *Service) passedOverNotes(ctx context.Context, n name, paths []string) (notes string) {
	const maxRead, maxNamed = 50, 8
	var declaring, others []string
	for i, path := range paths {
		if i < maxRead && s.declaresName(ctx, path, n) {
			declaring = append(declaring, s.displayPath(path))
		} else {
			others = append(others, s.displayPath(path))
		}
	}
	if declaring != nil {
		notes = "[check these, which declare the name too, perhaps for another system or feature: " +
			walk.Sample(declaring, maxNamed) + "]\n"
	}
	if others != nil {
		notes += "[the word also stands, in text or as something else, in " +
			walk.Sample(others, maxNamed) + "]\n"
	}
	return notes
}

// declaresName reports whether a file's syntax shows a declaration of a name, whatever its owner.
func (s *Service) declaresName(ctx context.Context, path string, n name) bool {
	if ctx.Err() != nil || outline.LanguageOf(path) == nil {
		return false
	}
	f, err := s.read(path)
	hasName := func(symbol outline.Symbol) bool { return symbol.Name == n.own }
	return err == nil && slices.ContainsFunc(f.syntaxSymbols(ctx), hasName)
}

// linesAt returns the lines at the locations as path:line:text, in order and each once. It leaves out the files that
// the policy does not allow.
func (s *Service) linesAt(locations []lsp.Location) (lines []string) {
	slices.SortFunc(locations, func(a, b lsp.Location) int {
		return cmp.Or(compareNativePaths(a.Path, b.Path), a.Start.Line-b.Start.Line)
	})
	var f source
	var err error
	for i, l := range locations {
		if i == 0 || l.Path != locations[i-1].Path {
			f, err = s.read(l.Path)
		}
		if err == nil {
			lines = append(lines, s.quoteLine(f, l.Start.Line))
		}
	}
	return slices.Compact(lines)
}
