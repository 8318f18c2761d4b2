package rules

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// Parse returns the syntax tree of a line of bash.
func Parse(line string) (*syntax.File, error) {
	// The parser recurses, and a stack that overflows cannot be recovered from.
	const maxDepth = 1000
	depth := 0
	for i := range len(line) {
		switch line[i] {
		case '(', '{':
			depth++
		case ')', '}':
			depth = max(depth-1, 0)
		}
		if depth > maxDepth {
			return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
		}
	}
	return syntax.NewParser().Parse(strings.NewReader(line), "")
}

// Literal returns the words at the start of a command that mean the same wherever it runs.
func Literal(words []*syntax.Word) (c Call) {
	// With a nil config, the library would expand in buffers that all goroutines share.
	var config expand.Config
	for _, word := range words {
		if !slices.ContainsFunc(word.Parts, varies) {
			if fields, err := expand.Fields(&config, word); err == nil && len(fields) == 1 {
				c.Words = append(c.Words, fields[0])
				continue
			}
		}
		return Call{Words: c.Words, Open: true}
	}
	return c
}

// varies reports whether a part of a word could expand to something other than itself.
func varies(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.Lit:
		return part.Value != "[" && part.Value != "{}" && strings.ContainsAny(part.Value, "*?[{~")
	case *syntax.SglQuoted:
		return part.Dollar
	case *syntax.DblQuoted:
		return part.Dollar || slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool {
			_, plain := inner.(*syntax.Lit)
			return !plain
		})
	}
	return true
}

// StripLookupPrefix returns a command without the `command` and `builtin` before it, which only say where to look for
// it.
func StripLookupPrefix(words []string) []string {
	for len(words) > 1 && (words[0] == "command" || words[0] == "builtin" || words[0] == "--") {
		words = words[1:]
	}
	return words
}

// evaluates reports whether a node makes bash take a variable's value for code, as arithmetic does with a[$(command)].
func evaluates(node syntax.Node) bool {
	isNumber := func(expression syntax.ArithmExpr) bool {
		word, isWord := expression.(*syntax.Word)
		return expression == nil || (isWord && word.Lit() != "" && strings.Trim(word.Lit(), "0123456789@*") == "")
	}
	switch node := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		return true
	case *syntax.ParamExp:
		return node.Excl || node.Slice != nil || !isNumber(node.Index) ||
			(node.Exp != nil && node.Exp.Op == syntax.OtherParamOps)
	case *syntax.Assign:
		return !isNumber(node.Index)
	case *syntax.ArrayElem:
		return !isNumber(node.Index)
	case *syntax.BinaryTest:
		return node.Op.String()[0] == '-'
	case *syntax.UnaryTest:
		return node.Op == syntax.TsVarSet
	case *syntax.DeclClause:
		return slices.ContainsFunc(node.Args, func(a *syntax.Assign) bool { return a.Name == nil })
	case *syntax.Word:
		printed := Literal([]*syntax.Word{node})
		return !printed.Open && strings.Contains(printed.Words[0], "[") &&
			strings.ContainsAny(printed.Words[0], "$`") &&
			subscript().MatchString(printed.Words[0])
	}
	return false
}

// subscript matches an array element whose index runs a command.
var subscript = lazy.Regexp("^\\w+\\[.*(\\$\\(|`)")
