// Package termtext turns what a program has printed into plain text. Start at Plain.
package termtext

import (
	"bytes"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

var (
	// controlCodes matches a terminal's escape sequences, such as those for colour.
	controlCodes = lazy.Regexp(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_^][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])?`)
	// cursorMoves matches the codes that Windows' console sends in place of spaces and of a line break.
	cursorMoves = lazy.Regexp(`\x1b\[(\d{0,3}C|\d+;1H)`)
	// overwritten is what a terminal no longer shows, such as the earlier states of a progress bar.
	overwritten = lazy.Regexp(`[^\n]*\r([^\r\n])|\r`)
)

// Plain returns output as text, without colour codes.
func Plain(data []byte, fromTerminal bool) string {
	shown := decode(data)
	if strings.Contains(shown, "\x1b") {
		if fromTerminal {
			shown = cursorMoves().ReplaceAllStringFunc(shown, spaceFor)
		}
		shown = controlCodes().ReplaceAllString(shown, "")
	}
	if fromTerminal {
		shown = overwritten().ReplaceAllString(shown, "$1")
	}
	return shown
}

// spaceFor returns the white space that one of cursorMoves stands for.
func spaceFor(move string) string {
	digits, isForward := strings.CutSuffix(move[len("\x1b["):], "C")
	if !isForward {
		return "\n"
	}
	columns, _ := strconv.Atoi(digits)
	return strings.Repeat(" ", max(columns, 1))
}

// decode returns output as UTF-8. It goes line by line, since the programs of one command need not agree: some of
// Windows' print UTF-16, and some the console's code page.
func decode(data []byte) string {
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return string(data)
	}
	var shown strings.Builder
	for isWide := false; len(data) > 0; {
		end := wideLine(data, isWide)
		isWide = end > 0
		if isWide {
			line, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data[:end])
			shown.Write(line)
		} else {
			end = lineLength(data)
			shown.WriteString(decodeNarrow(data[:end]))
		}
		data = data[end:]
	}
	return strings.ReplaceAll(shown.String(), "\x00", "␀")
}

// decodeNarrow decodes a line that is in UTF-8, perhaps damaged, or in a single-byte code page.
func decodeNarrow(line []byte) string {
	if textfile.IsLegacy(line) {
		return decodeCodePage(line)
	}
	return strings.ToValidUTF8(string(line), "\uFFFD")
}

// lineLength returns the length of the first line, with its newline.
func lineLength(data []byte) int {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1
	}
	return len(data)
}

// wideLine returns the length of the first line if that is UTF-16LE, or zero. Plain text with NULs between its parts is
// not. afterWide says that the line before was UTF-16LE.
func wideLine(data []byte, afterWide bool) int {
	const maxUnsure = 2 << 10
	latin := 0 // how many units have a zero high byte, as Latin letters do
	end := 0
	for ended := false; !ended && end+1 < len(data); end += 2 {
		low, high := data[end], data[end+1]
		ended = low == '\n' && high == 0
		isNUL := low == 0 && high == 0
		endsNarrowLine := !ended && latin == 0 && (low == '\n' || high == '\n') && utf8.Valid(data[:end])
		isUnlikely := end > maxUnsure && latin < end/4
		if isNUL || endsNarrowLine || isUnlikely {
			return 0
		}
		if high == 0 {
			latin++
		}
	}
	line := data[:end]
	isWhole := bytes.HasSuffix(line, []byte("\n\x00"))
	if !isWhole && end < len(data) {
		return 0
	}
	isMostlyLatin := latin > 1 && latin >= end/2*2/3
	if afterWide || (latin > 1 && !utf8.Valid(line)) || (isMostlyLatin && (isWhole || runtime.GOOS == "windows")) {
		return end
	}
	return 0
}
