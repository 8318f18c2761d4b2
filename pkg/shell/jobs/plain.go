package jobs

import (
	"bytes"
	"runtime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

var (
	controlCodes = lazy.Regexp(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_^][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])?`)
	// overwritten is what a terminal no longer shows, such as the earlier states of a progress bar.
	overwritten = lazy.Regexp(`[^\n]*\r([^\r\n])|\r`)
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
	for wasWide := false; len(data) > 0; {
		end := wideLine(data, wasWide)
		if wasWide = end > 0; wasWide {
			line, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data[:end])
			shown.Write(line)
		} else if line := data[:lineLength(data)]; textfile.IsLegacy(line) {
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

// wideLine gives the length of the first line if that is UTF-16LE, or zero. Plain text with NULs between its parts is not.
func wideLine(data []byte, afterWide bool) int {
	const longestUnsure = 2 << 10
	latin, end := 0, 0
	for ended := false; !ended && end+1 < len(data); end += 2 {
		low, high := data[end], data[end+1]
		if ended = low == '\n' &&
			high == 0; (low == 0 && high == 0) || (!ended && latin == 0 && (low == '\n' || high == '\n') && utf8.Valid(data[:end])) ||
			(end > longestUnsure && latin < end/4) {
			return 0
		}
		if high == 0 {
			latin++
		}
	}
	line := data[:end]
	isWhole, isLatin := bytes.HasSuffix(line, []byte("\n\x00")), latin > 1 && latin >= end/2*2/3
	if (isWhole || end == len(data)) &&
		(afterWide || (latin > 1 && !utf8.Valid(line)) || (isLatin && (isWhole || runtime.GOOS == "windows"))) {
		return end
	}
	return 0
}
