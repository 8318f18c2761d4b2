package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract/wire"
)

type readFileInput struct {
	Path     string    `json:"path"`
	Offset   int       `json:"offset,omitempty" help:"First line, from 1; -N gives the last N"`
	Limit    int       `json:"limit,omitempty" help:"Most lines" min:"0"`
	Column   int       `json:"column,omitempty" help:"To continue a line that was cut" min:"0"`
	Pages    bridge.ID `json:"pages,omitempty" help:"Such as 3-5"`
	Sheet    bridge.ID `json:"sheet,omitempty"`
	Range    string    `json:"range,omitempty" help:"Such as B2:F40"`
	Cells    string    `json:"cells,omitempty" enum:"shown,raw,formulas"`
	As       string    `json:"as,omitempty" enum:"text,image,source" help:"text of HTML; image of a PDF"`
	Encoding string    `json:"encoding,omitempty"`
}

func readFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "read_file",
		Description: "Read text, a notebook or a document (PDF, Office, e-mail, ZIP) as numbered lines, in pages, " +
			"or see an image. In every tool, a relative path starts at the first allowed folder.",
	}, func(ctx context.Context, in readFileInput) (bridge.Reply, error) {
		part := wire.Part{Pages: string(in.Pages), Sheet: string(in.Sheet), Range: in.Range, Cells: in.Cells}
		view := files.View{Part: part, As: in.As, Encoding: in.Encoding}
		lines := files.Range{Offset: in.Offset, Limit: in.Limit, Column: in.Column}
		content, err := service.Read(ctx, in.Path, view, lines)
		answer := bridge.Reply{Text: content.Text}
		for _, picture := range content.Pictures {
			answer.Images = append(answer.Images, bridge.Image{Data: picture.Data, MIMEType: picture.MIMEType})
		}
		return answer, err
	})
}
