package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// This file gives the rules in the form that a sandbox needs. The kernel knows places, and not globs.

// WithPrograms returns the policy in which these folders count as on PATH too.
func (p *Policy) WithPrograms(folders []string) *Policy {
	settings := p.Settings
	settings.programs = folders
	return newAfter(p, settings)
}

// Scope returns a short name that two policies share only if they have the same folders and the same token of the
// gateway. It names their shared build cache, and is stored in jobs' records, so the hashed text must not change. A
// plugin has one of its own.
func (p *Policy) Scope() string {
	described := fmt.Appendf(nil, "%q %q %q %q %q %v%s", p.AllowedPaths, p.ReadOnlyPaths,
		slices.Concat(p.DeniedPaths, p.hidden), p.Lift, p.PassEnv, p.ReadOnly, os.Getenv(audit.TokenVariable))
	if p.Plugin != "" {
		described = fmt.Appendf(nil, "plugin %q %q", p.Plugin, os.Getenv(audit.TokenVariable))
	} else if len(p.Writes) > 0 {
		described = fmt.Append(described, p.Writes)
	}
	sum := sha256.Sum256(described)
	return hex.EncodeToString(sum[:4])
}

// Places returns the denied and the never-writable places that have a fixed path, whether they exist or not.
func (p *Policy) Places() (denied, protected []string) {
	return slices.Clone(p.rules().denied.places), slices.Clone(p.rules().protected.places)
}

// Protection says why a path is never writable.
type Protection uint8

// The kinds of protection.
const (
	Unprotected Protection = iota
	ByPlace                // it is one of the fixed places, or a link on the way to one
	ByProject              // it has a name that runs code in any project, such as .git/hooks
	ByLink                 // a link with one of those two kinds leads to it
)

// ProtectionIn returns a function that tells the protection of each name in one folder. That function is cheap for an
// ordinary name in an ordinary folder.
func (p *Policy) ProtectionIn(folder string) func(name string, isFolder bool) Protection {
	r, place := p.rules(), strings.TrimSuffix(key(folder), "/")
	special := ProjectOf(folder) != "" || r.reaches(&r.protected, place) || r.reaches(&r.denied, place)
	return func(name string, isFolder bool) Protection {
		if !special && name[0] != '.' {
			return Unprotected
		}
		rule, protected := r.neverWritable(place+"/"+key(name), isFolder)
		switch {
		case !protected:
			return Unprotected
		case IsProjectRule(rule):
			return ByProject
		}
		return ByPlace
	}
}

// ProjectOf returns the folder that holds the .git, .vscode or the like which a path is or lies in, if there is one.
func ProjectOf(path string) string {
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		if isProjectName(filepath.Base(path)) {
			return filepath.Dir(path)
		}
	}
	return ""
}

// InWritableRoot reports whether a resolved path lies in a folder that may be written, whatever the rules say of the
// path itself.
func (p *Policy) InWritableRoot(path string) bool {
	return p.readOnlyRoot(key(path)) == "" &&
		slices.ContainsFunc(p.roots, func(root Root) bool { return p.writes(root) && Within(root.Path, path) })
}

// InReadOnlyPaths reports whether a resolved path lies in one of READ_ONLY_PATHS.
func (p *Policy) InReadOnlyPaths(path string) bool { return p.readOnlyRoot(key(path)) != "" }

// CouldBeWritten reports whether a tool may have put a file at a resolved path, so that it must not be trusted.
// A link that protects the path does not count, since the file may be older than the link.
func (p *Policy) CouldBeWritten(path string) bool {
	_, protected := p.rules().neverWritable(key(path), false)
	_, denied := p.rules().find(&p.rules().denied, key(path), true)
	_, inRoot := p.inRoots(path)
	return inRoot && !protected && !denied && p.checkFolderWrites(path) == nil
}
