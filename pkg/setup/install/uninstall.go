package install

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// UninstallOptions say which entries to remove.
type UninstallOptions struct {
	// Target is where to remove them. The default is every client.
	Target clients.Target
	// Bridges holds names as the person typed them. The default is every bridge, and the gateway.
	Bridges []string
	// DryRun shows what would be removed, and writes nothing.
	DryRun bool
}

// Uninstall removes the bridges' entries from the clients' configs. The policy and all stored data stay. If a config
// cannot be read, Uninstall does the others and then returns the error.
func Uninstall(ctx context.Context, out io.Writer, options UninstallOptions) error {
	configs, loadErr := options.Target.Load(clients.ThisMachine().Existing, clients.All...)
	if loadErr != nil && configs == nil {
		return loadErr
	}
	foundAny := false
	for _, config := range configs {
		found, err := uninstallFrom(out, config, options)
		if err != nil {
			return err
		}
		foundAny = foundAny || found
	}
	if home, _ := policy.Home(); len(options.Bridges) == 0 && len(readImports(home)) > 0 {
		fmt.Fprintln(
			out,
			"Some servers were imported as plugins; `drawbridge plugins restore` gives them their entries back.",
		)
	}
	if !foundAny {
		fmt.Fprintln(out, "No bridge is installed there.")
	} else if !options.DryRun {
		AdviseRestart(ctx, out, includesDesktop(configs))
	}
	return loadErr
}

// uninstallFrom removes the bridges from one config and saves it. It reports whether the config had any of them.
func uninstallFrom(out io.Writer, config *clients.Config, options UninstallOptions) (bool, error) {
	removed, err := removeEntries(config, options.Bridges)
	if err != nil || len(removed) == 0 {
		return false, err
	}
	isRelay := func(name string) bool { return strings.HasPrefix(name, relayProgram) || name == gatewayName }
	if slices.ContainsFunc(removed, isRelay) && takesRelayHook(config, options.Target) {
		if err := removeRelayHook(out, options.DryRun); err != nil {
			return false, err
		}
	}
	if relay, _ := config.Entry(relayProgram); relay.Env["JOB_BRIDGES"] != "" {
		if err := limitJobBridges(config); err != nil {
			return false, err
		}
	}
	names := strings.Join(removed, ", ")
	if options.DryRun {
		fmt.Fprintf(out, "Would remove %s from %s\n", names, config.Path)
		return true, nil
	}
	if err := saveConfig(out, config); err != nil {
		return false, err
	}
	fmt.Fprintf(out, "  removed: %s\n", names)
	return true, nil
}

// removeEntries removes the local and the remote entries of these bridges, and returns the entries' names. It leaves
// an entry that has a bridge's name and starts someone else's server.
func removeEntries(config *clients.Config, bridges []string) ([]string, error) {
	var removed []string
	if len(bridges) == 0 {
		bridges = catalog.Names()
		entry, _ := config.Entry(gatewayName)
		if _, isGateway := entry.GatewayArgs(); isGateway {
			config.RemoveEntry(gatewayName)
			removed = append(removed, gatewayName)
		}
	}
	for _, typed := range bridges {
		program, err := programs.NameOf(typed)
		if err != nil {
			return nil, err
		}
		if entry, _ := config.Entry(program); entry.Program() == program {
			config.RemoveEntry(program)
			removed = append(removed, program)
		}
		for _, name := range config.Names() {
			entry, _ := config.Entry(name)
			if remote, _ := entry.RemoteBridge(); remote == program && strings.HasPrefix(name, program) {
				config.RemoveEntry(name)
				removed = append(removed, name)
			}
		}
	}
	return removed, nil
}
