package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A Range is part of a file. Its columns count UTF-16 units.
type Range struct{ Start, End textfile.Position }

// A Location is a range in a file. Its path is empty if it is in no file.
type Location struct {
	Path string
	Range
}

// documentParams returns the parameters of a request about a file.
func documentParams(path string) object { return object{"textDocument": object{"uri": uriOf(path)}} }

// positionParams returns the parameters of a request about the start of a location.
func positionParams(l Location) object {
	params := documentParams(l.Path)
	params["position"] = l.Start
	return params
}

// locations sends a request whose answer is one location or a list of them, and returns the list.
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
		found = append(found, Location{Path: pathOf(l.URI), Range: l.Range})
	}
	return found, err
}

// Definition returns where the name at a location is declared. The file must be open.
func (s *Session) Definition(ctx context.Context, l Location) ([]Location, error) {
	return s.locations(ctx, "textDocument/definition", positionParams(l))
}

// References returns the uses of the name at a location, and its declaration. The file must be open.
func (s *Session) References(ctx context.Context, l Location) ([]Location, error) {
	params := positionParams(l)
	params["context"] = object{"includeDeclaration": true}
	return s.locations(ctx, "textDocument/references", params)
}

// A Symbol is a declaration, with LSP's number for its kind.
type Symbol struct {
	Name string
	Kind int
	// Range is the whole declaration, and SelectionRange its name.
	Range, SelectionRange Range
	Children              []Symbol
	// Location stands for both ranges, from a server that gives a flat list.
	Location *struct{ Range Range }
}

// Symbols returns a file's declarations. The file must be open.
func (s *Session) Symbols(ctx context.Context, path string) (symbols []Symbol, err error) {
	err = s.call(ctx, "textDocument/documentSymbol", documentParams(path), &symbols)
	for i, symbol := range symbols {
		if symbol.Location != nil {
			symbols[i].Range = symbol.Location.Range
			symbols[i].SelectionRange = symbol.Location.Range
		}
	}
	return symbols, err
}

// An Edit replaces a range of a file with new text.
type Edit struct {
	Range   Range
	NewText string
}

// Rename returns, by path, the edits that would rename the symbol at a location. It changes nothing. The file must be
// open.
func (s *Session) Rename(ctx context.Context, l Location, newName string) (map[string][]Edit, error) {
	var wire struct {
		Changes         map[string][]Edit
		DocumentChanges []struct {
			Kind         string
			TextDocument struct{ URI string }
			Edits        []Edit
		}
	}
	params := positionParams(l)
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
	if wire.DocumentChanges == nil {
		for uri, changes := range wire.Changes {
			edits[pathOf(uri)] = changes
		}
	}
	return edits, nil
}
