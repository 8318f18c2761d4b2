package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// An installation is all that install will write. It is worked out whole first,
// so that bad input changes nothing.
type installation struct {
	settings policy.Settings
	// config is the new config.yaml, and dropped names what it and the entries no longer allow.
	config   *policy.Config
	dropped  []string
	programs []program
	configs  []*clients.Config
	// unsaved is the config of a Desktop that is not installed, which is only printed.
	unsaved *clients.Config
	// hooks is Claude Code's settings, if it gets the relay.
	hooks *clients.Config
}

func planInstall(options installOptions) (plan installation, err error) {
	changes, err := options.policyChanges()
	if err != nil {
		return plan, err
	}
	earlier, err := policy.OpenConfig()
	if err != nil {
		return plan, err
	}
	if plan.settings, plan.config, err = policy.UpdatedConfig(changes); err != nil {
		return plan, err
	}
	plan.noteDropped(earlier, "", clients.Entry{}, clients.Entry{})
	if plan.programs, err = findBridges(options.bridges); err != nil {
		return plan, err
	}
	if len(plan.settings.AllowedPaths)+len(plan.settings.ReadOnlyPaths) == 0 &&
		slices.ContainsFunc(plan.programs, program.needsFolders) {
		return plan, errors.New("name the folders to allow, as in `drawbridge install ~/projects`")
	}
	machine := clients.ThisMachine()
	if plan.configs, err = options.load(machine.ToWrite, clients.Desktop); err != nil {
		return plan, err
	}
	if chosen, _, _ := options.resolve(
		clients.Desktop,
	); slices.Contains(chosen, clients.Desktop) &&
		!machine.Has(clients.Desktop) {
		plan.unsaved = clients.NewConfig(clients.PlaceAt(clients.Desktop, machine.UsualDesktopConfig()))
		plan.configs = append(plan.configs, plan.unsaved)
	}
	for _, config := range plan.configs {
		for _, p := range plan.programs {
			entry, err := config.Entry(p.name)
			if err == nil && config.Raw(p.name).Exists() && entry.Program() != p.name {
				err = fmt.Errorf(
					"%s was left as it is: its entry %q starts another program; rename that entry first",
					config.Path,
					p.name,
				)
			}
			if err == nil {
				updated := updatedEntry(config.Place, entry, p, plan.settings.Home, changes)
				plan.noteDropped(earlier, catalog.BridgeOf(p.name), entry, updated)
				err = config.SetEntry(p.name, updated)
			}
			if err == nil && p.name == relayBridge && config.Client == clients.Code && options.config == "" {
				plan.hooks, err = withRelayHook(p, plan.settings.Home)
			}
			if err != nil {
				return plan, err
			}
		}
		if config.Client == clients.Desktop && len(plan.settings.JobBridges) == 0 {
			if err := limitJobs(config); err != nil {
				return plan, err
			}
		}
	}
	return plan, nil
}

// noteDropped notes what a bridge may do with the earlier config file and entry, and may not with the new ones.
func (plan *installation) noteDropped(earlier *policy.Config, bridge string, oldEntry, newEntry clients.Entry) {
	oldEntry, _ = oldEntry.InsideWSL()
	newEntry, _ = newEntry.InsideWSL()
	before, oldErr := earlier.For(bridge, oldEntry.Args, oldEntry.Env)
	after, newErr := plan.config.For(bridge, newEntry.Args, newEntry.Env)
	if oldErr != nil || newErr != nil {
		return // Wrong settings allow nothing, and the probe reports the new ones.
	}
	note := func(line string) {
		if !slices.Contains(plan.dropped, line) {
			plan.dropped = append(plan.dropped, line)
		}
	}
	for _, root := range before.Roots() {
		was, now := before.AccessTo(root.Path), after.AccessTo(root.Path)
		restore := "`" + policy.AllowCommand(root.Given, was == policy.WriteAccess) + "` brings it back"
		if now < was && now == policy.NoAccess {
			note(root.Given + " is no longer allowed; " + restore)
		} else if now < was {
			note("writing in " + root.Given + " is no longer allowed; " + restore)
		}
	}
	if before.Network && !after.Network {
		note("commands no longer reach the network; --network keeps that")
	}
}

func (plan installation) showDropped(cmd *cobra.Command) {
	for _, line := range plan.dropped {
		cmd.Println("Dropped:", reply.Printable(line))
	}
}

// limitJobs keeps Desktop from getting, through a relayed job, a bridge that the person has not given it.
func limitJobs(config *clients.Config) error {
	entry, err := config.Entry(relayBridge)
	if err != nil || entry.Program() != relayBridge {
		return nil //nolint:nilerr // it is not ours
	}
	given := slices.DeleteFunc(
		slices.Clone(catalog.Names()),
		func(name string) bool { return name == "relay" || !config.Raw(name+bridgeSuffix).Exists() },
	)
	if !slices.Contains(given, "filesystem") { // without which a job is of no use
		given = append([]string{"filesystem"}, given...)
	}
	inner, distro := entry.InsideWSL()
	inner.Args, inner.Env = policy.WithoutOverrides(inner.Args, inner.Env, map[string]any{"jobBridges": nil})
	if inner.Env["JOB_BRIDGES"] = strings.Join(given, ","); distro != "" {
		inner = inner.ThroughWSL(distro)
	}
	return config.SetEntry(relayBridge, inner)
}

const relayBridge = "relay" + bridgeSuffix

// withRelayHook gives the arguments as a list, so that no shell reads them.
func withRelayHook(relay program, home string) (*clients.Config, error) {
	hooks, err := clients.LoadConfig(clients.ThisMachine().Hooks())
	if err == nil {
		_, err = hooks.SetHook(
			relayBridge,
			clients.Entry{Type: "command", Command: relay.path, Args: []string{"--verb", "hook", "--home", home}},
		)
	}
	return hooks, err
}

// updatedEntry keeps what the person added to an entry, unless it would override what they have just asked for.
func updatedEntry(
	place clients.Place,
	entry clients.Entry,
	p program,
	home string,
	changes map[string]any,
) clients.Entry {
	entry, _ = entry.InsideWSL()
	if entry.Command = p.path; place.Client == clients.Code || place.Client == clients.VSCode {
		entry.Type = "stdio"
	}
	entry.Args, entry.Env = policy.WithoutOverrides(entry.Args, entry.Env, changes)
	delete(entry.Env, "DRAWBRIDGE_HOME")
	if os.Getenv("DRAWBRIDGE_HOME") != "" { // the client will not pass it on
		entry.Env["DRAWBRIDGE_HOME"] = home
	}
	if p.name == relayBridge && place.Client != clients.Desktop && entry.Env["RELAY_SIDE"] == "" {
		entry.Env["RELAY_SIDE"] = "code"
	}
	if place.Distro != "" {
		return entry.ThroughWSL(place.Distro)
	}
	return entry
}

// show leaves out the entries that stay as they are, which may hold secrets.
func (plan installation) show(cmd *cobra.Command) {
	diff := func(path, before, after string) {
		if before == after {
			cmd.Printf("\n%s stays as it is.\n", path)
		} else {
			cmd.Printf("\n%s\n", strings.TrimSuffix(textfile.Diff(path, before, after, 1<<20), "\n"))
		}
	}
	recorded, _ := os.ReadFile(plan.settings.ConfigFile())
	changed, _ := plan.config.Bytes() // The plan was made from these very bytes.
	diff(plan.settings.ConfigFile(), string(recorded), string(changed))
	plan.showDropped(cmd)
	for _, config := range plan.configs {
		old, err := clients.LoadConfig(config.Place)
		if config == plan.unsaved || err != nil {
			cmd.Printf(
				"\nClaude Desktop was not found. A client's config would need:\n%s",
				excerpt(config, config.Names()),
			)
			continue
		}
		names := slices.DeleteFunc(
			slices.Concat(old.Names(), config.Names()),
			func(name string) bool { return old.Raw(name).Raw == config.Raw(name).Raw },
		)
		diff(config.Path, excerpt(old, names), excerpt(config, names))
	}
	if plan.hooks != nil {
		cmd.Printf("\n%s gets the hook through which Desktop's notices arrive.\n", plan.hooks.Path)
	}
}

// excerpt gives some of a config's entries, with their secrets masked.
func excerpt(config *clients.Config, names []string) string {
	part := clients.NewConfig(config.Place)
	var entries []clients.Entry
	for _, name := range names {
		if entry, err := config.Entry(name); err == nil && entry.Command != "" && part.SetEntry(name, entry) == nil {
			entries = append(entries, entry)
		}
	}
	if entries == nil {
		return ""
	}
	return clients.Masker(entries)(string(part.Bytes()))
}

func (plan installation) apply(cmd *cobra.Command) error {
	if err := plan.config.Save(); err != nil {
		return err
	}
	cmd.Printf("Recorded the policy in %s\n", plan.settings.ConfigFile())
	plan.showDropped(cmd)
	if plan.hooks != nil {
		if err := saveConfig(cmd, plan.hooks); err != nil {
			return err
		}
	}
	for _, config := range plan.configs {
		if config != plan.unsaved {
			if err := saveConfig(cmd, config); err != nil {
				return err
			}
		}
		for _, p := range plan.programs {
			if err := probe(cmd, config, p.name); err != nil {
				return err
			}
		}
	}
	if plan.unsaved != nil {
		cmd.Printf(
			"\nClaude Desktop was not found (its config would be %s).\nName another client with --client, or add this to its config:\n\n%s",
			plan.unsaved.Path,
			plan.unsaved.Bytes(),
		)
	}
	if plan.unsaved == nil || len(plan.configs) > 1 {
		adviseRestart(cmd, slices.ContainsFunc(plan.configs, isDesktops))
	}
	return nil
}

func isDesktops(config *clients.Config) bool { return config.Client == clients.Desktop }

func saveConfig(cmd *cobra.Command, config *clients.Config) error {
	changed, backup, err := config.Save()
	switch {
	case err != nil:
		return err
	case !changed:
		cmd.Printf("%s is up to date\n", config.Path)
	case backup == "":
		cmd.Printf("Created %s\n", config.Path)
	default:
		cmd.Printf("Updated %s\n  backup: %s\n", config.Path, backup)
	}
	return nil
}

func adviseRestart(cmd *cobra.Command, concernsDesktop bool) {
	host, state := clients.ThisMachine(), "is running, and needs"
	if concernsDesktop {
		host = host.DesktopHost()
	}
	if host.Distro != "" { // Windows' processes cannot be seen from here
		state = "on Windows, if it is running, needs"
	} else if !concernsDesktop || clients.RunningDesktop(cmd.Context()) == "" {
		cmd.Println("\nThe entries take effect when the client next starts.")
		return
	}
	cmd.Printf("\nClaude Desktop %s a full quit; closing its window is not enough: %s.\n"+
		"It may rewrite its config before it quits, so run this command again then, and start it.\n", state, host.HowToQuitDesktop())
}
