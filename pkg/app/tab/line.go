package tab

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// A Line is one element or text of a snapshot.
type Line struct {
	// Depth is the number of lines that it lies within.
	Depth int
	// The value of a field whose label names a secret is masked. Other secrets are the caller's to mask.
	Role, Name, Value string

	number int    // the page script's
	states string // words, each after a space
	ref    int64  // zero if it cannot be used
}

// lineFrom parses one of the page script's rows.
func lineFrom(row gjson.Result) Line {
	var fields [6]gjson.Result
	for i, field := range row.ForEach {
		fields[int(i.Num)] = field
	}
	line := Line{
		Depth:  int(fields[0].Num),
		number: int(fields[1].Num),
		Role:   fields[2].Str,
		Name:   fields[3].Str,
		Value:  fields[4].Str,
		states: fields[5].Str,
	}
	if line.Value != "" {
		label := strings.ReplaceAll(strings.TrimRight(line.Name, ":* "), " ", "_")
		if redact.IsSecret(label, line.Value) {
			line.Value = redact.Mask
		}
	}
	return line
}

// String returns the line as a reply shows it, such as: textbox "Name" = "Ada" required [e3].
func (l Line) String() string {
	const maxIndent = 30
	text := make([]byte, 0, 128)
	text = append(text, strings.Repeat(" ", min(l.Depth, maxIndent))...)
	text = append(text, l.Role...)
	if l.Name != "" {
		text = appendQuoted(append(text, ' '), l.Name)
	}
	if l.Value == redact.Mask {
		text = append(text, " = "+redact.Mask...)
	} else if l.Value != "" {
		text = appendQuoted(append(text, " = "...), l.Value)
	}
	text = append(text, l.states...)
	if l.ref != 0 {
		text = append(strconv.AppendInt(append(text, " [e"...), l.ref, 10), ']')
	}
	return string(text)
}

// appendQuoted appends a name or a value in quotes, and cuts a long one.
func appendQuoted(line []byte, text string) []byte {
	const maxQuoted = 1000
	if len(text) > maxQuoted {
		text = redact.Clip(text, maxQuoted)
	}
	return strconv.AppendQuote(line, text)
}
