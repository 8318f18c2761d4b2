package xmltree

import (
	"cmp"
	"encoding/xml"
	"errors"
	"slices"
	"strings"
)

// A Splice puts XML in the place of some bytes.
type Splice struct {
	Start, End int
	XML        string
}

// Replace returns the splice that puts XML in the element's place.
func (n *Node) Replace(xml string) Splice { return Splice{Start: n.Start, End: n.End, XML: xml} }

// Before returns the splice that puts XML before the element.
func (n *Node) Before(xml string) Splice { return Splice{Start: n.Start, End: n.Start, XML: xml} }

// After returns the splice that puts XML after the element.
func (n *Node) After(xml string) Splice { return Splice{Start: n.End, End: n.End, XML: xml} }

// Retag returns the splice that gives the element another start tag.
func (n *Node) Retag(tag string) Splice {
	return Splice{Start: n.Start, End: n.Start + len(n.Tag), XML: tag}
}

// Prepend returns the splice that makes XML the start of the element's content.
func (n *Node) Prepend(xml string) Splice {
	if n.IsEmptyTag() {
		return n.Append(xml)
	}
	return Splice{Start: n.Start + len(n.Tag), End: n.Start + len(n.Tag), XML: xml}
}

// Append returns the splice that makes XML the end of the element's content. An element such as <a/> takes only one.
func (n *Node) Append(xml string) Splice {
	if n.IsEmptyTag() {
		return n.Replace(n.Around(xml))
	}
	return Splice{Start: n.EndTag, End: n.EndTag, XML: xml}
}

// Around returns the element's tags around other content.
func (n *Node) Around(xml string) string {
	return strings.TrimSuffix(n.Tag[:len(n.Tag)-1], "/") + ">" + xml + "</" + n.fullName() + ">"
}

// Prefix returns what comes before the element's name in its tag, such as "w:".
func (n *Node) Prefix() string { return strings.TrimSuffix(n.fullName(), n.Name) }

// In returns the element as it is written in the XML that it was parsed from, or "" for nil.
func (n *Node) In(data []byte) string {
	if n == nil {
		return ""
	}
	return string(data[n.Start:n.End])
}

// Apply returns XML with the splices made. Insertions at one place keep their order. It fails if splices overlap.
func Apply(data []byte, splices []Splice) ([]byte, error) {
	slices.SortStableFunc(splices, func(a, b Splice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	changed := make([]byte, 0, len(data))
	copied := 0
	for _, s := range splices {
		if s.Start < copied {
			return nil, errors.New("two of the changes overlap; make them one at a time")
		}
		changed = append(append(changed, data[copied:s.Start]...), s.XML...)
		copied = s.End
	}
	return append(changed, data[copied:]...), nil
}

// WithoutAttr returns a start tag without the attributes of these names.
func WithoutAttr(tag string, names ...string) string {
	for _, name := range names {
		if found, ok := findAttribute(tag, name); ok {
			tag = tag[:found.start] + tag[found.end:]
		}
	}
	return tag
}

// WithAttr returns a start tag in which an attribute has a value. One that is there keeps its prefix.
func WithAttr(tag, name, value string) string {
	if found, ok := findAttribute(tag, name); ok {
		return tag[:found.valueStart] + Escape(value) + tag[found.end-1:]
	}
	end := len(strings.TrimSuffix(tag[:len(tag)-1], "/"))
	return tag[:end] + " " + name + `="` + Escape(value) + `"` + tag[end:]
}

// Escape returns text as it is written in XML. A character that XML cannot hold becomes U+FFFD.
func Escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // A Builder never fails.
	return escaped.String()
}
