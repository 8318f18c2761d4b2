package install

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// relayProgram is the one bridge that needs more than an entry: a hook in Claude Code, and a limit on its jobs.
const relayProgram = "relay" + catalog.Suffix

// takesRelayHook reports whether a config is Claude Code's own, so that the relay's hook goes with its entry.
func takesRelayHook(config *clients.Config, target clients.Target) bool {
	return config.Client == clients.Code && target.File == ""
}

// hooksWithRelay returns Claude Code's settings with the relay's hook set, not yet saved.
func hooksWithRelay(relay programs.Program, home string) (*clients.Config, error) {
	hooks, err := clients.LoadConfig(clients.ThisMachine().Hooks())
	if err != nil {
		return nil, err
	}
	// The arguments are a list, so that no shell reads them.
	hook := clients.Entry{Type: "command", Command: relay.Path, Args: []string{"--verb", "hook", "--home", home}}
	_, err = hooks.SetHook(relayProgram, hook)
	return hooks, err
}

// removeRelayHook takes the relay's hook out of Claude Code's settings, if it is there.
func removeRelayHook(out io.Writer, dryRun bool) error {
	hooks, err := clients.LoadConfig(clients.ThisMachine().Hooks())
	if err != nil {
		return err
	}
	hadHook, err := hooks.SetHook(relayProgram, clients.Entry{})
	if err != nil || !hadHook {
		return err
	}
	if dryRun {
		fmt.Fprintf(out, "Would remove the relay's hook from %s\n", hooks.Path)
		return nil
	}
	return saveConfig(out, hooks)
}

// limitJobBridges sets JOB_BRIDGES in the relay's entry to the bridges that the same config has. That keeps Desktop
// from getting, through a relayed job, a bridge that the person has not given it.
func limitJobBridges(config *clients.Config) error {
	outer, _ := config.Entry(relayProgram) // An entry that cannot be read is empty, and so is not the relay's.
	if outer.Program() != relayProgram {
		return nil
	}
	entry, distro := outer.InsideWSL()
	entry.Args, entry.Env = policy.WithoutOverrides(entry.Args, entry.Env, map[string]any{"jobBridges": nil})
	entry.Env["JOB_BRIDGES"] = strings.Join(jobBridges(config), ",")
	if distro != "" {
		entry = entry.ThroughWSL(distro)
	}
	return config.SetEntry(relayProgram, entry)
}

// jobBridges returns the bridges other than the relay that have an entry in a config, or are among the served. It
// always includes filesystem, without which a job is of no use.
func jobBridges(config *clients.Config, served ...string) []string {
	var bridges []string
	for _, name := range catalog.Names() {
		if name != "relay" && (config.Raw(name+catalog.Suffix).Exists() || slices.Contains(served, name)) {
			bridges = append(bridges, name)
		}
	}
	if !slices.Contains(bridges, "filesystem") {
		return append([]string{"filesystem"}, bridges...)
	}
	return bridges
}
