package doctor

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const installCode, installCodeOnWindows = "curl -fsSL https://claude.ai/install.sh | bash", "irm https://claude.ai/install.ps1 | iex"

func examineOtherClients(ctx context.Context, o Options, s *Section) {
	m := o.Machine
	for _, client := range o.Clients {
		switch code := m.ClaudeCode(); {
		case client == clients.Desktop:
		case client == clients.Code && code != "":
			s.add(
				OK,
				"version",
				client.Title,
				"%s",
				strings.TrimSpace(strings.Join(clients.Ask(ctx, code, "--version"), " ")+" at "+code),
			)
		case client == clients.Code:
			install := installCode
			if m.System == "windows" {
				install = installCodeOnWindows
			}
			s.add(Note, "absent", client.Title, "it is not installed; to get it: %s", install)
		case m.Has(client):
			s.add(OK, "version", client.Title, "it is installed")
		default:
			s.add(Note, "absent", client.Title, "it is not installed")
		}
	}
	if m.System != "windows" && m.DesktopHost().Distro == "" {
		return
	}
	for _, distro := range clients.Ask(ctx, "wsl.exe", "--list", "--quiet") {
		switch {
		case strings.HasPrefix(distro, "docker-desktop"):
		// One under /mnt is Windows' own.
		case slices.ContainsFunc(clients.Ask(ctx, "wsl.exe", "-d", distro, "--exec", "sh", "-lc", "command -v claude"), func(path string) bool { return !strings.HasPrefix(path, "/mnt/") }):
			s.add(OK, "wsl", "WSL: "+distro, "it has Claude Code")
		default:
			s.add(
				Note,
				"wsl",
				"WSL: "+distro,
				`it has no Claude Code; to get it: wsl.exe -d %s --exec bash -c "%s"`,
				distro,
				installCode,
			)
		}
	}
}

func examineDrawbridge(ctx context.Context, s *Section) {
	settings, err := policy.Load("", nil)
	if err != nil {
		s.about("settings", fault("settings", err.Error(), "correct it; until then every bridge refuses every call"))
		return
	}
	p := policy.New(settings)
	switch chain := audit.Verify(ctx, audit.Dir(p.Home)); {
	case chain.Status != audit.Pass:
		s.about(
			"audit chain",
			fault("audit-chain", fmt.Sprintf("%s line %d %s", chain.File, chain.FirstBrokenLine, chain.Problem),
				"find out who changed it; to start a new chain, move "+audit.Dir(p.Home)+" aside and keep it"),
		)
	case chain.Archived > 0:
		s.add(OK, "audit-chain", "audit chain", "it is whole from entry %d to %d, and the earlier ones are archived",
			chain.Archived+1, chain.Entries)
	case chain.Entries == 0:
		s.add(Note, "audit-chain", "audit chain", "there is none yet")
	default:
		s.add(OK, "audit-chain", "audit chain", "it is whole up to entry %d", chain.Entries)
	}

	examineRoom(p.Home, s)
	examineRelay(ctx, settings, s)

	// With no folders, the fence has nothing to look through.
	fence := sandbox.NewReadOnly(policy.New(policy.Settings{Home: p.Home, Sandbox: p.Sandbox, ReadOnly: true}))
	defer fence.Close()
	switch status, err := fence.Status(ctx); {
	case err != nil:
		s.about("sandbox", fault("sandbox", err.Error(), "set SANDBOX to auto"))
	case status.Fenced():
		s.add(OK, "sandbox", "sandbox", "%s", status.Mechanism)
	default:
		s.add(Note, "sandbox", "sandbox", "%s", strings.TrimSuffix(status.Mechanism+": "+status.PassedOver, ": "))
	}
	optional := func(code, kind, name, install string) {
		if path, err := fence.FindProgram(name); err == nil {
			s.add(OK, code, name, "%s at %s", kind, path)
		} else {
			s.add(
				Note,
				code,
				name,
				"%s",
				strings.TrimSuffix("this "+kind+" is not installed; to get it: "+install, "; to get it: "),
			)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(commands.Programs)) {
		optional("scanner", "scanner", name, commands.Programs[name])
	}
	finder, _ := sandbox.FindHelper(p, catalog.Finder)
	if build, err := buildinfo.ReadFile(finder); err == nil && !strings.Contains(build.String(), "gore2regex") {
		s.add(Note, "scanner", "gitleaks", "it is built in, but slow; build with -tags gore2regex, as the README shows")
	} else if err == nil {
		s.add(OK, "scanner", "gitleaks", "it is built in")
	}
	for _, server := range lsp.Servers(p) {
		if len(server.Command) > 0 {
			optional("language-server", "language server", server.Command[0], server.Install)
		}
	}
}

func examineRelay(ctx context.Context, settings policy.Settings, s *Section) {
	if !mailbox.Exists(settings) {
		return
	}
	box, err := mailbox.Open(ctx, settings)
	switch {
	case err != nil:
		s.about("relay", fault("relay", err.Error(), "run `drawbridge relay pair`"))
	case mailbox.IsShared(settings) && len(box.Workers(ctx)) == 0:
		s.add(Note, "relay", "relay", "no worker is alive; start `drawbridge relay work` where Claude Code is")
	default:
		s.add(OK, "relay", "relay", "%s", mailbox.Count(settings))
	}
}
