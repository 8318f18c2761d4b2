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

const mostLiterals = 32

// A summary says what is known of the texts that part of a pattern matches.
type summary struct {
	// exact lists them all, if they are few. Otherwise it is nil, and they need the clauses.
	exact   []string
	clauses [][]string
}

func (s summary) needs() [][]string {
	if s.exact != nil && !slices.Contains(s.exact, "") {
		return [][]string{s.exact}
	}
	return s.clauses
}

func needsOf(tree *syntax.Regexp) Needs {
	var n Needs
	n.Clauses = n.summarise(tree).needs()
	for _, clause := range n.Clauses {
		for i := 0; n.Folded && i < len(clause); i++ {
			lower := []byte(clause[i])
			for at, b := range lower {
				lower[at] = Lower[b]
			}
			clause[i] = string(lower)
		}
	}
	return n
}

// Lower maps ASCII capitals to lower case, and every other byte to itself.
var Lower = func() (table [256]byte) {
	for b := range table {
		if table[b] = byte(b); b >= 'A' && b <= 'Z' {
			table[b] += 'a' - 'A'
		}
	}
	return table
}()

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
		const most = 5
		for i := 0; i < len(tree.Rune); i += 2 {
			for r := tree.Rune[i]; r <= tree.Rune[i+1]; r++ {
				if parts = append(parts, n.character(r, false)); len(parts) > most {
					return summary{}
				}
			}
		}
		return anyOf(parts)
	case syntax.OpConcat, syntax.OpCapture:
		return inSequence(parts)
	case syntax.OpAlternate:
		return anyOf(parts)
	case syntax.OpQuest:
		return anyOf(append(parts, summary{exact: []string{""}}))
	case syntax.OpPlus:
		return summary{clauses: parts[0].needs()}
	case syntax.OpEmptyMatch,
		syntax.OpBeginLine,
		syntax.OpEndLine,
		syntax.OpBeginText,
		syntax.OpEndText,
		syntax.OpWordBoundary,
		syntax.OpNoWordBoundary:
		return summary{exact: []string{""}}
	}
	return summary{}
}

func (n *Needs) character(r rune, anyCase bool) summary {
	s := summary{exact: []string{string(r)}}
	switch {
	case r == '\n': // a file may have a CR before it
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

func inSequence(parts []summary) summary {
	run, whole := summary{exact: []string{""}}, true
	var clauses [][]string
	for _, part := range parts {
		if part.exact != nil && len(run.exact)*len(part.exact) <= mostLiterals {
			var joined []string
			for _, start := range run.exact {
				for _, end := range part.exact {
					joined = append(joined, start+end)
				}
			}
			run.exact = joined
			continue
		}
		clauses, whole = slices.Concat(clauses, run.needs(), part.clauses), false
		if run.exact = part.exact; run.exact == nil {
			run.exact = []string{""}
		}
	}
	if whole {
		return run
	}
	return summary{clauses: append(clauses, run.needs()...)}
}

func anyOf(parts []summary) summary {
	var exact, clause []string
	allExact, allNeed := true, len(parts) > 0
	for _, part := range parts {
		exact, allExact = append(exact, part.exact...), allExact && part.exact != nil
		if needs := part.needs(); len(needs) == 0 {
			allNeed = false
		} else {
			clause = append(
				clause,
				slices.MaxFunc(needs, func(a, b []string) int { return cmp.Compare(shortest(a), shortest(b)) })...)
		}
	}
	switch {
	case allExact && len(exact) <= mostLiterals:
		return summary{exact: exact}
	case allNeed:
		return summary{clauses: [][]string{clause}}
	}
	return summary{}
}

func shortest(literals []string) int {
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}
