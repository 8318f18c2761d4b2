package skills

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// wordsKey returns what two spellings of one name or title share: its letters and digits in lower case, without the
// word "and". It keeps + and #, which tell C, C++ and C# apart.
func wordsKey(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && r != '+' && r != '#'
	})
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "and" }), "")
}

// title returns the heading with which a skill's instructions start. It is "" for a skill that awaits approval, whose
// text the model must not be able to probe.
func (s *Skill) title() string {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(s.body), "\n")
	title, isHeading := strings.CutPrefix(firstLine, "# ")
	if !isHeading || s.awaitsApproval() {
		return ""
	}
	return title
}

// titled returns the skill whose name or title is another spelling of a text, or nil if there is none. A name counts
// before a title, but no project's or untrusted skill before a trusted one. It fails if several fit equally.
func titled(skills []*Skill, text string) (*Skill, error) {
	key := wordsKey(text)
	if key == "" {
		return nil, nil
	}
	for _, wantsTrusted := range []bool{true, false} {
		var byName, byTitle []*Skill
		for _, s := range skills {
			isTrusted := s.Trust != Project && s.Trust != Untrusted
			switch {
			case isTrusted != wantsTrusted:
			case wordsKey(s.Name) == key:
				byName = append(byName, s)
			case wordsKey(s.title()) == key:
				byTitle = append(byTitle, s)
			}
		}
		for _, found := range [][]*Skill{byName, byTitle} {
			if len(found) > 1 {
				return nil, fmt.Errorf("%.80q could be %s or %s; give the name", text, found[0].Name, found[1].Name)
			}
			if len(found) == 1 {
				return found[0], nil
			}
		}
	}
	return nil, nil
}
