package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A Range is part of a file. Its columns count UTF-16 units.
type Range struct{ Start, End textfile.Position }

// A Location is a range in a file. Its path is empty if it is in no file.
type Location struct {
	Path string
	Range
}

func (s *Session) at(l Location) object {
	return object{"textDocument": object{"uri": uriOf(l.Path)}, "position": l.Start}
}

func (s *Session) locations(ctx context.Context, method string, params object) (found []Location, err error) {
	var raw json.RawMessage
	if err := s.call(ctx, method, params, &raw); err != nil || len(raw) == 0 {
		return nil, err
	}
	if raw[0] == '{' {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	var wire []struct {
		URI   string
		Range Range
	}
	err = json.Unmarshal(raw, &wire)
	for _, l := range wire {
		found = append(found, Location{pathOf(l.URI), l.Range})
	}
	return found, err
}

// Definition gives where the name at a location is declared. The file must be open, here and below.
func (s *Session) Definition(ctx context.Context, l Location) ([]Location, error) {
	return s.locations(ctx, "textDocument/definition", s.at(l))
}

// References gives the uses of the name at a location, and its declaration.
func (s *Session) References(ctx context.Context, l Location) ([]Location, error) {
	params := s.at(l)
	params["context"] = object{"includeDeclaration": true}
	return s.locations(ctx, "textDocument/references", params)
}

// A Symbol is a declaration, with LSP's number for its kind.
type Symbol struct {
	Name                  string
	Kind                  int
	Range, SelectionRange Range
	Children              []Symbol
	// Location stands for both ranges, from a server that gives a flat list.
	Location *struct{ Range Range }
}

// Symbols gives a file's declarations.
func (s *Session) Symbols(ctx context.Context, path string) (symbols []Symbol, err error) {
	err = s.call(ctx, "textDocument/documentSymbol", object{"textDocument": object{"uri": uriOf(path)}}, &symbols)
	for i, symbol := range symbols {
		if symbol.Location != nil {
			symbols[i].Range, symbols[i].SelectionRange = symbol.Location.Range, symbol.Location.Range
		}
	}
	return symbols, err
}

// An Edit replaces a range.
type Edit struct {
	Range   Range
	NewText string
}

// Rename gives the edits by path, and changes nothing.
func (s *Session) Rename(ctx context.Context, l Location, newName string) (map[string][]Edit, error) {
	var wire struct {
		Changes         map[string][]Edit
		DocumentChanges []struct {
			Kind         string
			TextDocument struct{ URI string }
			Edits        []Edit
		}
	}
	params := s.at(l)
	params["newName"] = newName
	if err := s.call(ctx, "textDocument/rename", params, &wire); err != nil {
		return nil, err
	}
	edits := map[string][]Edit{}
	for _, change := range wire.DocumentChanges {
		if change.Kind != "" {
			return nil, errors.New("it would also move or create files; do that with move_file")
		}
		path := pathOf(change.TextDocument.URI)
		edits[path] = append(edits[path], change.Edits...)
	}
	for uri, changes := range wire.Changes {
		if wire.DocumentChanges == nil {
			edits[pathOf(uri)] = changes
		}
	}
	return edits, nil
}

// A Diagnostic is a problem. Severity goes from 1 for an error to 4 for a hint.
type Diagnostic struct {
	Range    Range
	Severity int
	Message  string
}

// Diagnose gives a file's problems. It asks outright where the server allows, since one that only
// announces them does not say when it has finished.
func (s *Session) Diagnose(ctx context.Context, path string) ([]Diagnostic, error) {
	const typescript, quiet = "typescript.tsserverRequest", time.Second
	if slices.Contains(s.can.ExecuteCommandProvider.Commands, typescript) {
		return s.askTypeScript(ctx, typescript, path)
	}
	for {
		s.mu.Lock()
		found, isPublished := s.published[path]
		pulls, settled := s.pulls || s.can.DiagnosticProvider != nil, time.Since(s.publishedAt) > quiet
		s.mu.Unlock()
		if pulls {
			var report struct{ Items []Diagnostic }
			err := s.call(ctx, "textDocument/diagnostic", object{"textDocument": object{"uri": uriOf(path)}}, &report)
			return report.Items, err
		}
		if isPublished && settled {
			return found, nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-s.ended:
			return nil, errEnded
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Session) askTypeScript(ctx context.Context, command, path string) (found []Diagnostic, err error) {
	for _, request := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		var response struct {
			Body []struct {
				Start          struct{ Line, Offset int }
				Text, Category string
			}
		}
		if err := s.call(
			ctx,
			"workspace/executeCommand",
			object{"command": command, "arguments": []any{request, object{"file": uriOf(path)}}},
			&response,
		); err != nil {
			return nil, err
		}
		for _, d := range response.Body {
			start := textfile.Position{Line: d.Start.Line - 1, Character: d.Start.Offset - 1}
			found = append(
				found,
				Diagnostic{
					Range{start, start},
					cmp.Or(map[string]int{"error": 1, "warning": 2}[d.Category], 3),
					d.Text,
				},
			)
		}
	}
	return found, nil
}
