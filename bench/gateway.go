package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// gatewaySuites time the gateway's start against the peers, and its calls against a bridge with no gateway.
func gatewaySuites() []suite {
	gateway, direct := filesystemBridge, filesystemBridge
	gateway.command = func(folders []string) []string { return append([]string{"drawbridge", "serve"}, folders...) }
	direct.name = "Without the gateway"
	start := startRows()
	start[1].target = 3
	calls := slices.DeleteFunc(filesystemSuite().rows, func(r row) bool {
		return !strings.HasPrefix(r.name, "Read") && !strings.HasSuffix(r.name, "over a file")
	})
	for i := range calls {
		calls[i].target = 0
	}
	return []suite{
		{name: "gateway, nine bridges", servers: []server{gateway, officialFilesystem, claudeServe}, rows: start},
		{name: "gateway, calls", servers: []server{gateway, direct}, rows: calls},
		{name: "gateway, a plugin", servers: []server{fencedPlugin(), officialFilesystem}, rows: calls},
	}
}

// fencedPlugin returns the official filesystem server as a plugin, whose calls are fenced, audited and can be undone.
func fencedPlugin() server {
	plugin := officialFilesystem
	plugin.name, plugin.env = "Drawbridge", filesystemBridge.env
	plugin.command = func(folders []string) []string {
		return append([]string{"drawbridge", "serve", "--bridges", "plugins"}, folders...)
	}
	plugin.beside = func(s *subject) ([]string, error) {
		declaration := fmt.Appendf(nil, "command: [mcp-server-filesystem, %q]\nprefix: ''\n", s.work)
		return nil, statefile.Replace(filepath.Join(s.home, ".drawbridge", "plugins", "files.yaml"), declaration)
	}
	return plugin
}
