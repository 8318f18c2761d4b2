package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/statefile"
)

type installOptions struct {
	bridges []string
	write   bool
	network bool
	config  string
	dryRun  bool
}

// An installation is all that install will write. It is worked out whole first,
// so that bad input changes nothing.
type installation struct {
	settings policy.Settings
	recorded []byte // the new config.yaml
	programs []program
	configs  []*clients.Config
	// noDesktop says that the one config is only to be printed.
	noDesktop bool
}

func installCommand() *cobra.Command {
	var options installOptions
	cmd := &cobra.Command{
		Use:   "install [FOLDER...]",
		Short: "Allow folders, and add the bridges to Claude Desktop",
		Long: `Allow folders, and add the bridges to Claude Desktop.

The folders replace those allowed before, and are read-only unless --write is given.
Commands have no network unless --network is given.
With no folder, the recorded policy stays, apart from what a flag changes.`,
		Example: "  drawbridge install ~/projects ~/Documents --write",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(cmd *cobra.Command, folders []string) error {
			changes, err := policyChanges(cmd, folders, options)
			if err != nil {
				return err
			}
			plan, err := planInstall(changes, options)
			if err != nil {
				return err
			}
			if options.dryRun {
				return plan.show(cmd)
			}
			return plan.apply(cmd)
		},
	}
	cmd.Flags().StringSliceVar(&options.bridges, "bridges", []string{"filesystem"}, "the bridges to add, such as filesystem,shell")
	cmd.Flags().BoolVar(&options.write, "write", false, "let the tools change files")
	cmd.Flags().BoolVar(&options.network, "network", false, "let commands reach the network")
	cmd.Flags().StringVar(&options.config, "config", "", "the client's config `file`, if it is not Claude Desktop's own")
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "show what would be written, and write nothing")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("bridges", completeBridges))
	return cmd
}

// policyChanges gives the settings that this command line states, by their keys.
func policyChanges(cmd *cobra.Command, typed []string, options installOptions) (map[string]any, error) {
	changes := map[string]any{}
	var folders []string
	for _, arg := range typed {
		folder, err := policy.TypedPath(arg)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is not a folder", folder)
		}
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
		changes["allowedPaths"] = folders
	}
	if len(folders) > 0 || cmd.Flags().Changed("write") {
		changes["readOnly"] = !options.write
	}
	if len(folders) > 0 || cmd.Flags().Changed("network") {
		changes["network"] = options.network
	}
	return changes, nil
}

func planInstall(changes map[string]any, options installOptions) (plan installation, err error) {
	if plan.settings, plan.recorded, err = policy.UpdatedConfig(changes); err != nil {
		return plan, err
	}
	if plan.programs, err = findBridges(options.bridges); err != nil {
		return plan, err
	}
	if len(plan.settings.AllowedPaths)+len(plan.settings.ReadOnlyPaths) == 0 && slices.ContainsFunc(plan.programs, program.needsFolders) {
		return plan, errors.New("name the folders to allow, as in `drawbridge install ~/projects`")
	}
	machine := clients.ThisMachine()
	if plan.configs, err = loadConfigs(options.config, machine.DesktopConfigs); err != nil {
		return plan, err
	}
	if plan.noDesktop = len(plan.configs) == 0; plan.noDesktop {
		plan.configs = append(plan.configs, clients.NewConfig(machine.UsualDesktopConfig()))
	}
	for _, config := range plan.configs {
		for _, p := range plan.programs {
			entry, err := config.Entry(p.name)
			if err == nil && entry.Command != "" && !entry.Starts(p.name) {
				err = fmt.Errorf("%s was left as it is: its entry %q starts another program; rename that entry first", config.Path, p.name)
			}
			if err == nil {
				err = config.SetEntry(p.name, updatedEntry(entry, p, plan.settings.Home, changes))
			}
			if err != nil {
				return plan, err
			}
		}
	}
	return plan, nil
}

// loadConfigs loads the file that the person named, or else those that find gives.
func loadConfigs(named string, find func() []string) ([]*clients.Config, error) {
	paths := find()
	if named != "" {
		path, err := policy.TypedPath(named)
		if err != nil {
			return nil, err
		}
		paths = []string{path}
	}
	configs := make([]*clients.Config, len(paths))
	for i, path := range paths {
		var err error
		if configs[i], err = clients.LoadConfig(path); err != nil {
			return nil, err
		}
	}
	return configs, nil
}

// updatedEntry keeps what the person added to an entry, unless it would override what they have just asked for.
func updatedEntry(entry clients.Entry, p program, home string, changes map[string]any) clients.Entry {
	entry.Command = p.path
	entry.Args, entry.Env = policy.WithoutOverrides(entry.Args, entry.Env, changes)
	delete(entry.Env, "DRAWBRIDGE_HOME")
	if os.Getenv("DRAWBRIDGE_HOME") != "" { // the client will not pass it on
		entry.Env["DRAWBRIDGE_HOME"] = home
	}
	return entry
}

func (plan installation) show(cmd *cobra.Command) error {
	cmd.Printf("Dry run: nothing is written.\n\n%s would be:\n%s", plan.settings.ConfigFile(), plan.recorded)
	for _, config := range plan.configs {
		if plan.noDesktop {
			cmd.Println("\nClaude Desktop was not found. A client's config would need:")
		} else {
			cmd.Printf("\n%s would get:\n", config.Path)
		}
		if err := plan.printEntries(cmd, config); err != nil {
			return err
		}
	}
	return nil
}

// printEntries prints ours alone, since the others may hold secrets.
func (plan installation) printEntries(cmd *cobra.Command, config *clients.Config) error {
	ours := clients.NewConfig("")
	for _, p := range plan.programs {
		entry, err := config.Entry(p.name)
		if err := errors.Join(err, ours.SetEntry(p.name, entry)); err != nil {
			return err
		}
	}
	cmd.Print(redact.String(string(ours.Bytes())))
	return nil
}

func (plan installation) apply(cmd *cobra.Command) error {
	if err := statefile.Replace(plan.settings.ConfigFile(), plan.recorded); err != nil {
		return fmt.Errorf("the policy could not be recorded: %w", err)
	}
	cmd.Printf("Recorded the policy in %s\n", plan.settings.ConfigFile())
	for _, config := range plan.configs {
		if !plan.noDesktop {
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
	if plan.noDesktop {
		cmd.Printf("\nClaude Desktop was not found (its config would be %s).\nAdd this to your MCP client's config:\n\n", plan.configs[0].Path)
		return plan.printEntries(cmd, plan.configs[0])
	}
	adviseRestart(cmd)
	return nil
}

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

func adviseRestart(cmd *cobra.Command) {
	if !clients.DesktopIsRunning(cmd.Context()) {
		cmd.Println("\nThe change takes effect when the client next starts.")
		return
	}
	cmd.Printf("\nClaude Desktop is running, and needs a full quit; closing its window is not enough: %s.\n"+
		"It may rewrite its config before it quits, so run this command again then, and start it.\n", clients.ThisMachine().HowToQuitDesktop())
}
