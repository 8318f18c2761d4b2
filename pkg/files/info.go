package files

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/picture"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Info describes a file or a folder.
type Info struct {
	Path string `json:"path"`
	// Link is the path that was asked for, if it is a link to Path.
	Link     string    `json:"link,omitempty"`
	Type     string    `json:"type"`
	Size     *int64    `json:"size,omitzero"`
	Modified time.Time `json:"modified"`
	Mode     string    `json:"mode"`
	Writable bool      `json:"writable"`

	// Content is "text", "image", "document" or "binary". The fields after it are set for text that is small enough to
	// read.
	Content           string `json:"content,omitempty"`
	Encoding          string `json:"encoding,omitempty"`
	IsEncodingGuessed bool   `json:"encodingIsGuessed,omitzero"`
	LineEndings       string `json:"lineEndings,omitempty"`
	Lines             *int   `json:"lines,omitzero"`
}

// Info describes what a path leads to.
func (s *Service) Info(ctx context.Context, requested string) (Info, error) {
	place, stat, err := s.resolveExisting(requested, policy.Read|policy.LinkItself)
	if err != nil {
		return Info{}, err
	}
	link := ""
	if stat.IsLink() {
		link = place.Path
		place, stat, err = s.resolveExisting(link, policy.Read)
		if err != nil {
			return Info{}, fmt.Errorf("%q is a link: %w", link, err)
		}
	}
	info := Info{
		Path:     place.Path,
		Link:     link,
		Modified: stat.ModTime.UTC().Truncate(time.Second),
		Mode:     fmt.Sprintf("%04o", stat.Mode.Perm()),
	}
	switch {
	case stat.Mode.IsDir():
		info.Type = "directory"
		info.Writable = s.policy.CheckWrite(filepath.Join(place.Path, "new"), true) == nil
	case stat.Mode.IsRegular():
		const ownerWrite = 0o200
		info.Type = "file"
		info.Size = &stat.Size
		info.Writable = stat.Mode&ownerWrite != 0 && s.policy.CheckWrite(place.Path, false) == nil
		s.describeContent(ctx, &info)
	default:
		info.Type = "pipe, socket or device"
	}
	return info, nil
}

// describeContent fills in what kind of content a file has. It leaves out what it cannot read, and what only a read of
// a large file would tell.
func (s *Service) describeContent(ctx context.Context, info *Info) {
	src, err := s.open(info.Path)
	if err != nil {
		return
	}
	defer src.close()
	if src.isBinary {
		info.Content = "binary"
		if picture.Is(src.start) {
			info.Content = "image"
		} else if src.isDocument("") {
			info.Content = "document"
		}
		return
	}
	info.Content = "text"
	if src.size <= maxNumberedSize {
		if lines, err := src.countLines(ctx); err == nil {
			info.Lines = &lines
		}
	}
	if src.size > maxCountedSize {
		return
	}
	data, err := io.ReadAll(io.NewSectionReader(src, 0, src.size))
	if err != nil {
		return
	}
	if content, encoding, err := textfile.Decode(data); err == nil {
		info.Encoding = encoding.Name
		info.IsEncodingGuessed = encoding == textfile.Legacy
		info.LineEndings = textfile.Endings(content)
	}
}
