package regex

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Needs are the literals that text must hold if it has a match: one from each clause.
type Needs struct {
	Clauses [][]string
	// Folded says that their ASCII letters are in lower case, and stand for either. Such a k or s
	// also stands for one of OddLetters, which no comparison of bytes will find.
	Folded bool
}

// OddLetters are the Kelvin sign and the long s, whose other cases are ASCII.
var OddLetters = []string{"\u212A", "\u017F"}

// maxLiterals is the most texts that a summary lists exactly.
const maxLiterals = 32

// A summary says what is known of the texts that part of a pattern matches.
type summary struct {
	// exact lists them all, if they are few. Otherwise it is nil, and they need the clauses.
	exact   []string
	clauses [][]string
}

// needs returns the clauses that all of the summary's texts meet.
func (s summary) needs() [][]string {
	if s.exact != nil && !slices.Contains(s.exact, "") {
		return [][]string{s.exact}
	}
	return s.clauses
}

// needsOf returns the literals that a simplified pattern needs.
func needsOf(tree *syntax.Regexp) Needs {
	var n Needs
	n.Clauses = n.summarise(tree).needs()
	if !n.Folded {
		return n
	}
	for _, clause := range n.Clauses {
		for i, literal := range clause {
			lower := []byte(literal)
			for at, b := range lower {
				lower[at] = Lower[b]
			}
			clause[i] = string(lower)
		}
	}
	return n
}

// summarise returns the summary of part of a pattern. It sets n.Folded if that part has ASCII letters in any case.
func (n *Needs) summarise(tree *syntax.Regexp) summary {
	var parts []summary
	for _, sub := range tree.Sub {
		parts = append(parts, n.summarise(sub))
	}
	switch tree.Op {
	case syntax.OpLiteral:
		for _, r := range tree.Rune {
			parts = append(parts, n.character(r, tree.Flags&syntax.FoldCase != 0))
		}
		return inSequence(parts)
	case syntax.OpCharClass:
		return n.class(tree.Rune)
	case syntax.OpConcat, syntax.OpCapture:
		return inSequence(parts)
	case syntax.OpAlternate:
		return anyOf(parts)
	case syntax.OpQuest:
		return anyOf(append(parts, summary{exact: []string{""}}))
	case syntax.OpPlus:
		return summary{clauses: parts[0].needs()}
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return summary{exact: []string{""}}
	}
	return summary{}
}

// class returns the summary of a character class, which is given as pairs of a first and a last character.
// Nothing is known of a class with more than a few members.
func (n *Needs) class(ranges []rune) summary {
	const maxMembers = 5
	var members []summary
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			if len(members) == maxMembers {
				return summary{}
			}
			members = append(members, n.character(r, false))
		}
	}
	return anyOf(members)
}

// character returns the summary of one literal character.
func (n *Needs) character(r rune, anyCase bool) summary {
	s := summary{exact: []string{string(r)}}
	switch {
	case r == '\n': // A file may have a CR before it.
		return summary{}
	case r == wordStartMark, r == wordEndMark:
		s.exact[0] = ""
	case anyCase && r < utf8.RuneSelf:
		n.Folded = n.Folded || unicode.IsLetter(r)
	case anyCase:
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			s.exact = append(s.exact, string(other))
		}
	}
	return s
}

// inSequence returns the summary of parts that follow each other. It joins runs of exact parts for as long as their
// combinations are few, and each such run becomes a clause.
func inSequence(parts []summary) summary {
	run := summary{exact: []string{""}}
	isOneRun := true
	var clauses [][]string
	for _, part := range parts {
		if part.exact != nil && len(run.exact)*len(part.exact) <= maxLiterals {
			run.exact = combinations(run.exact, part.exact)
			continue
		}
		isOneRun = false
		clauses = slices.Concat(clauses, run.needs(), part.clauses)
		run.exact = part.exact
		if run.exact == nil {
			run.exact = []string{""}
		}
	}
	if isOneRun {
		return run
	}
	return summary{clauses: append(clauses, run.needs()...)}
}

// combinations returns each of the starts followed by each of the ends.
func combinations(starts, ends []string) (joined []string) {
	for _, start := range starts {
		for _, end := range ends {
			joined = append(joined, start+end)
		}
	}
	return joined
}

// anyOf returns the summary of alternatives. If they cannot be listed exactly, it makes one clause of the most
// selective clause of each.
func anyOf(parts []summary) summary {
	var exact, clause []string
	allExact := true
	allNeed := len(parts) > 0
	byShortest := func(a, b []string) int { return cmp.Compare(shortestLength(a), shortestLength(b)) }
	for _, part := range parts {
		exact = append(exact, part.exact...)
		allExact = allExact && part.exact != nil
		if needs := part.needs(); len(needs) > 0 {
			clause = append(clause, slices.MaxFunc(needs, byShortest)...)
		} else {
			allNeed = false
		}
	}
	switch {
	case allExact && len(exact) <= maxLiterals:
		return summary{exact: exact}
	case allNeed:
		return summary{clauses: [][]string{clause}}
	}
	return summary{}
}

// shortestLength returns the length of the shortest of one or more literals.
func shortestLength(literals []string) int {
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}
