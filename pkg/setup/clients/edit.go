package clients

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// The functions here edit a hujson syntax tree in place. In that tree, the "extra" before and after a value is the
// white space and the comments there, which an edit must keep.

// standardJSON returns a value as plain JSON. Comments and trailing commas become spaces, so offsets stay.
func standardJSON(value hujson.Value) []byte {
	value = value.Clone()
	value.Standardize()
	return value.Pack()
}

// asObject returns the object that a value is, or nil if the value is nil or of another kind.
func asObject(value *hujson.Value) *hujson.Object {
	if value == nil {
		return nil
	}
	object, _ := value.Value.(*hujson.Object)
	return object
}

func memberName(m hujson.ObjectMember) string {
	key, _ := m.Name.Value.(hujson.Literal)
	return key.String()
}

// memberIndex returns the index of the last member of that name, which is the one that a client takes, or -1.
func memberIndex(object *hujson.Object, name string) int {
	if object == nil {
		return -1
	}
	for i, m := range slices.Backward(object.Members) {
		if memberName(m) == name {
			return i
		}
	}
	return -1
}

// member returns the value of an object's member, or nil if there is no such member or no object.
func member(object *hujson.Object, name string) *hujson.Value {
	if i := memberIndex(object, name); i >= 0 {
		return &object.Members[i].Value
	}
	return nil
}

// commentsIn returns a copy of the comments in an extra, without the white space after the last.
func commentsIn(extra hujson.Extra) []byte { return bytes.Clone(bytes.TrimRight(extra, " \t\r\n")) }

// lineBreak returns the file's line ending, and its indentation for a line that is depth levels down.
func (c *Config) lineBreak(depth int) string { return c.newline + strings.Repeat(c.indent, depth) }

// setMember updates a member of an object that is depth levels down, or adds it on a line of its own at the end.
func (c *Config) setMember(object *hujson.Object, depth int, name string, value hujson.ValueTrimmed) {
	if existing := member(object, name); existing != nil {
		c.update(existing, depth+1, value)
		return
	}
	// Comments before the closing brace stay with what they follow, and so go before the new member.
	comments := commentsIn(object.AfterExtra)
	object.AfterExtra = object.AfterExtra[len(comments):]
	if !bytes.Contains(object.AfterExtra, []byte("\n")) {
		object.AfterExtra = []byte(c.lineBreak(depth))
	}
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: append(comments, c.lineBreak(depth+1)...), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: value},
	})
}

// update makes old equal to value. It replaces only the parts that differ, so that order, layout and comments stay.
func (c *Config) update(old *hujson.Value, depth int, value hujson.ValueTrimmed) {
	switch value := value.(type) {
	case *hujson.Object:
		if oldObject := asObject(old); oldObject != nil {
			c.updateObject(oldObject, depth, value)
			return
		}
	case *hujson.Array:
		if oldList, ok := old.Value.(*hujson.Array); ok && len(oldList.Elements) == len(value.Elements) {
			for i, element := range value.Elements {
				c.update(&oldList.Elements[i], depth+1, element.Value)
			}
			return
		}
	case hujson.Literal:
		oldText, ok := old.Value.(hujson.Literal)
		if ok && oldText.Kind() == '"' && value.Kind() == '"' && oldText.String() == value.String() {
			return // The old string keeps its own escapes.
		}
	}
	old.Value = value
}

// updateObject gives old the members of object. An empty list or object stays, since the encoder leaves those out.
func (c *Config) updateObject(old *hujson.Object, depth int, object *hujson.Object) {
	for _, m := range slices.Clone(old.Members) {
		if memberIndex(object, memberName(m)) < 0 && !isEmptyCollection(m.Value) {
			removeMember(old, memberName(m))
		}
	}
	for _, m := range object.Members {
		c.setMember(old, depth, memberName(m), m.Value.Value)
	}
}

func isEmptyCollection(value hujson.Value) bool {
	switch value := value.Value.(type) {
	case *hujson.Object:
		return len(value.Members) == 0
	case *hujson.Array:
		return len(value.Elements) == 0
	}
	return false
}

// removeMember removes a member, and reports whether there was one. It keeps the comments before the member, which
// may be about the one before it.
func removeMember(object *hujson.Object, name string) bool {
	i := memberIndex(object, name)
	if i < 0 {
		return false
	}
	comments := commentsIn(object.Members[i].Name.BeforeExtra)
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra // This is the extra that now follows the gap.
	switch {
	case i < len(object.Members):
		next = &object.Members[i].Name.BeforeExtra
	case i > 0:
		last := &object.Members[i-1].Value
		comments = append(commentsIn(last.AfterExtra), comments...)
		last.AfterExtra = nil // Otherwise hujson writes a trailing comma.
	case len(comments)+len(commentsIn(*next)) == 0:
		*next = nil // The object is empty, and closes as {}.
	}
	if len(comments) > 0 && !bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
		comments = append(comments, '\n') // A line comment must not swallow what follows it.
	}
	*next = append(comments, *next...)
	return true
}
