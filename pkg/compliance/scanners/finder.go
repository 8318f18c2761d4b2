package scanners

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A finder is drawbridge-finder, which starts when it is first asked.
type finder struct {
	*scan
	program, config string

	input   io.Closer
	buffer  *bufio.Writer
	pieces  *gob.Encoder
	asked   int
	waiting sync.Map // a piece's number to where its verdict goes
	ready   wire.Ready
	ended   chan error
}

func (f *finder) start(ctx context.Context) error {
	status, err := f.sealed.Status(ctx)
	if err != nil {
		return err
	}
	process, err := f.sealed.Start(
		ctx,
		sandbox.Command{Argv: []string{f.program}, Dir: status.Temp, Input: true, SplitErrors: true},
	)
	if err != nil {
		return err
	}
	f.input, f.buffer, f.ended = process.Input, bufio.NewWriterSize(process.Input, 64<<10), make(chan error, 1)
	f.pieces = gob.NewEncoder(f.buffer)
	go func() {
		end, err := attend(ctx, process, f.listen)
		f.mu.Lock()
		f.Started = append(
			f.Started,
			Started{Command: commands.Command{Line: catalog.Finder}, Sandbox: status.Mechanism, ExitCode: end.code},
		)
		f.mu.Unlock()
		if err == nil && end.code != 0 {
			err = fmt.Errorf(
				"%s ended with code %d",
				catalog.Finder,
				end.code,
			) // what a crash prints could quote a file
		}
		f.ended <- err
	}()
	return f.pieces.Encode(wire.Setup{Config: f.config})
}

func (f *finder) listen(output io.Reader) error {
	verdicts := gob.NewDecoder(output)
	err := verdicts.Decode(&f.ready)
	for err == nil {
		var verdict wire.Verdict
		if err = verdicts.Decode(&verdict); err == nil {
			if place, asked := f.waiting.LoadAndDelete(verdict.Number); asked {
				*place.(*wire.Verdict) = verdict
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// ask does not wait: the verdict may be read only after finish.
func (f *finder) ask(ctx context.Context, piece wire.Piece, verdict *wire.Verdict) error {
	if f.pieces == nil {
		if err := f.start(ctx); err != nil {
			return err
		}
	}
	f.asked++
	piece.Number = f.asked
	f.waiting.Store(piece.Number, verdict)
	return f.pieces.Encode(piece)
}

// finish gives nil if nothing was asked.
func (f *finder) finish() (*wire.Ready, error) {
	if f.pieces == nil {
		return nil, nil
	}
	_ = f.buffer.Flush() // a piece that is lost gets no verdict
	f.input.Close()
	if err := <-f.ended; err != nil {
		return nil, err
	}
	for range f.waiting.Range {
		return nil, errors.New(catalog.Finder + " ended before it had checked every file")
	}
	return &f.ready, nil
}
