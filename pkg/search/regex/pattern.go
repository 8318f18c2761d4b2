// Package regex matches ripgrep's regular expressions against bytes, quickly.
//
// Go's regexp/syntax parses and compiles a pattern. Matching is done here, because
// package regexp has no DFA, and its \w and \b know only ASCII. Compile gives a
// Pattern; a Matcher finds the lines that match, and the Pattern's All finds where.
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
	maxPattern      = 16 << 10
	maxInstructions = 50_000
)

// Options are a pattern and how to read it.
type Options struct {
	Text                           string
	Literal, IgnoreCase, Multiline bool
}

// A Pattern is safe for concurrent use.
type Pattern struct {
	Multiline bool
	// SpellsCR says that it looks for a carriage return, so that CRLF must not be read as LF.
	SpellsCR bool
	// Groups are the names of the capture groups, from group 0.
	Groups []string
	// Needs holds for all text that has a match.
	Needs Needs

	program  *syntax.Prog
	seekers  []seeker
	canStart [utf8.RuneSelf]bool
	matchers sync.Pool
}

// Compile gives errors that say how to correct the pattern.
func Compile(o Options) (*Pattern, error) {
	switch {
	case o.Text == "":
		return nil, errors.New("the pattern is empty; ^ matches every line")
	case len(o.Text) > maxPattern:
		return nil, fmt.Errorf("the pattern is over the limit of %d KB", maxPattern>>10)
	}
	source, flags := regexp.QuoteMeta(o.Text), syntax.Perl&^syntax.OneLine
	if o.IgnoreCase {
		flags |= syntax.FoldCase
	}
	var err error
	if !o.Literal {
		source, err = translate(o.Text)
	}
	var tree *syntax.Regexp
	if err == nil {
		tree, err = syntax.Parse(source, flags)
	}
	if err != nil {
		return nil, explain(o.Text, err)
	}
	p := &Pattern{Multiline: o.Multiline, Groups: tree.CapNames(), SpellsCR: spells(tree, '\r')}
	if !o.Multiline && spells(tree, '\n') && strings.Count(o.Text, "\n")+strings.Count(o.Text, `\n`) > 0 {
		return nil, errors.New("the pattern has a line break, which no single line can match; set multiline")
	}
	tree = tree.Simplify()
	if p.program, err = syntax.Compile(tree); err != nil || len(p.program.Inst) > maxInstructions {
		return nil, errors.New("the pattern is too large once its repeats are written out; use smaller counts")
	}
	makeAssertions(p.program)
	p.Needs = needsOf(tree)
	p.seekers = p.Needs.seekers()
	p.findStarts()
	return p, nil
}

func spells(tree *syntax.Regexp, r rune) bool {
	return (tree.Op == syntax.OpLiteral && slices.Contains(tree.Rune, r)) ||
		slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return spells(sub, r) })
}

func explain(text string, err error) error {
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

// findStarts notes the ASCII bytes at which a match may begin.
func (p *Pattern) findStarts() {
	seen := make([]bool, len(p.program.Inst))
	for pending := []uint32{uint32(p.program.Start)}; len(pending) > 0; pending = pending[1:] {
		if seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		switch inst := &p.program.Inst[pending[0]]; inst.Op {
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

// Beside the characters, the edge of the text and a byte that is not UTF-8. Neither matches anything.
const edge, invalid rune = -1, -2

func decode(data []byte) (r rune, size int) {
	if len(data) == 0 {
		return edge, 0
	}
	if r, size = utf8.DecodeRune(data); r == utf8.RuneError && size == 1 {
		return invalid, 1
	}
	return r, size
}

func accepts(inst *syntax.Inst, r rune) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1:
		return r >= 0 && inst.MatchRune(r)
	case syntax.InstRuneAny:
		return r >= 0
	case syntax.InstRuneAnyNotNL:
		return r >= 0 && r != '\n'
	}
	return false
}

// kindOf gives a character that stands for all those which the assertions treat alike.
func kindOf(r rune) rune {
	switch {
	case r == edge, r == '\n':
		return r
	case IsWord(r):
		return 'a'
	}
	return ' '
}
