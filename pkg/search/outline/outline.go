// Package outline finds the declarations in source files from their syntax alone.
//
// Go is parsed. The other languages are read as tokens with their brackets
// paired, which is right for ordinary code and needs no grammar.
//
// Start at LanguageOf, which returns a Language whose Symbols method does the work. lex.go makes the tokens, scanner.go
// has the steps through them that all languages share, and each language has a file of its own.
package outline

import (
	"context"
	"path/filepath"
	"strings"
)

// A Symbol is a declaration. What is local to a function is left out, unless it is a function or a type.
type Symbol struct {
	Name, Kind string
	// Parent is the name of the type, module or function that it belongs to, if any.
	Parent string
	// Depth is how many declarations it stands inside.
	Depth int
	// At is the offset of its name. Start and End are those of the whole.
	At, Start, End int
}

// These are the kinds of symbol.
const (
	Function = "function"
	Method   = "method"
	Type     = "type"
	Module   = "module"
	// Extension adds to a type that is declared elsewhere, as Rust's impl does.
	Extension = "extension"
	Field     = "field"
	Variable  = "variable"
	// Import is a variable that only brings a name in, through require.
	Import = "import"
)

// A Language is a programming language that can be outlined.
type Language struct {
	Name       string
	Extensions []string
	dialect    dialect
	// find adds the declarations in a scanner's tokens to its symbols. It is nil for Go, which is parsed.
	find func(*scanner)
}

// Languages lists every language that can be outlined.
var Languages = []*Language{
	{Name: "Go", Extensions: []string{".go"}, dialect: dialect{rawBackticks: true}},
	{Name: "Python", Extensions: []string{".py", ".pyi"}, dialect: dialect{python: true}, find: (*scanner).python},
	{
		Name:       "TypeScript",
		Extensions: []string{".ts", ".tsx", ".mts", ".cts"},
		dialect:    dialect{script: true},
		find:       (*scanner).script,
	},
	{
		Name:       "JavaScript",
		Extensions: []string{".js", ".jsx", ".mjs", ".cjs"},
		dialect:    dialect{script: true},
		find:       (*scanner).script,
	},
	{Name: "Rust", Extensions: []string{".rs"}, dialect: dialect{rust: true}, find: (*scanner).rust},
	{Name: "Java", Extensions: []string{".java"}, dialect: dialect{tripleQuotes: true}, find: (*scanner).java},
	{Name: "C", Extensions: []string{".c", ".h"}, dialect: dialect{preprocessor: true}, find: (*scanner).c},
}

// LanguageOf returns a file's language, going by its extension, or nil if that is none of Languages.
func LanguageOf(path string) *Language {
	extension := filepath.Ext(path)
	for _, language := range Languages {
		for _, known := range language.Extensions {
			if strings.EqualFold(extension, known) {
				return language
			}
		}
	}
	return nil
}

// Symbols returns the declarations in order, each before those inside it. It does what it can with source that has
// errors. If ctx ends it may return none, so the caller must check ctx before it trusts the result.
func (l *Language) Symbols(ctx context.Context, source string) (symbols []Symbol) {
	if l.find == nil {
		return goSymbols(source)
	}
	interruptibly(ctx, func(i *interrupt) {
		s := &scanner{interrupt: i, tokens: l.dialect.tokens(i, source), source: source}
		l.find(s)
		symbols = s.symbols
	})
	return symbols
}

// Uses calls use for each word outside comments and strings, with its offset and whether a call follows it. It stops
// early if ctx ends.
func (l *Language) Uses(ctx context.Context, source string, use func(word string, at int, isCalled bool)) {
	interruptibly(ctx, func(i *interrupt) {
		s := scanner{interrupt: i, tokens: l.dialect.tokens(i, source)}
		for index, t := range s.tokens {
			if t.kind == word {
				s.check()
				use(t.text, t.at, s.is(index+1, "("))
			}
		}
	})
}
