package sandbox

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Explain returns the reason why the fence kept this command from reading or writing a path, with the way to allow it,
// or "" if it did not. It says the same of a path outside whether that exists or not.
func (p *Process) Explain(path string, writing bool) string {
	return p.enclosure.explain(path, writing)
}

// Status returns the fence that the command runs in.
func (p *Process) Status() Status { return p.enclosure.status }

func (e *enclosure) explain(path string, writing bool) string {
	if !e.status.Fenced() {
		return ""
	}
	e.mu.Lock()
	current := e.plan
	e.mu.Unlock()
	if e.home != nil { // What a command seeks in its own home and does not find, it may have expected in the person's.
		name, err := filepath.Rel(filepath.Join(current.Cache.Inside, homeName), path)
		if err == nil && filepath.IsLocal(name) && !ondisk.Exists(filepath.Join(e.home.path, name)) && name[0] != '.' {
			path = filepath.Join(e.home.persons, name)
		}
	}
	return current.explain(e.policy, path, writing)
}

// explain returns the reason why the plan refuses a read or a write, worded to follow the path, or "" if it does not.
func (p *plan) explain(rules *policy.Policy, spelled string, writing bool) string {
	if p.isPrivate(spelled) ||
		withinAny(
			spelled,
			"/dev/null",
			"/dev/stdin",
			"/dev/stdout",
			"/dev/stderr",
			"/dev/fd",
			"/dev/tty",
			"/dev/tcp",
			"/dev/udp",
			"/proc",
		) {
		return ""
	}
	// Only links that commands can see are followed, so that the answer tells nothing about what is outside.
	path := spelled
	leadsToPath := func(l policy.Link) bool { return policy.Within(l.Path, spelled) }
	if p.grantFor(spelled) != nil || slices.ContainsFunc(p.Links, leadsToPath) {
		path = policy.RealPath(spelled)
	}
	g := p.grantFor(path)
	switch {
	case withinAny(path, "/dev/shm", "/dev/ptmx", "/dev/pts"):
		if p.Mechanism != Landlock {
			return ""
		}
		return "is shared with the person's programs, so Landlock closes it; " +
			"with bubblewrap installed (SANDBOX), commands have their own"
	case g == nil && withinAny(path, sharedTemp...):
		const reason = "is outside the allowed folders (ALLOWED_PATHS); " +
			"commands have a temporary folder of their own, $TMPDIR"
		if slices.Contains(sharedTemp, path) || slices.Contains(sharedTemp, filepath.Dir(path)) {
			return reason // Other programs keep their sockets there, so allowing all of it is never advised.
		}
		return reason + "; or " + rules.AdviseOutside(spelled, policy.AsFileOrFolder)
	case g == nil:
		return "is outside the allowed folders (ALLOWED_PATHS); " + rules.AdviseOutside(spelled, policy.AsFileOrFolder)
	case withinAny(path, p.Hidden...), rules.Hides(path):
		return "is denied to every tool (DENIED_PATHS, or a built-in rule)"
	}
	if writing {
		if reason := p.explainWrite(rules, path); reason != "" {
			return reason
		}
	}
	return ""
}

// explainWrite returns the reason why a path that commands can read cannot be written, or "" if it can.
func (p *plan) explainWrite(rules *policy.Policy, path string) string {
	switch {
	case rules.CheckRead(path) != nil:
		return "can only be read, since it is outside the allowed folders (ALLOWED_PATHS)"
	case rules.InReadOnlyPaths(path):
		return "can only be read (READ_ONLY_PATHS)"
	case !rules.InWritableRoot(path):
		return "cannot be written, since writing is off there (READ_ONLY); " + rules.AdviseWriting(path)
	case withinAny(path, p.Frozen...):
		rule, _ := rules.NewCommandCheck().Write(path, false)
		return "is never writable, because it could run code outside the fence (rule " + strconv.Quote(rule) + "); " +
			"undo what is half done, and run the line again with unfenced, for which the person is asked"
	case slices.Contains(p.Pinned, path):
		return "cannot be moved or removed, because it holds a path that is denied or never writable " +
			"(DENIED_PATHS, or a built-in rule)"
	}
	return ""
}

// withinAny reports whether a path is one of the places, or lies below one.
func withinAny(path string, places ...string) bool {
	return slices.ContainsFunc(places, func(place string) bool { return policy.Within(place, path) })
}

// isPrivate reports whether a path lies in the commands' temporary folder or cache. It is false for what a command
// seeks in the shared /tmp, and does not find in its own.
func (p *plan) isPrivate(path string) bool {
	if p.Temp.Inside != "/tmp" || !policy.Within("/tmp", path) {
		return policy.Within(p.Temp.Inside, path) || policy.Within(p.Cache.Inside, path)
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/tmp/"), "/")
	return ondisk.Exists(filepath.Join(p.Temp.Path, name)) &&
		!slices.ContainsFunc(p.Grants, func(g grant) bool { return policy.Within("/tmp/"+name, g.Path) })
}

// sharedTemp holds the temporary folders that all programs of the machine share.
var sharedTemp = []string{"/tmp", "/var/tmp"}
