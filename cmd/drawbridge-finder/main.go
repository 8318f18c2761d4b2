// Drawbridge-finder looks for secrets with gitleaks, in text that compliance-bridge sends it. Linked into the bridge, gitleaks would
// double its memory. Build it with the tag gore2regex, without which it is several times slower.
package main

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/rs/zerolog"
	"github.com/zricethezav/gitleaks/v8/detect"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
)

func main() {
	log.SetFlags(0)
	zerolog.SetGlobalLevel(zerolog.Disabled) // gitleaks logs what it matches
	debug.SetGCPercent(400)
	if err := serve(gob.NewDecoder(bufio.NewReaderSize(os.Stdin, 64<<10)), gob.NewEncoder(os.Stdout)); err != nil {
		log.Fatal(err)
	}
}

func serve(in *gob.Decoder, out *gob.Encoder) error {
	var setup wire.Setup
	if err := in.Decode(&setup); err != nil {
		return err
	}
	rules, ready := defaultRules(), wire.Ready{Version: gitleaksVersion()}
	var own *detect.Detector
	if setup.Config != "" {
		translated, err := ownConfig(setup.Config)
		if err != nil {
			ready.ConfigProblem = err.Error()
		}
		if translated != nil {
			own = newDetector(*translated)
		}
	}
	if err := out.Encode(ready); err != nil {
		return err
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	pieces := make(chan wire.Piece, 16)
	defer close(pieces)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			f := newFinder(rules, own)
			for piece := range pieces {
				if err := out.Encode(f.judge(piece)); err != nil {
					log.Fatal(err)
				}
			}
		})
	}
	for {
		var piece wire.Piece
		if err := in.Decode(&piece); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		pieces <- piece
	}
}

func gitleaksVersion() string {
	if build, known := debug.ReadBuildInfo(); known {
		for _, module := range build.Deps {
			if module.Path == "github.com/zricethezav/gitleaks/v8" {
				return module.Version[1:]
			}
		}
	}
	return "unknown"
}
