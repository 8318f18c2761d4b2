package symbols

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
)

const (
	scriptKeywords = `break case catch class const continue debugger default delete do else enum export extends false
		finally for function if import in instanceof let new null return super switch this throw true try typeof var
		void while with yield await`
	pythonKeywords = `False None True and as assert async await break class continue def del elif else except finally
		for from global if import in is lambda nonlocal not or pass raise return try while with yield`
)

// isMember reports whether a symbol is a field or a method.
func isMember(symbol outline.Symbol) bool {
	return symbol.Kind == outline.Field || symbol.Kind == outline.Method
}

// canBeNamed reports whether a language lets a symbol have a name.
func canBeNamed(language *outline.Language, symbol outline.Symbol, name string) bool {
	isAmong := func(keywords string) bool { return slices.Contains(strings.Fields(keywords), name) }
	switch {
	case language.Name == "JavaScript", language.Name == "TypeScript":
		return isMember(symbol) || !isAmong(scriptKeywords)
	case language.Name == "Python" && isAmong(pythonKeywords):
		return false
	}
	return !strings.ContainsAny(name, "$#")
}

// checkClash refuses a new name that would change what an edited file means. gopls does that itself, and other servers
// do not.
func (s *Service) checkClash(ctx context.Context, renamed site, f source, edits []lsp.Edit, newName string) error {
	language := outline.LanguageOf(f.Path)
	if language == nil || language.Name == "Go" {
		return nil
	}
	if !canBeNamed(language, renamed.Symbol, newName) {
		return fmt.Errorf("%s cannot be a name in %s", newName, language.Name)
	}
	check := clashCheck{file: f, symbols: f.syntaxSymbols(ctx), renamed: renamed.Symbol, edited: map[int]bool{}}
	for _, edit := range edits {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		check.edited[check.functionAt(f.Offset(edit.Range.Start))] = true
	}
	check.isLocal = f.Path == renamed.file.Path && check.functionAt(renamed.At) >= 0

	var clash *site
	language.Uses(ctx, f.Text, func(word string, at int, isCalled bool) {
		if clash == nil && word == newName && check.clashesAt(at, isCalled) {
			clash = &site{file: f, Symbol: outline.Symbol{At: at}}
		}
	})
	if clash != nil {
		return fmt.Errorf("the name %s is already in use there\n%s", newName, s.describe(*clash))
	}
	return ctx.Err()
}

// A clashCheck judges the places in one file at which the new name of a symbol stands already.
type clashCheck struct {
	file    source
	symbols []outline.Symbol
	renamed outline.Symbol
	// isLocal says that the renamed symbol is declared inside a function of this file.
	isLocal bool
	// edited has the starts of the outermost functions that the rename edits.
	edited map[int]bool
}

// functionAt returns the start of the outermost function around an offset, or -1.
func (c *clashCheck) functionAt(offset int) int {
	for _, symbol := range c.symbols {
		isFunction := symbol.Kind == outline.Function || symbol.Kind == outline.Method
		if isFunction && symbol.At < offset && offset < symbol.End {
			return symbol.Start
		}
	}
	return -1
}

// clashesAt reports whether the word at an offset would be confused with the renamed symbol. A member clashes only with
// another member of its type. Any other symbol clashes with a plain name in a function that the rename edits and,
// unless it is local, with one that is outside all functions or is called.
func (c *clashCheck) clashesAt(at int, isCalled bool) bool {
	i := slices.IndexFunc(c.symbols, func(symbol outline.Symbol) bool { return symbol.At == at })
	declaresMember := i >= 0 && isMember(c.symbols[i])
	if isMember(c.renamed) {
		return declaresMember && c.symbols[i].Parent == c.renamed.Parent
	}
	if declaresMember || strings.HasSuffix(c.file.Text[:at], ".") {
		return false
	}
	function := c.functionAt(at)
	if function >= 0 && c.edited[function] {
		return true
	}
	return !c.isLocal && (function < 0 || isCalled)
}
