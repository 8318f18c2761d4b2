package repomap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/outline"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// An identifier is a name within one language.
type identifier struct {
	language, name string
}

// A candidate is a type or a function that a map may show.
type candidate struct {
	identifier
	path      string // relative to the mapped folder
	line      int
	signature string
	score     float64
}

// A ranking counts the files in which each identifier is used and declared. It is safe for concurrent use.
type ranking struct {
	mu             sync.Mutex
	used, declared map[identifier]int
	candidates     []candidate
}

func newRanking() *ranking {
	return &ranking{used: map[identifier]int{}, declared: map[identifier]int{}}
}

// addFile counts the names in one file. Every string that it keeps is cloned, so that the file's text can be freed.
func (r *ranking) addFile(ctx context.Context, path string, file *textfile.Lines, language *outline.Language) {
	family := strings.Replace(language.Name, "JavaScript", "TypeScript", 1)
	used := usedNames(ctx, file.Text, language)
	isSecondary := IsSecondary(path)
	declared := map[string]bool{}
	var candidates []candidate
	for _, symbol := range language.Symbols(ctx, file.Text) {
		declared[symbol.Name] = true
		weight := weightOf(symbol)
		if isSecondary || weight == 0 || !used[symbol.Name] || len(symbol.Name) <= 2 {
			continue
		}
		candidates = append(candidates, candidate{
			identifier: identifier{language: family, name: strings.Clone(symbol.Name)},
			path:       path,
			line:       file.Number(symbol.At) + 1,
			signature:  strings.Clone(reply.Clip(symbol.Signature(file), 120)),
			score:      weight,
		})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.candidates = append(r.candidates, candidates...)
	for name := range used {
		r.used[identifier{language: family, name: strings.Clone(name)}]++
	}
	for name := range declared {
		r.declared[identifier{language: family, name: strings.Clone(name)}]++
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

// bestFirst returns the candidates by score. A name that many files use ranks high, unless many also declare it.
func (r *ranking) bestFirst() []candidate {
	r.mu.Lock()
	defer r.mu.Unlock()
	ranked := slices.Clone(r.candidates)
	for i, c := range ranked {
		declarations := float64(r.declared[c.identifier])
		ranked[i].score *= float64(r.used[c.identifier]) / (declarations * declarations)
	}
	slices.SortFunc(ranked, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.score, a.score), byPlace(a, b)) })
	return ranked
}

// byPlace orders candidates by file and then by line.
func byPlace(a, b candidate) int { return cmp.Or(walk.ComparePaths(a.path, b.path), a.line-b.line) }

// entry returns the candidate's line in the map.
func (c candidate) entry() string { return fmt.Sprintf("  %d %s\n", c.line, c.signature) }

// mostUsed returns the map's section of as many of the best symbols as fit, grouped by file, or "" if none does.
func (r *ranking) mostUsed(budget reply.Budget) string {
	const heading = "\nMost used symbols:\n"
	if !budget.Spend(len(heading)) {
		return ""
	}
	var paths []string
	byPath := map[string][]candidate{}
	for _, c := range r.bestFirst() {
		size := len(c.entry())
		isNewFile := byPath[c.path] == nil
		if isNewFile {
			size += len(reply.OneLine(c.path)) + 1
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
		out.WriteString(reply.OneLine(path) + "\n")
		for _, c := range slices.SortedFunc(slices.Values(byPath[path]), byPlace) {
			out.WriteString(c.entry())
		}
	}
	return out.String()
}
