// Package symbols answers questions about source code by symbol.
//
// Start at New, which returns a Service. Each question has a file of its own, and those about one symbol begin in
// locate.go.
//
// It asks a language server where one is installed, and otherwise reads the syntax. Each answer says which.
package symbols

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

const (
	// noteRoom is the part of a reply that is kept for the notes after the answer.
	noteRoom = 5000
	// maxLineBytes is where a quoted line of code is cut.
	maxLineBytes = 200
	// serverTimeout is how long a language server may take. It leaves time to answer from syntax instead.
	serverTimeout = 30 * time.Second
)

// A Service answers questions about the code in the allowed folders. It is safe for concurrent use.
type Service struct {
	policy  *policy.Policy
	files   *files.Service
	search  *search.Service
	servers *lsp.Pool
	mapper  *repomap.Mapper
	budget  int
}

// New returns a Service that answers from the language servers in the pool, or else from syntax.
func New(p *policy.Policy, editor *files.Service, searcher *search.Service, servers *lsp.Pool) *Service {
	budget := int(reply.NewBudget(noteRoom))
	return &Service{
		policy:  p,
		files:   editor,
		search:  searcher,
		servers: servers,
		mapper:  repomap.New(p),
		budget:  budget,
	}
}

// A Question is about a file or a folder, and perhaps a symbol in it.
type Question struct {
	Path string
	// Symbol is a name, which may have its type's before it, as in Server.Close.
	Symbol string
	// Line, counted from 1, picks one of several symbols of that name in a file.
	Line int
	// Offset and Limit page a long answer. For a map, Limit is its size in characters.
	Offset, Limit int
}

// A source is a file that has been read, with LF line endings. Its lines count from zero. A library's has no Root.
type source struct {
	policy.Place
	*textfile.Lines
}

// read checks a path against the policy, and returns the file's text.
func (s *Service) read(path string) (source, error) {
	place, err := s.policy.Resolve(path, policy.Read)
	if err != nil {
		return source{}, err
	}
	content, err := files.ReadSource(s.policy, place.Path)
	return source{Place: place, Lines: textfile.LinesOf(content)}, err
}

// syntaxSymbols returns the declarations that the file's syntax shows. It returns none for a language that is not built
// in, and may return none once ctx has ended.
func (f source) syntaxSymbols(ctx context.Context) []outline.Symbol {
	if language := outline.LanguageOf(f.Path); language != nil {
		return language.Symbols(ctx, f.Text)
	}
	return nil
}

// location returns an offset in the file as a language server takes it.
func (f source) location(offset int) lsp.Location {
	return lsp.Location{Path: f.Path, Range: lsp.Range{Start: f.Position(offset)}}
}

// excerpt returns a line without its indent, cut to maxLineBytes.
func (f source) excerpt(line int) string {
	return reply.Clip(strings.TrimSpace(f.Line(line)), maxLineBytes)
}

// displayPath returns a path as any tool takes it, on one line.
func (s *Service) displayPath(path string) string { return reply.OneLine(s.policy.Shown(path)) }

// withServer runs do with the file open in its language server, for at most serverTimeout. It returns the server's
// name, and an error that can be shown.
func (s *Service) withServer(
	ctx context.Context, f source, do func(context.Context, *lsp.Session) error,
) (name string, err error) {
	server := s.servers.ServerFor(f.Path)
	if server == nil {
		return "", fmt.Errorf("no language server is set up for %s files; "+
			"the person can add one under languageServers in %s", filepath.Ext(f.Path), s.policy.ConfigFile())
	}
	limited, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	err = s.servers.Use(limited, f.Place, func(session *lsp.Session) error {
		if _, err := session.Open(f.Path); err != nil {
			return err
		}
		return do(limited, session)
	})
	if _, refused := errors.AsType[*lsp.Refusal](err); refused {
		err = fmt.Errorf("%s said: %.500s", server.Name(), err.Error())
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%s is still loading the project; try again shortly", server.Name())
	}
	return server.Name(), err
}

// cannotFallBack reports whether a language server's error must reach the caller, and not become a note on an answer
// from syntax.
func cannotFallBack(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, approval.ErrAsking)
}

// fromServerPrefix starts the note on an answer that came from a language server.
const fromServerPrefix = "[from the language server "

// fromServer returns the note on an answer that came from the named language server.
func fromServer(name string) string { return fromServerPrefix + name + "]" }

// fromSyntax returns the note on an answer that came from syntax, with the reason why no language server gave it.
func fromSyntax(because error) string {
	return "[from syntax alone, because " + reply.OneLine(because.Error()) + "]"
}

// page joins the lines that fit, from the question's offset on, and says how to get the rest.
func (s *Service) page(lines []string, q Question, noun string) string {
	if q.Limit == 0 {
		q.Limit = len(lines)
	}
	var out strings.Builder
	page := files.Page{Offset: q.Offset, Limit: q.Limit}
	page.Write(&out, len(lines), s.budget, noun, func(i int) string { return lines[i] })
	return strings.TrimPrefix(out.String(), "\n") + "\n"
}
