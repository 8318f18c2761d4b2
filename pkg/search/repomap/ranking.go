package repomap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
	"unique"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// An identifier is a name within one language.
type identifier struct {
	language, name string
}

// A candidate is a type or a function that a map may show.
type candidate struct {
	name      unique.Handle[identifier]
	path      string
	line      int
	signature string
	score     float64
}

// A reading is what one file adds to a ranking, for as long as its stamp holds. Once filled, it never changes.
type reading struct {
	stamp       nofollow.Stamp
	serial      uint64
	language    string
	isSecondary bool

	used, declared []unique.Handle[identifier]
	candidates     []candidate
}

// fill takes the names from a file. It keeps no part of the text, so that this can be freed.
func (r *reading) fill(ctx context.Context, path string, file *textfile.Lines, language *outline.Language) {
	family := strings.Replace(language.Name, "JavaScript", "TypeScript", 1)
	intern := func(name string) unique.Handle[identifier] {
		return unique.Make(identifier{language: family, name: name})
	}
	used := usedNames(ctx, file.Text, language)
	declared := map[string]bool{}
	for _, symbol := range language.Symbols(ctx, file.Text) {
		declared[symbol.Name] = true
		weight := weightOf(symbol)
		if r.isSecondary || weight == 0 || !used[symbol.Name] || len(symbol.Name) <= 2 {
			continue
		}
		r.candidates = append(r.candidates, candidate{
			name:      intern(symbol.Name),
			path:      path,
			line:      file.Number(symbol.At) + 1,
			signature: strings.Clone(reply.Clip(symbol.Signature(file), 120)),
			score:     weight,
		})
	}
	for name := range used {
		r.used = append(r.used, intern(name))
	}
	for name := range declared {
		r.declared = append(r.declared, intern(name))
	}
}

// usedNames returns the names in a text that are called or look like types. Most others are local variables.
func usedNames(ctx context.Context, text string, language *outline.Language) map[string]bool {
	used := map[string]bool{}
	language.Uses(ctx, text, func(name string, _ int, isCalled bool) {
		first, _ := utf8.DecodeRuneInString(name)
		if isCalled || unicode.IsUpper(first) || strings.HasSuffix(name, "_t") {
			used[name] = true
		}
	})
	return used
}

// weightOf returns how much each use of a symbol's name counts, or zero for a symbol that no map shows.
func weightOf(symbol outline.Symbol) float64 {
	switch {
	case symbol.Kind == outline.Type, symbol.Kind == outline.Function && symbol.Depth == 0:
		return 1
	case symbol.Kind == outline.Method: // A library often has a method of the same name.
		return 0.25
	}
	return 0
}

// bestFirst returns the candidates by score, as many as the largest map could show. A name that many files use ranks
// high, unless many also declare it.
func bestFirst(readings []*reading) (ranked []candidate) {
	const maxRanked = 3000
	used, declared := map[unique.Handle[identifier]]float64{}, map[unique.Handle[identifier]]float64{}
	for _, r := range readings {
		ranked = append(ranked, r.candidates...)
		for _, name := range r.used {
			used[name]++
		}
		for _, name := range r.declared {
			declared[name]++
		}
	}
	for i, c := range ranked {
		ranked[i].score *= used[c.name] / (declared[c.name] * declared[c.name])
	}
	slices.SortFunc(ranked, func(a, b candidate) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return byPlace(a, b)
	})
	return slices.Clone(ranked[:min(len(ranked), maxRanked)])
}

// byPlace orders candidates by file and then by line.
func byPlace(a, b candidate) int { return cmp.Or(walk.ComparePaths(a.path, b.path), a.line-b.line) }

// entry returns the candidate's line in the map.
func (c candidate) entry() string { return fmt.Sprintf("  %d %s\n", c.line, c.signature) }

// mostUsed returns the map's section of as many of the best symbols as fit, grouped by file, or "" if none does.
func mostUsed(ranked []candidate, budget reply.Budget, show func(path string) string) string {
	const heading = "\nMost used symbols:\n"
	if !budget.Spend(len(heading)) {
		return ""
	}
	var paths []string
	byPath := map[string][]candidate{}
	for _, c := range ranked {
		size := len(c.entry())
		isNewFile := byPath[c.path] == nil
		if isNewFile {
			size += len(reply.OneLine(show(c.path))) + 1
		}
		if !budget.Spend(size) {
			break
		}
		if isNewFile {
			paths = append(paths, c.path)
		}
		byPath[c.path] = append(byPath[c.path], c)
	}
	if paths == nil {
		return ""
	}
	var out strings.Builder
	out.WriteString(heading)
	for _, path := range paths {
		out.WriteString(reply.OneLine(show(path)) + "\n")
		for _, c := range slices.SortedFunc(slices.Values(byPath[path]), byPlace) {
			out.WriteString(c.entry())
		}
	}
	return out.String()
}
