package policy

import (
	"path/filepath"
	"strings"
)

// Shown returns a full path in the shortest spelling that Resolve takes for it: from the first allowed folder if it is
// in that, with forward slashes on every system, and otherwise whole. Every path in a reply is either whole or spelled
// so.
func (p *Policy) Shown(path string) string {
	if !Within(p.Start(), path) {
		return path
	}
	rel, _ := filepath.Rel(p.Start(), path)
	if rel = filepath.ToSlash(rel); looksWhole(rel) {
		return "./" + rel
	}
	return rel
}

// looksWhole reports whether a relative path could be taken for a whole one, as ~/a, C:/a and file:/a would.
func looksWhole(rel string) bool {
	return strings.IndexAny(rel, `~\`) == 0 || strings.Contains(rel, ":")
}

// ShownBelow returns Shown for the paths below a folder, which are given from there with forward slashes. A slash at
// the end stays. It is quicker than Shown for many paths.
func (p *Policy) ShownBelow(folder string) func(rel string) string {
	prefix := p.Shown(filepath.Join(folder, "name"))
	prefix = prefix[:len(prefix)-len("name")]
	isWhole := filepath.IsAbs(prefix)
	return func(rel string) string {
		switch {
		case isWhole:
			return prefix + filepath.FromSlash(rel)
		case prefix == "" && looksWhole(rel):
			return "./" + rel
		}
		return prefix + rel
	}
}
