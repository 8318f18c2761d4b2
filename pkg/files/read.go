package files

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/picture"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// sniffed is how much of a file's start decides what it is.
const sniffed = 8 << 10

// A Range picks lines of a file.
type Range struct {
	Offset int // the first line, from 1; -N is the Nth from the end
	Limit  int // zero is as many as fit
	Column int // the first byte of the first line, from 1
}

// Content is a page of a text file, or an image with a line about it.
type Content struct {
	Text    string
	Picture picture.Picture
}

// A source is a file opened for reading.
type source struct {
	// ReaderAt is the file, or a document's text.
	io.ReaderAt
	file     *os.File
	info     nofollow.Info
	path     string
	size     int64
	start    []byte // its first bytes
	encoding textfile.Encoding
	isBinary bool
}

func (s *Service) open(requested string) (*source, error) {
	place, err := s.policy.Resolve(requested, policy.Read)
	if err != nil {
		return nil, err
	}
	file, info, err := nofollow.Open(place.Path, os.O_RDONLY)
	if err != nil {
		return nil, s.explain(place.Path, err)
	}
	src := &source{
		ReaderAt: file,
		file:     file,
		info:     info,
		path:     place.Path,
		size:     info.Size,
		start:    make([]byte, min(info.Size, sniffed)),
	}
	n, err := file.ReadAt(src.start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		file.Close()
		return nil, err
	}
	src.start = src.start[:n]
	src.encoding, err = textfile.DetectStart(src.start, info.Size > sniffed)
	src.isBinary = err != nil
	return src, nil
}

// textFrom streams the file's text from a byte offset, in UTF-8 if it is UTF-16.
func (src *source) textFrom(offset int64, buffer int) *bufio.Reader {
	offset = max(offset, int64(len(src.encoding.BOM)))
	return bufio.NewReaderSize(src.encoding.Widen(io.NewSectionReader(src, offset, math.MaxInt64-offset)), buffer)
}

// Read gives numbered lines of a text file or a document, or an image. Its memory does not grow with the file.
func (s *Service) Read(ctx context.Context, requested string, part Part, lines Range) (Content, error) {
	src, err := s.open(requested)
	if err != nil {
		return Content{}, err
	}
	defer src.file.Close()
	if err := s.convert(ctx, src, part); err != nil {
		return Content{}, err
	}
	if src.isBinary {
		return src.picture(ctx)
	}
	page, err := src.page(ctx, lines, s.budget)
	if err != nil {
		return Content{}, err
	}
	if about := page.about(src.encoding); about != "" || requested != src.path {
		return Content{Text: "[" + shown(src.path) + about + "]\n" + page.text}, nil
	}
	return Content{Text: page.text}, nil
}

func (src *source) picture(ctx context.Context) (Content, error) {
	if !picture.Is(src.start) {
		return Content{}, src.notText()
	}
	if src.size > picture.MaxFile {
		return Content{}, fmt.Errorf(
			"%q is an image of %s, and the limit is %d MB",
			src.path,
			byteSize(src.size),
			picture.MaxFile>>20,
		)
	}
	data := make([]byte, src.size)
	if _, err := src.ReadAt(data, 0); err != nil {
		return Content{}, err
	}
	fitted, err := picture.Fit(ctx, data)
	if err != nil {
		return Content{}, fmt.Errorf("%q %w", src.path, err)
	}
	return Content{Text: fmt.Sprintf("[%s, %s]", shown(src.path), fitted.Description), Picture: fitted}, nil
}

func (src *source) notText() error {
	if picture.Is(src.start) {
		return fmt.Errorf("%q is an image; read_file shows it", src.path)
	}
	return fmt.Errorf(
		"%q is a binary file of %s; only text, images, PDF, docx and xlsx can be read",
		src.path,
		byteSize(src.size),
	)
}

// ReadMany gives several text files in one reply. Small ones come whole, and
// large ones share the rest of the room. It fails only if all of them do.
func (s *Service) ReadMany(ctx context.Context, requested []string) (string, error) {
	sections, room := make([]string, len(requested)), s.budget
	var failures []error
	var cut []int
	// Whatever fits an equal share leaves more for the others on the second round.
	share := func(files int) int { return max(room/files-sectionNotes, leastSection) }
	first := share(len(requested))
	for i, path := range requested {
		section, whole, err := s.section(ctx, path, first)
		if err != nil {
			failures = append(failures, err)
			section, whole = fmt.Sprintf("==> %s <==\nerror: %v", shown(reply.Clip(path, sectionNotes)), err), true
		}
		if sections[i] = section; whole {
			room -= len(section) + len("\n\n")
		} else {
			cut = append(cut, i)
		}
	}
	if len(failures) == len(requested) {
		return "", errors.Join(failures...)
	}
	for n, i := range cut {
		if section, _, err := s.section(ctx, requested[i], share(len(cut)-n)); err == nil {
			sections[i] = section
		}
		room -= len(sections[i]) + len("\n\n")
	}
	return strings.Join(sections, "\n\n"), ctx.Err()
}

// In ReadMany, the room for a file's heading and last line, and the least for its text.
const sectionNotes, leastSection = 250, 100

func (s *Service) section(ctx context.Context, requested string, budget int) (section string, whole bool, err error) {
	src, err := s.open(requested)
	if err != nil {
		return "", false, err
	}
	defer src.file.Close()
	if err := s.convert(ctx, src, Part{}); err != nil {
		return "", false, err
	}
	if src.isBinary {
		return "", false, src.notText()
	}
	page, err := src.page(ctx, Range{}, budget)
	return "==> " + shown(src.path) + page.about(src.encoding) + " <==\n" + page.text, !page.partial, err
}
