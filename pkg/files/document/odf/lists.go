package odf

import (
	"cmp"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

const levels = 10

// A count numbers the items of one list, or the headings.
type count struct {
	style   *xmltree.Node
	numbers [levels]int
	isInUse [levels]bool
}

// lists has the counts that a later list may go on with, by a list's id and by the name of its style.
type lists struct {
	counts   map[string]*count
	headings count
}

// list returns the lines of a list at a level, from 0. outer is the count of the list around it, if there is one.
func (r *reader) list(n *xmltree.Node, outer *count, level int, style markup.Style) (lines []string) {
	c := cmp.Or(outer, r.counts["id "+n.Attr("continue-list")])
	name := n.Attr("style-name")
	if c == nil && n.Flag("continue-numbering") {
		c = r.counts["style "+name]
	}
	if c = cmp.Or(c, &count{}); outer == nil {
		r.counts["style "+name] = c
	}
	if id := n.Attr("id"); id != "" {
		r.counts["id "+id] = c
	}
	if outer != nil {
		defer func(style *xmltree.Node) { c.style = style }(c.style)
	}
	c.style = cmp.Or(r.styles.byName[styleName{family: "list", name: name}], c.style)
	for _, item := range n.All() {
		isCounted := item.Is("list-item")
		for _, child := range item.All() {
			switch {
			case child.Is("list"):
				lines = append(lines, r.list(child, c, min(level+1, levels-1), style)...)
			case isCounted && (child.Is("p") || child.Is("h")):
				c.style = cmp.Or(c.style, r.listStyleOf(child))
				lines = append(lines, r.paragraph(child, c.next(level, item.Int("start-value", -1)), style)...)
			default:
				lines = append(lines, r.block(child, style)...)
			}
			isCounted = isCounted && child.Is("soft-page-break")
		}
	}
	return lines
}

// listStyleOf returns the list style that a paragraph's own style names.
func (r *reader) listStyleOf(paragraph *xmltree.Node) *xmltree.Node {
	name := r.styles.property("paragraph", paragraph.Attr("style-name"), "list-style-name")
	return r.styles.byName[styleName{family: "list", name: name}]
}

// headingLabel counts a heading that is in no list, and returns its number, if headings have them.
func (r *reader) headingLabel(heading *xmltree.Node) string {
	if r.headings.style = r.styles.outline; r.headings.style == nil || heading.Flag("is-list-header") {
		return ""
	}
	return r.headings.next(min(max(heading.Int("outline-level", 1), 1), levels)-1, heading.Int("start-value", -1))
}

// levelStyle returns how a level is numbered.
func (c *count) levelStyle(level int) *xmltree.Node {
	for _, n := range c.style.All() {
		if n.Int("level", 0) == level+1 {
			return n
		}
	}
	return nil
}

// next counts an item, which may restart at a number that is not negative, and returns its label with a space after.
func (c *count) next(level, restart int) string {
	for i := range levels {
		switch {
		case i == level && restart >= 0:
			c.numbers[i] = restart
		case i <= level && !c.isInUse[i]:
			c.numbers[i] = c.levelStyle(i).Int("start-value", 1)
		case i == level:
			c.numbers[i]++
		}
		c.isInUse[i] = i <= level
	}
	own := c.levelStyle(level)
	if !own.Is("list-level-style-number") && !own.Is("outline-level-style") {
		return markup.Indent(level) + "- "
	}
	var numerals []string
	for i := max(level+1-own.Int("display-levels", 1), 0); i <= level; i++ {
		if kind := c.levelStyle(i).Attr("num-format"); kind != "" {
			numerals = append(numerals, markup.Numeral(c.numbers[i], kind))
		}
	}
	if own.Attr("num-format") == "" {
		return ""
	}
	return markup.Indent(level) + own.Attr("num-prefix") + strings.Join(numerals, ".") + own.Attr("num-suffix") + " "
}
