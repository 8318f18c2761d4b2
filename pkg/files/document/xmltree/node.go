// Package xmltree reads the XML in documents as trees, and changes it without disturbing the other bytes. Start with
// Parse, or with Walk for a part that may be too large to hold.
//
// Names are compared without their prefixes. The formats never use one name for two things in one place, and Office's
// strict and transitional files, whose namespaces differ, then read alike.
package xmltree

import (
	"iter"
	"strconv"
	"strings"
)

// A Node is an element. Its methods accept a nil Node, as an element with no attributes and no content.
type Node struct {
	// Name has no prefix. Tag is the start tag as it is written.
	Name, Tag string
	// Text comes before the first child, and Tail between this element's end and the next tag.
	Text, Tail string
	Parent     *Node
	Children   []*Node
	// These are byte offsets in the XML. EndTag equals End in an element such as <a/>.
	Start, EndTag, End int
}

// Child follows a path of names, each time to the first child of that name. It returns nil if there is none.
func (n *Node) Child(path ...string) *Node {
	for _, name := range path {
		parent := n
		n = nil
		for _, child := range parent.All() {
			if child.Name == name {
				n = child
				break
			}
		}
	}
	return n
}

// All returns the children.
func (n *Node) All() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Each returns the children that have a name.
func (n *Node) Each(name string) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, child := range n.All() {
			if child.Name == name && !yield(child) {
				return
			}
		}
	}
}

// Below returns the elements of a name at any depth below n, in order, without those inside another of that name.
func (n *Node) Below(name string) iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.visitBelow(name, yield) }
}

func (n *Node) visitBelow(name string, yield func(*Node) bool) (more bool) {
	for _, child := range n.All() {
		if child.Name == name {
			more = yield(child)
		} else {
			more = child.visitBelow(name, yield)
		}
		if !more {
			return false
		}
	}
	return true
}

// Find returns the first element of a name at any depth below n, or nil.
func (n *Node) Find(name string) *Node {
	for found := range n.Below(name) {
		return found
	}
	return nil
}

// Inside returns the nearest element of a name that holds n, or nil.
func (n *Node) Inside(name string) *Node {
	for n != nil {
		if n = n.Parent; n.Is(name) {
			return n
		}
	}
	return nil
}

// Root returns the outermost element that holds n.
func (n *Node) Root() *Node {
	for n != nil && n.Parent != nil {
		n = n.Parent
	}
	return n
}

// Is reports whether n is an element of this name.
func (n *Node) Is(name string) bool { return n != nil && n.Name == name }

// Content returns all the text in the element, at any depth.
func (n *Node) Content() string {
	if n == nil {
		return ""
	}
	if n.Children == nil {
		return n.Text
	}
	var text strings.Builder
	text.WriteString(n.Text)
	for _, child := range n.Children {
		text.WriteString(child.Content())
		text.WriteString(child.Tail)
	}
	return text.String()
}

// Attr returns the value of the first attribute of a name, whatever its prefix, or "". A name that starts with a colon,
// such as ":id", must have a prefix.
func (n *Node) Attr(name string) string {
	if n == nil {
		return ""
	}
	found, ok := findAttribute(n.Tag, name)
	if !ok {
		return ""
	}
	return unescape(n.Tag[found.valueStart : found.end-1])
}

// Int returns an attribute as a whole number, or otherwise if it is missing or something else.
func (n *Node) Int(name string, otherwise int) int {
	value := n.Attr(name)
	if value == "" {
		return otherwise
	}
	number, err := strconv.ParseInt(value, 10, 32)
	if err != nil {
		return otherwise
	}
	return int(number)
}

// Flag reports whether an attribute is there and true.
func (n *Node) Flag(name string) bool {
	value := n.Attr(name)
	return value == "1" || value == "true" || value == "on"
}

// IsOn reports whether an element such as <strike/> or <strike val="0"/> is there and turns its setting on.
func (n *Node) IsOn() bool { return n != nil && (n.Attr("val") == "" || n.Flag("val")) }

// An attribute is where one lies in a tag, from the space before it to the end of its closing quote.
type attribute struct{ start, valueStart, end int }

// findAttribute looks for a name as Node.Attr does.
func findAttribute(tag, name string) (found attribute, ok bool) {
	for at := strings.IndexAny(tag, spaces); at >= 0; at = found.end {
		equals := strings.IndexByte(tag[at:], '=')
		if equals < 0 {
			break
		}
		quote := at + equals + 1
		for quote < len(tag)-1 && tag[quote] != '"' && tag[quote] != '\'' {
			quote++
		}
		length := strings.IndexByte(tag[quote+1:], tag[quote])
		if length < 0 {
			break
		}
		found = attribute{start: at, valueStart: quote + 1, end: quote + length + 2}
		prefix, isSuffix := strings.CutSuffix(strings.TrimSpace(tag[at:at+equals]), name)
		if isSuffix && (prefix == "" || name[0] == ':' || (prefix[len(prefix)-1] == ':' && prefix != "xmlns:")) {
			return found, true
		}
	}
	return found, false
}
