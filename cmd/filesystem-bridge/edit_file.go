package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

type editFileInput struct {
	Path  string `json:"path,omitempty" help:"For each edit that names none"`
	Edits []struct {
		OldText    string `json:"oldText" audit:"digest"`
		NewText    string `json:"newText" audit:"digest"`
		ReplaceAll bool   `json:"replaceAll,omitempty"`
		Path       string `json:"path,omitempty"`
	} `json:"edits" min:"1" max:"1000"`
	DryRun       bool   `json:"dryRun,omitempty"`
	TrackChanges bool   `json:"trackChanges,omitempty"`
	Encoding     string `json:"encoding,omitempty"`
}

func editFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name: "edit_file",
		Description: "Replace exact text in files, notebooks or docx, and get a diff. " +
			"oldText has no line numbers, and must match once unless replaceAll. All edits land, in order, or none.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in editFileInput) (bridge.Reply, error) {
		edits, err := in.toEdits()
		if err != nil {
			return bridge.Reply{}, err
		}
		options := files.EditOptions{DryRun: in.DryRun, TrackChanges: in.TrackChanges, Encoding: in.Encoding}
		return bridge.Text(service.Edit(ctx, edits, options))
	})
}

// toEdits returns the edits, each with its own path or else that of the call.
func (in editFileInput) toEdits() ([]files.Edit, error) {
	edits := make([]files.Edit, len(in.Edits))
	for i, edit := range in.Edits {
		path := cmp.Or(edit.Path, in.Path)
		if path == "" {
			return nil, fmt.Errorf("edit %d names no file; give path, for the call or for that edit", i+1)
		}
		replacement := textfile.Replacement{Old: edit.OldText, New: edit.NewText, All: edit.ReplaceAll}
		edits[i] = files.Edit{Path: path, Replacement: replacement}
	}
	return edits, nil
}
