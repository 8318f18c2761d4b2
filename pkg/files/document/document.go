// Package document reads, changes and makes documents. Start with Serve, which answers a bridge's requests. It tells
// a document's format from its bytes, and hands it to the package for that format.
//
// Only drawbridge-reader may import it: its libraries parse untrusted files, so they belong in a fence, and they would
// slow a bridge's start. Each error completes a sentence that begins with the name of the file.
package document

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/docx"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/pdf"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xlsx"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

// A server holds what outlasts one request.
type server struct{ engine pdf.Engine }

// Serve answers requests, one at a time, until its input ends.
func Serve(in io.Reader, out io.Writer) error {
	var s server
	requests, answers := bufio.NewReader(in), wire.Chunks{To: out}
	for {
		var request wire.Request
		if err := wire.ReadLine(requests, &request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		data := make([]byte, request.Size)
		if _, err := io.ReadFull(requests, data); err != nil {
			return err
		}
		if err := answers.End(s.answer(answers, request, data)); err != nil {
			return err
		}
	}
}

// CompileEngine compiles the PDF engine into a cache folder, which saves later runs several seconds.
func CompileEngine(cacheFolder string) error { return new(pdf.Engine).Load(cacheFolder) }

// answer does what a request asks with a document, and writes the result to w. After a refusal, part of it may have
// been written.
func (s *server) answer(w io.Writer, request wire.Request, data []byte) (outcome wire.Outcome) {
	var err error
	defer func() {
		if cause := recover(); cause != nil { // A library has met something that it does not expect.
			err = office.Damaged(fmt.Errorf("%v", cause))
		}
		if err != nil {
			_, engineFailed := errors.AsType[pdf.EngineError](err)
			outcome = wire.Outcome{Refusal: err.Error(), EngineFailed: engineFailed}
		}
	}()
	switch request.Action {
	case wire.ReadText:
		out := markup.NewOutput(w, request.Enough)
		readErr := s.writeText(out, request, data)
		outcome, err = out.Finish()
		err = cmp.Or(readErr, err)
	case wire.DrawPages:
		if err = s.engine.Load(request.Engine); err == nil {
			outcome.Pages, err = s.engine.Draw(data, request.Part.Pages)
		}
	default:
		buffered := bufio.NewWriter(w)
		outcome.Remarks, err = writeFile(buffered, request, data)
		err = cmp.Or(err, buffered.Flush())
	}
	return outcome
}

// writeFile answers the requests that make or change a file.
func writeFile(w io.Writer, request wire.Request, data []byte) (remarks string, err error) {
	switch {
	case request.Action == wire.Create && request.Extension == ".docx":
		return docx.Create(w, string(data))
	case request.Action == wire.Create:
		return xlsx.Create(w, string(data))
	case wire.IsCompound(data):
		return "", compoundError(data)
	}
	archive, err := office.Open(data)
	if err != nil {
		return "", err
	}
	main := archive.Main()
	switch kind := officeKind(main); {
	case archive.Err() != nil:
		return "", archive.Err()
	case request.Action == wire.CheckOwn && archive.IsOwn():
		return "", nil
	case request.Action == wire.CheckOwn:
		return "", errors.New("has been saved by another program, and would lose its formatting")
	case request.Action == wire.ReviseDocx && kind == wordDocument:
		return docx.Revise(w, main, request.Text, request.TrackChanges)
	case request.Action == wire.SetCells && kind == workbook:
		return xlsx.SetCells(w, main, request.Part.Sheet, request.Values)
	}
	return "", errors.New("is not of the kind that its name says")
}
