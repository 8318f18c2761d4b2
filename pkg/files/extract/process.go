package extract

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	// maxReaderMemory holds the largest document together with the PDF engine. A lower MAX_MEMORY applies too.
	maxReaderMemory = 3 << 30
	// maxAnswer is the most bytes that one answer may have.
	maxAnswer = MaxSize + wire.MaxText
	// engineCopy is the folder, in a reader's own, that has its copy of the compiled PDF engine.
	engineCopy = "engine"
)

// A process is a running reader. It has a fence of its own, with no folder of the person's and no network, and gets
// documents through a pipe. It is not safe for concurrent use.
type process struct {
	program
	fence *sandbox.Fence
	*sandbox.Process
	// folder is where this program finds the reader's own folder.
	folder    string
	hasEngine bool
	// stderr gives the start of what the reader has said, once it has ended.
	stderr chan string
	// hasEnded is set once its standard error is closed.
	hasEnded atomic.Bool
	// expiry ends the process when it has been idle.
	expiry *time.Timer
}

// maxMemory returns the limit on the reader's memory, in bytes.
func (r program) maxMemory() int64 {
	return min(cmp.Or(r.policy.MaxMemory, maxReaderMemory), maxReaderMemory)
}

// start starts a reader. The caller must call its stop.
func (r program) start(ctx context.Context) (*process, error) {
	const maxStderr = 4000
	p := &process{program: r, stderr: make(chan string, 1)}
	p.fence = sandbox.NewSealedFor(r.policy, r.maxMemory(), r.path)
	ctx = context.WithoutCancel(ctx) // With no folders, the fence is set up at once. It outlasts this call.
	status, err := p.fence.Status(ctx)
	if err == nil {
		p.folder = status.TempOutside
		p.Process, err = p.fence.Start(ctx, sandbox.Command{
			Argv: []string{r.path}, Dir: status.Temp, Input: true, SplitErrors: true,
			Env: []string{fmt.Sprint("GOMEMLIMIT=", r.maxMemory()/4*3)}, // It collects its garbage before it is killed.
		})
	}
	if err != nil {
		p.fence.Close()
		return nil, fmt.Errorf("could not be read: %w", err)
	}
	go func() {
		start, _ := io.ReadAll(io.LimitReader(p.Errors, maxStderr))
		p.Errors.Close()
		p.hasEnded.Store(true)
		p.stderr <- string(start)
	}()
	return p, nil
}

// stop ends the reader, and returns how it ended.
func (p *process) stop() sandbox.Exit {
	const grace = time.Second // One that has crashed ends by itself, and its own exit code says more.
	defer p.fence.Close()
	defer time.AfterFunc(grace, p.Kill).Stop()
	p.Input.Close()
	p.Output.Close()
	return p.Wait()
}

// ask sends a request and its document, and copies the answer to w. After an error the process has been stopped.
func (p *process) ask(ctx context.Context, request wire.Request, document Document, w io.Writer) (wire.Outcome, error) {
	if !p.hasEngine && document.isPDF() {
		p.hasEngine = p.copyEngine(ctx, filepath.Join(p.folder, engineCopy)) == nil
	}
	if p.hasEngine {
		request.Engine = engineCopy
	}
	keep := context.AfterFunc(ctx, p.Kill)
	sent := make(chan error, 1)
	go func() { sent <- p.send(request, document) }()
	outcome, err := wire.ReadAnswer(bufio.NewReader(io.LimitReader(p.Output, maxAnswer)), w)
	if err == nil {
		err = <-sent
	}
	if keep() && err == nil {
		return outcome, nil
	}
	exit := p.stop()
	if ctx.Err() != nil {
		return outcome, ctx.Err()
	}
	return outcome, p.exitError(exit, <-p.stderr, err)
}

func (p *process) send(request wire.Request, document Document) error {
	if err := wire.WriteLine(p.Input, request); err != nil {
		return err
	}
	const bufferSize = 1 << 20
	source := io.NewSectionReader(document, 0, document.Size)
	sent, err := io.CopyBuffer(struct{ io.Writer }{p.Input}, source, make([]byte, min(document.Size+1, bufferSize)))
	if sent < document.Size {
		p.Input.Close() // The reader would wait for the rest.
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return err
}

// exitError returns the error for a reader that has ended before its answer did.
func (p *process) exitError(exit sandbox.Exit, stderr string, cause error) error {
	if exit.Cause != "" {
		return Refusal(fmt.Sprintf("could not be read, because its reader, which may use %s of memory, was stopped: %s",
			units.BytesSize(float64(p.maxMemory())), exit.Cause))
	}
	reason, _, _ := strings.Cut(stderr, "\n")
	if reason == io.ErrUnexpectedEOF.Error() {
		return errors.New("changed while it was read")
	}
	return fmt.Errorf("could not be read, and may be damaged (%s)", cmp.Or(reply.Clip(reason, 200), cause.Error()))
}
