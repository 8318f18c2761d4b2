package files

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// encodingOf returns the encoding that a WHATWG label names, for a file that starts with some bytes. As in a browser,
// a byte order mark overrules the label.
func encodingOf(label string, start []byte) (textfile.Encoding, error) {
	if marked := textfile.EncodingOfBOM(start); marked.BOM != "" {
		return marked, nil
	}
	found, err := htmlindex.Get(label)
	name, _ := htmlindex.Name(found)
	if err != nil || name == "replacement" {
		return textfile.UTF8, fmt.Errorf("cannot be in %.40q, which is not known; encoding takes a label such as "+
			"utf-8, utf-16le, shift_jis, gbk, big5, euc-kr, windows-1250 or windows-1251", label)
	}
	if strings.EqualFold(name, textfile.UTF8.Name) {
		return textfile.Encoding{Name: name}, nil
	}
	return textfile.Foreign(name, found), nil
}

// decodeAs is textfile.DecodeShared for a file whose encoding a label may name.
func decodeAs(label string, data []byte) (string, textfile.Encoding, error) {
	text, detected, err := textfile.DecodeShared(data)
	if label == "" {
		return text, detected, err
	}
	encoding, labelErr := encodingOf(label, data)
	switch {
	case labelErr != nil:
		return "", encoding, labelErr
	case err != nil && !strings.HasPrefix(encoding.Name, "utf-16"): // Only UTF-16 has the zeros of a binary file.
		return "", encoding, err
	}
	text, err = encoding.Decode(data)
	return text, encoding, err
}

// encodeAs returns a text in the encoding of a label, or in UTF-8 if there is none.
func encodeAs(label, text string) ([]byte, error) {
	if label == "" {
		return []byte(text), nil
	}
	encoding, err := encodingOf(label, nil)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(encoding.Name, "utf-16") && !strings.HasPrefix(text, "\uFEFF") {
		text = "\uFEFF" + text // Without its mark, most programs take UTF-16 for a binary file.
	}
	return encoding.Encode(text)
}
