package doctor

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/pkg/meaning/modelfiles"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// examineDrawbridge checks what the bridges share: the settings, the audit chain, the state folder, the relay, the
// sandbox and the optional programs.
func examineDrawbridge(ctx context.Context, s *Section) {
	settings, err := policy.Load("", nil)
	if err != nil {
		s.add("settings", fault("settings", err.Error(), "correct it; until then every bridge refuses every call"))
		return
	}
	p := policy.New(settings)
	s.add("audit chain", auditChainFinding(ctx, audit.Dir(p.Home)))
	examineTeam(ctx, p, s)
	examineUsage(p.Home, s)
	examineSetAside(p.Home, s)
	examineTrackedDenied(ctx, p, s)
	s.add("model", modelFinding(settings))
	if mailbox.Exists(settings) {
		s.add("relay", relayFinding(ctx, settings))
	}

	// The fence gets an empty folder of its own, so that it has nothing to look through.
	trial := policy.Settings{Home: p.Home, Sandbox: p.Sandbox}
	if folder, err := os.MkdirTemp("", "drawbridge-doctor"); err == nil {
		defer os.Remove(folder)
		trial.AllowedPaths = []string{folder}
	}
	fence := sandbox.New(policy.New(trial))
	defer fence.Close()
	status, err := fence.Status(ctx)
	switch {
	case err != nil:
		s.add("sandbox", fault("sandbox", err.Error(), "set SANDBOX to auto"))
	case status.Fenced():
		s.add("sandbox", okay("sandbox", status.Mechanism))
	case status.PassedOver == "":
		s.add("sandbox", note("sandbox", status.Mechanism))
	default:
		s.add("sandbox", note("sandbox", status.Mechanism+": "+status.PassedOver))
	}
	if status.Listens {
		s.add("undo of commands", okay("command-undo", "each change is kept as it is made"))
	} else if err == nil {
		s.add("undo of commands", note("command-undo", "by a snapshot of the project before each command"))
	}
	examineOptionalPrograms(p, fence.FindProgram, s)
}

// auditChainFinding verifies the audit chain in dir.
func auditChainFinding(ctx context.Context, dir string) Item {
	const code = "audit-chain"
	chain := audit.Verify(ctx, dir)
	switch {
	case chain.Status != audit.Pass:
		return fault(code, fmt.Sprintf("%s line %d %s", chain.File, chain.FirstBrokenLine, chain.Problem),
			"find out who changed it; to start a new chain, move "+dir+" aside and keep it")
	case chain.Archived > 0:
		return okay(code, fmt.Sprintf("it is whole from entry %d to %d, and the earlier ones are archived",
			chain.Archived+1, chain.Entries))
	case chain.Entries == 0:
		return note(code, "there is none yet")
	}
	return okay(code, fmt.Sprintf("it is whole up to entry %d", chain.Entries))
}

// relayFinding says whether the relay's mailbox can be opened, and whether a worker serves it.
func relayFinding(ctx context.Context, settings policy.Settings) Item {
	box, err := mailbox.Open(ctx, settings)
	if err != nil {
		return fault("relay", err.Error(), "run `drawbridge relay pair`")
	}
	if mailbox.IsShared(settings) && len(box.Workers(ctx)) == 0 {
		return note("relay", "no worker is alive; start `drawbridge relay work` where Claude Code is")
	}
	return okay("relay", mailbox.Count(settings).String())
}

// examineOptionalPrograms says which scanners and language servers find can find, and how to get the others.
func examineOptionalPrograms(p *policy.Policy, find func(name string) (string, error), s *Section) {
	report := func(code, kind, name, howToInstall string) {
		if path, err := find(name); err == nil {
			s.add(name, okay(code, kind+" at "+path))
			return
		}
		text := "this " + kind + " is not installed"
		if howToInstall != "" {
			text += "; to get it: " + howToInstall
		}
		s.add(name, note(code, text))
	}
	for _, name := range slices.Sorted(maps.Keys(commands.Programs)) {
		report("scanner", "scanner", name, commands.Programs[name])
	}
	examineSecretFinder(p, s)
	for _, server := range lsp.Servers(p) {
		if len(server.Command) > 0 {
			report("language-server", "language server", server.Command[0], server.Install)
		}
	}
}

// examineSecretFinder says whether the helper that finds secrets was built with its fast regexp engine.
func examineSecretFinder(p *policy.Policy, s *Section) {
	finder, _ := sandbox.FindHelper(p, catalog.Finder)
	build, err := buildinfo.ReadFile(finder)
	if err != nil {
		return // A missing helper is reported with the bridge that needs it.
	}
	if strings.Contains(build.String(), "gore2regex") {
		s.add("gitleaks", okay("scanner", "it is built in"))
		return
	}
	s.add("gitleaks", note("scanner", "it is built in, but slow; build with -tags gore2regex, as the README shows"))
}

// modelFinding checks the embedding model, which the bridges can do without.
func modelFinding(settings policy.Settings) Item {
	switch err := modelfiles.In(settings.ModelFolder()).Check(); {
	case errors.Is(err, modelfiles.ErrMissing):
		return note("model", "none, so searches go by words alone; `drawbridge model get` fetches it")
	case err != nil:
		return fault("model", err.Error(), "run `drawbridge model get`")
	}
	return okay("model", modelfiles.Name)
}
