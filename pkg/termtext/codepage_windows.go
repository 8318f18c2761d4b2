package termtext

import (
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// decodeCodePage decodes a line, which must not be empty, from the code page that a new console has.
func decodeCodePage(line []byte) string {
	const oemCodePage = 1
	wide := make([]uint16, len(line))
	n, _ := windows.MultiByteToWideChar(oemCodePage, 0, &line[0], int32(len(line)), &wide[0], int32(len(wide)))
	return string(utf16.Decode(wide[:n]))
}
