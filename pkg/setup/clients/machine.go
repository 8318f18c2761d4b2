package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
)

// A Machine is a system on which clients and their files are looked for.
type Machine struct {
	// System is spelt as runtime.GOOS spells it.
	System string
	Home   string
	// Roaming and Local are %APPDATA% and %LOCALAPPDATA% on Windows. Elsewhere, Roaming is the folder of apps'
	// settings.
	Roaming, Local string
	// Distro is set if the machine is the Windows around the WSL distribution of this name, in which Drawbridge runs.
	Distro string
}

// ThisMachine describes the machine that Drawbridge runs on.
func ThisMachine() Machine {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	return Machine{System: runtime.GOOS, Home: home, Roaming: settings, Local: os.Getenv("LOCALAPPDATA")}
}

// Has reports whether a client has left a trace on this machine.
func (m Machine) Has(client Client) bool {
	switch client {
	case Desktop:
		return len(m.DesktopHost().DesktopConfigs()) > 0
	case Code:
		return ondisk.Exists(m.configPaths(Code)[0]) || m.ClaudeCode() != ""
	}
	return slices.ContainsFunc(m.configPaths(client), folderExists)
}

// ToWrite returns the files in which to install for a client, whether they exist yet or not. For a Desktop that is not
// installed there is none.
func (m Machine) ToWrite(client Client) []Place {
	if client == Desktop {
		host := m.DesktopHost()
		return host.places(client, host.DesktopConfigs())
	}
	return m.places(client, m.configPaths(client)[:1])
}

// Existing returns all of a client's config files that exist, whether the client reads them or not.
func (m Machine) Existing(client Client) []Place {
	if client == Desktop {
		host := m.DesktopHost()
		return host.places(client, host.AllDesktopConfigs())
	}
	return m.places(client, onlyExisting(m.configPaths(client)))
}

// configPaths returns the config files that a client other than Desktop reads. The first is the one to write.
func (m Machine) configPaths(client Client) []string {
	switch client {
	case Code:
		return []string{filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), m.Home), ".claude.json")}
	case Cursor:
		return []string{filepath.Join(m.Home, ".cursor", "mcp.json")}
	case Windsurf:
		// It is now Devin Desktop, with a folder of that name.
		old := filepath.Join(m.Home, ".codeium", "windsurf", "mcp_config.json")
		devin := filepath.Join(m.Home, ".config", "devin", "mcp_config.json")
		if m.System == "windows" {
			devin = filepath.Join(m.Roaming, "devin", "mcp_config.json")
		}
		if folderExists(devin) {
			return []string{devin, old}
		}
		return []string{old}
	case Codex:
		return []string{filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(m.Home, ".codex")), "config.toml")}
	case Gemini:
		return []string{filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), m.Home), ".gemini", "settings.json")}
	}
	// VS Code is moving from its own file, which it still reads, to Copilot's.
	own := filepath.Join(m.Roaming, "Code", "User", "mcp.json")
	copilot := filepath.Join(cmp.Or(os.Getenv("COPILOT_HOME"), filepath.Join(m.Home, ".copilot")), "mcp-config.json")
	if folderExists(copilot) {
		return []string{copilot, own}
	}
	return []string{own, copilot}
}

// places describes a client's files on this machine.
func (m Machine) places(client Client, paths []string) []Place {
	var places []Place
	for _, path := range paths {
		place := PlaceAt(client, path)
		place.Distro = m.Distro
		places = append(places, place)
	}
	return places
}

// folderExists reports whether the folder that would hold a file exists.
func folderExists(file string) bool { return ondisk.Exists(filepath.Dir(file)) }

// onlyExisting removes from a list, in place, the paths at which there is nothing.
func onlyExisting(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return !ondisk.Exists(path) })
}
