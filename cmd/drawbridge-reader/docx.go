package main

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"
)

// docx gives the text as it would print with all tracked changes accepted, and then its notes.
func (r request) docx(archive *zip.Reader) error {
	for _, part := range []struct{ names, heading string }{
		{"document*", ""}, {"footnotes", "footnotes"}, {"endnotes", "endnotes"}, {"comments", "comments"}, {"header*", "header"}, {"footer*", "footer"},
	} {
		for _, file := range archive.File {
			if matches, _ := path.Match("word/"+part.names+".xml", file.Name); !matches {
				continue
			}
			content, err := file.Open()
			if err == nil {
				err = (&wordPart{out: r.out, heading: part.heading}).read(xml.NewDecoder(content))
			}
			if err != nil {
				return damaged(err)
			}
		}
	}
	if r.out.size == 0 {
		return errors.New("has no text: it is empty, or holds only pictures")
	}
	return nil
}

// A wordPart prints a paragraph or a table's row a line.
type wordPart struct {
	out     *output
	heading string // until it has been printed
	line    []byte
	// cells is how deep in table cells it is.
	cells int
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (w *wordPart) read(in *xml.Decoder) error {
	for !w.out.isFull() {
		token, err := in.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = w.start(in, token)
		case xml.EndElement:
			w.end(token.Name.Local)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *wordPart) write(text string) { w.line = append(w.line, text...) }

func (w *wordPart) start(in *xml.Decoder, element xml.StartElement) error {
	switch name := element.Name.Local; name {
	case "Fallback", "del", "moveFrom", "tabs", "pPrChange": // a text box's second copy, what was deleted, and settings
		return in.Skip()
	case "t":
		var text string
		err := in.DecodeElement(&text, &element)
		w.write(text)
		return err
	case "tab":
		w.write("\t")
	case "br", "cr", "txbxContent":
		w.end("p")
	case "noBreakHyphen":
		w.write("-")
	case "pStyle":
		style := strings.ToLower(attribute(element, "val"))
		if level, err := strconv.Atoi(
			strings.TrimPrefix(style, "heading"),
		); err == nil && level > 0 && level < 10 &&
			style[0] == 'h' {
			w.write(strings.Repeat("#", level) + " ")
		}
	case "ilvl":
		level, _ := strconv.Atoi(attribute(element, "val"))
		w.write(strings.Repeat("  ", min(max(level, 0), 8)) + "- ")
	case "footnoteReference", "endnoteReference":
		w.write("[" + strings.TrimSuffix(name, "Reference") + " " + attribute(element, "id") + "]")
	case "footnote", "endnote":
		if attribute(element, "type") != "" { // a separator
			return in.Skip()
		}
		w.write("[" + name + " " + attribute(element, "id") + "] ")
	case "comment":
		w.write(attribute(element, "author") + ": ")
	case "tc":
		w.cells++
		w.write("| ")
	}
	return nil
}

func (w *wordPart) end(name string) {
	switch {
	case name == "tc":
		w.cells--
	case name == "p" && w.cells > 0:
		w.write(" ")
	case name == "tr" && w.cells == 0:
		w.write("|")
		fallthrough
	case name == "p":
		if len(w.line) > 0 && w.heading != "" {
			w.out.line("--- " + w.heading + " ---")
			w.heading = ""
		}
		if len(w.line) > 0 {
			w.out.line(string(w.line))
		}
		w.line = w.line[:0]
	}
}
