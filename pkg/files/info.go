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

	Content     string `json:"content,omitempty"` // text, image or binary
	Encoding    string `json:"encoding,omitempty"`
	LineEndings string `json:"lineEndings,omitempty"`
	Lines       *int   `json:"lines,omitzero"`
}

// Info describes what a path leads to.
func (s *Service) Info(ctx context.Context, requested string) (Info, error) {
	place, stat, err := s.existing(requested, policy.Read|policy.Itself)
	if err != nil {
		return Info{}, err
	}
	var info Info
	if stat.IsLink() {
		link := place.Path
		if place, stat, err = s.existing(link, policy.Read); err != nil {
			return Info{}, fmt.Errorf("%q is a link: %w", link, err)
		}
		info.Link = link
	}
	info.Path, info.Modified = place.Path, stat.ModTime.UTC().Truncate(time.Second)
	info.Mode = fmt.Sprintf("%04o", stat.Mode.Perm())
	switch {
	case stat.Mode.IsDir():
		info.Type, info.Writable = "directory", s.policy.CheckWrite(filepath.Join(place.Path, "new"), true) == nil
	case stat.Mode.IsRegular():
		info.Type, info.Size = "file", &stat.Size
		info.Writable = stat.Mode&0o200 != 0 && s.policy.CheckWrite(place.Path, false) == nil
		s.describeContent(ctx, &info)
	default:
		info.Type = "pipe, socket or device"
	}
	return info, nil
}

// describeContent leaves out what it cannot read, and what it would take a read of a large file to know.
func (s *Service) describeContent(ctx context.Context, info *Info) {
	src, err := s.open(info.Path)
	if err != nil {
		return
	}
	defer src.file.Close()
	if info.Content = "text"; src.isBinary {
		if info.Content = "binary"; picture.Is(src.start) {
			info.Content = "image"
		}
		return
	}
	if src.size <= numberedSize {
		if lines, err := src.countLines(ctx); err == nil {
			info.Lines = &lines
		}
	}
	if src.size > countedSize {
		return
	}
	if data, err := io.ReadAll(io.NewSectionReader(src, 0, src.size)); err == nil {
		if content, encoding, err := textfile.Decode(data); err == nil {
			info.Encoding, info.LineEndings = encoding.Name, textfile.Endings(content)
		}
	}
}
