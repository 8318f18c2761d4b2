// Package symbols answers questions about source code by symbol.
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
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

const (
	noteRoom    = 5000
	longestLine = 200
	// serverPatience leaves time to answer from syntax instead.
	serverPatience = 30 * time.Second
)

// A Service is safe for concurrent use.
type Service struct {
	policy  *policy.Policy
	files   *files.Service
	search  *search.Service
	servers *lsp.Pool
	budget  int
}

// New makes a Service whose replies stay within maxReply bytes.
func New(p *policy.Policy, editor *files.Service, searcher *search.Service, servers *lsp.Pool, maxReply int) *Service {
	return &Service{policy: p, files: editor, search: searcher, servers: servers, budget: maxReply - noteRoom}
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

// A source is a file that has been read.
type source struct {
	policy.Place
	*textfile.Lines
}

func (s *Service) read(path string) (source, error) {
	place, err := s.policy.Resolve(path, policy.Read)
	if err != nil {
		return source{}, err
	}
	content, err := files.Source(s.policy, place.Path)
	return source{place, textfile.LinesOf(content)}, err
}

// syntaxSymbols may return none once ctx has ended.
func (f source) syntaxSymbols(ctx context.Context) []outline.Symbol {
	if language := outline.LanguageOf(f.Path); language != nil {
		return language.Symbols(ctx, f.Text)
	}
	return nil
}

func (f source) location(offset int) lsp.Location {
	return lsp.Location{Path: f.Path, Range: lsp.Range{Start: f.Position(offset)}}
}

func (f source) excerpt(line int) string {
	return reply.Clip(strings.TrimSpace(f.Line(line)), longestLine)
}

// shown gives a path as any tool takes it.
func (s *Service) shown(path string) string {
	if first := s.policy.Start(); policy.Within(first, path) {
		path, _ = filepath.Rel(first, path)
	}
	return reply.OneLine(path)
}

// withServer runs do with the file open in its language server.
func (s *Service) withServer(
	ctx context.Context,
	f source,
	do func(context.Context, *lsp.Session) error,
) (name string, err error) {
	server := s.servers.ServerFor(f.Path)
	if server == nil {
		return "", fmt.Errorf(
			"no language server is set up for %s files; the person can add one under languageServers in %s",
			filepath.Ext(f.Path),
			s.policy.ConfigFile(),
		)
	}
	patient, cancel := context.WithTimeout(ctx, serverPatience)
	defer cancel()
	err = s.servers.Use(patient, f.Place, func(session *lsp.Session) error {
		if _, err := session.Open(f.Path); err != nil {
			return err
		}
		return do(patient, session)
	})
	if _, refused := errors.AsType[*lsp.Refusal](err); refused {
		err = fmt.Errorf("%s said: %.500s", server.Name(), err.Error())
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%s is still loading the project; try again shortly", server.Name())
	}
	return server.Name(), err
}

// cannotFallBack is true of the errors that must reach the caller, and not become a note.
func cannotFallBack(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, approval.ErrAsking)
}

func fromServer(name string) string { return "[from the language server " + name + "]" }

func fromSyntax(because error) string {
	return "[from syntax alone, because " + reply.OneLine(because.Error()) + "]"
}

// page joins the lines that fit from an offset, and says how to get the rest.
func (s *Service) page(lines []string, q Question, noun string) string {
	if q.Limit == 0 {
		q.Limit = len(lines)
	}
	var out strings.Builder
	files.Page{
		Offset: q.Offset,
		Limit:  q.Limit,
	}.Write(
		&out,
		len(lines),
		s.budget,
		noun,
		func(i int) string { return lines[i] },
	)
	return strings.TrimPrefix(out.String(), "\n") + "\n"
}
