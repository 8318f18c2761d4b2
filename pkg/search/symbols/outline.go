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

// Outline gives a file's declarations, with their lines.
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
		lines[i] = fmt.Sprintf(
			"%s%s %s",
			strings.Repeat("  ", min(symbol.Depth, 8)),
			f.span(symbol),
			f.signature(symbol),
		)
	}
	if len(lines) == 0 {
		return "No declarations in " + s.shown(f.Path) + "\n" + origin, nil
	}
	return s.page(slices.Compact(lines), q, "symbols") + origin, nil
}

func (f source) span(symbol outline.Symbol) string {
	first, last := f.Number(symbol.Start)+1, f.Number(max(symbol.End-1, symbol.Start))+1
	if first == last {
		return fmt.Sprint(first)
	}
	return fmt.Sprintf("%d-%d", first, last)
}

// signature is the line with the symbol's name, which says more than its kind would.
func (f source) signature(symbol outline.Symbol) string {
	if line := f.excerpt(f.Number(symbol.At)); strings.Contains(line, symbol.Name) {
		return strings.TrimRight(line, " {:")
	}
	return symbol.Kind + " " + symbol.Name
}

// symbols also gives the line that says where they came from.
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

func kindOf(lspKind int) string {
	switch lspKind {
	case 2, 3, 4, 19:
		return outline.Module
	case 5, 10, 11, 23:
		return outline.Type
	case 6, 9:
		return outline.Method
	case 7, 8, 22:
		return outline.Field
	case 12:
		return outline.Function
	}
	return outline.Variable
}

// flatten leaves out what syntax would: locals, the members of values, and callbacks with no name.
func (f source) flatten(found []lsp.Symbol, parent outline.Symbol) (symbols []outline.Symbol) {
	slices.SortStableFunc(
		found,
		func(a, b lsp.Symbol) int { return cmp.Compare(f.Offset(a.Range.Start), f.Offset(b.Range.Start)) },
	)
	for _, one := range found {
		symbol := outline.Symbol{
			Name: one.Name, Kind: kindOf(one.Kind), Parent: parent.Name, Depth: parent.Depth + 1,
			At: f.Offset(one.SelectionRange.Start), Start: f.Offset(one.Range.Start), End: f.Offset(one.Range.End),
		}
		if receiver, name, isGoMethod := strings.Cut(
			one.Name,
			").",
		); isGoMethod && strings.HasPrefix(receiver, "(") &&
			!strings.HasSuffix(name, "callback") {
			symbol.Name = name
			symbol.Parent, _, _ = strings.Cut(strings.TrimLeft(receiver, "(*"), "[")
		}
		isValue := symbol.Kind == outline.Variable || symbol.Kind == outline.Field
		isInside := (parent.Depth >= 0 || symbol.Kind == outline.Field) && parent.Kind != outline.Type &&
			parent.Kind != outline.Module
		if (isValue && isInside) || strings.HasSuffix(one.Name, " callback") || strings.HasPrefix(one.Name, "<") {
			symbols = append(
				symbols,
				f.flatten(
					one.Children,
					outline.Symbol{Name: parent.Name, Kind: outline.Function, Depth: max(parent.Depth, 0)},
				)...)
		} else {
			symbols = append(append(symbols, symbol), f.flatten(one.Children, symbol)...)
		}
	}
	return symbols
}
