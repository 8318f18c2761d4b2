package main

import (
	"slices"
	"strings"
)

// gatewaySuites time the gateway's start against the peers, and its calls against a bridge with no gateway.
func gatewaySuites() []suite {
	gateway, direct := filesystemBridge, filesystemBridge
	gateway.command = func(folders []string) []string { return append([]string{"drawbridge", "serve"}, folders...) }
	direct.name = "Without the gateway"
	start := startRows()
	start[0].target, start[1].target = 1, 0
	calls := slices.DeleteFunc(filesystemSuite().rows, func(r row) bool {
		return !strings.HasPrefix(r.name, "Read") && !strings.HasSuffix(r.name, "over a file")
	})
	for i := range calls {
		calls[i].target = 0
	}
	return []suite{
		{name: "gateway, nine bridges", servers: []server{gateway, officialFilesystem, claudeServe}, rows: start},
		{name: "gateway, calls", servers: []server{gateway, direct}, rows: calls},
	}
}
