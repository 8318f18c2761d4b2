//go:build unix

package termtext

import (
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// decodeCodePage decodes a line that is not UTF-8. There is no console to ask here, so it guesses as read_file does.
func decodeCodePage(line []byte) string { return textfile.DecodeLegacy(line) }
