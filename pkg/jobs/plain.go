package jobs

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
)

var (
	controlCodes = text.LazyPattern(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_^][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])?`)
	// overwritten is what a terminal no longer shows, such as the earlier states of a progress bar.
	overwritten = text.LazyPattern(`[^\n]*\r([^\r\n])|\r`)
)

// Plain gives output as text, without colour codes.
func Plain(data []byte, fromTerminal bool) string {
	shown := decode(data)
	if strings.Contains(shown, "\x1b") {
		shown = controlCodes().ReplaceAllString(shown, "")
	}
	if fromTerminal {
		shown = overwritten().ReplaceAllString(shown, "$1")
	}
	return shown
}

// decode goes line by line, since the programs of one command need not agree: some of Windows' print UTF-16, and some the console's code page.
func decode(data []byte) string {
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return string(data)
	}
	var shown strings.Builder
	for len(data) > 0 {
		end := wideLine(data)
		if end > 0 {
			line, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data[:end])
			shown.Write(line)
		} else if line := data[:lineLength(data)]; text.IsLegacy(line) {
			end = len(line)
			shown.WriteString(decodeCodePage(line))
		} else {
			end = len(line)
			shown.WriteString(strings.ToValidUTF8(string(line), "\uFFFD"))
		}
		data = data[end:]
	}
	return strings.ReplaceAll(shown.String(), "\x00", "␀")
}

func lineLength(data []byte) int {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1
	}
	return len(data)
}

// wideLine gives the length of the first line if that is UTF-16LE, or zero.
func wideLine(data []byte) int {
	const fewestUnended, longestUnsure = 4, 2 << 10
	latin := 0
	for i := 0; i+1 < len(data); i += 2 {
		low, high := data[i], data[i+1]
		switch {
		case low == '\n' && high == 0:
			return i + 2
		case low == 0 && high == 0, (low == '\n' || high == '\n') && latin == 0 && utf8.Valid(data[:i]), i > longestUnsure && latin < i/4:
			return 0
		case high == 0:
			latin++
		}
	}
	if len(data)%2 == 0 && latin >= fewestUnended && latin >= len(data)/2*3/4 {
		return len(data)
	}
	return 0
}
