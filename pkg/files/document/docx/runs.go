package docx

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// A spot is an offset in the text of one of a run's elements.
type spot struct {
	element *xmltree.Node
	offset  int
}

// An insertion is a new text, with the XML of its run's properties.
type insertion struct{ text, properties string }

// A runChange is all that is done to one run.
type runChange struct {
	part *office.Part
	// deleted has the spots at which a deleted character starts.
	deleted  map[spot]bool
	inserted map[spot][]insertion
}

func runOf(element *xmltree.Node) *xmltree.Node { return element.Inside("r") }

// propertiesOf returns the XML of the properties of the run that holds an element.
func propertiesOf(part *office.Part, element *xmltree.Node) string {
	return withoutChildren(part, runOf(element).Child("rPr"), "rPrChange")
}

// checkChangeable refuses an element of which the file holds a second copy, which Word would go on showing.
func checkChangeable(n *xmltree.Node) error {
	if n.Inside("txbxContent") != nil || n.Inside("AlternateContent") != nil {
		return errors.New("the text is in a text box, which only Word can change")
	}
	for control := n.Inside("sdt"); control != nil; control = control.Inside("sdt") {
		if control.Child("sdtPr", "dataBinding") != nil {
			return errors.New("the text is a copy of a property or a field of the document, which only Word can change")
		}
		if strings.Contains(strings.ToLower(control.Child("sdtPr", "lock").Attr("val")), "content") {
			return errors.New("the text is locked")
		}
	}
	return nil
}

// changeOf returns the change to the run that holds an element.
func (r *reviser) changeOf(part *office.Part, element *xmltree.Node) (*runChange, error) {
	run := runOf(element)
	if r.runs[run] == nil {
		r.runs[run] = &runChange{part: part, deleted: map[spot]bool{}, inserted: map[spot][]insertion{}}
	}
	return r.runs[run], checkChangeable(element)
}

// insert adds a text after a character, or before it.
func (c *runChange) insert(beside character, isAfter bool, added insertion) {
	at := spot{element: beside.piece.Source, offset: beside.offset}
	if isAfter {
		_, size := utf8.DecodeRuneInString(beside.piece.Text[at.offset:])
		at.offset += size
	}
	if added.text != "" {
		c.inserted[at] = append(c.inserted[at], added)
	}
}

// rewriteRuns makes the changes within runs. A field of a form that gets a text no longer shows its prompt.
func (r *reviser) rewriteRuns() {
	prompts := map[*xmltree.Node]bool{}
	for run, change := range r.runs {
		r.rewrite.Change(change.part, run.Replace(r.rewriteRun(run, change)))
		if prompt := run.Inside("sdt").Child("sdtPr", "showingPlcHdr"); prompt != nil && !prompts[prompt] {
			prompts[prompt] = true
			r.rewrite.Change(change.part, prompt.Replace(""))
		}
	}
}

// A fate is what becomes of some of a run's content.
type fate int

const (
	kept fate = iota
	deleted
	inserted
)

// A fragment is content for a run that has one fate and one look. Its text has yet to be added to its XML.
type fragment struct {
	fate       fate
	properties string
	xml        string
	text       []byte
}

// fragments are the runs that one becomes.
type fragments struct {
	list      []*fragment
	prefix    string
	isTracked bool
}

// last returns the fragment to which content of a fate and a look is added. Unless changes are tracked, an insertion is
// like any other text, and what is deleted goes into a fragment that is dropped.
func (f *fragments) last(of fate, properties string) *fragment {
	if !f.isTracked && of == deleted {
		return &fragment{}
	}
	if !f.isTracked {
		of = kept
	}
	if n := len(f.list); n == 0 || f.list[n-1].fate != of || f.list[n-1].properties != properties {
		f.list = append(f.list, &fragment{fate: of, properties: properties})
	}
	return f.list[len(f.list)-1]
}

// addXML adds elements to a fragment, after its text so far.
func (f *fragments) addXML(to *fragment, xml string) {
	name := "t"
	if to.fate == deleted {
		name = "delText"
	}
	to.xml += textElement(f.prefix, name, string(to.text)) + xml
	to.text = nil
}

// rewriteRun returns the XML of the runs that one becomes.
func (r *reviser) rewriteRun(run *xmltree.Node, change *runChange) string {
	f := &fragments{prefix: run.Prefix(), isTracked: r.isOn}
	own := run.Child("rPr").In(change.part.XML)
	addInserted := func(at spot) {
		for _, added := range change.inserted[at] {
			if to := f.last(inserted, added.properties); isPlain(added.text) {
				to.text = append(to.text, added.text...)
			} else {
				f.addXML(to, runContent(f.prefix, added.text))
			}
		}
	}
	fateAt := func(at spot) fate {
		if change.deleted[at] {
			return deleted
		}
		return kept
	}
	for _, element := range run.Children {
		switch element.Name {
		case "rPr":
		case "t":
			for offset, stored := range element.Text {
				at := spot{element: element, offset: offset}
				addInserted(at)
				to := f.last(fateAt(at), own)
				to.text = utf8.AppendRune(to.text, stored)
			}
			addInserted(spot{element: element, offset: len(element.Text)})
		default:
			addInserted(spot{element: element})
			f.addXML(f.last(fateAt(spot{element: element}), own), element.In(change.part.XML))
			for offset := range len(textOf(element)) {
				addInserted(spot{element: element, offset: offset + 1})
			}
		}
	}
	var xml strings.Builder
	for _, part := range f.list {
		f.addXML(part, "")
		xml.WriteString(r.inPlaceOf(run, part.fate, run.Around(part.properties+part.xml)))
	}
	return xml.String()
}

// isPlain reports whether a text needs no element but t.
func isPlain(text string) bool {
	return !strings.Contains(text, "\t") && !strings.Contains(text, markup.Break)
}

// runContent returns the elements for a text that may have tabs and line breaks.
func runContent(prefix, text string) (xml string) {
	for i, line := range strings.Split(text, markup.Break) {
		if i > 0 {
			xml += "<" + prefix + "br/>"
		}
		for j, column := range strings.Split(line, "\t") {
			if j > 0 {
				xml += "<" + prefix + "tab/>"
			}
			xml += textElement(prefix, "t", column)
		}
	}
	return xml
}

func textElement(prefix, name, text string) string {
	if text == "" {
		return ""
	}
	return "<" + prefix + name + ` xml:space="preserve">` + xmltree.Escape(text) + "</" + prefix + name + ">"
}
