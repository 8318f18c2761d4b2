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
	BOM  string
	wide encoding.Encoding // nil unless UTF-16
}

// The encodings without a byte order mark. Legacy stands for every single-byte
// one: each byte maps to one character and back, so all survive an edit.
var (
	UTF8   = Encoding{Name: "UTF-8"}
	Legacy = Encoding{Name: "Windows-1252"}
)

var marked = []Encoding{
	{Name: "UTF-8 with BOM", BOM: "\xEF\xBB\xBF"},
	{Name: "UTF-16LE", BOM: "\xFF\xFE", wide: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{Name: "UTF-16BE", BOM: "\xFE\xFF", wide: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// ErrBinary reports data that is not text.
var ErrBinary = errors.New("is a binary file")

// DetectStart is Detect for the start of a file, whose last character may be cut.
func DetectStart(start []byte, isCut bool) (Encoding, error) {
	if isCut {
		start = reply.Prefix(start, max(len(start)-utf8.UTFMax, 0))
	}
	return Detect(start)
}

// ByMark gives the encoding that a file's byte order mark names, or UTF8 if it has none.
func ByMark(data []byte) Encoding {
	if i := slices.IndexFunc(marked, func(e Encoding) bool { return bytes.HasPrefix(data, []byte(e.BOM)) }); i >= 0 {
		return marked[i]
	}
	return UTF8
}

// Detect tells the encoding of a file's bytes.
func Detect(data []byte) (Encoding, error) {
	found := ByMark(data)
	if found == UTF8 && IsLegacy(data) {
		found = Legacy
	}
	if found.IsWide() {
		for i := 0; i+1 < len(data); i += 2 {
			if data[i]|data[i+1] == 0 {
				return found, ErrBinary
			}
		}
		return found, nil
	}
	if bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("%PDF-")) ||
		(found == Legacy && slices.ContainsFunc(data, isControl)) {
		return found, ErrBinary
	}
	return found, nil
}

// isControl is false for the control bytes that text holds: bell to carriage return, DOS's end mark and escape.
func isControl(b byte) bool { return b < ' ' && (b < '\a' || b > '\r') && b != 0x1A && b != 0x1B }

// IsLegacy tells single-byte text from UTF-8, which may hold a stray byte or two.
func IsLegacy(data []byte) bool {
	if utf8.Valid(data) {
		return false
	}
	lead := 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			lead--
		} else if r == utf8.RuneError {
			lead++
		}
		data = data[size:]
	}
	return lead > 0
}

// IsWide reports whether this is UTF-16.
func (e Encoding) IsWide() bool { return e.wide != nil }

// Widen turns UTF-16 into UTF-8 as it is read, and passes anything else through.
func (e Encoding) Widen(r io.Reader) io.Reader {
	if e.IsWide() {
		return e.wide.NewDecoder().Reader(r)
	}
	return r
}

// Decode gives the text of a whole file, such that Encode gives the same bytes back.
func Decode(data []byte) (string, Encoding, error) {
	return decode(data, func(body []byte) string { return string(body) })
}

// DecodeShared is Decode without a copy of UTF-8 text. The caller must never change data afterwards.
func DecodeShared(data []byte) (string, Encoding, error) {
	return decode(data, func(body []byte) string { return unsafe.String(unsafe.SliceData(body), len(body)) })
}

func decode(data []byte, asString func(body []byte) string) (string, Encoding, error) {
	found, err := Detect(data)
	if err != nil {
		return "", found, err
	}
	body := data[len(found.BOM):]
	if found == Legacy {
		return DecodeLegacy(body), found, nil
	}
	if !found.IsWide() {
		return asString(body), found, nil
	}
	decoded, err := found.wide.NewDecoder().Bytes(body)
	if err == nil && bytes.ContainsRune(decoded, utf8.RuneError) {
		if again, _ := found.Encode(string(decoded)); !bytes.Equal(again, data) {
			err = fmt.Errorf("is damaged %s, which a change would damage further", found.Name)
		}
	}
	return string(decoded), found, err
}

// DecodeLegacy reads Windows-1252. Its five unused bytes become the control characters of the same number.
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

// Encode gives the bytes of a file that holds text.
func (e Encoding) Encode(text string) ([]byte, error) {
	data := append(make([]byte, 0, len(e.BOM)+len(text)), e.BOM...)
	switch {
	case e.IsWide():
		body, err := e.wide.NewEncoder().String(text)
		return append(data, body...), err
	case e != Legacy:
		return append(data, text...), nil
	}
	for _, r := range text {
		b, known := charmap.Windows1252.EncodeRune(r)
		if unused := r < 0xA0 && charmap.Windows1252.DecodeByte(byte(r)) == utf8.RuneError; unused {
			b, known = byte(r), true
		}
		if !known {
			return nil, fmt.Errorf("is not UTF-8, and is read as single-byte text (%s), which has no %#U; its real "+
				"encoding may be another, so keep to ASCII, or the person can convert it in an editor", e.Name, r)
		}
		data = append(data, b)
	}
	return data, nil
}
