package undo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// alterationsOfGroup returns what a group's members did together. What they did in turn to one path becomes a single
// alteration, and a path that came and went is left out. A move, or a change of mode alone, stays by itself.
func (s *Store) alterationsOfGroup(group Entry, only string) (all []alteration, err error) {
	members, err := s.membersOf(group)
	if err != nil {
		return nil, err
	}
	latest := map[string]int{} // The index in all of the alteration that the next one of a path continues.
	for _, member := range members {
		own, err := s.alterations(member, only)
		if err != nil {
			return nil, err
		}
		for _, a := range own {
			path := cmp.Or(a.to, a.from)
			index, isKnown := latest[path]
			switch {
			case a.verb == "moved":
				forgetMoved(latest, a)
			case a.verb == "changed" && !a.hasOld && !a.hasNew:
			case isKnown:
				all[index] = all[index].followedBy(a)
				continue
			default:
				latest[path] = len(all)
			}
			all = append(all, a)
		}
	}
	return slices.DeleteFunc(all, func(a alteration) bool { return a.from == "" && a.to == "" }), nil
}

// forgetMoved removes the paths that a move has given another file.
func forgetMoved(latest map[string]int, move alteration) {
	delete(latest, move.from)
	delete(latest, move.to)
	if move.detail == folderDetail || move.change.change.Command == nil { // A step does not say what it moved.
		maps.DeleteFunc(latest, func(path string, _ int) bool {
			return policy.Within(move.from, path) || policy.Within(move.to, path)
		})
	}
}

// followedBy returns the one alteration that leads from the state before a to the state after next.
func (a alteration) followedBy(next alteration) alteration {
	next.first = cmp.Or(a.first, &a)
	next.from, next.hasOld = a.from, a.hasOld
	switch {
	case next.from == "":
		next.verb = "added"
	case next.to == "":
		next.verb = "removed"
	default:
		next.verb = "changed"
	}
	return next
}
