package extract

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// maxExtractionTime is how long the whole text of one document may take.
const maxExtractionTime = 5 * time.Minute

// ErrNotCached says that a document's text has yet to be extracted.
var ErrNotCached = errors.New("has not been read yet")

// headSize is how many bytes at a text's start Head waits for. They fill more than one reply.
const headSize = reply.MaxSize

// A Text is the open file with a document's text. The caller must close it.
type Text struct {
	*os.File
	Size int64
	// HasGaps says that some of the document's words may be missing, as those of a scanned page are.
	HasGaps bool
}

// An extraction is the work on one text, which several calls may wait for.
type extraction struct {
	cancel context.CancelFunc
	done   chan struct{}
	// err is set before done is closed.
	err error
	// head is the start of the text. It is complete once hasHead is closed, which it never is for a shorter text.
	head    []byte
	hasHead chan struct{}
}

// Write collects the head.
func (e *extraction) Write(text []byte) (int, error) {
	if len(e.head) < headSize {
		if e.head = append(e.head, text...); len(e.head) >= headSize {
			close(e.hasHead)
		}
	}
	return len(text), nil
}

// Cached returns a part of a document's text if it has been extracted before. Otherwise it returns ErrNotCached, or the
// Refusal that the document has met.
func (s *Service) Cached(d Document, part wire.Part) (Text, error) {
	key, err := s.keyOf(d, part)
	if err != nil {
		return Text{}, err
	}
	return s.cache.open(key)
}

// Text returns a part of a document's text, and extracts it if need be. If ctx ends first, the extraction goes on, so
// that a later call finds it done.
func (s *Service) Text(ctx context.Context, d Document, part wire.Part) (Text, error) {
	text, _, err := s.await(ctx, d, part, false)
	return text, err
}

// Head is like Text, but if the text has yet to be extracted and is long, it returns only the start, as soon as that is
// there. The rest is then extracted in the background.
func (s *Service) Head(ctx context.Context, d Document, part wire.Part) (text Text, head []byte, err error) {
	return s.await(ctx, d, part, true)
}

func (s *Service) await(ctx context.Context, d Document, part wire.Part, takesHead bool) (Text, []byte, error) {
	key, err := s.keyOf(d, part)
	if err != nil {
		return Text{}, nil, err
	}
	if text, err := s.cache.open(key); !errors.Is(err, ErrNotCached) {
		return text, nil, err
	}
	e := s.begin(ctx, key, d, part)
	var hasHead chan struct{}
	if takesHead {
		hasHead = e.hasHead
	}
	select {
	case <-e.done:
	case <-hasHead:
		return Text{}, e.head, nil
	case <-ctx.Done():
		const advice = "try again soon, or pick a part with pages, sheet or range"
		return Text{}, nil, fmt.Errorf("is still being read; %s: %w", advice, ctx.Err())
	}
	if e.err != nil {
		return Text{}, nil, e.err
	}
	text, err := s.cache.open(key)
	return text, nil, err
}

// keyOf returns the name in the cache of a part of a document's text, as this build of the reader gives it.
func (s *Service) keyOf(d Document, part wire.Part) (string, error) {
	if d.Size > MaxSize {
		return "", errTooLarge
	}
	build, err := s.build()
	if err != nil {
		return "", err
	}
	content, err := s.cache.contentOf(d)
	variant := sha256.Sum256(fmt.Appendf(nil, "%q", []any{build, Extension(d.Path), part}))
	return fmt.Sprintf("%s-%.8x", content, variant), err
}

// begin starts to extract a text, unless that is under way.
func (s *Service) begin(ctx context.Context, key string, d Document, part wire.Part) *extraction {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.extractions[key]; e != nil {
		return e
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxExtractionTime)
	e := &extraction{cancel: cancel, done: make(chan struct{}), hasHead: make(chan struct{})}
	s.extractions[key] = e
	go func() {
		defer cancel()
		e.err = s.extract(ctx, key, d, part, e)
		s.mu.Lock()
		delete(s.extractions, key)
		s.mu.Unlock()
		close(e.done)
	}()
	return e
}

var errChanged = errors.New("changed while it was read")

// extract puts a text in the cache, or the refusal that stands in its place, and also writes the text elsewhere. It
// opens the file again, since the caller's may be closed before the work is done.
func (s *Service) extract(ctx context.Context, key string, d Document, part wire.Part, also io.Writer) error {
	file, info, err := nofollow.Open(d.Path, os.O_RDONLY)
	if err != nil {
		return errChanged
	}
	defer file.Close()
	d.ReaderAt = file
	return s.cache.fill(key, func(w io.Writer) (wire.Outcome, error) {
		outcome, err := s.Ask(ctx, wire.Request{Action: wire.ReadText, Part: part}, d, io.MultiWriter(w, also))
		if errors.Is(err, context.DeadlineExceeded) {
			err = Refusal(fmt.Sprintf("takes over %v to read; pages, sheet or range picks a part", maxExtractionTime))
		}
		// The text is kept under the sum of the content that the caller saw, and must be of no other.
		if now, statErr := nofollow.Stat(d.Path); statErr != nil ||
			d.Info.Stamp().Differs(info.Stamp()) || d.Info.Stamp().Differs(now.Stamp()) {
			return outcome, errChanged
		}
		return outcome, err
	})
}
