package doctor

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

var shellTool = lazy.Regexp(
	`(?i)^(?:bash|shell|exec|powershell|terminal|osascript|start_process|(?:run|exec|execute|shell)[_-]?(?:command|shell|bash|terminal|powershell|process|cmd|exec).*)$`,
)

// reach says what the servers that answered let a model do.
func reach(m clients.Machine, servers []*server) *Section {
	section := &Section{Title: "What the model can reach"}
	for _, s := range servers {
		subject := s.name + " in " + s.client.Title
		if s.reach != nil {
			s.describeBridge(m, section, subject)
		} else if i := slices.IndexFunc(s.tools, func(tool gjson.Result) bool { return shellTool().MatchString(tool.Get("name").Str) }); i >= 0 && s.bridge() == "" {
			section.about(
				subject,
				warning(
					"unfenced-shell",
					"its tool "+s.tools[i].Get(
						"name",
					).Str+" seems to run commands, outside Drawbridge's fence and record",
					"remove it, and use `drawbridge install --bridges shell`",
				),
			)
		} else if len(s.tools) > 0 && s.bridge() == "" {
			section.add(
				Note,
				"reach",
				subject,
				"%s, which Drawbridge's policy does not bind",
				reply.Count(len(s.tools), "tool"),
			)
		}
	}
	return section
}

func (s *server) describeBridge(m clients.Machine, section *Section, subject string) {
	var parts []string
	for _, folder := range s.reach.Folders {
		if catalog.NeedsFolders(s.bridge()) {
			parts = append(parts, folder.Path+" ("+folder.Access()+")")
		}
		if m.System == "darwin" && s.bridge() == "filesystem" && privacyDenial().MatchString("EPERM "+folder.Path) {
			section.add(
				Note,
				"folder-privacy",
				subject,
				"if %s gives \"operation not permitted\": %s",
				folder.Path,
				privacyFix,
			)
		}
	}
	if s.bridge() == "app" {
		parts = append(
			parts,
			"the app or browser that it attaches to, "+map[bool]string{true: "to look at", false: "to look at and act in"}[s.reach.ReadOnly],
		)
	} else if !catalog.NeedsFolders(s.bridge()) {
		parts = append(parts, "its own data")
	}
	if len(s.reach.Lifted) > 0 {
		parts = append(parts, "with the rules for "+strings.Join(s.reach.Lifted, ", ")+" lifted")
	}
	mechanism := s.fence.Get("sandbox").Str
	if mechanism != "" && mechanism != sandbox.Off && mechanism != sandbox.None {
		parts = append(
			parts,
			"commands fenced by "+mechanism,
			map[bool]string{true: "the network", false: "no network"}[s.reach.Network],
		)
	}
	if parts != nil {
		section.add(OK, "reach", subject, "%s", strings.Join(parts, "; "))
	}
	switch mechanism {
	case sandbox.Off:
		section.about(
			subject,
			warning("unfenced-shell", "SANDBOX is off, so commands can do all that you can", "remove that setting"),
		)
	case sandbox.None:
		section.about(
			subject,
			warning(
				"unfenced-shell",
				"there is no sandbox here, so an approved command can do all that you can",
				map[bool]string{true: "install the bridges inside WSL", false: "install bubblewrap"}[m.System == "windows"],
			),
		)
	}
	if s.reach.Approvals == "client" {
		section.add(
			Note,
			"reach",
			subject,
			"with APPROVALS=client, the client's confirmation of a call counts as your approval",
		)
	}
}
