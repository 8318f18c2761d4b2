package symbols

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// Definition returns a symbol's declarations, the likeliest with their bodies.
func (s *Service) Definition(ctx context.Context, q Question) (string, error) {
	const (
		maxBodies = 5
		maxListed = 30
		// minBodyRoom is the least room, in bytes, in which a body is worth showing.
		minBodyRoom = 2000
		// maxLibraryBody is the most that is shown of other people's code, in bytes.
		maxLibraryBody = 10_000
	)
	found, err := s.locate(ctx, q)
	if err != nil {
		return "", err
	}
	if found.isEmpty() {
		return "", s.notFound(found)
	}
	var out strings.Builder
	var origins []string
	for i, at := range found.sites[:min(len(found.sites), maxListed)] {
		// Room is kept for a path and a line for each of those that are only listed.
		room := s.budget - maxListed*2*maxLineBytes - out.Len()
		if i >= maxBodies || room < minBodyRoom {
			out.WriteString(s.describe(at) + "\n")
			continue
		}
		origin, err := s.refine(ctx, &at, found)
		if err != nil {
			return "", err
		}
		if !strings.Contains(strings.Join(origins, ""), origin) {
			origins = append(origins, origin)
		}
		out.WriteString(s.body(at, room))
	}
	if more := len(found.sites) - maxListed; more > 0 {
		fmt.Fprintf(&out, "[and %d more; narrow path, or give the type, as in Type.%s]\n", more, found.name.own)
	}
	for _, at := range found.libraries[:min(len(found.libraries), maxBodies)] {
		if room := min(s.budget-out.Len(), maxLibraryBody); room >= minBodyRoom {
			out.WriteString("[a library's, which only this action can read]\n" + s.body(at, room))
		}
	}
	for _, place := range found.outside {
		out.WriteString(place + " [outside the allowed folders, so it is not shown]\n")
	}
	if origins == nil {
		origins = []string{fromServer(found.server)}
	}
	return out.String() + strings.Join(origins, "\n"), nil
}

// refine replaces a site's extent with the one that the language server gives, if there is one. It returns the note
// that says where the extent came from.
func (s *Service) refine(ctx context.Context, at *site, found finding) (origin string, err error) {
	if found.serverErr != nil {
		return fromSyntax(found.serverErr), ctx.Err()
	}
	symbols, origin, err := s.symbols(ctx, at.file)
	for _, symbol := range symbols {
		if symbol.At == at.At {
			at.Symbol = symbol
			return origin, nil
		}
	}
	switch {
	case found.server != "":
		return fromServer(found.server), nil
	case strings.HasPrefix(origin, fromServerPrefix):
		return fromSyntax(errors.New("the language server does not list it")), nil
	}
	return origin, err
}

// body returns the numbered lines of a declaration, from the comment or decorators above it, in at most room bytes.
func (s *Service) body(at site, room int) string {
	f := at.file
	first, last := f.lineRange(at.Symbol)
	for first > 0 && isPreamble(f.excerpt(first-1)) {
		first--
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s:%d\n", s.displayPath(f.Path), f.Number(at.At)+1)
	for line := first; line <= last; line++ {
		if out.Len() > room-1000 {
			advice := fmt.Sprintf("read_file with offset=%d gives the rest", line+1)
			if f.Root == "" {
				advice = "ask for one of its members"
			}
			fmt.Fprintf(&out, "[it goes on to line %d; %s]\n", last+1, advice)
			break
		}
		fmt.Fprintf(&out, "%d\t%s\n", line+1, reply.Clip(f.Line(line), 500))
	}
	return out.String()
}

// isPreamble reports whether a line, without its indent, is a comment, an attribute or a decorator.
func isPreamble(line string) bool {
	for _, start := range []string{"//", "/*", "* ", "*/", "# ", "#[", "@"} {
		if strings.HasPrefix(line+" ", start) {
			return true
		}
	}
	return false
}
