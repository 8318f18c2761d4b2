// Package secrets is the engine of drawbridge-finder. It finds the secrets that gitleaks finds, but first decides
// cheaply which texts and rules gitleaks need not look at. Start with Serve.
//
// Only drawbridge-finder may import this package, since it links gitleaks. The bridge talks to it through the messages
// of package wire.
package secrets

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/rs/zerolog"
	"github.com/zricethezav/gitleaks/v8/detect"
	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
)

// Serve reads a wire.Setup and then wire.Pieces from input, and writes a wire.Ready and then a wire.Verdict for each
// piece to output. It returns once input has ended and every verdict is written. It turns off zerolog's logging for the
// whole process, because gitleaks logs what it matches.
func Serve(input io.Reader, output io.Writer) error {
	zerolog.SetGlobalLevel(zerolog.Disabled)
	in := gob.NewDecoder(bufio.NewReaderSize(input, 64<<10))
	out := gob.NewEncoder(output)

	var setup wire.Setup
	if err := in.Decode(&setup); err != nil {
		return err
	}
	rules := defaultRules()
	ready := wire.Ready{Version: version.OfModule("github.com/zricethezav/gitleaks/v8")}
	var custom *detect.Detector
	if setup.Config != "" {
		parsed, err := parseConfig(setup.Config)
		if err != nil {
			ready.ConfigProblem = err.Error()
		}
		if parsed != nil {
			custom = newDetector(*parsed)
		}
	}
	if err := out.Encode(ready); err != nil {
		return err
	}

	pieces := make(chan *wire.Piece, 16)
	workers, ctx := errgroup.WithContext(context.Background())
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			f := newFinder(rules, custom)
			for piece := range pieces {
				if err := out.Encode(f.search(*piece)); err != nil {
					return err
				}
				sparePieces.Put(piece)
			}
			return nil
		})
	}
	readErr := readPieces(ctx, in, pieces)
	return cmp.Or(workers.Wait(), readErr)
}

// sparePieces have been searched, so that the room of their texts can be used again.
var sparePieces = sync.Pool{New: func() any { return new(wire.Piece) }}

// readPieces sends each piece that it decodes on the channel, and closes the channel when the input or ctx ends.
func readPieces(ctx context.Context, in *gob.Decoder, pieces chan<- *wire.Piece) error {
	defer close(pieces)
	for {
		piece, _ := sparePieces.Get().(*wire.Piece)
		*piece = wire.Piece{Text: piece.Text[:0]}
		err := in.Decode(piece)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case pieces <- piece:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
