package skills

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// settle returns copies of the found and the built-in skills, sorted by name, in which each name belongs to one skill.
// The most trusted has the first claim, except that the person's may override a built-in one.
func settle(found []*Skill, approved func(*Skill) bool) (settled []*Skill) {
	for _, s := range slices.Concat(found, builtIn()) {
		own := *s
		own.approved = s.Trust == Untrusted && approved(s)
		settled = append(settled, &own)
	}

	slices.SortStableFunc(settled, func(a, b *Skill) int { return claim(a) - claim(b) })
	owners := map[string]*Skill{}
	settled = slices.DeleteFunc(settled, func(s *Skill) bool {
		if !validName().MatchString(s.Name) {
			s.Name = "unnamed"
		}
		if s.Trust == Project && owners[s.Name] != nil {
			s.Name = tidyName(reply.Printable(s.project)) + ":" + s.Name
		}
		owner := owners[s.Name]
		switch {
		case owner == nil:
			owners[s.Name] = s
		case s.Trust == System:
			owner.Note = "overrides the built-in skill of this name"
			return true
		default:
			s.Name = s.Trust + "/" + s.Name
			if s.Trust == Untrusted && owners[s.Name] == nil {
				owners[s.Name] = s
			} else {
				s.Problem = cmp.Or(s.Problem, "its name is taken by a "+owner.Trust+" skill")
			}
		}
		return false
	})
	slices.SortStableFunc(settled, func(a, b *Skill) int { return strings.Compare(a.Name, b.Name) })
	return settled
}

// claim ranks the skills that have one name. The lowest rank gets the name.
func claim(s *Skill) int {
	switch {
	case s.Trust == System:
		return 2
	case s.Trust == Project:
		return 6
	case s.Trust != Untrusted && s.Problem == "":
		return 1
	case s.Trust != Untrusted:
		return 3
	case s.approved:
		return 4
	}
	return 5
}
