package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
)

type editCellsInput struct {
	Path  string         `json:"path"`
	Sheet bridge.ID      `json:"sheet,omitempty"`
	Cells map[string]any `json:"cells,omitempty" audit:"digest"`
	Edits []struct {
		Action string  `json:"action" enum:"add,replace,remove"`
		Cell   *int    `json:"cell,omitempty" help:"Its number before this call. add goes after it, or last"`
		Type   string  `json:"type,omitempty" enum:"code,markdown,raw"`
		Text   *string `json:"text,omitempty" audit:"digest"`
	} `json:"edits,omitempty" max:"1000"`
}

func editCells(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "edit_cells",
		Description: "Set an xlsx's cells, as in {B2: 5, C2: '=B2*2', D2: null}; or make edits to a notebook's.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in editCellsInput) (bridge.Reply, error) {
		if (len(in.Cells) == 0) == (len(in.Edits) == 0) {
			return bridge.Reply{}, errors.New("give either cells, for a workbook, or edits, for a notebook")
		}
		if len(in.Cells) > 0 {
			return bridge.Text(service.SetCells(ctx, in.Path, string(in.Sheet), in.Cells))
		}
		edits, err := in.toEdits()
		if err != nil {
			return bridge.Reply{}, err
		}
		return bridge.Text(service.EditCells(ctx, in.Path, edits))
	})
}

// toEdits returns the edits, or an error if one lacks what its action needs.
func (in editCellsInput) toEdits() (edits []notebook.Edit, err error) {
	for i, given := range in.Edits {
		edit := notebook.Edit{Action: given.Action, Cell: notebook.Last, Type: given.Type}
		if given.Cell != nil {
			edit.Cell = *given.Cell
		} else if edit.Action != notebook.Add {
			return nil, fmt.Errorf("edit %d needs cell", i+1)
		}
		if given.Text != nil {
			edit.Source = *given.Text
		} else if edit.Action != notebook.Remove {
			return nil, fmt.Errorf("edit %d needs text", i+1)
		}
		edits = append(edits, edit)
	}
	return edits, nil
}
