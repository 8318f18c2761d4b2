package sandbox

import (
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// An identity tells one folder from another that is later at the same path. What is missing has the zero identity.
// The kernel holds on to a folder that a rule names, so no other can get its inode.
type identity struct {
	exists        bool
	device, inode uint64
}

// identityOf returns the identity of what is at a path. A link counts as missing.
func identityOf(path string) identity {
	info, err := nofollow.Stat(path)
	return identity{exists: err == nil && !info.IsLink(), device: info.Device, inode: info.Inode}
}

// anchors are the folders that an enclosure's rules are tied to.
type anchors struct {
	allowed, scratch map[string]identity
	mounts           *mountWatch
}

// newAnchors records which folders are now at the allowed and the scratch paths, and starts to watch the mounts.
func newAnchors(roots []policy.Root, scratch ...string) anchors {
	a := anchors{allowed: map[string]identity{}, scratch: map[string]identity{}, mounts: watchMounts(roots)}
	for _, root := range roots {
		a.allowed[root.Path] = identityOf(root.Path)
	}
	for _, folder := range scratch {
		a.scratch[folder] = identityOf(folder)
	}
	return a
}

// check reports whether the folders are no longer as they were. It also returns the path of an allowed folder that has
// been moved, removed or covered, if there is one.
func (a anchors) check() (changed bool, lost string) {
	changed = a.mounts.changed()
	for path, was := range a.scratch {
		changed = changed || identityOf(path) != was
	}
	for path, was := range a.allowed {
		if identityOf(path) == was {
			continue
		}
		if was.exists {
			return true, path
		}
		changed = true
	}
	return changed, ""
}

func (a anchors) close() { a.mounts.close() }
