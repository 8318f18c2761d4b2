package policy

import (
	"slices"
	"time"
)

// Narrowed returns the policy that allows only what both this one and a grant do.
func (p *Policy) Narrowed(g Grant) *Policy {
	followed := func(folders []string) []string {
		folders = native(folders)
		for i, folder := range folders {
			if p.mayProbe(folder) {
				folders[i] = RealPath(folder)
			}
		}
		return folders
	}
	s := p.Settings
	s.AllowedPaths, s.ReadOnlyPaths = nil, nil
	s.Writes = map[string]bool{}
	for _, root := range p.roots {
		if root.ReadOnly {
			s.ReadOnlyPaths = append(s.ReadOnlyPaths, root.Path)
		} else {
			s.AllowedPaths = append(s.AllowedPaths, root.Path)
			s.Writes[root.Path] = p.writes(root)
		}
	}
	s.pinned = true
	return New(s.narrowed(g, g.folders(followed)))
}

// noCommand stands in a list that allows nothing, since an empty one allows all.
var noCommand = []string{"(no command is allowed by both sides)"}

// narrowed returns the settings that allow only what both s and a grant do. The grant's folders are passed in granted,
// with their links already followed.
func (s Settings) narrowed(g Grant, granted Settings) Settings {
	s.narrowFolders(granted)
	s.start, _ = FullPath(g.Start)
	s.DeniedPaths = union(s.DeniedPaths, g.DeniedPaths)
	s.hidden = union(s.hidden, native(g.Hidden))
	s.protected = union(s.protected, native(g.Protected))
	s.Lift = intersect(s.Lift, g.Lift, equal)

	s.Approvals = "person" // No client confirms a job's calls.
	s.PassEnv = intersect(s.PassEnv, g.PassEnv, equal)
	s.narrowNetwork(g)
	if s.Sandbox == SandboxOff && g.Sandbox != SandboxOff {
		s.Sandbox = "auto"
	}
	s.Timeout = lowerLimit(s.Timeout, time.Duration(g.TimeoutMillis)*time.Millisecond)
	s.MaxFileSize = lowerLimit(s.MaxFileSize, g.MaxFileSize)
	s.MaxMemory = lowerLimit(s.MaxMemory, g.MaxMemory)
	s.BlockedCommands = slices.Concat(s.BlockedCommands, g.BlockedCommands)
	s.AllowedCommands = commonCommands(s.AllowedCommands, g.AllowedCommands)
	return s
}

// narrowFolders keeps only the folders, and the writing in them, that granted allows too. It pins what is left.
func (s *Settings) narrowFolders(granted Settings) {
	writable := intersect(s.writableFolders(), granted.writableFolders(), holdsFolder)
	own := s.resolved(s.AllowedPaths)
	ownReadOnly := s.resolved(s.ReadOnlyPaths)

	s.pinned = true
	s.AllowedPaths = intersect(own, granted.AllowedPaths, holdsFolder)
	s.ReadOnlyPaths = union(
		intersect(ownReadOnly, slices.Concat(granted.AllowedPaths, granted.ReadOnlyPaths), holdsFolder),
		intersect(own, granted.ReadOnlyPaths, holdsFolder),
	)
	s.ReadOnly = s.ReadOnly || granted.ReadOnly
	s.Writes = map[string]bool{}
	writesByDefault := !s.ReadOnly
	for _, folder := range s.AllowedPaths {
		if write := slices.Contains(writable, folder); write != writesByDefault {
			s.Writes[folder] = write
		}
	}
}

// commonCommands returns the list that allows only the commands which both lists do. A nil list allows all.
func commonCommands(these, those [][]string) [][]string {
	if these == nil || those == nil {
		return slices.Concat(these, those)
	}
	if common := intersect(these, those, startsCommand); common != nil {
		return common
	}
	return [][]string{noCommand}
}

// resolved returns a copy of folders with their links followed, unless the settings are pinned.
func (s Settings) resolved(folders []string) []string {
	folders = slices.Clone(folders)
	if !s.pinned {
		for i, folder := range folders {
			folders[i] = RealPath(folder)
		}
	}
	return folders
}

// writableFolders returns those of AllowedPaths that may be written, resolved.
func (s Settings) writableFolders() []string {
	isReadOnly := func(folder string) bool { return !s.writes(folder) }
	return s.resolved(slices.DeleteFunc(slices.Clone(s.AllowedPaths), isReadOnly))
}

// holdsFolder reports whether the path inner is the folder outer or lies below it.
func holdsFolder(outer, inner string) bool {
	_, inside := Root{Path: outer}.holds(inner)
	return inside
}

// startsCommand reports whether a command's words begin with prefix.
func startsCommand(prefix, words []string) bool {
	return len(words) >= len(prefix) && slices.Equal(words[:len(prefix)], prefix)
}

// intersect returns what two lists have in common: the narrower item of each pair in which one holds the other.
func intersect[T any](these, those []T, holds func(outer, inner T) bool) (common []T) {
	for _, a := range these {
		for _, b := range those {
			inner := a
			if !holds(b, a) {
				inner = b
			}
			isKnown := slices.ContainsFunc(common, func(c T) bool { return holds(c, inner) && holds(inner, c) })
			if (holds(b, a) || holds(a, b)) && !isKnown {
				common = append(common, inner)
			}
		}
	}
	return common
}

// union returns the items of both lists, sorted and without repeats.
func union(these, those []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(these, those))))
}

// lowerLimit returns the lower of two limits, where zero means no limit.
func lowerLimit[T ~int64](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
