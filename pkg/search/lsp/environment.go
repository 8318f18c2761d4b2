package lsp

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// below returns the paths under a folder that match patterns, in the order of those.
func below(folder string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(folder), pattern) // The patterns are ours.
		for _, match := range matches {
			paths = append(paths, filepath.Join(folder, match))
		}
	}
	return paths
}

// virtualEnvironment returns the folder of a Python project's own environment, or "". That may be one level down, as in
// a repository with a backend and a frontend.
func virtualEnvironment(root string) string {
	found := below(root, ".venv/pyvenv.cfg", "*/pyvenv.cfg", "*/.venv/pyvenv.cfg", "*/venv/pyvenv.cfg")
	if found != nil {
		return filepath.Dir(found[0])
	}
	return ""
}

// settingsFor returns a section of the settings for a server in the project at root, or nil if there is none.
func settingsFor(section, root string) any {
	if section != "python" {
		return nil
	}
	// Without autoSearchPaths, which an editor sends, pyright does not look in src.
	settings := object{"analysis": object{"autoSearchPaths": true}}
	if environment := virtualEnvironment(root); environment != "" {
		for _, python := range []string{"bin/python", "Scripts/python.exe"} {
			if path := filepath.Join(environment, python); ondisk.Exists(path) {
				settings["pythonPath"] = path
			}
		}
	}
	return settings
}

// stampPackages adds the stamps of the folders in which a server finds a project's packages. It remembers what is
// missing there, and so must start again when one is installed.
func stampPackages(stamps map[string]nofollow.Stamp, server *Server, root string) {
	var folders []string
	if server.Handles(".ts") {
		folders = below(root, "node_modules")
	}
	if server.Handles(".py") {
		if environment := virtualEnvironment(root); environment != "" {
			folders = below(environment, "lib/*/site-packages", "Lib/site-packages")
		}
	}
	for _, folder := range folders {
		if info, err := nofollow.Stat(folder); err == nil {
			stamps[folder] = info.Stamp()
		}
	}
}
