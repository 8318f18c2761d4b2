package install

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/fencecheck"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
)

// apply saves the policy and the clients' configs, and starts each new entry to check it.
func (p *plan) apply(ctx context.Context, out io.Writer) error {
	if err := p.newPolicy.Save(); err != nil {
		return err
	}
	fmt.Fprintf(out, "Recorded the policy in %s\n", p.settings.ConfigFile())
	p.showDropped(out)
	if p.hooks != nil {
		if err := saveConfig(out, p.hooks); err != nil {
			return err
		}
	}
	for _, config := range p.configs {
		if err := p.saveAndProbe(ctx, out, config); err != nil {
			return err
		}
	}
	if includesBridge(p.bridges, "shell") {
		checkFence(ctx, out, p.settings.Sandbox)
	}
	if includesBridge(p.bridges, "filesystem") || includesBridge(p.bridges, "search") {
		compilePDFEngine(ctx, out, p.settings)
	}
	if p.unsaved != nil {
		fmt.Fprintf(out, "\nClaude Desktop was not found (its config would be %s).\n", p.unsaved.Path)
		fmt.Fprintf(out, "Name another client with --client, or add this to its config:\n\n%s", p.unsaved.Bytes())
	}
	if savedAny := p.unsaved == nil || len(p.configs) > 1; savedAny {
		AdviseRestart(ctx, out, includesDesktop(p.configs))
	}
	return nil
}

// checkFence tries the fence, and says in one line how that went. What is installed stays either way.
func checkFence(ctx context.Context, out io.Writer, setting string) {
	report, err := fencecheck.Run(ctx, setting)
	var failed []string
	for _, result := range slices.Concat(report.Refusals, report.Work) {
		if result.Problem != "" {
			failed = append(failed, result.What)
		}
	}
	switch {
	case err != nil:
		fmt.Fprintln(out, "The fence could not be tried:", reply.Printable(err.Error()))
	case failed != nil:
		fmt.Fprintf(
			out,
			"The fence's check FAILED for: %s. `drawbridge doctor --fence` shows more.\n",
			strings.Join(failed, ", "),
		)
	default:
		fmt.Fprintf(
			out,
			"The fence's check passed: %d things are refused, and %d work.\n",
			len(report.Refusals),
			len(report.Work),
		)
	}
}

// saveAndProbe saves one client's config, and starts each of the plan's bridges from its entry there.
func (p *plan) saveAndProbe(ctx context.Context, out io.Writer, config *clients.Config) error {
	if config != p.unsaved {
		if err := saveConfig(out, config); err != nil {
			return err
		}
	}
	started := p.bridges
	if p.asGateway {
		started = []programs.Program{{Name: gatewayName}}
	}
	for _, bridge := range started {
		entry, err := config.Entry(bridge.Name)
		if err != nil {
			return err
		}
		if config.Distro != "" { // This process is inside WSL already.
			entry, _ = entry.InsideWSL()
		}
		// Desktop gives its servers the least, so what starts for it starts for any client.
		check := probe{name: bridge.Name, entry: entry, launcher: clients.ThisMachine().Launcher(clients.Desktop)}
		if err := check.run(ctx, out); err != nil {
			return err
		}
	}
	return nil
}

// saveConfig saves a client's config, and says what became of the file.
func saveConfig(out io.Writer, config *clients.Config) error {
	changed, backup, err := config.Save()
	switch {
	case err != nil:
		return err
	case !changed:
		fmt.Fprintf(out, "%s is up to date\n", config.Path)
	case backup == "":
		fmt.Fprintf(out, "Created %s\n", config.Path)
	default:
		fmt.Fprintf(out, "Updated %s\n  backup: %s\n", config.Path, backup)
	}
	return nil
}

func includesDesktop(configs []*clients.Config) bool {
	return slices.ContainsFunc(configs, func(config *clients.Config) bool { return config.Client == clients.Desktop })
}

// AdviseRestart tells the person how to make a changed config take effect. If the change concerns Claude Desktop and
// it may be running, that takes a full quit.
func AdviseRestart(ctx context.Context, out io.Writer, concernsDesktop bool) {
	host := clients.ThisMachine()
	if concernsDesktop {
		host = host.DesktopHost()
	}
	var state string
	switch {
	case host.Distro != "": // Windows' processes cannot be seen from inside WSL.
		state = "on Windows, if it is running, needs"
	case concernsDesktop && clients.RunningDesktop(ctx) != "":
		state = "is running, and needs"
	default:
		fmt.Fprintln(out, "\nThe entries take effect when the client next starts.")
		return
	}
	fmt.Fprintf(out, "\nClaude Desktop %s a full quit; closing its window is not enough: %s.\n",
		state, host.HowToQuitDesktop())
	fmt.Fprintln(out, "It may rewrite its config before it quits, so run this command again then, and start it.")
}
