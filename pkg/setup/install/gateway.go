package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
)

// gatewayName is the name of the gateway's entry.
const gatewayName = catalog.CommandLine

// planGateway gives a config one entry that serves the plan's bridges and the plugins, in place of those bridges' own.
func (p *plan) planGateway(config *clients.Config) error {
	var names []string
	for _, bridge := range p.bridges {
		names = append(names, bridge.Bridge())
		entry, err := config.Entry(bridge.Name)
		if err != nil || entry.Program() != bridge.Name {
			continue
		}
		own, _ := p.updatedEntry(config.Place, entry, bridge).InsideWSL()
		for _, ours := range []string{"DRAWBRIDGE_HOME", "RELAY_SIDE", "JOB_BRIDGES"} {
			delete(own.Env, ours)
		}
		if len(own.Args)+len(own.Env) > 0 {
			return fmt.Errorf("%s was left as it is: its entry %q has settings of its own, which the gateway would "+
				"not have; move them to %s first", config.Path, bridge.Name, p.settings.ConfigFile())
		}
		config.RemoveEntry(bridge.Name)
	}
	env := map[string]string{}
	switch hasRelay := slices.Contains(names, "relay"); {
	case hasRelay && config.Client != clients.Desktop:
		env["RELAY_SIDE"] = "code"
	case hasRelay && len(p.settings.JobBridges) == 0:
		env["JOB_BRIDGES"] = strings.Join(jobBridges(config, names...), ",")
	}
	return setGateway(config, p.settings.Home, names, env)
}

// setGateway adds or updates the gateway's entry. It refuses to replace an entry that starts something else.
func setGateway(config *clients.Config, home string, bridges []string, env map[string]string) error {
	program, err := programs.Find(catalog.CommandLine)
	if err != nil {
		return err
	}
	old, _ := config.Entry(gatewayName) // One that cannot be read is empty, and so is no gateway's.
	args, isGateway := old.GatewayArgs()
	if config.Raw(gatewayName).Exists() && (!isGateway || len(args) > 0 && (len(args) != 2 || args[0] != "--bridges")) {
		return fmt.Errorf("%s was left as it is: its entry %q starts another program, or has flags of its own; "+
			"rename that entry first", config.Path, gatewayName)
	}
	entry, _ := old.InsideWSL()
	entry.Args = []string{"serve", "--bridges", strings.Join(bridges, ",")}
	for name, value := range entry.Env {
		if env[name] == "" {
			env[name] = value
		}
	}
	entry.Env = env
	return config.SetEntry(gatewayName, placed(entry, program, config.Place, home))
}

// hasGateway reports whether any entry of a config starts the gateway, which always serves the plugins.
func hasGateway(config *clients.Config) bool {
	return slices.ContainsFunc(config.Names(), func(name string) bool {
		entry, _ := config.Entry(name)
		_, isGateway := entry.GatewayArgs()
		return isGateway
	})
}
