package guarded

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Move is a file or a link that a rename takes to a never-writable path, from one, or both.
type Move struct {
	From, To string
	// FromRule and ToRule name the rules that cover the two paths. One may be "".
	FromRule, ToRule string
}

// Moves returns the never-writable files that renaming from to to would bring or take away. It leaves out those that
// go along with their whole project. It refuses a rename that would uncover something denied, or put something at a
// path that is.
func Moves(check *policy.CommandCheck, from, to string, isFolder bool) (moves []Move, err error) {
	p := check.Policy()
	if isFolder && !check.MayDifferBelow(from, to) {
		_, err := check.Write(from, true)
		if err == nil {
			_, err = check.Write(to, true)
		}
		return nil, err
	}
	err = filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err // What cannot be listed may hold anything.
		}
		m := Move{From: path, To: to + path[len(from):]}
		if path != from && (p.Hides(m.From) || p.Hides(m.To)) {
			if p.Hides(m.From) != p.Hides(m.To) {
				return policy.Refuse("%q holds, or would hold, something that is denied to every tool", from)
			}
			return skip(entry)
		}
		if m.FromRule, err = check.Write(m.From, entry.IsDir()); err != nil {
			return err
		}
		if m.ToRule, err = check.Write(m.To, entry.IsDir()); err != nil {
			return err
		}
		if m.ToRule == "" && entry.Type()&fs.ModeSymlink != 0 {
			target, _ := os.Readlink(path)
			m.ToRule = LinkRule(p, m.To, target)
		}
		goesAlong := m.FromRule == m.ToRule && policy.IsProjectRule(m.ToRule) &&
			policy.Within(from, policy.ProjectOf(m.From)) && policy.Within(to, policy.ProjectOf(m.To))
		if !entry.IsDir() && m.FromRule+m.ToRule != "" && !goesAlong {
			moves = append(moves, m)
		}
		return nil
	})
	return moves, err
}

// skip returns what makes a walk pass over an entry and all below it.
func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}
