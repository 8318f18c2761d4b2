// Package remade knows the folders that a tool makes again, which the undo store therefore leaves out.
package remade

import (
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
)

// byName are the folders that need no further sign.
var byName = []string{"node_modules", "__pycache__"}

// environmentParts are the folders of a Python environment. Only these count, since `python -m venv .` makes the
// environment a project's own folder.
var environmentParts = []string{"lib", "lib64", "Lib", "Scripts"}

// IsNamed reports whether a folder's name alone says that a tool makes it again.
func IsNamed(name string) bool { return slices.Contains(byName, name) }

// Is reports whether a tool makes a folder again: packages, a part of a Python environment, or a tagged cache. Ask
// before a command has changed the folder.
func Is(folder string) bool {
	name := filepath.Base(folder)
	switch {
	case IsNamed(name):
		return true
	case slices.Contains(environmentParts, name) && ondisk.Exists(filepath.Join(filepath.Dir(folder), "pyvenv.cfg")):
		return !ondisk.Exists(filepath.Join(filepath.Dir(folder), ".git"))
	}
	return ondisk.Exists(filepath.Join(folder, "CACHEDIR.TAG")) && !ondisk.Exists(filepath.Join(folder, ".git"))
}

// Name returns what to call such a folder. A bare "lib" would be taken for the project's own.
func Name(folder string) string {
	name := filepath.Base(folder)
	if slices.Contains(environmentParts, name) {
		return filepath.Base(filepath.Dir(folder)) + "/" + name
	}
	return name
}
