// Package regex matches ripgrep's regular expressions against bytes, quickly.
//
// Go's regexp/syntax parses and compiles a pattern. Matching is done here, because
// package regexp has no DFA, and its \w and \b know only ASCII.
//
// Start at Compile, which returns a Pattern. A Matcher (lines.go) finds the lines that match: it seeks the literals
// that a match needs (needs.go, seek.go), and runs a DFA (dfa.go) on the lines that have them. The Pattern's All method
// (spans.go) finds where the matches and their groups are. BenchmarkLines compares the speed with package regexp's.
package regex

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	maxPatternBytes = 16 << 10
	maxInstructions = 50_000
)

// Options are a pattern and how to read it.
type Options struct {
	Text string
	// Literal takes Text as plain text, and not as a regular expression.
	Literal    bool
	IgnoreCase bool
	// Multiline lets a match span lines. Otherwise each line is a text of its own.
	Multiline bool
}

// A Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	Multiline bool
	// SpellsCR says that it looks for a carriage return, so that CRLF must not be read as LF.
	SpellsCR bool
	// Groups are the names of the capture groups, from group 0.
	Groups []string
	// Needs holds for all text that has a match.
	Needs Needs

	program *syntax.Prog
	// seekers find the literals of one clause of Needs. There are none if the DFA alone is as quick.
	seekers []seeker
	// canStart is true for the ASCII bytes at which a match may begin.
	canStart [utf8.RuneSelf]bool
	// matchers has the Matchers that were released, with the DFA that each has built.
	matchers sync.Pool
}

// Compile parses a pattern. Its errors say how to correct the pattern.
func Compile(o Options) (*Pattern, error) {
	switch {
	case o.Text == "":
		return nil, errors.New("the pattern is empty; ^ matches every line")
	case len(o.Text) > maxPatternBytes:
		return nil, fmt.Errorf("the pattern is over the limit of %d KB", maxPatternBytes>>10)
	}
	tree, err := parse(o)
	if err != nil {
		return nil, explainError(o.Text, err)
	}
	p := &Pattern{Multiline: o.Multiline, Groups: tree.CapNames(), SpellsCR: hasLiteral(tree, '\r')}
	writesNewline := strings.Contains(o.Text, "\n") || strings.Contains(o.Text, `\n`)
	if !o.Multiline && writesNewline && hasLiteral(tree, '\n') {
		return nil, errors.New("the pattern has a line break, which no single line can match; set multiline")
	}
	tree = tree.Simplify()
	p.program, err = syntax.Compile(tree)
	if err != nil || len(p.program.Inst) > maxInstructions {
		return nil, errors.New("the pattern is too large once its repeats are written out; use smaller counts")
	}
	makeAssertions(p.program)
	p.Needs = needsOf(tree)
	p.seekers = p.Needs.seekers()
	p.findStarts()
	return p, nil
}

// parse returns the syntax tree of a pattern, in which ^ and $ match at each line.
func parse(o Options) (*syntax.Regexp, error) {
	flags := syntax.Perl &^ syntax.OneLine
	if o.IgnoreCase {
		flags |= syntax.FoldCase
	}
	if o.Literal {
		return syntax.Parse(regexp.QuoteMeta(o.Text), flags)
	}
	source, err := translate(o.Text)
	if err != nil {
		return nil, err
	}
	return syntax.Parse(source, flags)
}

// hasLiteral reports whether a pattern has a character as a literal, and not merely as a member of a class.
func hasLiteral(tree *syntax.Regexp, r rune) bool {
	return (tree.Op == syntax.OpLiteral && slices.Contains(tree.Rune, r)) ||
		slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return hasLiteral(sub, r) })
}

// explainError turns the parser's error for a pattern into one that says what to do.
func explainError(text string, err error) error {
	problem, isSyntax := errors.AsType[*syntax.Error](err)
	switch {
	case !isSyntax:
	case regexp.MustCompile(`\(\?<?[=!]`).MatchString(text):
		err = errors.New("look-ahead and look-behind are not supported; match the surrounding text too")
	case problem.Code == syntax.ErrInvalidEscape && regexp.MustCompile(`^\\[1-9]`).MatchString(problem.Expr):
		err = errors.New("back-references are not supported")
	case strings.Contains(text, problem.Expr) && problem.Expr != text:
		err = fmt.Errorf("%s at %.40q", problem.Code, problem.Expr)
	default:
		err = errors.New(string(problem.Code))
	}
	return fmt.Errorf("%.200q is not a valid regular expression: %w. To search for it as it is, set literal", text, err)
}

// findStarts fills in canStart.
func (p *Pattern) findStarts() {
	seen := make([]bool, len(p.program.Inst))
	for pending := []uint32{uint32(p.program.Start)}; len(pending) > 0; pending = pending[1:] {
		pc := pending[0]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &p.program.Inst[pc]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
			pending = append(pending, inst.Out)
		default:
			for b := range p.canStart {
				p.canStart[b] = p.canStart[b] || inst.Op == syntax.InstMatch || accepts(inst, rune(b))
			}
		}
	}
}
