// Package pptx reads PowerPoint presentations. Start with WriteText.
package pptx

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A presentation is what its slides have in common.
type presentation struct {
	// authors has the names of those who have commented, by their ids.
	authors map[string]string
	// layouts has the layouts and masters that have been read, by their names. template is the text on them.
	layouts  map[string]*office.Part
	template []string
}

// WriteText writes the slides that pages picks, each with its notes and comments, and then the text that their layouts
// put on them.
func WriteText(out *markup.Output, main *office.Part, pages string) error {
	ids := slices.Collect(main.Root().Child("sldIdLst").Each("sldId"))
	picked, err := markup.PickPages(pages, len(ids))
	if err != nil {
		return err
	}
	p := &presentation{authors: map[string]string{}, layouts: map[string]*office.Part{}}
	for _, kind := range []string{"commentAuthors", "authors"} {
		for _, author := range main.First(kind).Root().All() {
			p.authors[author.Attr("id")] = author.Attr("name")
		}
	}
	for _, number := range picked {
		if out.IsFull() {
			return nil
		}
		part := main.Follow(ids[number-1].Attr(":id"))
		if part == nil {
			return office.Damaged(fmt.Errorf("it lacks slide %d", number))
		}
		note := ""
		if root := part.Root(); root.Attr("show") != "" && !root.Flag("show") {
			note = ", hidden"
		}
		out.Marker("slide %d of %d%s", number, len(ids), note)
		out.Line(p.slideLines(part)...)
	}
	out.Section("on the slides' layouts", p.template)
	return nil
}

func (p *presentation) slideLines(part *office.Part) []string {
	layout := p.layout(part.First("slideLayout"))
	s := slide{Part: part, layout: layout, master: p.layout(layout.First("slideMaster"))}
	lines := s.shapes(part.Root().Child("cSld", "spTree"))
	notes := part.First("notesSlide")
	for shape := range notes.Root().Below("sp") {
		if text := notes.TextIn(shape); text != "" && cmp.Or(placeholderOf(shape).Attr("type"), "body") == "body" {
			lines = append(lines, markup.Named("notes", text))
		}
	}
	for _, comments := range part.Linked("comments") {
		for comment := range comments.Root().Each("cm") {
			for _, n := range append([]*xmltree.Node{comment}, comment.Child("replyLst").All()...) {
				text := cmp.Or(n.Child("text").Content(), comments.TextIn(n.Child("txBody")))
				lines = append(lines, markup.Comment(p.authors[n.Attr("authorId")], text))
			}
		}
	}
	return lines
}

// layout returns a layout or a master, which is parsed only once. It notes the text that this adds to slides.
func (p *presentation) layout(part *office.Part) *office.Part {
	if part == nil {
		return nil
	}
	if p.layouts[part.Name] == nil {
		p.layouts[part.Name] = part
		for shape := range part.Root().Below("sp") {
			if placeholderOf(shape) != nil {
				continue
			}
			if text := part.TextIn(shape); text != "" && !slices.Contains(p.template, text) {
				p.template = append(p.template, text)
			}
		}
	}
	return p.layouts[part.Name]
}

func placeholderOf(shape *xmltree.Node) *xmltree.Node { return shape.Child("nvSpPr", "nvPr", "ph") }

// A slide is a slide's part, with those from which its placeholders take their bullets.
type slide struct {
	*office.Part
	layout, master *office.Part
}

// shapes returns the lines of the shapes in a group, with the title first.
func (s slide) shapes(group *xmltree.Node) (lines []string) {
	for _, n := range office.Content(group) {
		var own []string
		switch n.Name {
		case "sp":
			if strings.HasSuffix(strings.ToLower(placeholderOf(n).Attr("type")), "title") &&
				placeholderOf(n).Attr("type") != "subTitle" && s.TextIn(n) != "" {
				lines = slices.Insert(lines, 0, markup.Heading(1)+s.TextIn(n))
				continue
			}
			own = s.text(n)
		case "pic":
			own = []string{office.Picture(n.Find("cNvPr"))}
			if n.Find("videoFile") != nil || n.Find("audioFile") != nil {
				own = []string{markup.Named("video or sound", n.Find("cNvPr").Attr("name"))}
			}
		case "graphicFrame":
			own = s.Graphic(n.Find("graphicData"))
		case "grpSp", "AlternateContent":
			own = s.shapes(n)
		}
		if len(own) > 0 && n.Find("cNvPr").Flag("hidden") {
			own = []string{markup.Text(markup.Piece{Text: markup.InOneLine(own), Style: markup.Hidden})}
		}
		lines = append(lines, own...)
	}
	return lines
}

// text returns the paragraphs of a shape, each with its bullet or its number.
func (s slide) text(shape *xmltree.Node) (lines []string) {
	const levels = 9
	var counts [levels]int
	listStyles := s.listStylesOf(shape)
	for paragraph := range shape.Child("txBody").Each("p") {
		text := s.Paragraph(paragraph)
		if strings.TrimSpace(text) == "" {
			continue
		}
		level := min(max(paragraph.Child("pPr").Int("lvl", 0), 0), levels-1)
		bullet := bulletIn(paragraph.Child("pPr"))
		for _, styles := range listStyles {
			bullet = cmp.Or(bullet, bulletIn(styles.Child(fmt.Sprintf("lvl%dpPr", level+1))))
		}
		clear(counts[level+1:])
		switch {
		case bullet.Is("buAutoNum"):
			text = numberLabel(bullet.Attr("type"), bullet.Int("startAt", 1)+counts[level]) + " " + text
			counts[level]++
		case bullet == nil || bullet.Is("buNone"):
			counts[level] = 0
		default:
			text, counts[level] = "- "+text, 0
		}
		lines = append(lines, markup.Indent(level)+text)
	}
	return lines
}

// listStylesOf returns where a shape's bullets may be set, nearest first.
func (s slide) listStylesOf(shape *xmltree.Node) []*xmltree.Node {
	styles := []*xmltree.Node{shape.Child("txBody", "lstStyle")}
	own := placeholderOf(shape)
	if own == nil {
		return styles
	}
	for model := range s.layout.Root().Below("sp") {
		if placeholder := placeholderOf(model); placeholder != nil && placeholder.Attr("idx") == own.Attr("idx") {
			styles = append(styles, model.Child("txBody", "lstStyle"))
		}
	}
	if kind := own.Attr("type"); kind == "" || kind == "body" || kind == "obj" {
		styles = append(styles, s.master.Root().Child("txStyles", "bodyStyle"))
	}
	return styles
}

func bulletIn(properties *xmltree.Node) *xmltree.Node {
	return cmp.Or(properties.Child("buNone"), properties.Child("buAutoNum"), properties.Child("buChar"),
		properties.Child("buBlip"))
}

// numberLabel returns a number in a scheme such as "alphaLcParenR".
func numberLabel(scheme string, number int) string {
	kinds := map[string]string{"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
	numeral := markup.Numeral(number, kinds[scheme[:min(len(scheme), len("alphaLc"))]])
	switch {
	case strings.HasSuffix(scheme, "ParenBoth"):
		return "(" + numeral + ")"
	case strings.HasSuffix(scheme, "ParenR"):
		return numeral + ")"
	case strings.HasSuffix(scheme, "Plain"):
		return numeral
	}
	return numeral + "."
}
