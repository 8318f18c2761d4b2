package sandbox

import (
	"slices"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

// This file gives the paths that a rule covers through a link as finds, so that a plan covers them like any other.

// linkedByRules returns the paths that the policy's own search for links has found: the denied ones and, with
// withProtected, the never-writable ones.
func linkedByRules(p *policy.Policy, withProtected bool) []survey.Find {
	return asFinds(p.LinkedPlaces(withProtected))
}

// linkedByFinds returns what the survey's finds lead to. The survey goes deeper than the policy's search.
func linkedByFinds(p *policy.Policy, finds []survey.Find) []survey.Find {
	var denied, projects []string
	for _, find := range finds {
		if find.Denied {
			denied = append(denied, find.Path)
		} else if find.Protection == policy.ByProject {
			projects = append(projects, policy.ProjectOf(find.Path))
		}
	}
	return asFinds(p.LinkedFrom(denied, slices.Compact(projects)))
}

// asFinds converts denied and never-writable link targets to finds.
func asFinds(denied, protected []policy.Linked) (finds []survey.Find) {
	for _, l := range denied {
		finds = append(finds, survey.Find{Path: l.Path, Denied: true})
	}
	for _, l := range protected {
		finds = append(finds, survey.Find{Path: l.Path, Protection: policy.ByLink})
	}
	return finds
}

// withInodes fills in each find's inode, which is zero if nothing is there.
func withInodes(finds []survey.Find) []survey.Find {
	for i := range finds {
		info, _ := nofollow.Stat(finds[i].Path)
		finds[i].Inode = info.Inode
	}
	return finds
}
