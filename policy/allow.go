package policy

import (
	"fmt"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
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

func (a Access) String() string { return [...]string{"no access", "read-only", "read and write"}[a] }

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

// Allow gives the shared policy at least this access to a folder. It fails if a rule stands in the way.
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
	switch has := p.AccessTo(folder); {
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
		}{folder, want == WriteAccess}
	}
	if err := c.put("allowedPaths", item, isFolder); err != nil || want == ReadAccess {
		return err
	}
	if p, err = c.Shared(); err != nil {
		return err
	}
	if err := p.CheckWrite(filepath.Join(RealPath(folder), "new", "file"), false); err != nil {
		return fmt.Errorf("a file in %s could not be written: %w", folder, err)
	}
	return nil
}

// Disallow leaves the shared policy at most this access to a folder and all below it.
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

// list returns the sequence of a setting that holds paths. One that is written as a single string becomes a sequence.
// For a setting that is not there it returns nil, or with create an empty one.
func (c *Config) list(key string, create bool) *yaml.Node {
	node := c.value(key)
	if node == nil && !create {
		return nil
	}
	if node != nil && node.Kind == yaml.SequenceNode {
		return node
	}
	var written any
	if node != nil {
		_ = node.Decode(&written) // The whole file has been parsed before.
	}
	items, isList := written.([]any)
	if !isList && written != nil {
		paths, _ := ParseList(written, splitPaths)
		for _, path := range paths {
			items = append(items, path)
		}
	}
	_ = c.Set(key, append([]any{}, items...)) // What has been decoded can be encoded.
	return c.value(key)
}

// pathOf returns the full path that an item of a list names, or "" if it names none, as a relative glob does.
func pathOf(item *yaml.Node) string {
	var written any
	if item.Decode(&written) != nil {
		return ""
	}
	if fields, hasFields := written.(map[string]any); hasFields {
		path, _, _ := parseFolderWithAccess(fields)
		return path
	}
	path, _ := FullPath(Word(written))
	return path
}

// matching makes a test of paths one of items.
func matching(matches func(path string) bool) func(*yaml.Node) bool {
	return func(item *yaml.Node) bool { return pathOf(item) != "" && matches(pathOf(item)) }
}

// remove takes the matching paths out of a setting, and reports whether there were any.
func (c *Config) remove(key string, matches func(path string) bool) bool {
	list := c.list(key, false)
	if list == nil {
		return false
	}
	before := len(list.Content)
	list.Content = slices.DeleteFunc(list.Content, matching(matches))
	return len(list.Content) < before
}

func (c *Config) add(key, path string) error {
	return c.put(key, path, func(listed string) bool { return listed == path })
}

// put puts an item in the place of those that match, or else at the end of a setting.
func (c *Config) put(key string, item any, matches func(path string) bool) error {
	node := new(yaml.Node)
	if err := node.Encode(item); err != nil {
		return err
	}
	if node.Kind == yaml.MappingNode {
		node.Style = yaml.FlowStyle
	}
	list := c.list(key, true)
	if len(list.Content) == 0 {
		list.Style = 0
	}
	at := slices.IndexFunc(list.Content, matching(matches))
	if at < 0 {
		list.Content = append(list.Content, node)
		return nil
	}
	node.HeadComment, node.LineComment = list.Content[at].HeadComment, list.Content[at].LineComment
	list.Content = slices.Insert(slices.DeleteFunc(list.Content, matching(matches)), at, node)
	return nil
}
