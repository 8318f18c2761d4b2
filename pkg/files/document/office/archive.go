// Package office reads and rewrites the ZIP archives that hold Office's, OpenDocument's and EPUB's files. Start with
// Open. It also shows the drawings, charts and formulas that Word, Excel and PowerPoint have in common.
package office

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/klauspost/compress/zip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

const (
	// maxUnpacked is the most bytes that the parts which are read may unpack to, together.
	maxUnpacked = 2 << 30
	// maxHeld is the largest part that is held in memory whole.
	maxHeld = 256 << 20
)

// An Archive is an open ZIP file. It keeps its first error, so that a reader can go on as if a part were empty, and
// the caller asks Err at the end.
type Archive struct {
	*zip.Reader
	// parts has the files by their names in lower case, which is how Office compares them.
	parts    map[string]*zip.File
	unpacked uint64
	err      error
}

// Damaged returns the error for a file that a parser refuses, with only the start of the parser's message.
func Damaged(err error) error { return fmt.Errorf("is damaged or incomplete (%.200s)", err.Error()) }

// ErrEncrypted is the error for any document that needs a password.
var ErrEncrypted = errors.New("is encrypted with a password; the person can save a copy without one")

// Open reads the directory of an archive.
func Open(data []byte) (*Archive, error) {
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, Damaged(err)
	}
	a := &Archive{Reader: reader, parts: map[string]*zip.File{}}
	for _, file := range reader.File {
		a.parts[key(file.Name)] = file
	}
	return a, nil
}

func key(name string) string { return strings.ToLower(strings.ReplaceAll(name, `\`, "/")) }

// Err returns the first error of any read.
func (a *Archive) Err() error { return a.err }

// Fail records that the archive is damaged, unless it has an error already.
func (a *Archive) Fail(err error) { a.err = cmp.Or(a.err, Damaged(err)) }

// Has reports whether there is a part of this name.
func (a *Archive) Has(name string) bool { return a.parts[key(name)] != nil }

// Size returns the bytes that a part unpacks to, or zero if it is missing.
func (a *Archive) Size(name string) uint64 {
	if !a.Has(name) {
		return 0
	}
	return a.parts[key(name)].UncompressedSize64
}

// open returns a part's content, or nil after an error. It goes by the declared size, to which package zip holds it.
func (a *Archive) open(name string, limit uint64) io.ReadCloser {
	if !a.Has(name) {
		a.Fail(fmt.Errorf("it lacks %s", name))
	}
	a.unpacked += min(a.Size(name), maxUnpacked+1) // The cap keeps the sum from overflowing.
	if a.unpacked > maxUnpacked {
		limit = maxUnpacked
	}
	if a.err == nil && (a.Size(name) > limit || a.unpacked > maxUnpacked) {
		a.err = fmt.Errorf("unpacks to more than the limit of %d MB", limit>>20)
	}
	if a.err != nil {
		return nil
	}
	content, err := a.parts[key(name)].Open()
	if err != nil {
		a.Fail(err)
		return nil
	}
	return content
}

// Bytes returns a part's content.
func (a *Archive) Bytes(name string) []byte {
	content := a.open(name, maxHeld)
	if content == nil {
		return nil
	}
	defer content.Close()
	var data bytes.Buffer
	data.Grow(int(a.Size(name)) + bytes.MinRead)
	if _, err := data.ReadFrom(content); err != nil {
		a.Fail(err)
	}
	return data.Bytes()
}

// Walk is xmltree.Walk for a part.
func (a *Archive) Walk(name string, choose func(*xmltree.Node) xmltree.Step) iter.Seq[*xmltree.Node] {
	return func(yield func(*xmltree.Node) bool) {
		content := a.open(name, maxUnpacked)
		if content == nil {
			return
		}
		defer content.Close()
		for n, err := range xmltree.Walk(asUTF8(content), choose) {
			if err != nil {
				a.Fail(err)
			} else if !yield(n) {
				return
			}
		}
	}
}

// asUTF8 converts XML that starts with a byte order mark.
func asUTF8(xml io.Reader) io.Reader {
	return transform.NewReader(xml, unicode.BOMOverride(transform.Nop))
}

// A Part is an XML file of an archive. Its methods accept a nil Part, as one that is empty.
type Part struct {
	Archive *Archive
	Name    string
	// XML is the part's content in UTF-8, in which the offsets of its nodes count.
	XML []byte

	root     *xmltree.Node
	links    []Link
	linkByID map[string]Link
}

// Part returns a part, of which nothing has been read yet.
func (a *Archive) Part(name string) *Part { return &Part{Archive: a, Name: name} }

// Root returns the part's outermost element, and parses the part if need be.
func (p *Part) Root() *xmltree.Node {
	if p == nil {
		return nil
	}
	if p.root == nil && p.Archive.err == nil {
		var err error
		p.XML, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), p.Archive.Bytes(p.Name))
		if err == nil {
			p.root, err = xmltree.Parse(bytes.NewReader(p.XML))
		}
		if err != nil {
			p.Archive.Fail(err)
		}
	}
	return p.root
}
