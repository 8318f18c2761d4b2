package symbols

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A finding is where a symbol is declared.
type finding struct {
	name  name
	sites []site
	// libraries are the declarations in toolchains and dependencies outside the allowed folders. outside has any others
	// there, as path:line. Denied ones are left out.
	libraries []site
	outside   []string
	// scope is the project's folder, or the one that was asked about.
	scope string
	// server names the language server that found them. Otherwise serverErr may say why none did.
	server    string
	serverErr error
}

// locate finds where the question's symbol is declared. It starts from the declarations that syntax shows, on the
// question's line if it has one. If there are none, it has a language server follow the uses.
func (s *Service) locate(ctx context.Context, q Question) (found finding, err error) {
	found.name, err = parseName(q.Symbol)
	if err != nil {
		return found, err
	}
	place, info, err := s.files.Existing(q.Path)
	if err != nil {
		return found, err
	}
	var uses []site
	if info.Mode.IsDir() {
		if q.Line > 0 {
			return found, errors.New("line needs a file as the path")
		}
		found.scope = place.Path
		found.sites, uses, err = s.scan(ctx, found.scope, found.name)
	} else {
		found.scope = s.servers.ProjectOf(place)
		found.sites, uses, err = s.inFile(ctx, place.Path, found.name, q.Line)
	}
	if err != nil || len(found.sites) > 0 {
		return found, err
	}
	if len(uses) > 0 {
		found.serverErr = s.follow(ctx, uses, &found)
		if cannotFallBack(found.serverErr) {
			return found, found.serverErr
		}
	}
	// If no server has answered for a file, the declaration may be anywhere in its project.
	serverAnswered := len(uses) > 0 && found.serverErr == nil
	if found.isEmpty() && !info.Mode.IsDir() && !serverAnswered {
		found.sites, _, err = s.scan(ctx, found.scope, found.name)
	}
	return found, err
}

// inFile returns the declarations and the uses of a name in one file: on one line, counted from 1, or on any if that is
// zero.
func (s *Service) inFile(ctx context.Context, path string, n name, line int) (declared, uses []site, err error) {
	f, err := s.read(path)
	if err != nil {
		return nil, nil, err
	}
	elsewhere := func(at site) bool { return line > 0 && f.Number(at.At) != line-1 }
	declared = slices.DeleteFunc(f.declared(ctx, n), elsewhere)
	uses = slices.DeleteFunc(f.used(ctx, n), elsewhere)
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if line > 0 && len(declared)+len(uses) == 0 {
		err = fmt.Errorf("%s is not in the code on line %d of %s, which is: %s",
			n.own, line, s.displayPath(f.Path), f.excerpt(line-1))
	}
	return declared, uses, err
}

// scan returns the declarations of a name in a folder, the likeliest first, and its uses in the first file that a
// language server could follow.
func (s *Service) scan(ctx context.Context, folder string, n name) (declared, uses []site, err error) {
	paths, _, err := s.search.Files(ctx, search.Scope{Path: folder}, n.wholeWord())
	for _, path := range paths {
		served := s.servers.ServerFor(path) != nil
		if ctx.Err() != nil || (outline.LanguageOf(path) == nil && !served) {
			continue
		}
		f, err := s.read(path)
		if err != nil {
			continue
		}
		declared = append(declared, f.declared(ctx, n)...)
		if served && uses == nil && !repomap.IsVendored(path) {
			uses = f.used(ctx, n)
		}
	}
	slices.SortStableFunc(declared, func(a, b site) int { return cmp.Compare(a.rank(), b.rank()) })
	return declared, uses, errors.Join(err, ctx.Err())
}

// follow has a language server find the declarations of uses that are all in one file, and adds them to found.
func (s *Service) follow(ctx context.Context, uses []site, found *finding) (err error) {
	const maxUses = 40
	var targets []lsp.Location
	found.server, err = s.withServer(ctx, uses[0].file, func(ctx context.Context, session *lsp.Session) error {
		for _, use := range uses[:min(len(uses), maxUses)] {
			locations, err := session.Definition(ctx, use.file.location(use.At))
			if _, refused := errors.AsType[*lsp.Refusal](err); err != nil && !refused {
				return err
			}
			for _, l := range locations {
				if !slices.Contains(targets, l) {
					targets = append(targets, l)
				}
			}
		}
		return nil
	})
	for _, target := range targets {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if f, err := s.read(target.Path); err == nil {
			found.sites = append(found.sites, f.siteAt(ctx, target.Range, found.name))
		} else if f, isLibrary := s.readLibrary(uses[0].file, target.Path); isLibrary {
			found.libraries = append(found.libraries, f.siteAt(ctx, target.Range, found.name))
		} else if s.policy.IsOutsideButNotDenied(target.Path) {
			found.outside = append(found.outside, fmt.Sprintf("%s:%d", s.displayPath(target.Path), target.Start.Line+1))
		}
	}
	return err
}

// readLibrary returns a file outside the allowed folders, if it is source code in the language of the one that uses it,
// and lies where the fence shows toolchains and dependencies.
func (s *Service) readLibrary(user source, path string) (f source, isLibrary bool) {
	path = policy.RealPath(path)
	server := s.servers.ServerFor(user.Path)
	isHeader := server.Handles(".h") && filepath.Ext(path) == "" && repomap.HasFolder(path, "include") // As C++'s are.
	if (!server.Handles(path) && !isHeader) || !s.servers.Fence().ShowsAsToolchain(path) {
		return f, false
	}
	text, err := files.ReadCheckedSource(path)
	return source{Place: policy.Place{Path: path}, Lines: textfile.LinesOf(text)}, err == nil
}

// isEmpty reports whether no declaration was found.
func (f finding) isEmpty() bool { return len(f.sites)+len(f.outside)+len(f.libraries) == 0 }

// notFound returns the error for a symbol of which no declaration was found.
func (s *Service) notFound(found finding) error {
	err := fmt.Errorf("no declaration of %s was found in %s; grep_search finds text",
		found.name.own, s.displayPath(found.scope))
	if found.serverErr != nil {
		return fmt.Errorf("%w\n%s", err, fromSyntax(found.serverErr))
	}
	return err
}
