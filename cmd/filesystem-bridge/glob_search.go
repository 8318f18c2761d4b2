package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

// defaultMatches is how many paths a reply lists if the call sets no limit.
const defaultMatches = 200

type globSearchInput struct {
	Pattern        string `json:"pattern" help:"Such as src/**/*.{ts,tsx}; end it with / to find folders"`
	Path           string `json:"path,omitempty" help:"Folder to search"`
	IncludeIgnored bool   `json:"includeIgnored,omitempty"`
	Limit          int    `json:"limit,omitempty" min:"0"`
	Offset         int    `json:"offset,omitempty" min:"0"`
}

func globSearch(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "glob_search",
		Description: fmt.Sprintf(
			"Find files by name, newest first, %d at a time. Honours .gitignore.",
			defaultMatches,
		),
	}, func(ctx context.Context, in globSearchInput) (bridge.Reply, error) {
		return bridge.Text(service.Glob(ctx, files.Search{
			Pattern:        in.Pattern,
			Path:           in.Path,
			IncludeIgnored: in.IncludeIgnored,
			Page:           files.Page{Offset: in.Offset, Limit: cmp.Or(in.Limit, defaultMatches)},
		}))
	})
}
