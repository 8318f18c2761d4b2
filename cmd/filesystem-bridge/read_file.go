package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type readFileInput struct {
	Path   string    `json:"path"`
	Offset int       `json:"offset,omitempty" help:"First line, from 1; -N gives the last N"`
	Limit  int       `json:"limit,omitempty" help:"Most lines" min:"0"`
	Column int       `json:"column,omitempty" help:"To continue a line that was cut" min:"0"`
	Pages  bridge.ID `json:"pages,omitempty" help:"Of a PDF, such as 3-5"`
	Sheet  bridge.ID `json:"sheet,omitempty"`
	As     string    `json:"as,omitempty" enum:"text,source"`
}

func readFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "read_file",
		Description: "Read a text file of any size, or a notebook, PDF, docx or xlsx, " +
			"as numbered lines (number, tab, text), or see an image. " +
			"A long file comes in pages. In every tool, a relative path starts at the first allowed folder.",
	}, func(ctx context.Context, in readFileInput) (bridge.Reply, error) {
		part := files.Part{Pages: string(in.Pages), Sheet: string(in.Sheet), AsSource: in.As == "source"}
		lines := files.Range{Offset: in.Offset, Limit: in.Limit, Column: in.Column}
		content, err := service.Read(ctx, in.Path, part, lines)
		answer := bridge.Reply{Text: content.Text}
		for _, picture := range content.Pictures {
			answer.Images = append(answer.Images, bridge.Image{Data: picture.Data, MIMEType: picture.MIMEType})
		}
		return answer, err
	})
}
