package scanners

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A finder is the client of one drawbridge-finder process, which starts when it is first asked about a text.
type finder struct {
	*scan
	program string
	config  string // the repository's .gitleaks.toml

	content []byte // the file that was read last, whose room the next one takes
	input   io.Closer
	buffer  *bufio.Writer
	pieces  *gob.Encoder // nil until the process has started
	asked   int          // the number of the latest piece
	waiting sync.Map     // the *wire.Verdict to fill in for each unanswered piece, by its number
	ready   wire.Ready
	ended   <-chan error
}

// startFinder starts drawbridge-finder in the sealed sandbox, and hands its output to read. The caller must close
// input, and then receive from ended.
func (s *scan) startFinder(
	ctx context.Context,
	argv []string,
	read func(io.Reader) error,
) (input io.WriteCloser, ended <-chan error, err error) {
	status, err := s.sealed.Status(ctx)
	if err != nil {
		return nil, nil, err
	}
	process, err := s.sealed.Start(ctx, sandbox.Command{Argv: argv, Dir: status.Temp, Input: true, SplitErrors: true})
	if err != nil {
		return nil, nil, err
	}
	outcome := make(chan error, 1)
	go func() {
		end, err := supervise(ctx, process, read)
		listed := commands.Command{Line: strings.Join(append([]string{catalog.Finder}, argv[1:]...), " ")}
		s.addStarted(Started{Command: listed, Sandbox: status.Mechanism, ExitCode: end.code})
		if err == nil && end.code != 0 {
			// Standard error is left out, since what a crash prints could quote a file.
			err = fmt.Errorf("%s ended with code %d", catalog.Finder, end.code)
		}
		outcome <- err
	}()
	return process.Input, outcome, nil
}

// start starts the process, and sends it the config.
func (f *finder) start(ctx context.Context) error {
	input, ended, err := f.startFinder(ctx, []string{f.program}, f.readVerdicts)
	if err != nil {
		return err
	}
	f.input, f.ended = input, ended
	f.buffer = bufio.NewWriterSize(input, 64<<10)
	f.pieces = gob.NewEncoder(f.buffer)
	return f.pieces.Encode(wire.Setup{Config: f.config})
}

// readVerdicts reads the process's output to its end, and stores each verdict where ask was told to put it.
func (f *finder) readVerdicts(output io.Reader) error {
	decoder := gob.NewDecoder(output)
	err := decoder.Decode(&f.ready)
	for err == nil {
		var verdict wire.Verdict
		err = decoder.Decode(&verdict)
		if err != nil {
			break
		}
		if target, wasAsked := f.waiting.LoadAndDelete(verdict.Number); wasAsked {
			*target.(*wire.Verdict) = verdict
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// ask sends a piece to the process without waiting for the answer. The caller may read verdict only after finish.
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

// finish waits for all verdicts, and returns what the process said when it started. That is nil if nothing was asked.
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
