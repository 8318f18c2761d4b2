package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// An Encoding is how a file stores its text.
type Encoding struct {
	Name string
	BOM  string            // The byte order mark that starts the file, if it has one.
	wide encoding.Encoding // It is nil unless the encoding is UTF-16, or Foreign.
}

// These are the encodings without a byte order mark. Legacy stands for every single-byte encoding: it maps each byte
// to one character and back, so all bytes survive an edit whatever the real code page is.
var (
	UTF8   = Encoding{Name: "UTF-8"}
	Legacy = Encoding{Name: "Windows-1252"}
)

// Foreign returns an encoding that cannot be told from a file's bytes, and that the caller has named.
func Foreign(name string, codec encoding.Encoding) Encoding { return Encoding{Name: name, wide: codec} }

var encodingsWithBOM = []Encoding{
	{Name: "UTF-8 with BOM", BOM: "\xEF\xBB\xBF"},
	{Name: "UTF-16LE", BOM: "\xFF\xFE", wide: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{Name: "UTF-16BE", BOM: "\xFE\xFF", wide: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// ErrBinary reports data that is not text.
var ErrBinary = errors.New("is a binary file")

// DetectStart is like Detect for the first bytes of a file. isCut says that more follow, so that the last character
// may be incomplete.
func DetectStart(start []byte, isCut bool) (Encoding, error) {
	if isCut {
		start = reply.Prefix(start, max(len(start)-utf8.UTFMax, 0))
	}
	return Detect(start)
}

// EncodingOfBOM returns the encoding that a file's byte order mark names, or UTF8 if it has none.
func EncodingOfBOM(data []byte) Encoding {
	for _, candidate := range encodingsWithBOM {
		if bytes.HasPrefix(data, []byte(candidate.BOM)) {
			return candidate
		}
	}
	return UTF8
}

// Detect returns the encoding of a file's bytes, with ErrBinary if they are not text.
func Detect(data []byte) (Encoding, error) {
	found := EncodingOfBOM(data)
	if found == UTF8 && IsLegacy(data) {
		found = Legacy
	}
	if found.isBinary(data) {
		return found, ErrBinary
	}
	return found, nil
}

// isBinary reports whether data, read in this encoding, holds something that text does not.
func (e Encoding) isBinary(data []byte) bool {
	if e.IsWide() {
		for i := 0; i+1 < len(data); i += 2 {
			if data[i] == 0 && data[i+1] == 0 {
				return true
			}
		}
		return false
	}
	if bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("%PDF-")) {
		return true
	}
	return e == Legacy && slices.ContainsFunc(data, isBinaryControl)
}

// isBinaryControl reports whether b is a control byte that text does not hold. Text may hold those from bell to
// carriage return, DOS's end mark, and escape.
func isBinaryControl(b byte) bool { return b < ' ' && (b < '\a' || b > '\r') && b != 0x1A && b != 0x1B }

// IsLegacy reports whether data is single-byte text, which it takes to be so if there are more invalid bytes than
// multi-byte characters. UTF-8 with a stray byte or two is thus still UTF-8.
func IsLegacy(data []byte) bool {
	if utf8.Valid(data) {
		return false
	}
	var invalid, multiByte int
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			multiByte++
		} else if r == utf8.RuneError {
			invalid++
		}
		data = data[size:]
	}
	return invalid > multiByte
}

// IsWide reports whether this is UTF-16 or Foreign, so that its bytes must be converted before lines can be found.
func (e Encoding) IsWide() bool { return e.wide != nil }

// Widen returns a reader that turns r's text into UTF-8, if the encoding IsWide. Otherwise it returns r itself.
func (e Encoding) Widen(r io.Reader) io.Reader {
	if e.IsWide() {
		return e.wide.NewDecoder().Reader(r)
	}
	return r
}

// Decode returns the text and the encoding of a whole file. It fails unless Encode would restore the same bytes.
func Decode(data []byte) (string, Encoding, error) {
	return decode(data, func(body []byte) string { return string(body) })
}

// DecodeShared is like Decode, but does not copy UTF-8 text. The caller must never change data afterwards.
func DecodeShared(data []byte) (string, Encoding, error) {
	return decode(data, func(body []byte) string { return unsafe.String(unsafe.SliceData(body), len(body)) })
}

// decode implements Decode and DecodeShared, which differ in how asString makes a string of UTF-8 bytes.
func decode(data []byte, asString func(body []byte) string) (string, Encoding, error) {
	found, err := Detect(data)
	if err != nil {
		return "", found, err
	}
	switch body := data[len(found.BOM):]; {
	case found == Legacy:
		return DecodeLegacy(body), found, nil
	case !found.IsWide():
		return asString(body), found, nil
	}
	text, err := found.Decode(data)
	return text, found, err
}

// Decode returns the text of a whole file in this encoding. It fails unless Encode would restore the same bytes.
func (e Encoding) Decode(data []byte) (string, error) {
	body := data[len(e.BOM):]
	if !e.IsWide() {
		return string(body), nil
	}
	decoded, err := e.wide.NewDecoder().Bytes(body)
	// UTF-16 has one spelling for each character, so only damage can keep its bytes from coming back.
	if err == nil && (e.BOM == "" || bytes.ContainsRune(decoded, utf8.RuneError)) {
		if again, _ := e.Encode(string(decoded)); !bytes.Equal(again, data) {
			err = fmt.Errorf("is damaged %s, or in another encoding, and a change would damage it further", e.Name)
		}
	}
	return string(decoded), err
}

// DecodeLegacy returns Windows-1252 data as UTF-8. The five unused bytes become the control characters of their number.
func DecodeLegacy(data []byte) string {
	var decoded strings.Builder
	decoded.Grow(len(data))
	for _, b := range data {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		decoded.WriteRune(r)
	}
	return decoded.String()
}

// Encode returns the bytes of a file that holds text. It fails if the encoding lacks one of the text's characters.
func (e Encoding) Encode(text string) ([]byte, error) {
	data := append(make([]byte, 0, len(e.BOM)+len(text)), e.BOM...)
	switch {
	case e.IsWide():
		body, err := e.wide.NewEncoder().String(text)
		if err != nil {
			return nil, fmt.Errorf("is in %s, which lacks one of the new characters", e.Name)
		}
		return append(data, body...), nil
	case e != Legacy:
		return append(data, text...), nil
	}
	for _, r := range text {
		b, known := charmap.Windows1252.EncodeRune(r)
		isUnusedByte := r < 0xA0 && charmap.Windows1252.DecodeByte(byte(r)) == utf8.RuneError
		if isUnusedByte {
			b, known = byte(r), true
		}
		if !known {
			return nil, fmt.Errorf("is not UTF-8, and is read as single-byte text (%s), which has no %#U; its real "+
				"encoding may be another, which encoding names, as in shift_jis or windows-1250", e.Name, r)
		}
		data = append(data, b)
	}
	return data, nil
}
