package install

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A bridgeEntry is a client's entry that starts a bridge or the gateway, and so may override the config file.
type bridgeEntry struct {
	// title names the entry, its client and its file for the person.
	title string
	// bridge is empty for the gateway.
	bridge string
	// args and env are what the bridge gets.
	args []string
	env  map[string]string
}

// entriesThatUseFolders returns every client's entries that start the gateway or a bridge that uses folders.
// gatewayArgs picks the bridges' arguments out of those of `drawbridge serve`.
func entriesThatUseFolders(gatewayArgs func([]string) []string) []bridgeEntry {
	var found []bridgeEntry
	for _, config := range readableConfigs() {
		for _, name := range config.Names() {
			outer, _ := config.Entry(name) // An entry that cannot be read is empty, and matches nothing.
			entry, _ := outer.InsideWSL()
			title := fmt.Sprintf("the entry %q of %s (%s)", name, config.Client.Title, config.Path)
			bridge := catalog.BridgeOf(entry.Program())
			serveArgs, isGateway := entry.GatewayArgs()
			switch {
			case catalog.NeedsFolders(bridge):
				found = append(found, bridgeEntry{title: title, bridge: bridge, args: entry.Args, env: entry.Env})
			case isGateway:
				found = append(found, bridgeEntry{title: title, args: gatewayArgs(serveArgs), env: entry.Env})
			}
		}
	}
	return found
}

// readableConfigs returns every client's config files, without those that cannot be read, which doctor reports.
func readableConfigs() []*clients.Config {
	machine := clients.ThisMachine()
	var configs []*clients.Config
	for _, client := range clients.All {
		for _, place := range machine.Existing(client) {
			if config, err := clients.LoadConfig(place.Tolerantly()); err == nil {
				configs = append(configs, config)
			}
		}
	}
	return configs
}

// reportOverrides names each section of the config file, and each of the entries, that gives something another access
// than the shared one. accessIn says in words what access a policy gives it.
func reportOverrides(
	out io.Writer,
	config *policy.Config,
	entries []bridgeEntry,
	accessIn func(*policy.Policy) string,
) {
	inFile := map[string]string{} // The key is a bridge, or "" for the gateway, which has the shared settings.
	for _, bridge := range append([]string{""}, catalog.Names()...) {
		if p, err := config.For(bridge, nil, nil); err == nil {
			inFile[bridge] = accessIn(p)
		}
		if catalog.NeedsFolders(bridge) && inFile[bridge] != inFile[""] {
			fmt.Fprintf(out, "  But bridges.%s in %s overrides this, and gives: %s.\n",
				bridge, config.Path, inFile[bridge])
		}
	}
	for _, entry := range entries {
		home, err := policy.FullPath(entry.env["DRAWBRIDGE_HOME"])
		if err == nil && home != filepath.Dir(config.Path) {
			fmt.Fprintf(out, "  But %s has its own DRAWBRIDGE_HOME, and so its own config file.\n", entry.title)
			continue
		}
		p, err := config.For(entry.bridge, entry.args, entry.env)
		if err == nil && accessIn(p) != inFile[entry.bridge] {
			fmt.Fprintf(out, "  But %s overrides this with %s, and gives: %s.\n",
				entry.title, policy.Overrides(entry.args, entry.env), accessIn(p))
		}
	}
}
