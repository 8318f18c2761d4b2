package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	// maxReaderMemory holds the largest document together with the PDF engine. A lower MAX_MEMORY applies too.
	maxReaderMemory = 3 << 30
	// maxReaderOutput is twice what the reader stops at by itself.
	maxReaderOutput = 64 << 20

	// These are drawbridge-reader's exit codes. With the first, it has said what is wrong with the document.
	readerRefused      = 1
	readerEngineFailed = 3
)

// errEngineFailed reports that the reader's PDF engine did not start, which a damaged cache can cause.
var errEngineFailed = errors.New("could not be read, because the PDF engine did not start")

// extract returns the text of a document. The reader runs in a fence of its own, with no folder of the person's and
// no network, and gets the document's bytes through a pipe.
func (s *Service) extract(ctx context.Context, src *source, part Part) ([]byte, error) {
	program, err := sandbox.FindHelper(s.policy, catalog.Reader)
	if err != nil {
		return nil, fmt.Errorf("%q is a document, and %w", src.path, err)
	}
	r := reader{policy: s.policy, program: program}
	extracted, err := r.read(ctx, src, part)
	if errors.Is(err, errEngineFailed) && os.RemoveAll(r.engineFolder()) == nil { // The cache may be damaged.
		extracted, err = r.read(ctx, src, part)
	}
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%q is taking too long; pages or sheet picks a part: %w", src.path, ctx.Err())
	case err != nil:
		return nil, fmt.Errorf("%q %w", src.path, err)
	}
	return extracted, nil
}

// A reader runs drawbridge-reader. Its errors follow the document's name in a sentence.
type reader struct {
	policy  *policy.Policy
	program string
}

// maxMemory returns the limit on the reader's memory, in bytes.
func (r reader) maxMemory() int64 {
	return min(cmp.Or(r.policy.MaxMemory, maxReaderMemory), maxReaderMemory)
}

// read runs the reader on a document and returns its text. It makes a new fence each time, so that nothing which one
// document leaves behind can meet the next.
func (r reader) read(ctx context.Context, src *source, part Part) ([]byte, error) {
	fence := sandbox.NewSealedFor(r.policy, r.maxMemory(), r.program)
	defer fence.Close()
	status, err := fence.Status(context.WithoutCancel(ctx)) // With no folders, the fence is set up at once.
	if err != nil {
		return nil, fmt.Errorf("could not be read: %w", err)
	}
	argv := []string{r.program, "-pages=" + part.Pages, "-sheet=" + part.Sheet, fmt.Sprint("-size=", src.size)}
	if !src.isOfficeContainer() && r.copyEngine(ctx, filepath.Join(status.TempOutside, "engine")) == nil {
		argv = append(argv, "-cache=engine")
	}
	process, err := fence.Start(ctx, sandbox.Command{
		Argv: argv, Dir: status.Temp, Input: true, SplitErrors: true,
		Env: []string{fmt.Sprint("GOMEMLIMIT=", r.maxMemory()/4*3)}, // It collects its garbage before it is killed.
	})
	if err != nil {
		return nil, fmt.Errorf("could not be read: %w", err)
	}
	defer context.AfterFunc(ctx, process.Kill)()
	extracted, stderr := communicate(process, io.NewSectionReader(src.file, 0, src.size))
	if exit := process.Wait(); exit.Code != 0 {
		return nil, r.exitError(exit.Code, exit.Cause, stderr)
	}
	return extracted, nil
}

// exitError returns the error for a reader that failed. stopCause is why the fence stopped it, if it did.
func (r reader) exitError(code int, stopCause, stderr string) error {
	reason, _, _ := strings.Cut(stderr, "\n")
	switch {
	case code == readerRefused:
		return errors.New(reason)
	case code == readerEngineFailed:
		return fmt.Errorf("%w (%.200s)", errEngineFailed, reason)
	case stopCause != "":
		return fmt.Errorf("could not be read, because its reader, which may use %s of memory, was stopped: %s",
			units.BytesSize(float64(r.maxMemory())), stopCause)
	}
	reason = cmp.Or(reply.Clip(reason, 200), fmt.Sprint("exit code ", code))
	return fmt.Errorf("could not be read, and may be damaged (%s)", reason)
}

// communicate feeds a process its input, and returns its output and the start of its standard error. It kills a
// process that prints too much.
func communicate(process *sandbox.Process, input io.Reader) (output []byte, stderr string) {
	const maxStderr = 4000
	var streams sync.WaitGroup
	streams.Go(func() {
		_, _ = io.Copy(process.Input, input) // The reader reports a document that ends early.
		process.Input.Close()
	})
	streams.Go(func() {
		start, _ := io.ReadAll(io.LimitReader(process.Errors, maxStderr))
		stderr = string(start)
		process.Errors.Close()
	})
	var printed bytes.Buffer
	if _, err := io.CopyN(&printed, process.Output, maxReaderOutput); err == nil {
		process.Kill()
	}
	process.Output.Close()
	streams.Wait()
	return printed.Bytes(), stderr
}
