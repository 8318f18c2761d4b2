// Package notebook reads and changes Jupyter notebooks by cell, and leaves every other byte as it is.
//
// Start at Parse. View gives a Notebook's text for a reader, and Edit its new JSON.
package notebook

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// MaxSize is the largest file, in bytes, that is taken for a notebook.
const MaxSize = 256 << 20

// The types of cell.
const (
	Code     = "code"
	Markdown = "markdown"
	Raw      = "raw"
)

// Empty is a notebook with no cells, as Jupyter would save it.
const Empty = "{\n \"cells\": [],\n \"metadata\": {},\n \"nbformat\": 4,\n \"nbformat_minor\": 5\n}\n"

// IsNamed reports whether a path has a notebook's extension.
func IsNamed(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

// A Notebook is one in version 4 of the format. It never changes.
type Notebook struct {
	text string
	// root is the whole, and list the array of the cells. The Index of each value is its offset in text.
	root, list gjson.Result
	cells      []gjson.Result
}

// Parse returns the notebook in a text, or an error that says why that is none.
func Parse(text string) (*Notebook, error) {
	if !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil, errors.New("it is not valid JSON")
	}
	n := &Notebook{text: text, root: gjson.Parse(text)}
	n.list = member(n.root, "cells")
	if !n.list.IsArray() || !n.root.Get("metadata").IsObject() || n.root.Get("nbformat").Int() != 4 {
		return nil, errors.New("it lacks cells, metadata or nbformat 4")
	}
	for _, cell := range n.list.ForEach {
		n.cells = append(n.cells, cell)
		source, kind := cell.Get("source"), cell.Get("cell_type").Str
		if !slices.Contains([]string{Code, Markdown, Raw}, kind) || (!source.IsArray() && source.Type != gjson.String) {
			return nil, fmt.Errorf("cell %d lacks a known cell_type or a source", len(n.cells))
		}
	}
	return n, nil
}

// CheckComplete returns an error if a cell lacks a field that Jupyter requires, and that a reader can do without.
func (n *Notebook) CheckComplete() error {
	for i, cell := range n.cells {
		required := []string{"metadata"}
		if cell.Get("cell_type").Str == Code {
			required = append(required, "outputs", "execution_count")
		}
		for _, name := range required {
			if !cell.Get(name).Exists() {
				return fmt.Errorf("cell %d lacks %s", i+1, name)
			}
		}
	}
	return nil
}

// member returns a member of an object, with its offset in the whole text as its Index.
func member(object gjson.Result, name string) gjson.Result {
	for key, value := range object.ForEach {
		if key.Str == name {
			return value
		}
	}
	return gjson.Result{}
}

// joined returns a text that is stored as one string or as a list of them.
func joined(value gjson.Result) string {
	var text strings.Builder
	for _, part := range value.Array() {
		text.WriteString(part.Str)
	}
	return text.String()
}

// Sources returns the text of each cell.
func (n *Notebook) Sources() (sources []string) {
	for _, cell := range n.cells {
		sources = append(sources, joined(cell.Get("source")))
	}
	return sources
}
