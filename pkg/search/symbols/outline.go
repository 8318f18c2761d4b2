package symbols

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
)

// Outline returns a file's declarations, with their lines.
func (s *Service) Outline(ctx context.Context, q Question) (string, error) {
	place, info, err := s.files.Existing(q.Path)
	if err != nil {
		return "", err
	}
	if info.Mode.IsDir() {
		return "", fmt.Errorf("%q is a folder; outline takes a file, and map a folder", place.Path)
	}
	f, err := s.read(place.Path)
	if err != nil {
		return "", err
	}
	symbols, origin, err := s.symbols(ctx, f)
	if err != nil {
		return "", err
	}
	lines := make([]string, len(symbols))
	for i, symbol := range symbols {
		indent := strings.Repeat("  ", min(symbol.Depth, 8))
		lines[i] = indent + f.span(symbol) + " " + symbol.Signature(f.Lines)
	}
	if len(lines) == 0 {
		return "No declarations in " + s.displayPath(f.Path) + "\n" + origin, nil
	}
	return s.page(slices.Compact(lines), q, "symbols") + origin, nil
}

// span returns a symbol's lines as they are shown: 7, or 7-12.
func (f source) span(symbol outline.Symbol) string {
	first, last := f.lineRange(symbol)
	if first == last {
		return fmt.Sprint(first + 1)
	}
	return fmt.Sprintf("%d-%d", first+1, last+1)
}

// lineRange returns a symbol's first and last line, counted from zero.
func (f source) lineRange(symbol outline.Symbol) (first, last int) {
	return f.Number(symbol.Start), f.Number(max(symbol.End-1, symbol.Start))
}

// symbols returns a file's declarations, from its language server or else from syntax, and the note that says which.
func (s *Service) symbols(ctx context.Context, f source) (symbols []outline.Symbol, origin string, err error) {
	name, err := s.withServer(ctx, f, func(ctx context.Context, session *lsp.Session) error {
		found, err := session.Symbols(ctx, f.Path)
		symbols = f.flatten(found, outline.Symbol{Depth: -1})
		return err
	})
	switch {
	case err == nil:
		return symbols, fromServer(name), nil
	case cannotFallBack(err):
		return nil, "", err
	case outline.LanguageOf(f.Path) == nil:
		return nil, "", fmt.Errorf("%q cannot be outlined: its syntax is not built in, and %w", f.Path, err)
	}
	return f.syntaxSymbols(ctx), fromSyntax(err), ctx.Err()
}

// kindOf returns package outline's kind for one of LSP's SymbolKind numbers.
func kindOf(lspKind int) string {
	switch lspKind {
	case 2, 3, 4, 19: // Module, namespace, package and object.
		return outline.Module
	case 5, 10, 11, 23: // Class, enum, interface and struct.
		return outline.Type
	case 6, 9: // Method and constructor.
		return outline.Method
	case 7, 8, 22: // Property, field and enum member.
		return outline.Field
	case 12:
		return outline.Function
	}
	return outline.Variable
}

// flatten turns a language server's tree of symbols into a list like the one that syntax yields, each symbol before
// those inside it. The parent of the top level has a depth of -1.
func (f source) flatten(found []lsp.Symbol, parent outline.Symbol) (symbols []outline.Symbol) {
	slices.SortStableFunc(found, func(a, b lsp.Symbol) int {
		return cmp.Compare(f.Offset(a.Range.Start), f.Offset(b.Range.Start))
	})
	for _, one := range found {
		symbol := f.convert(one, parent)
		if isListed(one.Name, symbol.Kind, parent) {
			symbols = append(symbols, symbol)
			symbols = append(symbols, f.flatten(one.Children, symbol)...)
			continue
		}
		// What is inside a symbol that is left out counts as local to a function.
		local := outline.Symbol{Name: parent.Name, Kind: outline.Function, Depth: max(parent.Depth, 0)}
		symbols = append(symbols, f.flatten(one.Children, local)...)
	}
	return symbols
}

// convert returns a language server's symbol, without its children, as package outline would describe it.
func (f source) convert(one lsp.Symbol, parent outline.Symbol) outline.Symbol {
	symbol := outline.Symbol{
		Name:   one.Name,
		Kind:   kindOf(one.Kind),
		Parent: parent.Name,
		Depth:  parent.Depth + 1,
		At:     f.Offset(one.SelectionRange.Start),
		Start:  f.Offset(one.Range.Start),
		End:    f.Offset(one.Range.End),
	}
	// gopls names a method with its receiver, as in (*List[T]).Push.
	receiver, method, hasReceiver := strings.Cut(one.Name, ").")
	if hasReceiver && strings.HasPrefix(receiver, "(") && !strings.HasSuffix(method, "callback") {
		symbol.Name = method
		symbol.Parent, _, _ = strings.Cut(strings.TrimLeft(receiver, "(*"), "[")
	}
	return symbol
}

// isListed reports whether an outline shows a symbol, given its name as the server has it. Like syntax, it leaves out
// locals, the members of values, and callbacks with no name.
func isListed(name, kind string, parent outline.Symbol) bool {
	switch {
	case strings.HasSuffix(name, " callback"), strings.HasPrefix(name, "<"):
		return false
	case parent.Kind == outline.Type, parent.Kind == outline.Module:
		return true
	case kind == outline.Variable:
		return parent.Depth < 0
	}
	return kind != outline.Field
}
