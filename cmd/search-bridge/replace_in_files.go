package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/search"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
)

type replaceInFilesInput struct {
	Pattern        string `json:"pattern" audit:"digest"`
	Replacement    string `json:"replacement" help:"$1 or ${name} is a group, and $$ a dollar sign" audit:"digest"`
	Path           string `json:"path,omitempty"`
	Glob           string `json:"glob,omitempty"`
	Literal        bool   `json:"literal,omitempty" help:"Take pattern and replacement as they are"`
	IgnoreCase     bool   `json:"ignoreCase,omitempty"`
	Multiline      bool   `json:"multiline,omitempty"`
	IncludeIgnored bool   `json:"includeIgnored,omitempty"`
	DryRun         *bool  `json:"dryRun,omitempty" help:"True by default"`
}

func replaceInFiles(service *search.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "replace_in_files",
		Description: "Replace what grep_search would match, in all files or none, as one change for undo_change. " +
			"Shows a diff first.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in replaceInFilesInput) (bridge.Reply, error) {
		return bridge.Text(service.Replace(ctx, search.Replacement{
			Scope: search.Scope{Path: in.Path, Glob: in.Glob, IncludeIgnored: in.IncludeIgnored},
			Options: regex.Options{
				Text:       in.Pattern,
				Literal:    in.Literal,
				IgnoreCase: in.IgnoreCase,
				Multiline:  in.Multiline,
			},
			New:    in.Replacement,
			DryRun: in.DryRun == nil || *in.DryRun,
		}))
	})
}
