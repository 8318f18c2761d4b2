package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type writeFileInput struct {
	Path     string `json:"path"`
	Content  string `json:"content" audit:"digest"`
	Append   bool   `json:"append,omitempty"`
	Encoding string `json:"encoding,omitempty"`
}

func writeFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "write_file",
		Description: "Create, replace or append to a file, making its folders. " +
			"A .docx is made from Markdown, an .xlsx from CSV.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in writeFileInput) (bridge.Reply, error) {
		options := files.WriteOptions{Append: in.Append, Encoding: in.Encoding}
		return bridge.Text(service.Write(ctx, in.Path, in.Content, options))
	})
}
