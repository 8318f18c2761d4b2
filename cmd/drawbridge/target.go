package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A target is the clients, or the one file, that a command is about.
type target struct {
	clients []string
	config  string
}

func targetFlags(cmd *cobra.Command, usual string) *target {
	t := &target{}
	cmd.Flags().StringSliceVar(
		&t.clients,
		"client",
		nil,
		"of "+strings.Join(clients.Names(), ", ")+" (default "+usual+")",
	)
	cmd.Flags().StringVar(&t.config, "config", "", "a config `file`, in place of the client's own")
	cobra.CheckErr(
		cmd.RegisterFlagCompletionFunc(
			"client",
			cobra.FixedCompletions(clients.Names(), cobra.ShellCompDirectiveNoFileComp),
		),
	)
	return t
}

func (t *target) resolve(usual ...clients.Client) (chosen []clients.Client, file *clients.Place, err error) {
	for _, typed := range t.clients {
		client, err := clients.Named(typed)
		if err != nil {
			return nil, nil, err
		} else if !slices.Contains(chosen, client) {
			chosen = append(chosen, client)
		}
	}
	if t.config == "" && chosen == nil {
		return usual, nil, nil
	} else if t.config == "" {
		return chosen, nil, nil
	}
	path, err := policy.TypedPath(t.config)
	if len(chosen) > 1 {
		return nil, nil, errors.New("--config goes with one client")
	} else if chosen != nil {
		return nil, new(clients.PlaceAt(chosen[0], path)), err
	}
	return nil, new(clients.PlaceNamed(path)), err
}

// load gives the file, or else those that find gives for each client. With an error, it gives those that can be read.
func (t *target) load(
	find func(clients.Client) []clients.Place,
	usual ...clients.Client,
) (configs []*clients.Config, err error) {
	chosen, file, err := t.resolve(usual...)
	if err != nil {
		return nil, err
	}
	var places []clients.Place
	if file != nil {
		places = append(places, *file)
	}
	for _, client := range chosen {
		places = append(places, find(client)...)
	}
	for _, place := range places {
		if config, flaw := clients.LoadConfig(place); flaw != nil {
			err = errors.Join(err, fmt.Errorf("%w; `drawbridge doctor` says how to fix it", flaw))
		} else {
			configs = append(configs, config)
		}
	}
	return configs, err
}
