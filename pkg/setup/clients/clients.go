// Package clients finds MCP clients on this machine and edits their config.
package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
)

// A Client is a program that starts MCP servers. Its Name is as --client takes it.
type Client struct{ Name, Title string }

// The clients.
var (
	Desktop  = Client{"claude-desktop", "Claude Desktop"}
	Code     = Client{"claude-code", "Claude Code"}
	Cursor   = Client{"cursor", "Cursor"}
	VSCode   = Client{"vscode", "VS Code"}
	Windsurf = Client{"windsurf", "Windsurf"}

	All = []Client{Desktop, Code, Cursor, VSCode, Windsurf}
)

// Names gives all clients'.
func Names() (names []string) {
	for _, c := range All {
		names = append(names, c.Name)
	}
	return names
}

// Named takes a name or a title, however it is spaced.
func Named(typed string) (Client, error) {
	bare := strings.NewReplacer(" ", "", "-", "", "_", "")
	name := bare.Replace(strings.ToLower(typed))
	if i := slices.IndexFunc(
		All,
		func(c Client) bool { return bare.Replace(c.Name) == name || c == Desktop && name == "desktop" },
	); i >= 0 {
		return All[i], nil
	}
	return Client{}, fmt.Errorf(
		"there is no client %q; did you mean %q? There are %s",
		typed,
		spelling.Nearest(typed, Names()),
		strings.Join(Names(), ", "),
	)
}

// A Place is a config file, and how its client reads it.
type Place struct {
	Client Client
	Path   string
	// Keys lead to the object that holds the servers.
	Keys []string
	// Lenient says that comments and trailing commas are allowed.
	Lenient bool
	// Distro is set if the client runs on Windows, and Drawbridge in this WSL distribution.
	Distro string

	lastKeyWins bool
}

// Tolerantly gives a place from which the servers can be read in spite of comments, trailing commas and repeated keys.
func (p Place) Tolerantly() Place {
	p.Lenient, p.lastKeyWins = true, true
	return p
}

// PlaceAt describes a file of a client's.
func PlaceAt(client Client, path string) Place {
	p := Place{Client: client, Path: path, Keys: []string{"mcpServers"}, Lenient: client != Desktop && client != Code}
	if client == VSCode && filepath.Base(path) == "mcp.json" {
		p.Keys = []string{"servers"}
	}
	return p
}

// PlaceNamed goes by the file's name and folder to tell whose it is. Any other is taken for Desktop's, which is the strictest.
func PlaceNamed(path string) Place {
	client, name, folder := Desktop, filepath.Base(path), filepath.Base(filepath.Dir(path))
	switch {
	case name == ".claude.json", name == ".mcp.json":
		client = Code
	case folder == ".cursor":
		client = Cursor
	case folder == ".vscode", folder == ".copilot", folder == "User" && name == "mcp.json":
		client = VSCode
	case name == "mcp_config.json":
		client = Windsurf
	}
	return PlaceAt(client, path)
}

// files gives the config files that a client other than Desktop reads, the one to write first.
func (m Machine) files(client Client) []string {
	switch client {
	case Code:
		return []string{filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), m.Home), ".claude.json")}
	case Cursor:
		return []string{filepath.Join(m.Home, ".cursor", "mcp.json")}
	case Windsurf:
		return []string{filepath.Join(m.Home, ".codeium", "windsurf", "mcp_config.json")}
	}
	// VS Code is moving from its own file, which it still reads, to Copilot's.
	both := []string{
		filepath.Join(m.Roaming, "Code", "User", "mcp.json"),
		filepath.Join(cmp.Or(os.Getenv("COPILOT_HOME"), filepath.Join(m.Home, ".copilot")), "mcp-config.json"),
	}
	if exists(filepath.Dir(both[1])) {
		slices.Reverse(both)
	}
	return both
}

func (m Machine) places(client Client, paths []string) (all []Place) {
	for _, path := range paths {
		place := PlaceAt(client, path)
		place.Distro = m.Distro
		all = append(all, place)
	}
	return all
}

// Has reports whether a client has left a trace on this machine.
func (m Machine) Has(client Client) bool {
	switch client {
	case Desktop:
		return len(m.DesktopHost().DesktopConfigs()) > 0
	case Code:
		return exists(m.files(Code)[0]) || m.ClaudeCode() != ""
	}
	return slices.ContainsFunc(m.files(client), func(path string) bool { return exists(filepath.Dir(path)) })
}

// ToWrite gives the files in which to install, whether they exist yet or not. For a Desktop that is not installed there is none.
func (m Machine) ToWrite(client Client) []Place {
	if client == Desktop {
		host := m.DesktopHost()
		return host.places(client, host.DesktopConfigs())
	}
	return m.places(client, m.files(client)[:1])
}

// Existing gives all of a client's config files that exist, read or not.
func (m Machine) Existing(client Client) []Place {
	if client == Desktop {
		host := m.DesktopHost()
		return host.places(client, host.AllDesktopConfigs())
	}
	return m.places(client, slices.DeleteFunc(m.files(client), func(path string) bool { return !exists(path) }))
}
