package doctor

import (
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// shellToolName matches the names that servers give to a tool that runs commands.
var shellToolName = lazy.Regexp(`(?i)^(?:bash|shell|exec|powershell|terminal|osascript|start_process|` +
	`(?:run|exec|execute|shell)[_-]?(?:command|shell|bash|terminal|powershell|process|cmd|exec).*)$`)

// reachSection returns the section that says what the servers which answered let a model do.
func reachSection(m clients.Machine, servers []*server) *Section {
	section := &Section{Title: "What the model can reach"}
	for _, s := range servers {
		subject := s.name + " in " + s.client.Title
		switch {
		case s.reach != nil:
			for _, item := range s.bridgeReach(m.System) {
				section.add(subject, item)
			}
		case s.isGateway() && len(s.tools) > 0:
			section.add(subject, s.gatewayReach())
		case s.bridge() == "" && len(s.tools) > 0:
			section.add(subject, s.foreignReach())
		}
	}
	return section
}

// foreignReach returns the finding for someone else's server, which is a warning if it seems to run commands.
func (s *server) foreignReach() Item {
	for _, tool := range s.tools {
		if name := tool.Get("name").Str; shellToolName().MatchString(name) {
			return warning("unfenced-shell",
				"its tool "+name+" seems to run commands, outside Drawbridge's fence and record",
				"remove it, and use `drawbridge install --bridges shell`")
		}
	}
	return note("reach", reply.Count(len(s.tools), "tool")+", which Drawbridge's policy does not bind")
}

// bridgeReach returns the findings about what a bridge may do on this system, and about any guard that is missing.
func (s *server) bridgeReach(system string) []Item {
	var items []Item
	if system == "darwin" && s.bridge() == "filesystem" {
		for _, folder := range s.reach.Folders {
			if policy.IsPrivacyDenial("EPERM " + folder.Path) {
				text := fmt.Sprintf(
					`if %s gives "operation not permitted": %s`,
					folder.Path,
					policy.PrivacyAdvice(s.entry.Command),
				)
				items = append(items, note("folder-privacy", text))
			}
		}
	}
	if grants := s.grants(); grants != nil {
		items = append(items, okay("reach", strings.Join(grants, "; ")))
	}
	switch s.sandbox {
	case sandbox.Off:
		text := "SANDBOX is off, so commands can do all that you can"
		items = append(items, warning("unfenced-shell", text, "remove that setting"))
	case sandbox.None:
		fix := "install bubblewrap"
		if system == "windows" {
			fix = "install the bridges inside WSL"
		}
		text := "there is no sandbox here, so an approved command can do all that you can"
		items = append(items, warning("unfenced-shell", text, fix))
	}
	if s.reach.Approvals == "client" {
		text := "with APPROVALS=client, the client's confirmation of a call counts as your approval"
		items = append(items, note("reach", text))
	}
	return items
}

// grants returns a phrase for each thing that a bridge's policy lets it use.
func (s *server) grants() []string {
	var grants []string
	switch {
	case catalog.NeedsFolders(s.bridge()):
		for _, folder := range s.reach.Folders {
			grants = append(grants, folder.Path+" ("+folder.Access()+")")
		}
	case s.bridge() == "app" && s.reach.ReadOnly:
		grants = append(grants, "the app or browser that it attaches to, to look at")
	case s.bridge() == "app":
		grants = append(grants, "the app or browser that it attaches to, to look at and act in")
	default:
		grants = append(grants, "its own data")
	}
	if len(s.reach.Lifted) > 0 {
		grants = append(grants, "with the rules for "+strings.Join(s.reach.Lifted, ", ")+" lifted")
	}
	if s.sandbox != "" && s.sandbox != sandbox.Off && s.sandbox != sandbox.None {
		grants = append(grants, "commands fenced by "+s.sandbox, s.reach.NetworkText())
	}
	return grants
}
