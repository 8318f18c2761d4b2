package doctor

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// isGateway reports whether the entry starts `drawbridge serve`.
func (s *server) isGateway() bool {
	_, isGateway := s.entry.GatewayArgs()
	return isGateway
}

// checkPlugins starts the plugins in the entry's environment, and adds a finding for each.
func (s *server) checkPlugins() {
	list := s.entry
	list.Args = []string{"plugins", "list", "--json"}
	cmd := s.launcher.Command(list)
	var stderrTail reply.Tail
	cmd.Stderr = &stderrTail
	output, _ := cmd.Output() // It also fails if only a plugin does.
	statuses := gjson.ParseBytes(output)
	if !statuses.IsArray() {
		item := fault("settings", "its plugins cannot be checked", "correct that")
		item.Detail = stderrTail.String()
		s.add(item)
	}
	for _, status := range statuses.Array() {
		s.add(s.pluginFinding(status))
		if status.Get("unfenced").Bool() {
			s.unfencedPlugins = append(s.unfencedPlugins, status.Get("name").Str)
		}
	}
}

// pluginFinding returns what there is to say of one plugin's status.
func (s *server) pluginFinding(status gjson.Result) Item {
	plugin := "its plugin " + cmp.Or(status.Get("name").Str, status.Get("source").Str)
	problem, program, source := status.Get("problem").Str, status.Get("program").Str, status.Get("source").Str
	if problem == "" {
		return okay("plugin", plugin+" offers "+reply.Count(len(status.Get("tools").Array()), "tool"))
	}
	onTerminal, err := exec.LookPath(program)
	if err == nil && !filepath.IsAbs(program) && strings.HasPrefix(problem, program+" is not installed") {
		return fault(
			"plugin-path",
			plugin+" needs "+program+", which is on this terminal's PATH and not on the client's",
			"write "+onTerminal+" as its command, in "+source,
		)
	}
	item := fault("plugin", plugin+" does not work", "correct that, or "+source)
	item.Detail = problem
	return item
}

// gatewayReach returns the finding on what a gateway lets a model do.
func (s *server) gatewayReach() Item {
	text := reply.Count(len(s.tools), "tool") + ", under Drawbridge's policy and on its record"
	if s.unfencedPlugins == nil {
		return okay("reach", text)
	}
	return note("reach", text+"; no fence holds the plugins "+strings.Join(s.unfencedPlugins, ", "))
}
