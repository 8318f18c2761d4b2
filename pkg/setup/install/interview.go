package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Interview asks which clients, bridges and folders the person wants, shows the changes, and installs if they agree.
// It offers to take over the folders and the data of the official filesystem and memory servers.
func Interview(ctx context.Context, terminal Terminal) error {
	recorded, _, err := policy.UpdatedConfig(nil)
	if err != nil {
		return err
	}
	d := newDialogue(ctx, terminal)
	options := Options{Bridges: []string{"filesystem"}}
	configs := d.askClients(&options)
	taken := d.offerTakeOver(configs, &options)
	bridges := d.askBridges(&options)
	d.askPolicy(ctx, &options, bridges, recorded)
	if d.err != nil {
		return d.err
	}

	p, err := newPlan(options)
	if err != nil {
		return err
	}
	d.offerRemoval(p, taken)
	p.show(d.Out)
	fmt.Fprintln(d.Out)
	if !d.confirm("Make these changes?", true) {
		return errUnchanged
	}
	// The import comes first, so that a failure leaves the old server in place.
	if err := importMemories(terminal, taken); err != nil {
		return err
	}
	if err := p.apply(ctx, d.Out); err != nil {
		return err
	}
	return d.offerModel(ctx, p)
}

// askClients sets the options' target, and returns its configs. It suggests the clients that are on this machine.
func (d *dialogue) askClients(options *Options) []*clients.Config {
	machine := clients.ThisMachine()
	var present []string
	for _, client := range clients.All {
		if machine.Has(client) {
			present = append(present, client.Name)
		}
	}
	suggested := cmp.Or(strings.Join(present, ", "), clients.Desktop.Name)
	fmt.Fprintf(d.Out, "The clients are %s. Enter takes what is in brackets.\n", strings.Join(clients.Names(), ", "))
	var configs []*clients.Config
	d.ask("Which clients?", suggested, func(answer string) (err error) {
		options.Target.Clients = splitClients(answer)
		configs, err = options.Target.Load(machine.ToWrite)
		return err
	})
	return configs
}

// splitClients splits a list of clients. If it starts with a title such as Claude Code, only commas divide it.
func splitClients(answer string) []string {
	names := splitList(answer)
	if len(names) > 1 {
		if _, err := clients.Named(names[0]); err != nil {
			return strings.Split(answer, ",")
		}
	}
	return names
}

// splitList splits an answer at commas and spaces.
func splitList(answer string) []string {
	return strings.FieldsFunc(answer, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// askBridges sets the options' bridges, and returns their programs. It suggests those that the options have so far.
func (d *dialogue) askBridges(options *Options) []programs.Program {
	fmt.Fprintf(d.Out, "\nThe bridges are %s.\n", strings.Join(programs.AvailableBridges(), ", "))
	slices.Sort(options.Bridges)
	suggested := strings.Join(slices.Compact(options.Bridges), ", ")
	var bridges []programs.Program
	d.ask("Which bridges?", suggested, func(answer string) (err error) {
		options.Bridges = splitList(answer)
		bridges, err = programs.FindBridges(options.Bridges)
		return err
	})
	return bridges
}

// askPolicy asks for those settings that bear on the chosen bridges. It suggests what is recorded.
func (d *dialogue) askPolicy(
	ctx context.Context,
	options *Options,
	bridges []programs.Program,
	recorded policy.Settings,
) {
	if !slices.ContainsFunc(bridges, programs.Program.NeedsFolders) {
		if slices.ContainsFunc(bridges, func(p programs.Program) bool { return catalog.Acts(p.Bridge()) }) {
			options.Write = new(d.confirm("May the tools act, and not only look?", !recorded.ReadOnly))
		}
		return
	}
	kept := slices.DeleteFunc(slices.Clone(recorded.AllowedPaths), func(folder string) bool {
		_, err := existingFolder(folder)
		return err != nil
	})
	if len(kept) > 0 && d.confirm("Keep allowing "+strings.Join(kept, ", ")+"?", true) {
		options.Folders = append(kept, options.Folders...)
	}
	options.Folders = d.askFolders(options.Folders)
	writesEverywhere := !recorded.ReadOnly && len(recorded.Writes) == 0
	options.Write = new(d.confirm("May the tools change files there?", writesEverywhere))
	if includesBridge(bridges, "shell") {
		d.askNetwork(ctx, options, recorded)
	}
}

// askNetwork asks what commands may reach, and offers the hosts that the person's package managers use.
func (d *dialogue) askNetwork(ctx context.Context, options *Options, recorded policy.Settings) {
	var chosen policy.Settings
	const question = "May commands reach the network: ask (about each new host), yes or no?"
	suggested := strings.NewReplacer("true", "yes", "false", "no").Replace(recorded.NetworkSetting())
	d.ask(question, suggested, func(answer string) error {
		short := map[string]string{"a": policy.NetworkAsk, "y": "yes", "n": "no"}
		return chosen.SetNetwork(cmp.Or(short[strings.ToLower(answer)], answer))
	})
	options.Network = chosen.NetworkSetting()
	if !chosen.AsksForHosts || d.err != nil {
		return
	}
	offered := slices.DeleteFunc(registryHosts(ctx, policy.New(recorded)), recorded.AllowedHosts.Holds)
	if len(offered) > 0 && d.confirm("Your package managers use "+strings.Join(offered, ", ")+". Allow those?", true) {
		options.Hosts = slices.Concat(recorded.AllowedHosts, offered)
	}
}

func includesBridge(bridges []programs.Program, name string) bool {
	return slices.ContainsFunc(bridges, func(p programs.Program) bool { return p.Bridge() == name })
}

// askFolders adds to a list of folders until the answer is empty. It insists on at least one folder.
func (d *dialogue) askFolders(folders []string) []string {
	done := false
	accept := func(answer string) error {
		if answer == "" && len(folders) == 0 {
			return errors.New("name at least one, such as ~/projects")
		}
		if answer == "" {
			done = true
			return nil
		}
		folder, err := pastedFolder(answer)
		if err != nil {
			return err
		}
		folders = append(folders, folder)
		return nil
	}
	for !done && d.err == nil {
		question := "Another folder, or Enter to go on:"
		if len(folders) == 0 {
			question = "A folder to allow:"
		}
		d.ask(question, "", accept)
	}
	return folders
}

// pastedFolder returns the full path of a folder that may be in quotes or have its spaces escaped, as when it is
// dragged into a terminal.
func pastedFolder(answer string) (string, error) {
	if folder, err := existingFolder(strings.Trim(answer, `"'`)); err == nil {
		return folder, nil
	}
	return existingFolder(strings.ReplaceAll(answer, `\ `, " "))
}
