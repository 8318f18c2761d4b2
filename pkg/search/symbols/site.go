package symbols

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
)

// A name is a symbol as it was asked for. In Server.Close, Server is the owner, and Close the symbol's own name.
type name struct{ owner, own string }

// parseName reads a symbol as any of the languages writes it: Open, Server.Close, (*Server).Close, net::open or
// p->next.
func parseName(symbol string) (name, error) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(".:()* \t\r\n", r) }
	parts := strings.FieldsFunc(strings.ReplaceAll(symbol, "->", "."), isSeparator)
	switch len(parts) {
	case 0:
		return name{}, errors.New("this needs symbol, such as Open or Server.Close")
	case 1:
		return name{own: parts[0]}, nil
	}
	return name{owner: parts[len(parts)-2], own: parts[len(parts)-1]}, nil
}

// wholeWord returns the pattern that matches the symbol's own name as a whole word.
func (n name) wholeWord() regex.Options {
	pattern := regexp.QuoteMeta(n.own)
	if first, _ := utf8.DecodeRuneInString(n.own); regex.IsWord(first) {
		pattern = `\b` + pattern
	}
	if last, _ := utf8.DecodeLastRuneInString(n.own); regex.IsWord(last) {
		pattern += `\b`
	}
	return regex.Options{Text: pattern}
}

// owns reports whether a declaration belongs to the name's owner, which may be a type, a package or a module. With no
// owner, every declaration does.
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

// describe returns a site as path:line:text.
func (s *Service) describe(at site) string { return s.quoteLine(at.file, at.file.Number(at.At)) }

// quoteLine returns a line of a file, counted from zero, as path:line:text.
func (s *Service) quoteLine(f source, line int) string {
	return fmt.Sprintf("%s:%d:%s", s.displayPath(f.Path), line+1, f.excerpt(line))
}

// rank is lower for what is more likely meant: the project's own code before tests, functions and types before values,
// and the top level before what is nested.
func (at site) rank() (rank int) {
	if at.Kind == outline.Field || at.Kind == outline.Variable {
		rank += 2
	}
	if repomap.IsSecondary(at.file.Path) {
		rank += 4
	}
	return rank + min(at.Depth, 1)
}

// isAmong reports whether one of the locations starts at the site's name.
func (at site) isAmong(locations []lsp.Location) bool {
	return slices.ContainsFunc(locations, func(l lsp.Location) bool {
		return l.Path == at.file.Path && l.Start == at.file.Position(at.At)
	})
}

// declared returns the declarations of a name that the file's syntax shows.
func (f source) declared(ctx context.Context, n name) (sites []site) {
	for _, symbol := range f.syntaxSymbols(ctx) {
		declaresIt := symbol.Name == n.own && symbol.Kind != outline.Extension && symbol.Kind != outline.Import
		if declaresIt && n.owns(f, symbol) {
			sites = append(sites, site{file: f, Symbol: symbol})
		}
	}
	return sites
}

// used returns the places where a name stands in the file, after its owner if it has one. In a language that is built
// in, comments and strings do not count.
func (f source) used(ctx context.Context, n name) (sites []site) {
	add := func(at int) {
		if strings.HasSuffix(strings.TrimRight(f.Text[:at], ".:->?"), n.owner) {
			symbol := outline.Symbol{Name: n.own, At: at, Start: at, End: at + len(n.own)}
			sites = append(sites, site{file: f, Symbol: symbol})
		}
	}
	if language := outline.LanguageOf(f.Path); language != nil {
		language.Uses(ctx, f.Text, func(word string, at int, _ bool) {
			if word == n.own {
				add(at)
			}
		})
	} else if p, err := regex.Compile(n.wholeWord()); err == nil {
		for match := range p.All(ctx, []byte(f.Text)) {
			add(match[0])
		}
	}
	return sites
}

// siteAt returns the declaration whose name a language server has found in a range. If the syntax shows none there,
// the site is only that range.
func (f source) siteAt(ctx context.Context, where lsp.Range, n name) site {
	at := f.Offset(where.Start)
	found := outline.Symbol{Name: n.own, At: at, Start: at, End: max(f.Offset(where.End), at)}
	for _, symbol := range f.syntaxSymbols(ctx) {
		if symbol.At == at {
			found = symbol
		}

	}
	return site{file: f, Symbol: found}
}
