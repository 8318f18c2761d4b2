package policy

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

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
	path, _ := FullPath(Unquoted(written))
	return path
}

// matching turns a test of paths into a test of a list's items. An item that names no path never matches.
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

// add puts a path in a list setting, unless it is there already.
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
