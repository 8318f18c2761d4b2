package main

import (
	"context"
	"errors"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

type moveFileInput struct {
	Source      string `json:"source,omitempty"`
	Destination string `json:"destination,omitempty" help:"The whole new path"`
	Moves       []struct {
		Source      string `json:"source"`
		Destination string `json:"destination"`
	} `json:"moves,omitempty" max:"1000"`
	Overwrite bool `json:"overwrite,omitempty"`
}

func moveFile(service *files.Service) bridge.Tool {
	return bridge.NewTool(bridge.Spec{
		Name:        "move_file",
		Description: "Move or rename a file or folder, or many.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in moveFileInput) (bridge.Reply, error) {
		var moves []files.Transfer
		add := func(source, destination string) {
			moves = append(moves, files.Transfer{Source: source, Destination: destination, Overwrite: in.Overwrite})
		}
		if in.Source != "" && in.Destination != "" {
			add(in.Source, in.Destination)
		}
		for _, move := range in.Moves {
			add(move.Source, move.Destination)
		}
		if moves == nil || (in.Source == "") != (in.Destination == "") {
			return bridge.Reply{}, errors.New("give source and destination, or moves")
		}
		return bridge.Text(service.Move(ctx, moves))
	})
}
