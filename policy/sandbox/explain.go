package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Explain gives the reason why the fence kept this command from reading or writing a
// path, with the way to allow it, or "" if it did not.
// It says the same of a path outside whether that exists or not.
func (p *Process) Explain(path string, writing bool) string {
	return p.enclosure.explain(path, writing)
}

// Status returns the fence that the command runs in.
func (p *Process) Status() Status { return p.enclosure.status }

func (e *enclosure) explain(path string, writing bool) string {
	e.mu.Lock()
	current := e.plan
	e.mu.Unlock()
	spelled := path
	within := func(places ...string) bool {
		return slices.ContainsFunc(places, func(place string) bool { return policy.Within(place, path) })
	}
	if !e.status.Fenced() || current.isPrivate(path) ||
		within("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/dev/tty", "/proc") {
		return ""
	}
	if current.holder(path) != nil ||
		slices.ContainsFunc(current.Links, func(l policy.Link) bool { return within(l.Path) }) {
		path = policy.RealPath(path)
	}
	g, inRoot := current.holder(path), e.policy.CheckRead(path) == nil
	switch {
	case within("/dev/shm", "/dev/ptmx", "/dev/pts"):
		if current.Mechanism == Landlock {
			return "is shared with the person's programs, so Landlock closes it; with bubblewrap installed (SANDBOX), commands have their own"
		}
		return ""
	case g == nil && within("/tmp", "/var/tmp"):
		return "is outside the allowed folders (ALLOWED_PATHS); commands have a temporary folder of their own, $TMPDIR"
	case g == nil:
		return "is outside the allowed folders (ALLOWED_PATHS); " + e.policy.AdviseOutside(
			spelled,
			policy.AsFileOrFolder,
		)
	case within(current.Hidden...):
		return "is denied to every tool (DENIED_PATHS, or a built-in rule)"
	case writing && !inRoot:
		return "can only be read, since it is outside the allowed folders (ALLOWED_PATHS)"
	case writing && e.policy.InReadOnlyPaths(path):
		return "can only be read (READ_ONLY_PATHS)"
	case writing && !e.policy.InWritableRoot(path):
		return "cannot be written, since writing is off there (READ_ONLY); " + e.policy.AdviseWriting(path)
	case writing && within(current.Frozen...):
		return "is never writable, because it could run code outside the fence; the person can change it by hand, or lift its rule in " + e.policy.ConfigFile()
	case writing && current.Mechanism != Landlock && slices.Contains(current.Pinned, path):
		return "cannot be moved or removed, because it holds a path that is denied or never writable (DENIED_PATHS, or a built-in rule)"
	case current.Mechanism != Landlock:
		return ""
	}
	for _, hole := range slices.Concat(current.Hidden, current.Frozen) {
		if policy.Within(g.Path, hole) &&
			(policy.Within(path, hole) || (writing && policy.Within(filepath.Dir(path), hole))) {
			return "cannot be made, removed or listed: Landlock keeps " + hole + " out of reach (DENIED_PATHS, or a built-in rule) only by closing the folders " +
				"above it. Work in a subfolder, or the person can install bubblewrap, which has no such limit"
		}
	}
	return ""
}

// isPrivate is false for what a command seeks in the shared /tmp, and does not find in its own.
func (p *plan) isPrivate(path string) bool {
	if p.Temp.Inside != "/tmp" || !policy.Within("/tmp", path) {
		return policy.Within(p.Temp.Inside, path) || policy.Within(p.Cache.Inside, path)
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/tmp/"), "/")
	return exists(filepath.Join(p.Temp.Path, name)) &&
		!slices.ContainsFunc(p.Grants, func(g grant) bool { return policy.Within("/tmp/"+name, g.Path) })
}
