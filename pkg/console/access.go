package console

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/console/timeline"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/doctor"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/install"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// An access is what the config file allows, and which clients have which bridges.
type access struct {
	Reach policy.Reach `json:"reach"`
	// Problem says what is wrong with the config file.
	Problem string          `json:"problem"`
	Bridges []offeredBridge `json:"bridges"`
	Clients []clientBridges `json:"clients"`
}

type offeredBridge struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

type clientBridges struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Bridges []string `json:"bridges"`
}

func showAccess(context.Context, nothing) (a access, _ error) {
	shared, err := sharedPolicy()
	if err != nil {
		a.Problem = err.Error()
	} else {
		a.Reach = shared.Reach()
	}
	for _, name := range programs.AvailableBridges() {
		a.Bridges = append(a.Bridges, offeredBridge{Name: name, Description: catalog.Named(name).Description})
	}
	machine := clients.ThisMachine()
	for _, client := range clients.All {
		if machine.Has(client) {
			a.Clients = append(a.Clients,
				clientBridges{Name: client.Name, Title: client.Title, Bridges: bridgesIn(machine.ToWrite(client))})
		}
	}
	return a, nil
}

// sharedPolicy returns the policy of the config file, which this process's own environment does not override.
func sharedPolicy() (*policy.Policy, error) {
	config, err := policy.OpenConfig()
	if err != nil {
		return nil, err
	}
	return config.InForce()
}

// bridgesIn returns the bridges that some config files start. It passes over what cannot be read, which doctor reports.
func bridgesIn(places []clients.Place) (bridges []string) {
	for _, place := range places {
		config, err := clients.LoadConfig(place.Tolerantly())
		if err != nil {
			continue
		}
		for _, name := range config.Names() {
			outer, _ := config.Entry(name)
			entry, _ := outer.InsideWSL()
			if bridge := catalog.BridgeOf(entry.Program()); bridge != "" {
				bridges = append(bridges, bridge)
			}
		}
	}
	return bridges
}

// An accessChange gives a folder or a host another access.
type accessChange struct {
	Name string `json:"name"`
	// To is "write", "read" or "none". A host is allowed by "read".
	To string `json:"to"`
	// IsNarrower says that the change takes something away.
	IsNarrower bool `json:"isNarrower"`
}

// changeAccess does what `drawbridge allow` or `disallow` does, and returns what that would print.
func (c *console) changeAccess(ctx context.Context, a accessChange) (string, error) {
	levels := map[string]policy.Access{"write": policy.WriteAccess, "read": policy.ReadAccess, "none": policy.NoAccess}
	level, isKnown := levels[a.To]
	if a.Name = strings.TrimSpace(a.Name); a.Name == "" || !isKnown {
		return "", errors.New("name a folder or a host")
	}
	apply := install.Allow
	if a.IsNarrower {
		apply = install.Disallow
	}
	var out strings.Builder
	change := install.Change{
		Names:       []string{a.Name},
		Access:      level,
		Client:      timeline.Console,
		GatewayArgs: c.GatewayArgs,
	}
	err := apply(ctx, &out, change)
	return out.String(), err
}

// suggestFolders returns some of the folders whose paths start as the person has typed. A page cannot learn a path
// from the system's own picker.
func suggestFolders(_ context.Context, typed struct {
	Start string `json:"start"`
},
) (suggestions []string, _ error) {
	const maxSuggestions = 50
	parent, begun := filepath.Split(typed.Start)
	if parent == "" {
		parent = "~" + string(filepath.Separator)
	}
	full, err := policy.FullPath(parent)
	if err != nil {
		return nil, nil //nolint:nilerr // What is half typed has no suggestions.
	}
	entries, _ := os.ReadDir(full)
	for _, entry := range entries {
		name := entry.Name()
		isWanted := strings.HasPrefix(strings.ToLower(name), strings.ToLower(begun)) && (name[0] != '.' || begun != "")
		if entry.IsDir() && isWanted && len(suggestions) < maxSuggestions {
			suggestions = append(suggestions, parent+name)
		}
	}
	return suggestions, nil
}

// A bridgeChange adds a bridge to a client, or removes it.
type bridgeChange struct {
	Client   string `json:"client"`
	Bridge   string `json:"bridge"`
	IsWanted bool   `json:"isWanted"`
}

// changeBridge does what `drawbridge install` or `uninstall` does, and returns what that would print.
func changeBridge(ctx context.Context, b bridgeChange) (_ string, err error) {
	var out strings.Builder
	target, bridges := clients.Target{Clients: []string{b.Client}}, []string{b.Bridge}
	if b.IsWanted {
		err = install.Install(ctx, &out, install.Options{Target: target, Bridges: bridges})
	} else {
		err = install.Uninstall(ctx, &out, install.UninstallOptions{Target: target, Bridges: bridges})
	}
	return out.String(), err
}

// A checking says which of doctor's checks to make.
type checking struct {
	Fence  bool `json:"fence"`
	Repair bool `json:"repair"`
}

// check does what `drawbridge doctor` does.
func check(ctx context.Context, c checking) (doctor.Report, error) {
	if c.Fence {
		return doctor.ExamineFence(ctx), nil
	}
	options := doctor.Options{Machine: clients.ThisMachine(), Clients: clients.All, Timeout: 30 * time.Second}
	var repaired []string
	if c.Repair {
		var err error
		if repaired, err = doctor.Repair(options); err != nil {
			return doctor.Report{}, err
		}
	}
	report := doctor.Examine(ctx, options)
	report.Repaired = repaired
	return report, nil
}
