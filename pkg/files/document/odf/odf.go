// Package odf reads OpenDocument files: texts, presentations, drawings and spreadsheets. Start with Kind, and then
// WriteText, WriteSlides or WriteSheets.
package odf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

const contentPart = "content.xml"

// Kind returns "text", "spreadsheet", "presentation" or "graphics" for an archive of this media type, or else "".
func Kind(mediaType string) string {
	kind, isOpenDocument := strings.CutPrefix(mediaType, "application/vnd.oasis.opendocument.")
	if !isOpenDocument {
		return ""
	}
	kind, _, _ = strings.Cut(kind, "-") // A template reads as a document does.
	return kind
}

// IsEncrypted reports whether an OpenDocument file needs a password.
func IsEncrypted(archive *office.Archive) bool {
	const manifest = "META-INF/manifest.xml"
	return archive.Has(manifest) && archive.Part(manifest).Root().Find("encryption-data") != nil
}

// A reader turns the elements of one file into lines.
type reader struct {
	archive *office.Archive
	styles  *styles
	// masters holds the file's headers and footers, and what is on all of its slides.
	masters *xmltree.Node
	// changes has the tracked changes by their ids. inserting counts the insertions around the text being read.
	changes   map[string]*xmltree.Node
	inserting int
	// fields has those of the forms by their ids.
	fields map[string]*xmltree.Node
	// notes are the footnotes and endnotes so far, and following the lines of the frames in the current paragraph.
	notes, following []string
	lists
}

func newReader(archive *office.Archive) *reader {
	r := &reader{
		archive: archive,
		styles:  newStyles(),
		changes: map[string]*xmltree.Node{},
		fields:  map[string]*xmltree.Node{},
		lists:   lists{counts: map[string]*count{}},
	}
	if archive.Has("styles.xml") {
		root := archive.Part("styles.xml").Root()
		r.styles.add(root.Child("styles"))
		r.styles.add(root.Child("automatic-styles"))
		r.masters = root.Child("master-styles")
	}
	return r
}

// body returns what holds a file's content, and takes in the styles that only that content uses.
func (r *reader) body() *xmltree.Node {
	root := r.archive.Part(contentPart).Root()
	r.styles.add(root.Child("automatic-styles"))
	return root.Child("body")
}

// WriteText writes a text document, and then its notes, headers and footers.
func WriteText(out *markup.Output, archive *office.Archive) error {
	r := newReader(archive)
	margins := r.blocks(r.masters) // The content may give its own styles the same names.
	for _, n := range r.body().Child("text").All() {
		if out.IsFull() {
			return nil
		}
		out.Line(r.block(n, 0)...)
	}
	out.Section("notes", r.notes)
	out.Section("headers and footers", withoutBlanks(margins))
	var authors []string
	for _, change := range r.changes {
		authors = append(authors, cmp.Or(change.Find("creator").Content(), "someone"))
	}
	if slices.Sort(authors); authors != nil {
		out.Section("tracked changes", []string{markup.ChangesBy(slices.Compact(authors))})
	}
	return archive.Err()
}

func withoutBlanks(lines []string) []string {
	return slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
}

// WriteSlides writes the slides of a presentation, or the pages of a drawing, that pages picks.
func WriteSlides(out *markup.Output, archive *office.Archive, pages string) error {
	r := newReader(archive)
	slides := slices.Collect(r.body().Below("page"))
	picked, err := markup.PickPages(pages, len(slides))
	if err != nil {
		return cmp.Or(archive.Err(), err)
	}
	for _, number := range picked {
		slide, note := slides[number-1], ""
		if r.styles.property("drawing-page", slide.Attr("style-name"), "visibility") == "hidden" {
			note = ", hidden"
		}
		out.Marker("slide %d of %d%s", number, len(slides), note)
		out.Line(r.blocks(slide)...)
	}
	var template []string
	for _, master := range r.masters.All() {
		for _, shape := range master.All() {
			if shape.Attr("class") == "" && !shape.Is("notes") {
				template = append(template, r.block(shape, 0)...)
			}
		}
	}
	slices.Sort(template)
	out.Section("on the slides' layouts", slices.Compact(withoutBlanks(template)))
	return nil
}
