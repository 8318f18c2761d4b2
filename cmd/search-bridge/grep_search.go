package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
)

type grepSearchInput struct {
	Pattern        string `json:"pattern" help:"Regex, as in ripgrep"`
	Path           string `json:"path,omitempty" help:"File or folder; the first allowed folder by default"`
	Glob           string `json:"glob,omitempty" help:"Such as *.go, src/**/*.{ts,tsx} or !vendor"`
	IgnoreCase     bool   `json:"ignoreCase,omitempty"`
	Literal        bool   `json:"literal,omitempty"`
	Multiline      bool   `json:"multiline,omitempty" help:"Match across lines, with \\n or (?s)."`
	Context        int    `json:"context,omitempty" help:"Lines around each match" min:"0" max:"50"`
	Output         string `json:"output,omitempty" enum:"content,files,count"`
	IncludeIgnored bool   `json:"includeIgnored,omitempty"`
	Limit          int    `json:"limit,omitempty" min:"0"`
	Offset         int    `json:"offset,omitempty" min:"0" max:"2000000000"`
}

func grepSearch(service *search.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "grep_search",
		Description: "Search in files, PDFs and Office documents too. Gives path:line:text in path order. " +
			"Skips git-ignored, binary and linked files, unless one is the path.",
	}, func(ctx context.Context, in grepSearchInput) (bridge.Reply, error) {
		return bridge.Text(service.Grep(ctx, search.Query{
			Scope: search.Scope{Path: in.Path, Glob: in.Glob, IncludeIgnored: in.IncludeIgnored},
			Options: regex.Options{
				Text:       in.Pattern,
				Literal:    in.Literal,
				IgnoreCase: in.IgnoreCase,
				Multiline:  in.Multiline,
			},
			Output:  in.Output,
			Context: in.Context,
			Offset:  in.Offset,
			Limit:   in.Limit,
		}))
	})
}
