// Package extract gets the text of documents, and has them changed, by drawbridge-reader. Start with New.
//
// It checks no policy. Its callers open a file under the policy first, and what is cached is found only by way of that
// open file. Each error completes a sentence that begins with the file's name.
package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	// MaxSize is the largest document, in bytes.
	MaxSize = 512 << 20
	// idleTimeout is how long a reader waits for the next document before it ends, and so gives its memory back.
	idleTimeout = 30 * time.Second
	maxReaders  = 4
)

// extensions are those of the files that are read as their text unless something else is asked for.
var extensions = []string{
	".pdf", ".docx", ".docm", ".dotx", ".xlsx", ".xlsm", ".xltx", ".xls", ".pptx", ".pptm", ".ppsx", ".potx",
	".odt", ".ods", ".odp", ".odg", ".ott", ".ots", ".otp", ".epub", ".eml",
	".doc", ".ppt", ".xlsb", // The reader says how to save these in a format that it knows.
}

// Extension returns that of a path, in lower case.
func Extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// IsNamed reports whether a path has the extension of a document.
func IsNamed(path string) bool { return slices.Contains(extensions, Extension(path)) }

// HasSignature reports whether a file that starts with these bytes is a PDF, a ZIP archive or an older Office file.
func HasSignature(start []byte) bool {
	return wire.IsPDF(start) || wire.IsZip(start) || wire.IsCompound(start)
}

// A Document is the content of a file, which need not have been saved.
type Document struct {
	io.ReaderAt
	Path string
	Size int64
	// Info describes the file as it was before it was read. Only the cache needs it.
	Info nofollow.Info
}

// start returns the document's first bytes, which show its format.
func (d Document) start() []byte {
	const signatureSize = 1024
	start := make([]byte, signatureSize)
	n, _ := d.ReadAt(start, 0) // Whoever reads all of it reports an error.
	return start[:n]
}

func (d Document) isPDF() bool { return wire.IsPDF(d.start()) && !wire.IsZip(d.start()) }

// IsConvertible reports whether a file that IsNamed is what its name says. One that is really text is not.
func (d Document) IsConvertible() bool { return Extension(d.Path) == ".eml" || HasSignature(d.start()) }

// A Refusal says what is wrong with a document itself, so that asking again will not help.
type Refusal string

func (r Refusal) Error() string { return string(r) }

var errTooLarge = Refusal(fmt.Sprintf("is a document of more than the limit of %d MB", MaxSize>>20))

// A Service runs readers, and keeps the texts that they have extracted. It is safe for concurrent use.
type Service struct {
	policy *policy.Policy
	cache  *cache
	// build names the build of the reader and its limit on memory, on which a text or a refusal depends.
	build func() (string, error)
	// slots has a token for each reader that is at work.
	slots chan struct{}

	mu   sync.Mutex
	idle []*process
	// extractions has those that are under way, by the key of their text.
	extractions map[string]*extraction
	isClosed    bool
}

// New returns a Service that starts nothing until it is used. The caller should Close it.
func New(p *policy.Policy) *Service {
	s := &Service{
		policy:      p,
		cache:       newCache(p.Home),
		slots:       make(chan struct{}, Readers()),
		extractions: map[string]*extraction{},
	}
	s.build = sync.OnceValues(func() (string, error) {
		r, err := s.program()
		return fmt.Sprint(r.build(), s.policy.MaxMemory), err
	})
	return s
}

// Tidy drops, soon and in the background, the texts of documents that have changed or gone.
func (s *Service) Tidy() { s.cache.sweepSoon() }

// Readers returns how many documents are read side by side.
func Readers() int { return min(max(runtime.GOMAXPROCS(0), 2), maxReaders) }

// Close ends the readers and their work.
func (s *Service) Close() {
	s.mu.Lock()
	idle := s.idle
	s.idle, s.isClosed = nil, true
	var running []*extraction
	for _, e := range s.extractions {
		running = append(running, e)
	}
	s.mu.Unlock()
	s.cache.close()
	for _, p := range idle {
		p.stop()
	}
	for _, e := range running {
		e.cancel()
		<-e.done
	}
}

// program finds the reader.
func (s *Service) program() (program, error) {
	path, err := sandbox.FindHelper(s.policy, catalog.Reader)
	if err != nil {
		return program{}, fmt.Errorf("is a document, and %w", err)
	}
	return program{policy: s.policy, path: path}, nil
}

// Ask has a reader answer a request about a document, and copies the answer to w. An outcome that is a refusal is
// returned as a Refusal.
func (s *Service) Ask(ctx context.Context, request wire.Request, d Document, w io.Writer) (wire.Outcome, error) {
	if d.Size > MaxSize {
		return wire.Outcome{}, errTooLarge
	}
	request.Extension, request.Size = Extension(d.Path), d.Size
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return wire.Outcome{}, fmt.Errorf("was not read, because other documents are taking long: %w", ctx.Err())
	}
	outcome, err := s.askOnce(ctx, request, d, w)
	if err == nil && outcome.EngineFailed { // Its cache may have been damaged, and has now been removed.
		outcome, err = s.askOnce(ctx, request, d, w)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return outcome, fmt.Errorf("is taking too long; pages, sheet or range picks a part: %w", ctx.Err())
	case outcome.EngineFailed:
		return outcome, fmt.Errorf("could not be read, because the PDF engine did not start (%.200s)", outcome.Refusal)
	case outcome.Refusal != "":
		return outcome, Refusal(outcome.Refusal)
	}
	return outcome, err
}

func (s *Service) askOnce(ctx context.Context, request wire.Request, d Document, w io.Writer) (wire.Outcome, error) {
	p, err := s.take(ctx)
	if err != nil {
		return wire.Outcome{}, err
	}
	outcome, err := p.ask(ctx, request, d, w)
	switch {
	case err != nil:
	case outcome.EngineFailed:
		p.stop()
		err = os.RemoveAll(p.engineFolder())
	default:
		s.keep(p)
	}
	return outcome, err
}

// take returns the reader that was used last, or else a new one.
func (s *Service) take(ctx context.Context) (*process, error) {
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		p := s.idle[last]
		s.idle = s.idle[:last]
		s.mu.Unlock()
		if p.expiry.Stop(); p.hasEnded.Load() {
			p.stop()
			return s.take(ctx)
		}
		return p, nil
	}
	isClosed := s.isClosed
	s.mu.Unlock()
	if isClosed {
		return nil, errors.New("was not read, because the settings have just changed; try again")
	}
	r, err := s.program()
	if err != nil {
		return nil, err
	}
	return r.start(ctx)
}

// keep lets a reader wait for the next document.
func (s *Service) keep(p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		p.stop()
		return
	}
	s.idle = append(s.idle, p)
	p.expiry = time.AfterFunc(idleTimeout, func() {
		s.mu.Lock()
		at := slices.Index(s.idle, p)
		if at >= 0 {
			s.idle = slices.Delete(s.idle, at, at+1)
		}
		s.mu.Unlock()
		if at >= 0 {
			p.stop()
		}
	})
}
