package symbols

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
)

const scriptKeywords = `break case catch class const continue debugger default delete do else enum export extends false finally for function if import in
	instanceof let new null return super switch this throw true try typeof var void while with yield await`

var keywords = map[string]string{
	"JavaScript": scriptKeywords,
	"TypeScript": scriptKeywords,
	"Python": `False None True and as assert async await break class continue def del elif else except finally for from global if import in is
		lambda nonlocal not or pass raise return try while with yield`,
}

// checkClash refuses a new name that would change what an edited file means. gopls does that itself, and other servers do not.
func (s *Service) checkClash(ctx context.Context, renamed site, f source, edits []lsp.Edit, newName string) error {
	language := outline.LanguageOf(f.Path)
	if language == nil || language.Name == "Go" {
		return nil
	}
	isScript, isMember := keywords[language.Name] == scriptKeywords, renamed.Kind == outline.Field ||
		renamed.Kind == outline.Method
	if (slices.Contains(strings.Fields(keywords[language.Name]), newName) && (!isScript || !isMember)) ||
		(!isScript && strings.ContainsAny(newName, "$#")) {
		return fmt.Errorf("%s cannot be a name in %s", newName, language.Name)
	}
	symbols := f.syntaxSymbols(ctx)
	// functionAt gives the start of the outermost function around an offset, or -1.
	functionAt := func(offset int) int {
		for _, symbol := range symbols {
			if (symbol.Kind == outline.Function || symbol.Kind == outline.Method) && symbol.At < offset &&
				offset < symbol.End {
				return symbol.Start
			}
		}
		return -1
	}
	edited := map[int]bool{}
	for _, edit := range edits {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		edited[functionAt(f.Offset(edit.Range.Start))] = true
	}
	isLocal := f.Path == renamed.file.Path && functionAt(renamed.At) >= 0
	clash := -1
	language.Uses(ctx, f.Text, func(word string, at int, isCalled bool) {
		if word != newName || clash >= 0 {
			return
		}
		i := slices.IndexFunc(symbols, func(symbol outline.Symbol) bool { return symbol.At == at })
		declaresMember := i >= 0 && (symbols[i].Kind == outline.Field || symbols[i].Kind == outline.Method)
		switch in := functionAt(at); {
		case isMember:
			if declaresMember && symbols[i].Parent == renamed.Parent {
				clash = at
			}
		case declaresMember, strings.HasSuffix(f.Text[:at], "."):
		case in >= 0 && edited[in], !isLocal && (in < 0 || isCalled):
			clash = at
		}
	})
	if clash >= 0 {
		return fmt.Errorf(
			"the name %s is already in use there\n%s",
			newName,
			s.describe(site{f, outline.Symbol{At: clash}}),
		)
	}
	return ctx.Err()
}
