package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

// A grant is a file or folder that commands may use. Its path has no link.
type grant struct {
	Path string
	// Inside is where commands find it, if it is private.
	Inside   string
	Writable bool
}

// A plan is the fence in terms of paths. Each mechanism translates it into rules of its own.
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

	// Listens says that the kernel lets commands change nothing in the allowed folders, and that a listener does it for
	// them. With JudgesReads it also opens what they read there, since something denied may appear at any time.
	Listens, JudgesReads bool
	Zones                []intercept.Zone

	// HasProxy says that commands can reach a proxy, whose port is ProxyPort if they share the person's network. With
	// ConnectsForCommands, the listener makes their connections there.
	HasProxy, ConnectsForCommands bool
	ProxyPort                     int
	// PersonsPorts are those of this machine that commands may reach, or listen on, where the rules must name them.
	PersonsPorts []int
	// Self is where commands find this program, which stands in for git's clients, and GitPrograms the folder in which
	// git finds that.
	Self, GitPrograms string

	// OwnPrograms are Drawbridge's, which commands can run even where those lie in a denied folder.
	OwnPrograms []string

	// These let Seatbelt cover many paths with few rules. Arrived are the never-writable paths that are not frozen.
	ProjectGlobs, Arrived []string
	HiddenNames           []hiddenName
	AsksForHosts          bool

	// findInodes has the inodes of the survey's finds, since a file that is replaced needs its cover anew.
	findInodes []uint64
}

// insideFolder is where bubblewrap shows the commands' private folders.
const insideFolder = "/run/drawbridge"

// basePlan returns the plan that follows from the policy alone, before the allowed folders are surveyed.
// Without mayListen, it has a listener only if its mechanism cannot do without.
func (e *enclosure) basePlan(mechanism string, l login, mayListen bool) plan {
	p, f := e.policy, e.fence
	self, _ := os.Executable()
	base := plan{
		Mechanism: mechanism,
		Landlock:  landlockVersion(f.landlockLimit),
		Network:   p.Network,
		Self:      policy.RealPath(cmp.Or(f.worker, self)),
		MaxMemory: cmp.Or(p.MaxMemory, physicalMemory()/2),
		Temp:      grant{Path: f.scratch.temp, Inside: f.scratch.temp, Writable: true},
		Cache:     grant{Path: f.scratch.cache, Inside: f.scratch.cache, Writable: true},
	}
	if !base.isFenced() {
		return base
	}
	for _, root := range p.Roots() {
		if e.anchors.allowed[root.Path].exists && p.CheckRead(root.Path) == nil {
			// A root inside a protected place, such as the skills folder, is no more writable than that.
			writable := !f.readOnly && p.CouldBeWritten(filepath.Join(root.Path, "new", "file"))
			base.add(root.Given, grant{Path: root.Path, Writable: writable})
		}
	}
	allowed := slices.Clone(base.Grants)
	for _, place := range slices.Concat(readable(p, l, f.programs), copyGitSettings(p, base.Temp)) {
		if target := policy.RealPath(place); isGrantable(p, place) && !p.InWritableRoot(target) {
			base.add(place, grant{Path: target})
		}
	}
	base.addOwnPrograms(p)
	base.dropNested()
	if mechanism == Bubblewrap {
		base.Temp.Inside = "/tmp"
		// The cache keeps its own path if it can, since tools write paths in it into a project.
		if !f.isForWork || base.grantFor(base.Cache.Path) != nil {
			base.Cache.Inside = insideFolder + "/cache"
		}
		if base.grantFor("/tmp") != nil {
			base.Temp.Inside = insideFolder + "/tmp"
		}
	}
	// Under bubblewrap too, it is Landlock that keeps a command from writing past the listener.
	needsListener := base.writes() || slices.ContainsFunc(allowed, func(g grant) bool { return p.MayHideBelow(g.Path) })
	if mechanism == Landlock || (mechanism == Bubblewrap && mayListen && needsListener && base.canListen()) {
		base.listenTo(p, allowed)
	}
	base.addPlaces(p)
	if mechanism == Bubblewrap && withinAny(base.Self, base.Hidden...) {
		base.Self = movedProgram
	}
	if mechanism == Seatbelt {
		base.ProjectGlobs, base.AsksForHosts = p.ProjectGlobs(), p.AsksForHosts
	}
	if f.isForWork {
		base.addProxy(f)
	}
	return base
}

// movedProgram is where bubblewrap shows this program if a denied folder holds it.
const movedProgram = insideFolder + "/program"

// addOwnPrograms grants this program, and the helpers that it may start. The first of OwnPrograms is this one.
func (p *plan) addOwnPrograms(rules *policy.Policy) {
	p.OwnPrograms = []string{p.Self}
	for _, name := range []string{catalog.Runner, catalog.Finder} {
		if helper, err := FindHelper(rules, name); err == nil {
			p.OwnPrograms = append(p.OwnPrograms, helper)
		}
	}
	for _, program := range p.OwnPrograms {
		if !rules.InWritableRoot(program) {
			p.add(program, grant{Path: program})
		}
	}
}

// addProxy gives commands a proxy, if the mechanism can keep them from all else.
func (p *plan) addProxy(f *Fence) {
	p.ConnectsForCommands = p.Mechanism == Landlock && !p.Network && p.canConnectForCommands()
	if p.HasProxy = p.Mechanism != Landlock || p.Network || p.ConnectsForCommands; !p.HasProxy {
		return
	}
	p.PersonsPorts = f.policy.Hosts().LocalPorts()
	p.GitPrograms = f.linkGitPrograms(p.Cache, p.Self)
}

func (p *plan) isFenced() bool { return p.Mechanism != Off && p.Mechanism != None }

// writes reports whether commands may change any allowed folder.
func (p *plan) writes() bool {
	return slices.ContainsFunc(p.Grants, func(g grant) bool { return g.Writable })
}

// add adds a grant, and the links on the way to it from the path as it was spelled.
func (p *plan) add(spelled string, g grant) {
	p.Grants = append(p.Grants, g)
	p.Links = append(p.Links, policy.LinksOn(spelled)...)
}

// grantFor returns the innermost grant that a path lies in, or nil.
func (p *plan) grantFor(path string) *grant {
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
		switch outer := p.grantFor(g.Path); {
		case outer == nil, g.Writable && !outer.Writable:
			p.Grants = append(p.Grants, g)
		case outer.Writable && !g.Writable:
			p.Frozen = append(p.Frozen, g.Path)
		}
	}
	slices.SortFunc(p.Links, func(a, b policy.Link) int { return cmp.Compare(a.Path, b.Path) })
	p.Links = slices.DeleteFunc(slices.Compact(p.Links), func(l policy.Link) bool { return p.grantFor(l.Path) != nil })
}

// addPlaces hides the policy's denied places and freezes its never-writable ones, where they lie in a grant.
func (p *plan) addPlaces(rules *policy.Policy) {
	denied, protected := rules.Places()
	if p.Listens { // The listener judges these, and a command may change one if the person agrees.
		protected = nil
	}
	if os.Geteuid() == 0 {
		denied = append(denied, rootsSecrets...)
	}
	if p.Mechanism == Seatbelt {
		denied = append(denied, slices.DeleteFunc(slices.Clone(homebrewsData), func(place string) bool {
			return rules.CheckRead(place) == nil
		})...)
	}
	for _, root := range rules.Roots() {
		if root.ReadOnly {
			protected = append(protected, root.Path)
		}
	}
	for _, place := range denied {
		place = resolveParent(place)
		// Commands need /proc, and the few parts of /sys that are granted by name.
		isNeeded := place == "/proc" || (place == "/sys" && p.grantFor("/") == nil)
		if p.grantFor(place) != nil && !isNeeded {
			p.Hidden = append(p.Hidden, place)
			p.pinAbove(place, "")
		}
	}
	for _, place := range protected {
		for _, l := range append(policy.LinksOn(place), policy.Link{Path: resolveParent(place)}) {
			if g := p.grantFor(l.Path); g != nil && g.Writable {
				p.Frozen = append(p.Frozen, l.Path)
				p.pinAbove(l.Path, "")
			}
		}
	}
	p.tidy()
}

// resolveParent resolves the links in a path's folder, but not one at the path itself.
func resolveParent(path string) string {
	return filepath.Join(policy.RealPath(filepath.Dir(path)), filepath.Base(path))
}

// pinAbove pins the folders that hold a path, up to and not including top or the grant.
func (p *plan) pinAbove(path, top string) {
	g := p.grantFor(path)
	if g == nil || !g.Writable || p.Listens {
		return
	}
	topLength := max(len(g.Path), len(top))
	for folder := filepath.Dir(path); len(folder) > topLength; folder = filepath.Dir(folder) {
		p.Pinned = append(p.Pinned, folder)
	}
}

// tidy sorts the hidden, frozen and pinned paths, and removes duplicates.
func (p *plan) tidy() {
	p.Hidden = sortedSet(p.Hidden)
	p.Frozen = sortedSet(p.Frozen)
	p.Pinned = sortedSet(p.Pinned)
}

// sortedSet sorts paths in place, and returns them without duplicates.
func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}

// withFinds returns a copy of the plan that also covers what the survey found.
func (p plan) withFinds(rules *policy.Policy, finds []survey.Find) *plan {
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
		default:
			p.Frozen = append(p.Frozen, find.Path)
			p.pinAbove(find.Path, policy.ProjectOf(find.Path))
		}
		p.findInodes = append(p.findInodes, find.Inode)
	}
	p.tidy()
	if p.Mechanism == Seatbelt {
		p.HiddenNames = p.commonHiddenNames(rules)
	}
	return &p
}

// highestFree returns the lowest folder above a denied path that need not be pinned: whatever that folder and those
// above it are renamed to, the path stays denied.
func highestFree(rules *policy.Policy, path string) string {
	free := filepath.Dir(path)
	for folder := free; ; folder = filepath.Dir(folder) {
		parent := filepath.Dir(folder)
		if parent == folder || rules.CheckRead(parent) != nil {
			return free
		}
		if rules.CheckRead(filepath.Join(parent, "renamed", path[len(folder):])) == nil {
			free = parent
		}
	}
}

// equals reports whether two plans with the same base cover the same files.
func (p *plan) equals(other *plan) bool {
	return slices.Equal(p.Hidden, other.Hidden) && slices.Equal(p.Frozen, other.Frozen) &&
		slices.Equal(p.Arrived, other.Arrived) && slices.Equal(p.findInodes, other.findInodes)
}
