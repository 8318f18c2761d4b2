package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// isWordFile reports whether a file is one whose text edit_file changes through the reader.
func isWordFile(file *undo.File) bool {
	return wire.IsZip(file.Data) && slices.Contains([]string{".docx", ".docm", ".dotx"}, extract.Extension(file.Path))
}

func isWorkbookName(path string) bool {
	return slices.Contains([]string{".xlsx", ".xlsm", ".xltx"}, extract.Extension(path))
}

// ask has the reader answer a request about some bytes that a path has, or is to have.
func (s *Service) ask(ctx context.Context, request wire.Request, path string, data []byte) ([]byte, string, error) {
	var answer bytes.Buffer
	document := extract.Document{ReaderAt: bytes.NewReader(data), Path: path, Size: int64(len(data))}
	outcome, err := s.documents.Ask(ctx, request, document, &answer)
	if err != nil {
		return nil, "", fmt.Errorf("nothing was changed: %w", named(path, err))
	}
	return answer.Bytes(), reply.Clip(outcome.Remarks, int(s.budget)/2), nil
}

// wordText returns the text of a Word file as read_file shows it.
func (s *Service) wordText(ctx context.Context, path string, data []byte) (string, error) {
	text, _, err := s.ask(ctx, wire.Request{Action: wire.ReadText}, path, data)
	return string(text), err
}

// reviseWordFile returns the bytes of a Word file that has a draft's new text. It then gives the draft the text that
// these bytes really have, with the numbers that Word makes and the marks of tracked changes.
func (s *Service) reviseWordFile(ctx context.Context, d *draft, trackChanges bool) (data []byte, err error) {
	request := wire.Request{Action: wire.ReviseDocx, Text: d.after, TrackChanges: trackChanges}
	if data, d.remarks, err = s.ask(ctx, request, d.file.Path, d.file.Data); err != nil {
		return nil, err
	}
	d.after, err = s.wordText(ctx, d.file.Path, data)
	return data, err
}

// SetCells gives some cells of a workbook new values, all or none, and returns what they held before.
func (s *Service) SetCells(ctx context.Context, requested, sheet string, values map[string]any) (string, error) {
	place, err := s.policy.Resolve(requested, policy.Write)
	if err != nil {
		return "", err
	}
	if !isWorkbookName(place.Path) {
		return "", fmt.Errorf("%q is no .xlsx file; edit_file changes CSV, and the person can save another kind of "+
			"workbook as xlsx", place.Path)
	}
	var remarks string
	id, err := s.store.Do(ctx, "edit_cells", func(tx *undo.Tx) error {
		file, err := tx.Open(place.Path)
		if err != nil {
			return s.explainOpenError(place.Path, err)
		}
		var data []byte
		request := wire.Request{Action: wire.SetCells, Part: wire.Part{Sheet: sheet}, Values: values}
		if data, remarks, err = s.ask(ctx, request, place.Path, file.Data); err != nil {
			return err
		}
		return tx.Rewrite(file, data)
	})
	if err != nil || id == 0 {
		return "The cells have these values already; nothing was changed", err
	}
	return withChangeID("Edited "+displayPath(place.Path), id) + remarks, nil
}

// writeDocument makes a docx file from Markdown, or an xlsx file from CSV. It replaces only one that it has made
// itself, since the formatting of any other would be lost.
func (s *Service) writeDocument(ctx context.Context, path, content string, appending bool) (string, error) {
	tool := map[string]string{".docx": "edit_file", ".xlsx": "edit_cells"}[extract.Extension(path)]
	switch {
	case tool == "":
		return "", fmt.Errorf("%q would only be text with the name of a document; "+
			"a .docx is made from Markdown, and an .xlsx from CSV", path)
	case appending:
		return "", fmt.Errorf("%q is a document, which cannot be appended to as text; %s changes it", path, tool)
	}
	data, remarks, err := s.ask(ctx, wire.Request{Action: wire.Create}, path, []byte(content))
	if err != nil {
		return "", err
	}
	verb := "Created"
	id, err := s.store.Do(ctx, "write_file", func(tx *undo.Tx) error {
		file, err := tx.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			return tx.Create(path, data)
		}
		if err != nil {
			return s.explainOpenError(path, err)
		}
		if verb = "Wrote"; extract.HasSignature(file.Data) {
			if _, _, err := s.ask(ctx, wire.Request{Action: wire.CheckOwn}, path, file.Data); err != nil {
				return fmt.Errorf("%w; %s changes it, or choose another name", err, tool)
			}
		}
		return tx.Rewrite(file, data)
	})
	if err != nil || id == 0 {
		return displayPath(path) + " already has this content; nothing was changed", err
	}
	return withChangeID(fmt.Sprintf("%s %s (%d bytes)", verb, displayPath(path), len(data)), id) + remarks, nil
}

// isMadeByReader reports whether some content, written as it is, would not be the document that a path names.
func isMadeByReader(path, content string) bool {
	return extract.IsNamed(path) && extract.Extension(path) != ".eml" && !strings.HasPrefix(content, "%PDF-")
}
