package policy

import (
	"fmt"
	"path/filepath"
	"slices"
)

// This file changes what the config file allows in one folder, and leaves the rest of it as the person wrote it.

// Access is what may be done in a folder.
type Access int

// Each access includes those before it.
const (
	NoAccess Access = iota
	ReadAccess
	WriteAccess
)

// String returns the access as a person is told it.
func (a Access) String() string {
	names := [...]string{NoAccess: "no access", ReadAccess: "read-only", WriteAccess: "read and write"}
	return names[a]
}

// AccessTo returns what the tools may do with an ordinary file in a folder.
func (p *Policy) AccessTo(folder string) Access {
	folder = RealPath(folder)
	switch {
	case p.CheckRead(folder) != nil:
		return NoAccess
	case p.CouldBeWritten(filepath.Join(folder, "new", "file")):
		return WriteAccess
	}
	return ReadAccess
}

// Allow edits the shared settings so that they grant at least this access to a folder. It fails if a rule stands in the
// way.
func (c *Config) Allow(folder string, want Access) error {
	isFolder := func(listed string) bool { return RealPath(listed) == RealPath(folder) }
	wasDenied := c.remove("deniedPaths", isFolder)
	if want == WriteAccess {
		c.remove("readOnlyPaths", isFolder)
	}
	p, err := c.Shared()
	if err != nil {
		return err
	}
	if err := p.checkDenied(RealPath(folder), folder); err != nil {
		return err
	}
	has := p.AccessTo(folder)
	switch {
	case has > want && wasDenied:
		// It lies in a writable folder, and only reading is asked for.
		return c.add("readOnlyPaths", folder)
	case has >= want:
		return nil
	}

	var item any = folder
	if want == ReadAccess || p.ReadOnly {
		item = struct {
			Path  string `yaml:"path"`
			Write bool   `yaml:"write"`
		}{Path: folder, Write: want == WriteAccess}
	}
	if err := c.put("allowedPaths", item, isFolder); err != nil {
		return err
	}
	if want == ReadAccess {
		return nil
	}
	p, err = c.Shared()
	if err != nil {
		return err
	}
	if err := p.CheckWrite(filepath.Join(RealPath(folder), "new", "file"), false); err != nil {
		return fmt.Errorf("a file in %s could not be written: %w", folder, err)
	}
	return nil
}

// Disallow edits the shared settings so that they grant at most this access to a folder and all below it.
func (c *Config) Disallow(folder string, keep Access) error {
	target := RealPath(folder)
	isInside := func(listed string) bool { return Within(target, RealPath(listed)) }
	p, err := c.Shared()
	if err != nil {
		return err
	}
	if keep == NoAccess {
		c.remove("allowedPaths", isInside)
	}
	for _, listed := range p.AllowedPaths {
		if keep == ReadAccess && isInside(listed) && p.Settings.writes(listed) {
			item := map[string]any{"path": listed, "write": false}
			if err := c.put("allowedPaths", item, func(other string) bool { return other == listed }); err != nil {
				return err
			}
		}
	}

	// A folder above it goes on allowing all else that it holds.
	holdsIt := func(root Root) bool { return root.Path != target && Within(root.Path, target) }
	switch {
	case keep == NoAccess && !slices.ContainsFunc(p.roots, holdsIt):
		c.remove("readOnlyPaths", isInside)
	case keep == NoAccess && p.checkDenied(target, folder) == nil:
		return c.add("deniedPaths", folder)
	case keep == ReadAccess && p.InWritableRoot(filepath.Dir(target)) && !p.InReadOnlyPaths(target):
		return c.add("readOnlyPaths", folder)
	}
	return nil
}
