package notebook

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/termtext"
)

// An output keeps this many lines at each end, of this many bytes.
const keptLines, maxOutputLine = 10, 300

// A View is a notebook as lines of text: each cell under a heading, with its outputs cut short. Lines count from 1.
type View struct {
	lines    []string
	isSource []bool
	Images   []Image
}

// An Image is a plot or an attachment, for which one line of a View stands.
type Image struct {
	Line int
	data gjson.Result
}

// Base64 returns the image's file in base64, perhaps with line breaks.
func (i Image) Base64() string { return joined(i.data) }

// String returns all the lines.
func (v *View) String() string { return strings.Join(v.lines, "\n") + "\n" }

// IsSource reports whether a line is a cell's own text, and no heading or output.
func (v *View) IsSource(line int) bool { return line <= len(v.isSource) && v.isSource[line-1] }

func (v *View) add(line string, isSource bool) {
	v.lines, v.isSource = append(v.lines, line), append(v.isSource, isSource)
}

// View returns the notebook for a reader.
func (n *Notebook) View() *View {
	v := &View{}
	if n.cells == nil {
		v.add("[no cells]", false)
	}
	for i, cell := range n.cells {
		v.add(fmt.Sprintf("[cell %d, %s]", i+1, cell.Get("cell_type").Str), false)
		for line := range strings.Lines(joined(cell.Get("source"))) {
			v.add(strings.TrimRight(line, "\r\n"), true)
		}
		for _, bundle := range cell.Get("attachments").ForEach {
			v.addBundle(bundle)
		}
		v.addOutputs(cell.Get("outputs").Array())
	}
	return v
}

// addOutputs adds a cell's outputs. A loop can make thousands, so only the first and the last are shown.
func (v *View) addOutputs(outputs []gjson.Result) {
	const keptOutputs = 15
	var printed strings.Builder // Jupyter splits one stream into many outputs.
	flush := func() {
		v.addText("output", printed.String())
		printed.Reset()
	}
	for i, output := range outputs {
		kind := output.Get("output_type").Str
		switch {
		case kind == "stream":
			printed.WriteString(joined(output.Get("text")))
		case i > keptOutputs && i < len(outputs)-keptOutputs:
		case i == keptOutputs && i < len(outputs)-keptOutputs:
			v.add("[outputs are left out here; as=source has them]", false)
		case kind == "error":
			flush()
			var lines []string
			for _, line := range output.Get("traceback").Array() {
				lines = append(lines, line.Str)
			}
			v.addText("error", cmp.Or(strings.Join(lines, "\n"), output.Get("ename").Str+": "+output.Get("evalue").Str))
		default:
			flush()
			v.addBundle(output.Get("data"))
		}
	}
	flush()
}

// addBundle adds the best of the forms in which one result is stored: an image, or else text.
func (v *View) addBundle(bundle gjson.Result) {
	for _, kind := range []string{"image/png", "image/jpeg", "image/gif", "image/webp"} {
		if data := bundle.Get(kind); data.Exists() {
			v.add("[image]", false)
			v.Images = append(v.Images, Image{Line: len(v.lines), data: data})
			return
		}
	}
	text := cmp.Or(
		joined(bundle.Get("text/markdown")),
		joined(bundle.Get("text/latex")),
		joined(bundle.Get("text/plain")),
	)
	v.addText("output", text)
	// Text such as <Figure> only names the object, so the reader must learn of the other forms.
	if text != "" && !strings.HasPrefix(text, "<") {
		return
	}
	for kind := range bundle.ForEach {
		if kind.Str != "text/plain" {
			v.add("[output as "+reply.Clip(reply.Printable(kind.Str), 80)+", which as=source has]", false)
		}
	}
}

// addText adds the start and the end of what was printed, under a heading.
func (v *View) addText(heading, text string) {
	if text = strings.TrimRight(text, "\r\n"); text == "" {
		return
	}
	v.add("["+heading+"]", false)
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		if leftOut := len(lines) - 2*keptLines; i == keptLines && leftOut > 1 {
			v.add(fmt.Sprintf("[%d lines are left out; as=source has them]", leftOut), false)
			i += leftOut
		}
		line := strings.TrimRight(lines[i], "\r")
		// A progress bar's last state counts.
		line = reply.Prefix(line[strings.LastIndexByte(line, '\r')+1:], 10*maxOutputLine)
		v.add(reply.Clip(termtext.Plain([]byte(line), false), maxOutputLine), false)
	}
}
