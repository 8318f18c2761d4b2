package rules

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// Parse reads a line of bash.
func Parse(line string) (*syntax.File, error) {
	// The parser recurses, and a stack that overflows cannot be recovered from.
	const deepest = 1000
	depth := 0
	for i := range len(line) {
		switch line[i] {
		case '(', '{':
			depth++
		case ')', '}':
			depth = max(depth-1, 0)
		}
		if depth > deepest {
			return nil, fmt.Errorf("it is nested more than %d deep", deepest)
		}
	}
	return syntax.NewParser().Parse(strings.NewReader(line), "")
}

// Literal gives the words at the start of a command that mean the same wherever it runs.
func Literal(words []*syntax.Word) (c Call) {
	for _, word := range words {
		if !slices.ContainsFunc(word.Parts, varies) {
			if fields, err := expand.Fields(nil, word); err == nil && len(fields) == 1 {
				c.Words = append(c.Words, fields[0])
				continue
			}
		}
		return Call{c.Words, true}
	}
	return c
}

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

// Plain drops the `command` and `builtin` before a command, which only say where to look for it.
func Plain(words []string) []string {
	for len(words) > 1 && (words[0] == "command" || words[0] == "builtin" || words[0] == "--") {
		words = words[1:]
	}
	return words
}

// A Verdict is what is known of a line before it runs.
type Verdict struct {
	// Err is the worst refusal.
	Err error
	// Missing has the entries with which the line would be allowed, or none if no entries would do.
	Missing []string
	// Unsettled says that it runs a path which could lead to a blocked program by the time it runs.
	Unsettled bool
}

// Preview judges a line. Where it gives ErrUnknown, Check must judge each command as it runs.
func (l *Lists) Preview(line, dir string) Verdict { return l.preview(line, dir, 0) }

// running are the builtins that run text or change what a name means, and setting those that can change a program's environment.
var (
	running = strings.Fields("eval source . trap alias hash enable let mapfile readarray fc compgen")
	setting = strings.Fields("unset read getopts set shopt")
)

// evaluates is true of what makes bash take a variable's value for code, as arithmetic does with a[$(command)].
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

var subscript = lazy.Regexp("^\\w+\\[.*(\\$\\(|`)")

func (l *Lists) preview(line, dir string, depth int) (v Verdict) {
	file, err := Parse(line)
	if err != nil {
		return Verdict{Err: fmt.Errorf("the line (%w) %w", err, ErrUnknown)}
	}
	var functions []string
	coverable := true
	note := func(err error) {
		v.Err, coverable = worst(v.Err, err), coverable && err == nil
	}
	// Whether an assignment reaches a program is known only when that runs. Environments have names in upper case.
	assigns := func(name string) {
		if name == "PATH" || name == "PS4" || strings.HasPrefix(name, "BASH_") ||
			(name != strings.ToLower(name) && l.CheckVariable(name) != nil) {
			note(Call{Words: []string{name + "=…"}}.refused(ErrUnknown))
		}
	}
	for node := range syntax.Preorder(file) {
		if evaluates(node) {
			note(Call{Words: []string{"arithmetic"}}.refused(ErrUnknown))
		}
		switch node := node.(type) {
		case *syntax.FuncDecl:
			functions = append(functions, node.Name.Value)
		case *syntax.Assign:
			if node.Name != nil {
				assigns(node.Name.Value)
			}
		case *syntax.WordIter:
			assigns(node.Name.Value)
		case *syntax.DeclClause:
			if l.OnlyAllowed && node.Variant.Value != "local" {
				note(Call{[]string{node.Variant.Value}, true}.refused(ErrUnknown))
			}
		case *syntax.CallExpr:
			c := Literal(node.Args)
			if c.Words = Plain(c.Words); len(c.Words) > 1 && c.Words[0] == "exec" {
				c.Words = c.Words[1:]
			}
			switch {
			case len(node.Args) == 0,
				len(c.Words) > 0 && c.Words[0] == "-v",
				c.Words != nil && c.Words[0] == "set" && onlySetsStrictness(c):
			case len(c.Words) == 0, isOption(c.Words[0]), slices.Contains(running, c.Words[0]),
				l.OnlyAllowed && (slices.Contains(functions, c.Words[0]) || slices.Contains(setting, c.Words[0])),
				c.Open && len(c.Words) == 1 && slices.Contains([]string{"command", "builtin", "exec"}, c.Words[0]):
				note(c.refused(ErrUnknown))
			default:
				err := l.checkAny(c, dir, depth)
				if err == nil && !l.OnlyAllowed && strings.Contains(c.Words[0], "/") &&
					!slices.Contains(filepath.SplitList(l.Path), filepath.Dir(c.Words[0])) {
					v.Unsettled = true
				}
				if entry := entryFor(c); errors.Is(err, ErrUnlisted) && entry != "" {
					if v.Err = worst(v.Err, err); !slices.Contains(v.Missing, entry) {
						v.Missing = append(v.Missing, entry)
					}
				} else {
					note(err)
				}
			}
		}
	}
	if !coverable {
		v.Missing = nil
	}
	return v
}

func onlySetsStrictness(c Call) bool {
	return !c.Open && regexp.MustCompile(`^set( [-+][eux]*(o pipefail)?)*$`).MatchString(strings.Join(c.Words, " "))
}

func (l *Lists) checkAny(c Call, dir string, depth int) error {
	if interp.IsBuiltin(c.Words[0]) {
		return l.CheckBuiltin(c)
	}
	return l.check(c, dir, depth)
}

var plainWord = regexp.MustCompile(`^[\w./:+-]+$`)

// withSubcommands are the programs whose first argument says what they do.
var withSubcommands = strings.Fields(
	"git gh go cargo npm pnpm yarn bun deno npx pip uv poetry dotnet docker kubectl mvn gradle make winget",
)

// entryFor gives the entry to offer for a command. There is none for a program that would run whatever it is given.
func entryFor(c Call) string {
	name, words := programName(c.Words[0]), c.Words[:1]
	if slices.Contains(shells, name) || slices.Contains(windowsShells, name) || wrappers()[name] != nil ||
		name == "find" {
		return ""
	}
	if slices.Contains(withSubcommands, name) ||
		slices.Contains([]string{"node", "python", "python3", "py", "ruby", "perl"}, name) {
		if len(c.Words) < 2 || isOption(c.Words[1]) {
			return ""
		}
		words = c.Words[:2]
	}
	if slices.ContainsFunc(words, func(word string) bool { return !plainWord.MatchString(word) }) {
		return ""
	}
	return strings.Join(words, " ")
}
