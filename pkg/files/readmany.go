package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A section is one file's part of the reply of ReadMany.
const (
	// sectionNoteRoom is the room that is kept for a section's heading and its last line.
	sectionNoteRoom = 250
	// minSectionSize is the room for text that a section gets however many files there are.
	minSectionSize   = 100
	sectionSeparator = "\n\n"
)

// ReadMany returns several text files in one reply. Small files come whole, and large ones share the rest of the room.
// It fails only if no file can be read.
func (s *Service) ReadMany(ctx context.Context, requested []string) (string, error) {
	sections := make([]string, len(requested))
	var failures []error
	var partial []int // The indexes of the files that did not fit in an equal share.
	used := 0

	equalShare := s.sectionShare(used, len(requested))
	for i, path := range requested {
		section, isPartial, err := s.readSection(ctx, path, equalShare)
		if err != nil {
			failures = append(failures, err)
			section = fmt.Sprintf("==> %s <==\nerror: %v", displayPath(reply.Clip(path, sectionNoteRoom)), err)
		}
		sections[i] = section
		if isPartial {
			partial = append(partial, i)
		} else {
			used += len(section) + len(sectionSeparator)
		}
	}
	if len(failures) == len(requested) {
		return "", errors.Join(failures...)
	}

	// The files that were cut are read again, with the room that the others left.
	for reread, i := range partial {
		share := s.sectionShare(used, len(partial)-reread)
		if section, _, err := s.readSection(ctx, requested[i], share); err == nil {
			sections[i] = section
		}
		used += len(sections[i]) + len(sectionSeparator)
	}
	return strings.Join(sections, sectionSeparator), ctx.Err()
}

// sectionShare returns the room for the text of each of so many files, in a reply of which used bytes are taken.
func (s *Service) sectionShare(used, files int) int {
	return max((int(s.budget)-used)/files-sectionNoteRoom, minSectionSize)
}

// readSection returns a heading and the first size bytes of a text file or a document, and whether more text follows.
func (s *Service) readSection(ctx context.Context, requested string, size int) (text string, partial bool, err error) {
	src, err := s.open(requested)
	if err != nil {
		return "", false, err
	}
	defer src.close()
	if err := s.convert(ctx, src, View{}, Range{}); err != nil {
		return "", false, err
	}
	if src.isBinary {
		return "", false, src.notTextError()
	}
	page, err := src.readPage(ctx, Range{}, size)
	if err != nil {
		return "", false, err
	}
	return "==> " + displayPath(src.path) + page.notes(src.encoding) + " <==\n" + page.text, page.partial, nil
}
