// Package outline finds the declarations in source files from their syntax alone.
//
// Go is parsed. The other languages are read as tokens with their brackets
// paired, which is right for ordinary code and needs no grammar.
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
	Depth  int
	// At is the offset of its name. Start and End are those of the whole.
	At, Start, End int
}

// The kinds of symbol.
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

// A Language is one that can be outlined.
type Language struct {
	Name       string
	Extensions []string
	lexis      lexis
	find       func(*scanner)
}

// Languages are all of them.
var Languages = []*Language{
	{"Go", []string{".go"}, lexis{rawBackticks: true}, nil},
	{"Python", []string{".py", ".pyi"}, lexis{python: true}, (*scanner).python},
	{"TypeScript", []string{".ts", ".tsx", ".mts", ".cts"}, lexis{script: true}, (*scanner).script},
	{"JavaScript", []string{".js", ".jsx", ".mjs", ".cjs"}, lexis{script: true}, (*scanner).script},
	{"Rust", []string{".rs"}, lexis{rust: true}, (*scanner).rust},
	{"Java", []string{".java"}, lexis{tripleQuotes: true}, (*scanner).java},
	{"C", []string{".c", ".h"}, lexis{preprocessor: true}, (*scanner).c},
}

// LanguageOf goes by a file's name, and gives nil for any other language.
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

// Symbols gives the declarations in order, each before those inside it. It does what it can with source that has errors.
// If ctx ends it may return none, so the caller must check ctx before it trusts the result.
func (l *Language) Symbols(ctx context.Context, source string) (symbols []Symbol) {
	if l.find == nil {
		return goSymbols(source)
	}
	interruptibly(ctx, func(i *interrupt) {
		s := &scanner{interrupt: i, tokens: l.lexis.tokens(i, source), source: source}
		l.find(s)
		symbols = s.symbols
	})
	return symbols
}

// Uses gives each word outside comments and strings, with its offset and whether a call follows it.
// It stops early if ctx ends.
func (l *Language) Uses(ctx context.Context, source string, use func(word string, at int, isCalled bool)) {
	interruptibly(ctx, func(i *interrupt) {
		s := scanner{interrupt: i, tokens: l.lexis.tokens(i, source)}
		for index, t := range s.tokens {
			if t.kind == word {
				s.check()
				use(t.text, t.at, s.is(index+1, "("))
			}
		}
	})
}
