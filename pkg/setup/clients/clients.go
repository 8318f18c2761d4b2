// Package clients finds MCP clients on this machine and edits their config.
//
// Start with ThisMachine, whose methods return the Places of a client's config files. LoadConfig reads one, and a
// Config edits its entries and leaves the rest of the file as it is. A Launcher starts an Entry as the client would.
package clients

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
)

// A Client is a program that starts MCP servers. Its Name is what --client takes, and its Title is for people.
type Client struct{ Name, Title string }

// The clients that Drawbridge knows.
var (
	Desktop  = Client{Name: "claude-desktop", Title: "Claude Desktop"}
	Code     = Client{Name: "claude-code", Title: "Claude Code"}
	Cursor   = Client{Name: "cursor", Title: "Cursor"}
	VSCode   = Client{Name: "vscode", Title: "VS Code"}
	Windsurf = Client{Name: "windsurf", Title: "Windsurf"}
	Codex    = Client{Name: "codex", Title: "Codex"}
	Gemini   = Client{Name: "gemini-cli", Title: "Gemini CLI"}

	All = []Client{Desktop, Code, Cursor, VSCode, Windsurf, Codex, Gemini}
)

// Names returns the name of every client.
func Names() (names []string) {
	for _, c := range All {
		names = append(names, c.Name)
	}
	return names
}

// Named returns the client with this name or title, in any case and however it is spaced.
func Named(typed string) (Client, error) {
	dropSeparators := strings.NewReplacer(" ", "", "-", "", "_", "")
	name := dropSeparators.Replace(strings.ToLower(typed))
	if client, isAlias := map[string]Client{"desktop": Desktop, "gemini": Gemini, "devin": Windsurf}[name]; isAlias {
		return client, nil
	}
	for _, client := range All {
		if dropSeparators.Replace(client.Name) == name {
			return client, nil
		}
	}
	return Client{}, fmt.Errorf("there is no client %q; did you mean %q? There are %s",
		typed, spelling.Nearest(typed, Names()), strings.Join(Names(), ", "))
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

	// lastKeyWins allows a key to be repeated.
	lastKeyWins bool
}

// Tolerantly returns the same place, to be read in spite of comments, trailing commas and repeated keys.
func (p Place) Tolerantly() Place {
	p.Lenient, p.lastKeyWins = true, true
	return p
}

// PlaceAt returns the place of a config file that this client reads.
func PlaceAt(client Client, path string) Place {
	p := Place{Client: client, Path: path, Keys: []string{"mcpServers"}, Lenient: client != Desktop && client != Code}
	if client == VSCode && filepath.Base(path) == "mcp.json" {
		p.Keys = []string{"servers"}
	}
	if client == Codex {
		p.Keys = []string{"mcp_servers"}
	}
	return p
}

// PlaceNamed returns the place of a config file, and tells its client from the file's name and folder. An unknown file
// is taken for Desktop's, whose format is the strictest.
func PlaceNamed(path string) Place {
	name, folder := filepath.Base(path), filepath.Base(filepath.Dir(path))
	client := Desktop
	switch {
	case name == ".claude.json", name == ".mcp.json":
		client = Code
	case folder == ".cursor":
		client = Cursor
	case folder == ".vscode", folder == ".copilot", folder == "User" && name == "mcp.json":
		client = VSCode
	case name == "mcp_config.json":
		client = Windsurf
	case filepath.Ext(name) == ".toml":
		client = Codex
	case folder == ".gemini":
		client = Gemini
	}
	return PlaceAt(client, path)
}
