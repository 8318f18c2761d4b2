package doctor

import (
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// checkSharedFolders offers the folders in one bridge's entry to the file's other bridges that have none.
func (f *file) checkSharedFolders() {
	var donor *server
	var folders []string
	var lacking []*server
	for _, s := range f.servers {
		if !s.startable || !catalog.NeedsFolders(s.bridge()) {
			continue
		}
		config, err := policy.OpenConfig()
		if err != nil || s.entry.Env["DRAWBRIDGE_HOME"] != "" {
			continue
		}
		switch p, err := config.For(s.bridge(), s.entry.Args, s.entry.Env); {
		case err != nil:
		case len(p.Roots()) == 0:
			lacking = append(lacking, s)
		case len(p.AllowedPaths) > 0 && (donor == nil || s.bridge() == "filesystem"):
			donor, folders = s, p.AllowedPaths
		}
	}
	if donor == nil {
		return
	}
	for _, s := range lacking {
		s.add(fault("no-folders", "it has no allowed folder, since each entry has its own env",
			"give it those of "+donor.name+" as ALLOWED_PATHS: "+strings.Join(folders, ", "),
		).repairedBy(s.editEntry(func(e *clients.Entry) {
			e.Env["ALLOWED_PATHS"] = strings.Join(folders, ";")
			if denied := donor.written.Env["DENIED_PATHS"]; denied != "" && e.Env["DENIED_PATHS"] == "" {
				e.Env["DENIED_PATHS"] = denied
			}
		})))
	}
}
