package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

// A grant is a file or folder that commands may use. Its path has no link.
type grant struct {
	Path string
	// Inside is where commands find it, if it is private.
	Inside   string
	Writable bool
}

// A plan is the fence in terms of paths, which each mechanism puts into its own.
type plan struct {
	Mechanism string
	Landlock  int // the version to use, or zero
	Network   bool
	MaxMemory int64

	Temp, Cache grant
	Grants      []grant       // each folder comes before those in it
	Links       []policy.Link // on the way to grants
	// These lie within grants, and need not exist. Hidden is out of reach, and Frozen can only be read.
	// Pinned folders cannot be renamed, which would take what they hold out from under its rule.
	Hidden, Frozen, Pinned []string

	finds []uint64 // their inodes: a file that is replaced needs its cover anew
}

// Where bubblewrap shows what is private.
const insideFolder = "/run/drawbridge"

func (e *enclosure) basePlan(mechanism string, l login) plan {
	p, f := e.policy, e.fence
	base := plan{
		Mechanism: mechanism,
		Landlock:  landlockVersion(f.landlockLimit),
		Network:   p.Network,
		MaxMemory: cmp.Or(p.MaxMemory, physicalMemory()/2),
		Temp:      grant{f.scratch.temp, f.scratch.temp, true},
		Cache:     grant{f.scratch.cache, f.scratch.cache, true},
	}
	if mechanism == Off || mechanism == None {
		return base
	}
	for _, root := range p.Roots() {
		if e.anchors.allowed[root.Path].exists && p.CheckRead(root.Path) == nil {
			// A root inside a protected place, such as the skills folder, is no more writable than that.
			base.add(
				root.Given,
				grant{
					Path:     root.Path,
					Writable: !f.readOnly && p.CouldBeWritten(filepath.Join(root.Path, "new", "file")),
				},
			)
		}
	}
	for _, place := range slices.Concat(readable(p, l, f.programs), copyGitSettings(p, base.Temp)) {
		if target := policy.RealPath(place); isGrantable(p, place) && !p.InWritableRoot(target) {
			base.add(place, grant{Path: target})
		}
	}
	base.dropNested()
	if mechanism == Bubblewrap {
		base.Cache.Inside, base.Temp.Inside = insideFolder+"/cache", "/tmp"
		if base.holder("/tmp") != nil {
			base.Temp.Inside = insideFolder + "/tmp"
		}
	}
	base.addPlaces(p)
	return base
}

func (p *plan) add(spelled string, g grant) {
	p.Grants, p.Links = append(p.Grants, g), append(p.Links, policy.LinksOn(spelled)...)
}

// holder gives the innermost grant that a path lies in, or nil.
func (p *plan) holder(path string) *grant {
	for i, g := range slices.Backward(p.Grants) {
		if policy.Within(g.Path, path) {
			return &p.Grants[i]
		}
	}
	return nil
}

// dropNested keeps a grant inside another only if it allows more. One that allows less is frozen instead.
func (p *plan) dropNested() {
	all := p.Grants
	slices.SortStableFunc(all, func(a, b grant) int { return cmp.Compare(a.Path, b.Path) })
	p.Grants = nil
	for _, g := range all {
		switch outer := p.holder(g.Path); {
		case outer == nil, g.Writable && !outer.Writable:
			p.Grants = append(p.Grants, g)
		case outer.Writable && !g.Writable:
			p.Frozen = append(p.Frozen, g.Path)
		}
	}
	slices.SortFunc(p.Links, func(a, b policy.Link) int { return cmp.Compare(a.Path, b.Path) })
	p.Links = slices.DeleteFunc(slices.Compact(p.Links), func(l policy.Link) bool { return p.holder(l.Path) != nil })
}

func (p *plan) addPlaces(rules *policy.Policy) {
	denied, protected := rules.Places()
	if os.Geteuid() == 0 {
		denied = append(denied, rootsSecrets...)
	}
	for _, root := range rules.Roots() {
		if root.ReadOnly {
			protected = append(protected, root.Path)
		}
	}
	for _, place := range denied {
		if place = lastLinkKept(
			place,
		); p.holder(place) != nil && place != "/proc" &&
			(place != "/sys" || p.holder("/") != nil) {
			p.Hidden = append(p.Hidden, place)
			p.pinAbove(place, "")
		}
	}
	for _, place := range protected {
		for _, l := range append(policy.LinksOn(place), policy.Link{Path: lastLinkKept(place)}) {
			if g := p.holder(l.Path); g != nil && g.Writable {
				p.Frozen = append(p.Frozen, l.Path)
				p.pinAbove(l.Path, "")
			}
		}
	}
	p.tidy()
}

func lastLinkKept(path string) string {
	return filepath.Join(policy.RealPath(filepath.Dir(path)), filepath.Base(path))
}

// pinAbove pins the folders that hold a path, up to and not including top or the grant.
func (p *plan) pinAbove(path, top string) {
	g := p.holder(path)
	for folder := filepath.Dir(path); g != nil && g.Writable && len(folder) > max(len(g.Path), len(top)); folder = filepath.Dir(folder) {
		p.Pinned = append(p.Pinned, folder)
	}
}

func (p *plan) tidy() {
	for _, paths := range []*[]string{&p.Hidden, &p.Frozen, &p.Pinned} {
		slices.Sort(*paths)
		*paths = slices.Compact(*paths)
	}
}

// with gives the plan that also covers what the survey found.
func (p plan) with(rules *policy.Policy, finds []survey.Find) *plan {
	p.Hidden, p.Frozen, p.Pinned = slices.Clone(p.Hidden), slices.Clone(p.Frozen), slices.Clone(p.Pinned)
	for _, find := range finds {
		switch {
		case find.Path == "/proc":
		case find.Denied:
			p.Hidden = append(p.Hidden, find.Path)
			p.pinAbove(find.Path, highestFree(rules, find.Path))
		case find.Protection == policy.ByPlace:
			p.Frozen = append(p.Frozen, find.Path)
		case find.Protection == policy.ByLink:
			p.Frozen = append(p.Frozen, find.Path)
			p.pinAbove(find.Path, "")
		case p.Mechanism != Landlock: // which would have to freeze the whole project's folder
			p.Frozen = append(p.Frozen, find.Path)
			p.pinAbove(find.Path, policy.ProjectOf(find.Path))
		}
		p.finds = append(p.finds, find.Inode)
	}
	p.tidy()
	return &p
}

// highestFree gives the folder from which upward a new name would leave a denied path denied.
func highestFree(rules *policy.Policy, path string) string {
	free := filepath.Dir(path)
	for folder := free; rules.CheckRead(filepath.Dir(folder)) == nil && filepath.Dir(folder) != folder; folder = filepath.Dir(folder) {
		if rules.CheckRead(filepath.Join(filepath.Dir(folder), "renamed", path[len(folder):])) == nil {
			free = filepath.Dir(folder)
		}
	}
	return free
}

func (p *plan) equals(other *plan) bool {
	return slices.Equal(p.Hidden, other.Hidden) && slices.Equal(p.Frozen, other.Frozen) &&
		slices.Equal(p.finds, other.finds)
}
