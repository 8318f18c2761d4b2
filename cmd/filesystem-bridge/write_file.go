package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type writeFileInput struct {
	Path    string `json:"path"`
	Content string `json:"content" audit:"digest"`
	Append  bool   `json:"append,omitempty"`
}

func writeFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "write_file",
		Description: "Create, replace or append to a text file, making its folders. " +
			"An existing file keeps its encoding and line endings. To change part of one, use edit_file.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in writeFileInput) (bridge.Reply, error) {
		return bridge.Text(service.Write(ctx, in.Path, in.Content, in.Append))
	})
}
