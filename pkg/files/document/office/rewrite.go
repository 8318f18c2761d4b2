package office

import (
	"errors"
	"io"
	"regexp"

	"github.com/klauspost/compress/zip"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// Application is the program that a file which Drawbridge has made names as its maker. Word, Excel and LibreOffice
// put their own names there when they save it.
const Application = "Drawbridge"

// IsOwn reports whether Drawbridge has made the file.
func (a *Archive) IsOwn() bool {
	return a.Part("").First("extended-properties").Root().Child("Application").Content() == Application
}

// A Rewrite collects the changes to an archive's parts.
type Rewrite struct {
	archive *Archive
	// These are by the parts' keys.
	parts   map[string]*Part
	splices map[string][]xmltree.Splice
	removed map[string]bool
}

// Rewrite starts a changed copy of the archive. It refuses one that is signed, since any change breaks the signature.
func (a *Archive) Rewrite() (*Rewrite, error) {
	if a.Part("").First("origin") != nil {
		return nil, errors.New("is digitally signed, and a change would break the signature")
	}
	return &Rewrite{
		archive: a,
		parts:   map[string]*Part{},
		splices: map[string][]xmltree.Splice{},
		removed: map[string]bool{},
	}, nil
}

// Change adds splices to a part that has been parsed.
func (r *Rewrite) Change(part *Part, splices ...xmltree.Splice) {
	r.parts[key(part.Name)] = part
	r.splices[key(part.Name)] = append(r.splices[key(part.Name)], splices...)
}

// IsEmpty reports whether nothing has been changed.
func (r *Rewrite) IsEmpty() bool { return len(r.parts) == 0 }

// RemoveLinked removes the parts to which owner has links of a kind, and what refers to them.
func (r *Rewrite) RemoveLinked(owner *Part, kind string) {
	for _, part := range owner.Linked(kind) {
		r.removed[key(part.Name)] = true
	}
	links, types := owner.LinksPart(), r.archive.Part("[Content_Types].xml")
	for _, link := range links.Root().All() {
		if owner.Link(link.Attr("Id")).Kind == kind {
			r.Change(links, link.Replace(""))
		}
	}
	for override := range types.Root().Each("Override") {
		if name := override.Attr("PartName"); name != "" && r.removed[key(name[1:])] {
			r.Change(types, override.Replace(""))
		}
	}
}

// wideEncoding finds where a part says that it is in UTF-16. A changed part is written in UTF-8.
var wideEncoding = regexp.MustCompile(`(?i)^(<\?xml[^>]*encoding=.)utf-16`)

// Save writes the changed archive. The other parts are copied as they are stored.
func (r *Rewrite) Save(w io.Writer) error {
	if err := r.archive.Err(); err != nil {
		return err
	}
	out := zip.NewWriter(w)
	for _, file := range r.archive.File {
		var err error
		switch name := key(file.Name); {
		case r.parts[name] != nil:
			err = r.saveChanged(out, file)
		case !r.removed[name]:
			err = out.Copy(file)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(out.SetComment(r.archive.Comment), out.Close())
}

// saveChanged writes a part with its splices made.
func (r *Rewrite) saveChanged(out *zip.Writer, file *zip.File) error {
	data, err := xmltree.Apply(r.parts[key(file.Name)].XML, r.splices[key(file.Name)])
	if err != nil {
		return errors.New("cannot be changed so: " + err.Error())
	}
	content, err := out.CreateHeader(&zip.FileHeader{Name: file.Name, Method: zip.Deflate, Modified: file.Modified})
	if err != nil {
		return err
	}
	_, err = content.Write(wideEncoding.ReplaceAll(data, []byte("${1}UTF-8")))
	return err
}
