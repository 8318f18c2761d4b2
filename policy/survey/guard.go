package survey

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
)

// A Moment says who may have made the changes since the last check. The kernel does not tell.
type Moment int

// The moments of a check.
const (
	// Idle: no command has run, so every change is the person's.
	Idle Moment = iota
	// Lingering: only long-running commands have, such as a server, while the person works on.
	Lingering
	// Running: a command that began lately has, and may be in the middle of a copy or a clone.
	Running
	// Ended: such a command has just ended.
	Ended
)

// Kernel says what the fence itself keeps unwritten. A change to that came from outside it.
type Kernel struct {
	MissingPlaces bool // a fixed place that does not exist cannot be made
	Projects      bool // a project's files that exist cannot be changed
}

// A guardedFind is a find that has been accepted, with the snapshot that changes are compared with.
type guardedFind struct {
	Find
	snapshot
	project uint64 // the inode of its project folder
	// made marks one that a command made, in a repository of its own.
	made bool
}

// A Guard compares the never-writable paths with what they were, and takes back what commands did to them.
type Guard struct {
	survey   *Survey
	kernel   Kernel
	places   []string
	accepted map[string]*guardedFind
	// known has the digest of each file that has been accepted, so that a project can be moved or copied.
	known map[[sha256.Size]byte]bool

	// missing holds the never-writable paths that links lead to, and at which nothing was at the last check.
	missing []string

	finds   []Find
	waiting bool // some finds are neither accepted nor gone
	notices []string
}

// NewGuard surveys the allowed folders, and accepts what is in them.
func NewGuard(p *policy.Policy, kernel Kernel) *Guard {
	denied, protected := p.Places()
	g := &Guard{
		survey:   newSurvey(p),
		kernel:   kernel,
		places:   slices.Concat(denied, protected),
		accepted: map[string]*guardedFind{},
		known:    map[[sha256.Size]byte]bool{},
	}
	g.Check(Idle)
	return g
}

// Close frees the watches.
func (g *Guard) Close() { g.survey.watcher.close() }

// Finds returns what the fence should hide or freeze, in path order.
func (g *Guard) Finds() []Find {
	return slices.DeleteFunc(slices.Clone(g.finds), func(find Find) bool {
		w := g.accepted[find.Path]
		return !find.Denied && (w == nil || w.made || find.Sealed)
	})
}

// Check reports whether Finds may have changed, and says what it took back.
func (g *Guard) Check(moment Moment) (changed bool, notices []string) {
	g.notices = nil
	changed = g.survey.refresh(moment != Idle) || g.waiting
	if changed {
		g.finds = g.survey.finds()
	}
	for path, w := range g.accepted {
		if !w.holds() || (changed && g.projectOf(path) != w.project) {
			g.review(w, moment)
		}
	}
	if changed {
		g.admitNew(moment)
	}
	for _, path := range g.missing {
		if moment != Idle && stampOf(path).info.Inode != 0 {
			g.remove(path)
		}
	}
	return changed, g.notices
}

// KeepMissing has the next check take away what a command puts at those of these never-writable paths where nothing
// is now, unless the kernel can keep such a path empty.
func (g *Guard) KeepMissing(finds []Find) {
	g.missing = nil
	for _, find := range finds {
		if !find.Denied && find.Inode == 0 && !g.kernel.MissingPlaces {
			g.missing = append(g.missing, find.Path)
		}
	}
}

// projectOf returns the inode of the project folder that a path belongs to, or zero.
func (g *Guard) projectOf(path string) uint64 {
	if f := g.survey.byPath[policy.ProjectOf(path)]; f != nil {
		return f.inode
	}
	return 0
}

// inFreshRepository is true of the files of a repository that a command made, in a folder that a command made.
func (g *Guard) inFreshRepository(path string) bool {
	for f := g.survey.byPath[policy.ProjectOf(path)]; f.isFresh(); f = g.survey.byPath[filepath.Dir(f.path)] {
		if stampOf(filepath.Join(f.path, ".git")).info.Inode != 0 {
			return true
		}
	}
	return false
}

func inGitFolder(path string) bool {
	return policy.Within(strings.ToLower(filepath.Join(policy.ProjectOf(path), ".git")), strings.ToLower(path))
}

func isGitConfig(path string) bool {
	return inGitFolder(path) && strings.HasPrefix(strings.ToLower(filepath.Base(path)), "config")
}

// accept takes what is at a find now for its rightful state.
func (g *Guard) accept(w *guardedFind) {
	if w.Protection == policy.ByProject {
		w.snapshot, w.project = takeSnapshot(w.Path), g.projectOf(w.Path)
		if len(w.snapshot) == 0 {
			delete(g.accepted, w.Path)
			return
		}
	}
	g.accepted[w.Path] = w
	for path, it := range w.snapshot {
		if !it.partial {
			g.known[digest(path, it)] = true
		}
	}
}

func digest(path string, it item) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%s %v %s", filepath.Base(path), it.mode().Type(), it.content))
}

// review deals with a project's file that has changed.
func (g *Guard) review(w *guardedFind, moment Moment) {
	if w.Protection != policy.ByProject {
		return
	}
	if g.projectOf(w.Path) != w.project { // the whole project is gone, and whatever is there now is new
		delete(g.accepted, w.Path)
		g.waiting = true
		return
	}
	now := takeSnapshot(w.Path)
	switch {
	case moment == Idle, g.kernel.Projects && !w.made:
	case w.made:
		if moment == Running {
			return
		}
		g.disarm(w.Path, w.snapshot)
	case moment == Lingering && isHarmlessGitConfig(w, now):
	default:
		if !g.restore(w.snapshot, now) {
			return
		}
	}
	g.accept(w)
}

// isHarmlessGitConfig reports whether a find is a git config file that has gained no setting which would run code.
func isHarmlessGitConfig(w *guardedFind, now snapshot) bool {
	file := now[w.Path]
	return isGitConfig(w.Path) && file.mode().IsRegular() && len(now) == 1 && !file.partial &&
		bytes.Equal(gitconfig.Tame(file.content, w.snapshot[w.Path].content), file.content)
}

// admitNew deals with the finds that have appeared.
func (g *Guard) admitNew(moment Moment) {
	g.waiting = false
	present := map[string]bool{}
	for _, find := range g.finds {
		present[find.Path] = true
		if w := g.accepted[find.Path]; w == nil || w.Sealed != find.Sealed {
			g.admit(find, moment)
		}
	}
	maps.DeleteFunc(g.accepted, func(path string, w *guardedFind) bool { return w.snapshot == nil && !present[path] })
}

// admit accepts a new find, after it has taken away what a command may not make.
func (g *Guard) admit(find Find, moment Moment) {
	w := &guardedFind{Find: find}
	project := g.survey.byPath[policy.ProjectOf(find.Path)]
	switch {
	case moment == Idle:
	case find.Sealed:
		if !g.survey.byPath[find.Path].fresh {
			g.note("%s can no longer be listed, so it was not checked for files that are never writable", find.Path)
		}
	case find.Protection != policy.ByProject:
		if !g.kernel.MissingPlaces && (!find.Denied || slices.Contains(g.places, find.Path)) &&
			g.survey.policy.InWritableRoot(find.Path) &&
			g.remove(find.Path) {
			return
		}
	case moment == Lingering && project.hasAppeared():
	case moment == Running && (project.hasAppeared() || inGitFolder(find.Path)):
		g.waiting = true
		return
	default:
		g.disarm(find.Path, nil)
		w.made = project.isFresh() || g.survey.byPath[filepath.Dir(find.Path)].isFresh()
	}
	g.accept(w)
}

// disarm takes from a new file or folder whatever would run code. A command may make a repository, but not arm it.
func (g *Guard) disarm(top string, earlier snapshot) {
	if !inGitFolder(top) && g.inFreshRepository(top) {
		return
	}
	now := takeSnapshot(top)
	for _, path := range slices.Sorted(maps.Keys(now)) {
		switch it := now[path]; {
		case it.partial && !it.equals(earlier[path]):
			g.remove(path)
		case it.partial, isSample(path) && it.mode().IsRegular(), it.mode().IsDir() && inGitFolder(path):
		case g.known[digest(path, it)] && g.survey.byPath[policy.ProjectOf(path)].hasAppeared():
		case path == top && isGitConfig(path) && it.mode().IsRegular():
			if tamed := gitconfig.Tame(it.content, earlier[path].content); !bytes.Equal(tamed, it.content) {
				it.content = tamed
				g.restore(snapshot{path: it}, now)
			}
		case it.equals(earlier[path]),
			path == top && it.mode().IsRegular() && g.pointsIntoRepository(path, string(it.content)):
		default:
			g.remove(path)
		}
	}
}

// pointsIntoRepository reports whether a file is one of the two pointers of a worktree or a submodule, and leads to
// settings that are guarded too.
func (g *Guard) pointsIntoRepository(path, content string) bool {
	content = strings.TrimSuffix(content, "\n")
	if filepath.Base(path) == "commondir" {
		return content == "../.." && filepath.Base(filepath.Join(path, "..", "..")) == "worktrees"
	}
	target, isPointer := strings.CutPrefix(content, "gitdir: ")
	if !filepath.IsAbs(target) {
		target = filepath.Dir(path) + "/" + target
	}
	target, err := filepath.EvalSymlinks(target)
	return isPointer && err == nil && filepath.Base(path) == ".git" &&
		slices.ContainsFunc(g.finds, func(find Find) bool {
			return find.Path == filepath.Join(target, "commondir") || find.Path == filepath.Join(target, "config")
		})
}

func (g *Guard) note(format string, args ...any) {
	g.notices = append(g.notices, fmt.Sprintf(format, args...))
}
