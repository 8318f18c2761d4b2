package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func completeFolders(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func allowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "allow FOLDER...",
		Short:             "Allow further folders, and leave the rest of the policy as it is",
		Example:           "  drawbridge allow ~/Documents\n  drawbridge allow ~/projects/site --write",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFolders,
	}
	write := cmd.Flags().Bool("write", false, "let the tools change files in these folders")
	cmd.RunE = func(cmd *cobra.Command, typed []string) error {
		want := policy.ReadAccess
		if *write {
			want = policy.WriteAccess
		}
		return changeFolders(cmd, typed, func(config *policy.Config, folder string) error {
			if err := checkIsFolder(folder); err != nil {
				return err
			}
			return config.Allow(folder, want)
		})
	}
	return cmd
}

func disallowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "disallow FOLDER...",
		Short:             "Take folders out of the policy, and leave the rest as it is",
		Example:           "  drawbridge disallow ~/Documents\n  drawbridge disallow ~/projects/site --write",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFolders,
	}
	onlyWriting := cmd.Flags().Bool("write", false, "take away only the right to change files")
	cmd.RunE = func(cmd *cobra.Command, typed []string) error {
		keep := policy.NoAccess
		if *onlyWriting {
			keep = policy.ReadAccess
		}
		return changeFolders(cmd, typed, func(config *policy.Config, folder string) error {
			return config.Disallow(folder, keep)
		})
	}
	return cmd
}

func checkIsFolder(folder string) error {
	switch info, err := os.Stat(folder); {
	case err != nil:
		return fmt.Errorf("%s is not a folder", folder)
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder; the folder that holds it is %s", folder, filepath.Dir(folder))
	}
	return nil
}

// changeFolders applies a change to each folder, and saves the config file only if all of them succeed.
func changeFolders(cmd *cobra.Command, typed []string, change func(config *policy.Config, folder string) error) error {
	if sandbox.InCommand() {
		return sandbox.ErrOnlyForThePerson
	}
	home, err := policy.Home()
	if err != nil {
		return err
	}
	lock := statefile.NewLock(filepath.Join(home, "config.lock"))
	if err := lock.Acquire(cmd.Context()); err != nil {
		return err
	}
	defer lock.Release()
	config, err := policy.OpenConfig()
	if err != nil {
		return err
	}
	before, err := config.Shared()
	if err != nil {
		return err
	}
	var folders []string
	for _, spelled := range typed {
		folder, err := policy.TypedPath(spelled)
		if err == nil {
			err = change(config, folder)
		}
		if err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		folders = append(folders, folder)
	}
	after, err := config.Shared()
	if err != nil {
		return err
	}
	if !before.Covers(after) || !after.Covers(before) {
		if err := savePolicy(cmd, config, after, folders); err != nil {
			return err
		}
	}
	for _, folder := range folders {
		reportAccess(cmd, before, after, folder)
		reportOverrides(cmd, config, folder, after.AccessTo(folder))
	}
	if before.WritesNothing() && !after.WritesNothing() {
		cmd.Println(
			"The tools that write are now listed. Claude Desktop reads that list only when it starts, so restart it once.",
		)
	}
	return nil
}

// savePolicy puts the change on the audit chain, and then in force.
func savePolicy(cmd *cobra.Command, config *policy.Config, after *policy.Policy, folders []string) error {
	access := map[string]string{}
	for _, folder := range folders {
		access[folder] = after.AccessTo(folder).String()
	}
	log := audit.Open(after.Home)
	_, err := log.Append(audit.KindCall, cmd.Name(), map[string]any{"client": "terminal", "args": access})
	if err == nil {
		err = log.Sync()
	}
	// The person can always take access away.
	if err != nil && cmd.Name() == "allow" {
		return fmt.Errorf("nothing was changed, because every change must be on record: %w", err)
	}
	return config.Save()
}

func reportAccess(cmd *cobra.Command, before, after *policy.Policy, folder string) {
	shown := reply.OneLine(folder)
	if target := policy.RealPath(folder); target != folder {
		shown += " (a link to " + reply.OneLine(target) + ")"
	}
	was, now := before.AccessTo(folder), after.AccessTo(folder)
	if was == now {
		cmd.Printf("%s: %s, as before\n", shown, now)
	} else {
		cmd.Printf("%s: %s (was: %s)\n", shown, now, was)
	}
	for _, root := range before.Roots() {
		if root.Given != folder && after.AccessTo(root.Path) < before.AccessTo(root.Path) {
			cmd.Printf("  %s: %s\n", reply.OneLine(root.Given), after.AccessTo(root.Path))
		}
	}
}

// reportOverrides names each section of the config file, and each client's entry, that gives a folder another access.
func reportOverrides(cmd *cobra.Command, config *policy.Config, folder string, shared policy.Access) {
	inFile := map[string]policy.Access{"": shared}
	for _, bridge := range catalog.Names() {
		if p, err := config.For(bridge, nil, nil); err == nil {
			inFile[bridge] = p.AccessTo(folder)
		}
		if catalog.NeedsFolders(bridge) && inFile[bridge] != shared {
			cmd.Printf("  But bridges.%s in %s overrides this, and gives: %s.\n", bridge, config.Path, inFile[bridge])
		}
	}
	eachOwnEntry(func(place clients.Place, name, bridge string, args []string, env map[string]string) {
		subject := fmt.Sprintf("the entry %q of %s (%s)", name, place.Client.Title, place.Path)
		if home, err := policy.FullPath(env["DRAWBRIDGE_HOME"]); err == nil && home != filepath.Dir(config.Path) {
			cmd.Printf("  But %s has its own DRAWBRIDGE_HOME, and so its own config file.\n", subject)
		} else if p, err := config.For(bridge, args, env); err == nil && p.AccessTo(folder) != inFile[bridge] {
			cmd.Printf(
				"  But %s overrides this with %s, and gives: %s.\n",
				subject,
				policy.Overrides(args, env),
				p.AccessTo(folder),
			)
		}
	})
}

// eachOwnEntry visits the clients' entries that start the gateway or a bridge that uses folders, with the arguments and
// the environment that the bridge gets. For the gateway, bridge is empty.
func eachOwnEntry(visit func(place clients.Place, name, bridge string, args []string, env map[string]string)) {
	machine := clients.ThisMachine()
	for _, client := range clients.All {
		for _, place := range machine.Existing(client) {
			config, err := clients.LoadConfig(place.Tolerantly())
			if err != nil {
				continue // doctor reports a file that cannot be read.
			}
			for _, name := range config.Names() {
				entry, _ := config.Entry(name)
				entry, _ = entry.InsideWSL()
				if bridge := catalog.BridgeOf(entry.Program()); bridge != "" && catalog.NeedsFolders(bridge) {
					visit(place, name, bridge, entry.Args, entry.Env)
				} else if entry.Program() == "drawbridge" && slices.Index(entry.Args, "serve") == 0 {
					serve := serveCommand()
					_ = serve.ParseFlags(entry.Args[1:]) // With a wrong flag, it would not start at all.
					visit(place, name, "", serve.Flags().Args(), entry.Env)
				}
			}
		}
	}
}
