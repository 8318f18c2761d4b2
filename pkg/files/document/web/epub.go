package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
)

// BookType is the media type of an EPUB book.
const BookType = "application/epub+zip"

// emptyElement matches an element such as <script/>. XHTML has those, but an HTML parser takes one for a start tag, and
// the rest of the page for its text.
var emptyElement = regexp.MustCompile(`<(script|style|textarea|iframe|a)(\s[^<>]*)?/>`)

// WriteBook writes an EPUB book's title and authors, and then its parts in reading order.
func WriteBook(out *markup.Output, archive *office.Archive) error {
	container := archive.Part("META-INF/container.xml").Root()
	book := archive.Part(container.Find("rootfile").Attr("full-path"))
	for _, n := range book.Root().Child("metadata").All() {
		if label := map[string]string{"title": "Title: ", "creator": "By: "}[n.Name]; label != "" {
			out.Line(label + n.Content())
		}
	}
	addresses := map[string]string{}
	for item := range book.Root().Child("manifest").Each("item") {
		addresses[item.Attr("id")] = item.Attr("href")
	}
	spine := slices.Collect(book.Root().Child("spine").Each("itemref"))
	for i, item := range spine {
		part := book.Beside(addresses[item.Attr("idref")])
		switch {
		case out.IsFull():
			return nil
		case part == nil:
			return office.Damaged(fmt.Errorf("it lacks its part %d", i+1))
		case isEncrypted(archive, part.Name):
			return errors.New("is protected against copying, so its text is encrypted")
		}
		out.Marker("part %d of %d", i+1, len(spine))
		data := archive.Bytes(part.Name)
		data = emptyElement.ReplaceAll(data[max(bytes.Index(data, []byte("<body")), 0):], []byte("<$1$2></$1>"))
		if err := cmp.Or(archive.Err(), WriteHTML(out, data)); err != nil {
			return err
		}
	}
	return nil
}

// isEncrypted reports whether the book lists a part as encrypted. Many list only their fonts.
func isEncrypted(archive *office.Archive, name string) bool {
	const list = "META-INF/encryption.xml"
	return archive.Has(list) && bytes.Contains(archive.Bytes(list), []byte(name+`"`))
}
