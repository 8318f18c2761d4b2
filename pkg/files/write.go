package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/syntax"
	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// WriteOptions say how a file is written.
type WriteOptions struct {
	// Append adds to the file's end.
	Append bool
	// Encoding is the label of the encoding that the file is to have.
	Encoding string
}

// Write makes or replaces a text file or a document, or adds to a text file's end. An existing file keeps its encoding
// and its CRLF endings, which a model cannot see.
func (s *Service) Write(ctx context.Context, requested, content string, options WriteOptions) (string, error) {
	place, err := s.policy.Resolve(requested, policy.Write|policy.AsNamed)
	if err != nil {
		return "", err
	}
	if strings.HasSuffix(requested, "/") {
		return "", fmt.Errorf("%q ends in a slash, so it names a folder; add the file's name", requested)
	}
	if isMadeByReader(place.Path, content) {
		return s.writeDocument(ctx, place.Path, content, options.Append)
	}
	if notebook.IsNamed(place.Path) {
		if options.Append {
			return "", errors.New("a notebook cannot be appended to as text; edit_cells adds cells")
		}
		if err := checkNotebook(content); err != nil {
			return "", fmt.Errorf("nothing was changed: %w", err)
		}
	}
	var answer, warning string
	id, err := s.store.Do(ctx, "write_file", func(tx *undo.Tx) error {
		file, err := tx.Open(place.Path)
		if errors.Is(err, fs.ErrNotExist) {
			data, err := encodeAs(options.Encoding, content)
			if err != nil {
				return textError(place.Path, err)
			}
			answer = fmt.Sprintf("Created %s (%d bytes)", displayPath(place.Path), len(data))
			warning = syntaxWarning(place.Path, "", content)
			return tx.Create(place.Path, data)
		}
		if err != nil {
			return s.explainOpenError(place.Path, err)
		}
		data, notes, err := encodeLike(file.Data, content, options)
		if err != nil {
			return textError(place.Path, err)
		}
		if syntax.Knows(place.Path) && options.Encoding == "" {
			before, _, _ := textfile.DecodeShared(file.Data) // encodeLike has decoded the one, and made the other.
			after, _, _ := textfile.DecodeShared(data)
			warning = syntaxWarning(place.Path, before, after)
		}
		verb := "Wrote"
		if options.Append {
			verb = "Appended to"
		}
		answer = fmt.Sprintf("%s %s (now %d bytes%s)", verb, displayPath(place.Path), len(data), notes)
		return tx.Rewrite(file, data)
	})
	if err != nil || id == 0 {
		return displayPath(place.Path) + " already has this content; nothing was changed", err
	}
	return withChangeID(answer, id) + warning, nil
}

// encodeLike returns a file's new bytes, in the encoding and line endings of its old bytes where it can. The notes,
// each after a comma, tell the model what was kept or changed.
func encodeLike(old []byte, content string, options WriteOptions) (data []byte, notes string, err error) {
	previous, encoding, err := textfile.DecodeShared(old)
	isConverted := options.Encoding != "" && !options.Append
	if options.Encoding != "" && (options.Append || err != nil) {
		previous, encoding, err = decodeAs(options.Encoding, old)
	}
	if err != nil {
		return nil, "", err
	}
	if textfile.Endings(previous) == "CRLF" && textfile.Endings(content) == "LF" {
		content = textfile.ToCRLF(content)
		notes = ", CRLF kept"
	}
	if isConverted {
		data, err = encodeAs(options.Encoding, content)
		return data, notes, err
	}
	if options.Append {
		content = previous + content
	} else if encoding.BOM != "" {
		content = strings.TrimPrefix(content, "\uFEFF")
	}
	data, err = encoding.Encode(content)
	if err != nil && !options.Append {
		notes += ", now UTF-8 because " + encoding.Name + " lacks some of its characters; if the file was really in " +
			"another encoding, text that was copied from it is garbled, and undo_change brings it back"
		return []byte(content), notes, nil
	}
	if encoding != textfile.UTF8 {
		notes = ", " + encoding.Name + " kept" + notes
	}
	return data, notes, err
}

// textError returns the error for a file whose bytes cannot be decoded, or whose new text cannot be encoded.
func textError(path string, err error) error {
	if errors.Is(err, textfile.ErrBinary) && isWorkbookName(path) {
		return fmt.Errorf("%q is a workbook; edit_cells changes it", path)
	}
	if errors.Is(err, textfile.ErrBinary) {
		return fmt.Errorf("%q is a binary file or a document, which cannot be changed as text; "+
			"leave it as it is, and put the text in a file of another name", path)
	}
	return fmt.Errorf("%q %w", path, err)
}
