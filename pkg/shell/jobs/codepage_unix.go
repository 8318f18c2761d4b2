//go:build unix

package jobs

import (
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// decodeCodePage has no console to ask here, so it reads such bytes as read_file does.
func decodeCodePage(line []byte) string { return textfile.DecodeLegacy(line) }
