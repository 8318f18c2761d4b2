package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

// The commands that install Claude Code.
const (
	installCode          = "curl -fsSL https://claude.ai/install.sh | bash"
	installCodeOnWindows = "irm https://claude.ai/install.ps1 | iex"
)

// examineOtherClients says which of the chosen clients other than Desktop are installed, and on Windows which WSL
// distributions have Claude Code.
func examineOtherClients(ctx context.Context, o Options, s *Section) {
	m := o.Machine
	for _, client := range o.Clients {
		switch {
		case client == clients.Desktop: // It has a section of its own.
		case client == clients.Code:
			s.add(client.Title, claudeCodeFinding(ctx, m))
		case m.Has(client):
			s.add(client.Title, okay("version", "it is installed"))
		default:
			s.add(client.Title, note("absent", "it is not installed"))
		}
	}
	if m.System == "windows" || m.DesktopHost().Distro != "" {
		examineDistributions(ctx, s)
	}
}

// claudeCodeFinding returns Claude Code's version and path, or how to install it.
func claudeCodeFinding(ctx context.Context, m clients.Machine) Item {
	if program := m.ClaudeCode(); program != "" {
		version := strings.Join(clients.Ask(ctx, program, "--version"), " ")
		return okay("version", strings.TrimSpace(version+" at "+program))
	}
	install := installCode
	if m.System == "windows" {
		install = installCodeOnWindows
	}
	return note("absent", "it is not installed; to get it: "+install)
}

// examineDistributions says of each WSL distribution, other than Docker's own, whether it has Claude Code.
func examineDistributions(ctx context.Context, s *Section) {
	isInDistribution := func(path string) bool { return !strings.HasPrefix(path, "/mnt/") } // /mnt has Windows' drives.
	for _, distro := range clients.Ask(ctx, "wsl.exe", "--list", "--quiet") {
		if strings.HasPrefix(distro, "docker-desktop") {
			continue
		}
		found := clients.Ask(ctx, "wsl.exe", "-d", distro, "--exec", "sh", "-lc", "command -v claude")
		if slices.ContainsFunc(found, isInDistribution) {
			s.add("WSL: "+distro, okay("wsl", "it has Claude Code"))
			continue
		}
		install := fmt.Sprintf(`wsl.exe -d %s --exec bash -c "%s"`, distro, installCode)
		s.add("WSL: "+distro, note("wsl", "it has no Claude Code; to get it: "+install))
	}
}
