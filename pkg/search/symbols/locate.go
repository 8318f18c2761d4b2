package symbols

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
)

// A name is a symbol as it was asked for.
type name struct{ owner, own string }

func parseName(symbol string) (name, error) {
	parts := strings.FieldsFunc(
		strings.ReplaceAll(symbol, "->", "."),
		func(r rune) bool { return strings.ContainsRune(".:()* \t\r\n", r) },
	)
	switch len(parts) {
	case 0:
		return name{}, errors.New("this needs symbol, such as Open or Server.Close")
	case 1:
		return name{own: parts[0]}, nil
	}
	return name{parts[len(parts)-2], parts[len(parts)-1]}, nil
}

// word is the pattern for the name as a whole word.
func (n name) word() regex.Options {
	boundary := func(r rune, _ int) string { return map[bool]string{true: `\b`}[regex.IsWord(r)] }
	return regex.Options{
		Text: boundary(
			utf8.DecodeRuneInString(n.own),
		) + regexp.QuoteMeta(
			n.own,
		) + boundary(
			utf8.DecodeLastRuneInString(n.own),
		),
	}
}

// owns is true of a declaration in the owner, which may be a type, a package or a module.
func (n name) owns(f source, symbol outline.Symbol) bool {
	stem, _, _ := strings.Cut(filepath.Base(f.Path), ".")
	return n.owner == "" || n.owner == symbol.Parent ||
		(symbol.Parent == "" && (n.owner == stem || n.owner == filepath.Base(filepath.Dir(f.Path))))
}

// A site is a place where a name is declared. With no Kind, it is only known to be used there.
type site struct {
	file source
	outline.Symbol
}

func (s *Service) describe(at site) string {
	line := at.file.Number(at.At)
	return fmt.Sprintf("%s:%d:%s", s.shown(at.file.Path), line+1, at.file.excerpt(line))
}

func (f source) declared(ctx context.Context, n name) (sites []site) {
	for _, symbol := range f.syntaxSymbols(ctx) {
		if symbol.Name == n.own && symbol.Kind != outline.Extension && symbol.Kind != outline.Import &&
			n.owns(f, symbol) {
			sites = append(sites, site{f, symbol})
		}
	}
	return sites
}

func (f source) used(ctx context.Context, n name) (sites []site) {
	add := func(at int) {
		if strings.HasSuffix(strings.TrimRight(f.Text[:at], ".:->?"), n.owner) {
			sites = append(sites, site{f, outline.Symbol{Name: n.own, At: at, Start: at, End: at + len(n.own)}})
		}
	}
	if language := outline.LanguageOf(f.Path); language != nil {
		language.Uses(ctx, f.Text, func(word string, at int, _ bool) {
			if word == n.own {
				add(at)
			}
		})
	} else if p, err := regex.Compile(n.word()); err == nil {
		for match := range p.All(ctx, []byte(f.Text)) {
			add(match[0])
		}
	}
	return sites
}

// A finding is where a symbol is declared.
type finding struct {
	name  name
	sites []site
	// outside has declarations that the policy does not let us show, other than denied ones.
	outside []string
	// scope is the project's folder, or the one that was asked about.
	scope string
	// server names the language server that found them. Otherwise unserved may say why none did.
	server   string
	unserved error
}

// locate starts from the declarations that syntax shows. With none, or with a line, it has a language server follow the uses.
func (s *Service) locate(ctx context.Context, q Question) (found finding, err error) {
	if found.name, err = parseName(q.Symbol); err != nil {
		return found, err
	}
	place, info, err := s.files.Existing(q.Path)
	if err != nil {
		return found, err
	}
	var uses []site
	if found.scope = place.Path; info.Mode.IsDir() {
		if q.Line > 0 {
			return found, errors.New("line needs a file as the path")
		}
		found.sites, uses, err = s.scan(ctx, found.scope, found.name)
	} else {
		found.scope = s.servers.ProjectOf(place)
		found.sites, uses, err = s.inFile(ctx, place.Path, found.name, q.Line)
	}
	if err != nil || len(found.sites) > 0 {
		return found, err
	}
	if len(uses) > 0 {
		if found.unserved = s.follow(ctx, uses, &found); cannotFallBack(found.unserved) {
			return found, found.unserved
		}
	}
	if len(found.sites)+len(found.outside) == 0 && !info.Mode.IsDir() && (found.unserved != nil || len(uses) == 0) {
		found.sites, _, err = s.scan(ctx, found.scope, found.name)
	}
	return found, err
}

func (s *Service) inFile(ctx context.Context, path string, n name, line int) (declared, uses []site, err error) {
	f, err := s.read(path)
	if err != nil {
		return nil, nil, err
	}
	elsewhere := func(at site) bool { return line > 0 && f.Number(at.At) != line-1 }
	declared, uses = slices.DeleteFunc(f.declared(ctx, n), elsewhere), slices.DeleteFunc(f.used(ctx, n), elsewhere)
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if line > 0 && len(declared)+len(uses) == 0 {
		err = fmt.Errorf(
			"%s is not in the code on line %d of %s, which is: %s",
			n.own,
			line,
			s.shown(f.Path),
			f.excerpt(line-1),
		)
	}
	return declared, uses, err
}

// scan gives the declarations in a folder, and the uses in the first file that a language server could follow.
func (s *Service) scan(ctx context.Context, folder string, n name) (declared, uses []site, err error) {
	paths, _, err := s.search.Files(ctx, search.Scope{Path: folder}, n.word())
	for _, path := range paths {
		served := s.servers.ServerFor(path) != nil
		if ctx.Err() != nil || (outline.LanguageOf(path) == nil && !served) {
			continue
		}
		if f, err := s.read(path); err == nil {
			if declared = append(declared, f.declared(ctx, n)...); served && uses == nil && !isVendored(path) {
				uses = f.used(ctx, n)
			}
		}
	}
	slices.SortStableFunc(declared, func(a, b site) int { return cmp.Compare(a.rank(), b.rank()) })
	return declared, uses, errors.Join(err, ctx.Err())
}

// rank puts what is most likely meant first.
func (at site) rank() (rank int) {
	if at.Kind == outline.Field || at.Kind == outline.Variable {
		rank += 2
	}
	if isSecondary(at.file.Path) {
		rank += 4
	}
	return rank + min(at.Depth, 1)
}

// follow adds the declarations of uses that are all in one file.
func (s *Service) follow(ctx context.Context, uses []site, found *finding) (err error) {
	const mostUses = 40
	var targets []lsp.Location
	found.server, err = s.withServer(ctx, uses[0].file, func(ctx context.Context, session *lsp.Session) error {
		for _, use := range uses[:min(len(uses), mostUses)] {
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
		f, err := s.read(target.Path)
		if err != nil {
			if s.policy.IsMerelyOutside(target.Path) {
				found.outside = append(found.outside, fmt.Sprintf("%s:%d", s.shown(target.Path), target.Start.Line+1))
			}
			continue
		}
		at := f.Offset(target.Start)
		here := site{f, outline.Symbol{Name: found.name.own, At: at, Start: at, End: max(f.Offset(target.End), at)}}
		for _, symbol := range f.syntaxSymbols(ctx) {
			if symbol.At == at {
				here.Symbol = symbol
			}
		}
		found.sites = append(found.sites, here)
	}
	return err
}

func (s *Service) notFound(found finding) error {
	err := fmt.Errorf(
		"no declaration of %s was found in %s; grep_search finds text",
		found.name.own,
		s.shown(found.scope),
	)
	if found.unserved != nil {
		return fmt.Errorf("%w\n%s", err, fromSyntax(found.unserved))
	}
	return err
}
