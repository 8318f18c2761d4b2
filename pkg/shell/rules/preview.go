package rules

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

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

var (
	// codeBuiltins run text as code, or change what a name means.
	codeBuiltins = strings.Fields("eval source . trap alias hash enable let mapfile readarray fc compgen")
	// environmentBuiltins can change the environment that a program gets.
	environmentBuiltins = strings.Fields("unset read getopts set shopt")
)

// preview is Preview for a line that is wrapped in depth programs, such as `sh -c`.
func (l *Lists) preview(line, dir string, depth int) Verdict {
	file, err := Parse(line)
	if err != nil {
		return Verdict{Err: fmt.Errorf("the line (%w) %w", err, ErrUnknown)}
	}
	p := previewer{lists: l, dir: dir, depth: depth}
	for node := range syntax.Preorder(file) {
		p.visit(node)
	}
	if p.noEntryHelps {
		p.verdict.Missing = nil
	}
	return p.verdict
}

// A previewer builds the verdict on one line, node by node.
type previewer struct {
	lists *Lists
	dir   string
	depth int

	verdict Verdict
	// functions has the names of the functions that the line has defined so far.
	functions []string
	// noEntryHelps says that there is a refusal which no further entry in the allowlist would lift.
	noEntryHelps bool
}

// refuse adds a refusal that no entry would lift.
func (p *previewer) refuse(err error) {
	p.verdict.Err = worst(p.verdict.Err, err)
	p.noEntryHelps = true
}

// visit judges one node of the line, without those below it.
func (p *previewer) visit(node syntax.Node) {
	if evaluates(node) {
		p.refuse(Call{Words: []string{"arithmetic"}}.refused(ErrUnknown))
	}
	switch node := node.(type) {
	case *syntax.FuncDecl:
		if node.Name != nil { // The parser also takes zsh's functions with no name, which bash rejects.
			p.functions = append(p.functions, node.Name.Value)
		}
	case *syntax.Assign:
		if node.Name != nil {
			p.visitAssignment(node.Name.Value)
		}
	case *syntax.WordIter:
		p.visitAssignment(node.Name.Value)
	case *syntax.DeclClause:
		if p.lists.OnlyAllowed && node.Variant.Value != "local" {
			p.refuse(Call{Words: []string{node.Variant.Value}, Open: true}.refused(ErrUnknown))
		}
	case *syntax.CallExpr:
		if len(node.Args) > 0 {
			p.visitCall(Literal(node.Args))
		}
	}
}

// visitAssignment judges the setting of a variable. Whether that reaches a program is known only when the program
// runs, so it goes by the name: environments have theirs in upper case.
func (p *previewer) visitAssignment(name string) {
	steersBash := name == "PATH" || name == "PS4" || strings.HasPrefix(name, "BASH_")
	if steersBash || (name != strings.ToLower(name) && p.lists.CheckVariable(name) != nil) {
		p.refuse(Call{Words: []string{name + "=…"}}.refused(ErrUnknown))
	}
}

// visitCall judges one command, and notes the entry that would allow it if it is merely unlisted.
func (p *previewer) visitCall(c Call) {
	c.Words = StripLookupPrefix(c.Words)
	if len(c.Words) > 1 && c.Words[0] == "exec" {
		c.Words = c.Words[1:]
	}
	if runsNothing(c) {
		return
	}
	if p.isUnknown(c) {
		p.refuse(c.refused(ErrUnknown))
		return
	}
	err := p.lists.checkAny(c, p.dir, p.depth)
	if err == nil {
		p.verdict.Unsettled = p.verdict.Unsettled || p.lists.couldBeReplaced(c.Words[0])
		return
	}
	entry := entryFor(c)
	if entry == "" || !errors.Is(err, ErrUnlisted) {
		p.refuse(err)
		return
	}
	p.verdict.Err = worst(p.verdict.Err, err)
	if !slices.Contains(p.verdict.Missing, entry) {
		p.verdict.Missing = append(p.verdict.Missing, entry)
	}
}

// isUnknown reports whether what a command does can be told only when it runs.
func (p *previewer) isUnknown(c Call) bool {
	if len(c.Words) == 0 {
		return true
	}
	name := c.Words[0]
	if isOption(name) || slices.Contains(codeBuiltins, name) {
		return true
	}
	if p.lists.OnlyAllowed && (slices.Contains(p.functions, name) || slices.Contains(environmentBuiltins, name)) {
		return true
	}
	return c.Open && len(c.Words) == 1 && slices.Contains([]string{"command", "builtin", "exec"}, name)
}

// couldBeReplaced reports whether the line itself could first put a blocked program at the path that it runs.
func (l *Lists) couldBeReplaced(program string) bool {
	return !l.OnlyAllowed && strings.Contains(program, "/") &&
		!slices.Contains(filepath.SplitList(l.Path), filepath.Dir(program))
}

var setsStrictness = lazy.Regexp(`^set( [-+][eux]*(o pipefail)?)*$`)

// runsNothing reports whether a call is what is left of `command -v`, or is a harmless `set` such as `set -eu`.
func runsNothing(c Call) bool {
	if len(c.Words) == 0 {
		return false
	}
	if c.Words[0] == "set" {
		return !c.Open && setsStrictness().MatchString(strings.Join(c.Words, " "))
	}
	return c.Words[0] == "-v"
}

// checkAny judges a command that may be a builtin or a program.
func (l *Lists) checkAny(c Call, dir string, depth int) error {
	if interp.IsBuiltin(c.Words[0]) {
		return l.CheckBuiltin(c)
	}
	return l.check(c, dir, depth)
}

// plainWord matches a word that an entry can hold without quotes.
var plainWord = lazy.Regexp(`^[\w./:+-]+$`)

// withSubcommands are the programs whose first argument says what they do.
var withSubcommands = strings.Fields(
	"git gh go cargo npm pnpm yarn bun deno npx pip uv poetry dotnet docker kubectl mvn gradle make winget",
)

// entryFor returns the entry of the allowlist to offer for a command, or "" for a program that would run whatever it is
// given.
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
	if slices.ContainsFunc(words, func(word string) bool { return !plainWord().MatchString(word) }) {
		return ""
	}
	return strings.Join(words, " ")
}
