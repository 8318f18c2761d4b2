package outline

import (
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// Signature returns the line of a file that declares the symbol, cut to a length for lists. If the name is not on that
// line, it returns the symbol's kind and name.
func (s Symbol) Signature(file *textfile.Lines) string {
	const maxLength = 200
	line := reply.Clip(strings.TrimSpace(file.Line(file.Number(s.At))), maxLength)
	if strings.Contains(line, s.Name) {
		return strings.TrimRight(line, " {:")
	}
	return s.Kind + " " + s.Name
}
