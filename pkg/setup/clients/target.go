package clients

import (
	"errors"
	"fmt"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Target is the clients, or the one config file, that a command is about, as the person typed them.
type Target struct {
	// Clients holds names or titles. If it is empty, the command's default clients are meant.
	Clients []string
	// File, if set, is used in place of a client's own config. Clients may then name the one client that reads it.
	File string
}

// Resolve returns either the chosen clients or the chosen file. If the target is empty, it returns the defaults.
func (t Target) Resolve(defaults ...Client) (chosen []Client, file *Place, err error) {
	for _, typed := range t.Clients {
		client, err := Named(typed)
		if err != nil {
			return nil, nil, err
		}
		if !slices.Contains(chosen, client) {
			chosen = append(chosen, client)
		}
	}
	if t.File == "" {
		if chosen == nil {
			return defaults, nil, nil
		}
		return chosen, nil, nil
	}
	if len(chosen) > 1 {
		return nil, nil, errors.New("--config goes with one client")
	}
	path, err := policy.TypedPath(t.File)
	if err != nil {
		return nil, nil, err
	}
	if chosen == nil {
		return nil, new(PlaceNamed(path)), nil
	}
	return nil, new(PlaceAt(chosen[0], path)), nil
}

// Load reads the target's file, or else the files that placesOf returns for each of its clients. If some cannot be
// read, it returns the others along with the error.
func (t Target) Load(placesOf func(Client) []Place, defaults ...Client) ([]*Config, error) {
	chosen, file, err := t.Resolve(defaults...)
	if err != nil {
		return nil, err
	}
	var places []Place
	if file != nil {
		places = append(places, *file)
	}
	for _, client := range chosen {
		places = append(places, placesOf(client)...)
	}
	var configs []*Config
	var failures []error
	for _, place := range places {
		config, err := LoadConfig(place)
		if err != nil {
			failures = append(failures, fmt.Errorf("%w; `drawbridge doctor` says how to fix it", err))
			continue
		}
		configs = append(configs, config)
	}
	return configs, errors.Join(failures...)
}
