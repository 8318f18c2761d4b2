package symbols

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
)

func TestParseName(t *testing.T) {
	for _, c := range []struct{ symbol, owner, pattern string }{
		{"Open()", "", `\bOpen\b`},
		{"(*Server).Close", "Server", `\bClose\b`},
		{"std::fs::read", "fs", `\bread\b`},
		{"node->next", "node", `\bnext\b`},
		{"Box.#size", "Box", `#size\b`},
		{"items$", "", `\bitems\$`},
	} {
		n, err := parseName(c.symbol)
		testkit.Check(t, err)
		testkit.Equal(t, n.owner, c.owner)
		testkit.Equal(t, n.wholeWord().Text, c.pattern)
	}
	_, err := parseName(" . ")
	testkit.Fails(t, err, "needs symbol")
}

func TestWhichNewNamesAreAllowed(t *testing.T) {
	for _, c := range []struct {
		file, kind, name string
		want             bool
	}{
		{"a.ts", outline.Function, "$é_1", true},
		{"a.ts", outline.Function, "1a", false},
		{"a.ts", outline.Function, "a-b", false},
		{"a.ts", outline.Function, "delete", false},
		{"a.js", outline.Method, "delete", true},
		{"a.js", outline.Field, "#size", true},
		{"a.js", outline.Field, "#", false},
		{"a.py", outline.Method, "lambda", false},
		{"a.py", outline.Function, "$a", false},
		{"a.rs", outline.Function, "lambda", true},
	} {
		t.Run(c.file+" "+c.name, func(t *testing.T) {
			got := isIdentifier(c.name) && canBeNamed(outline.LanguageOf(c.file), outline.Symbol{Kind: c.kind}, c.name)
			testkit.Equal(t, got, c.want)
		})
	}
}
