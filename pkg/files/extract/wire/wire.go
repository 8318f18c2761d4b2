// Package wire is what a bridge and drawbridge-reader say to each other.
//
// The bridge writes a Request as one line of JSON, followed by the document's bytes. The reader answers with chunks,
// each of which is a line with a length and then that many bytes. An empty chunk ends them, and an Outcome follows as
// one line of JSON. The reader then waits for the next request.
package wire

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// An Action is what the reader is asked to do.
type Action string

const (
	// ReadText answers with the document's text.
	ReadText Action = "read"
	// DrawPages answers with nothing but the Outcome's Pages.
	DrawPages Action = "draw"
	// ReviseDocx answers with a docx file whose text is the request's Text.
	ReviseDocx Action = "revise"
	// SetCells answers with a workbook that has the request's Values.
	SetCells Action = "set"
	// Create takes Markdown or CSV in a document's place, and answers with a file of the kind that Extension names.
	Create Action = "create"
	// CheckOwn refuses a document unless Create has made it, and no other program has saved it since.
	CheckOwn Action = "check"
)

// These are the ways to show a sheet's cells.
const (
	Shown    = "shown"
	Raw      = "raw"
	Formulas = "formulas"
)

// These start the lines of a text that are not the document's own. A marker names the page, slide or sheet that
// follows it, as in "--- page 3 of 9 ---".
const (
	MarkerStart  = "--- "
	ColumnsStart = "columns:\t"
	RowStart     = "row "
)

// MaxText is the size, in bytes, past which a document's text is cut.
const MaxText = 256 << 20

// A Part picks some of a document. The zero Part is all of it.
type Part struct {
	// Pages picks pages of a PDF or slides of a presentation, as in "3-5,9".
	Pages string
	// Sheet picks a sheet by its name or its number, and Range some of its cells, as in "B2:F40".
	Sheet, Range string
	// Cells is Raw or Formulas, or empty for Shown.
	Cells string
}

// Enough lets the reader stop once it has written so many lines, and then so many bytes, or else MaxLines in all. The
// zero value does not.
type Enough struct{ Lines, Bytes, MaxLines int }

// A Request asks for one action on one document.
type Request struct {
	Action Action
	// Extension is that of the file's name, in lower case. It decides the format only where the bytes cannot.
	Extension string
	// Size is the number of bytes that follow the request.
	Size   int64
	Part   Part
	Enough Enough
	// Engine is a folder that holds the compiled PDF engine, if there is one.
	Engine string

	Text         string
	TrackChanges bool
	// Values holds a number, a boolean, a text, a formula or nil for each of some cells, such as "B2".
	Values map[string]any
}

// An Outcome ends an answer.
type Outcome struct {
	// Refusal, if set, completes a sentence that begins with the file's name. The chunks are then worthless.
	Refusal string
	// EngineFailed says that the refusal is the fault of the PDF engine or its cache, and not of the document.
	EngineFailed bool
	// IsPartial says that the reader stopped because it had written Enough.
	IsPartial bool
	// HasGaps says that some of the document's words may be missing from the text, as those of a scanned page are.
	HasGaps bool
	// Remarks are what a reply must say, each after a line break.
	Remarks string
	Pages   []Page
}

// A Page is a page of a PDF as a PNG image.
type Page struct {
	Number, Of int
	Image      []byte
}

// WriteLine writes a Request or an Outcome.
func WriteLine(w io.Writer, message any) error { return json.NewEncoder(w).Encode(message) }

// ReadLine reads what WriteLine has written.
func ReadLine(r *bufio.Reader, message any) error {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, message)
}

// Chunks is a writer that sends each write as one chunk.
type Chunks struct{ To io.Writer }

func (c Chunks) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	if _, err := fmt.Fprintln(c.To, len(data)); err != nil {
		return 0, err
	}
	return c.To.Write(data)
}

// End writes the empty chunk and the outcome.
func (c Chunks) End(outcome Outcome) error {
	if _, err := fmt.Fprintln(c.To, 0); err != nil {
		return err
	}
	return WriteLine(c.To, outcome)
}

// ReadAnswer copies an answer's chunks to w, and returns its outcome.
func ReadAnswer(r *bufio.Reader, w io.Writer) (outcome Outcome, err error) {
	for {
		line, err := r.ReadString('\n')
		if err != nil {
			return outcome, err
		}
		size, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
		if err != nil {
			return outcome, err
		}
		if size == 0 {
			break
		}
		if _, err := io.CopyN(w, r, size); err != nil {
			return outcome, err
		}
	}
	err = ReadLine(r, &outcome)
	return outcome, err
}
