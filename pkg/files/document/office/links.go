package office

import (
	"net/url"
	"path"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A Link is a relationship, by which a part of an Office file names another part or an address.
type Link struct {
	// Kind is the end of the relationship's type, such as "comments".
	ID, Kind, Target string
	IsExternal       bool
}

// Main returns the part that holds an Office file's document, workbook or presentation, or nil for another archive.
func (a *Archive) Main() *Part {
	if main := a.Part("").First("officeDocument"); main != nil {
		return main
	}
	if a.Has("word/document.xml") {
		return a.Part("word/document.xml")
	}
	return nil
}

// RootName returns the name of the part's outermost element. It reads only the start of the part.
func (p *Part) RootName() (name string) {
	for range p.Archive.Walk(p.Name, func(n *xmltree.Node) xmltree.Step {
		if n.Parent != nil {
			return xmltree.Peek
		}
		name = n.Name
		return xmltree.Enter
	}) {
		break
	}
	return name
}

// LinksPart returns the part that holds p's links. It may be missing from the archive.
func (p *Part) LinksPart() *Part {
	folder, name := path.Split(p.Name)
	return p.Archive.Part(folder + "_rels/" + name + ".rels")
}

// Links returns the part's links, in order.
func (p *Part) Links() []Link {
	if p == nil {
		return nil
	}
	if p.links != nil {
		return p.links
	}
	p.links, p.linkByID = []Link{}, map[string]Link{}
	if list := p.LinksPart(); p.Archive.Has(list.Name) {
		for n := range list.Root().Each("Relationship") {
			link := Link{ID: n.Attr("Id"), Kind: path.Base(n.Attr("Type")), Target: n.Attr("Target")}
			link.IsExternal = n.Attr("TargetMode") == "External"
			p.links, p.linkByID[link.ID] = append(p.links, link), link
		}
	}
	return p.links
}

// Link returns the link that has an id, or the zero Link.
func (p *Part) Link(id string) Link {
	if p.Links() == nil {
		return Link{}
	}
	return p.linkByID[id]
}

// Address returns where the link of an id leads, if that is outside the file.
func (p *Part) Address(id string) string {
	if link := p.Link(id); link.IsExternal {
		return link.Target
	}
	return ""
}

// Follow returns the part to which the link of an id leads, or nil.
func (p *Part) Follow(id string) *Part {
	link := p.Link(id)
	if link.Target == "" || link.IsExternal {
		return nil
	}
	return p.Beside(link.Target)
}

// Beside returns the part that an address in p names, or nil if there is none.
func (p *Part) Beside(address string) *Part {
	name := path.Join(path.Dir(p.Name), address)
	if strings.HasPrefix(address, "/") {
		name = path.Clean(address)[1:]
	}
	if decoded, err := url.PathUnescape(name); err == nil && !p.Archive.Has(name) {
		name = decoded
	}
	if !p.Archive.Has(name) {
		return nil
	}
	return p.Archive.Part(name)
}

// Linked returns the parts to which p has links of a kind.
func (p *Part) Linked(kind string) (parts []*Part) {
	for _, link := range p.Links() {
		if link.Kind != kind {
			continue
		}
		if part := p.Follow(link.ID); part != nil {
			parts = append(parts, part)
		}
	}
	return parts
}

// First returns the first of the parts that Linked returns, or nil.
func (p *Part) First(kind string) *Part {
	if parts := p.Linked(kind); parts != nil {
		return parts[0]
	}
	return nil
}
