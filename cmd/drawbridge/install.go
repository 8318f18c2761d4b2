package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

type installOptions struct {
	*target
	folders []string
	bridges []string
	// write and network are nil where the person has said nothing.
	write, network *bool
}

func installCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [FOLDER...]",
		Short: "Allow folders, and add the bridges to a client",
		Long: `Allow folders, and add the bridges to a client. On a terminal with no arguments, it asks.

The folders replace those allowed before, and are read-only unless --write is given.
Commands have no network unless --network is given.
With no folder, the recorded policy stays, apart from what a flag changes.
To add or remove one folder and leave the rest, use allow or disallow.`,
		Example:           "  drawbridge install ~/projects ~/Documents --write --client claude-desktop,claude-code",
		ValidArgsFunction: completeFolders,
	}
	options := installOptions{target: targetFlags(cmd, "claude-desktop")}
	cmd.Flags().StringSliceVar(
		&options.bridges,
		"bridges",
		[]string{"filesystem"},
		"the bridges to add, such as filesystem,shell, or all",
	)
	write, network := cmd.Flags().Bool(
		"write",
		false,
		"let the tools change files",
	), cmd.Flags().Bool(
		"network",
		false,
		"let commands reach the network",
	)
	via := cmd.Flags().String("via", "", "run the bridges elsewhere: ssh://user@host, docker:CONTAINER or wsl:DISTRO")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would be written, and write nothing")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("bridges", completeBridges))
	cmd.RunE = func(cmd *cobra.Command, folders []string) error {
		if len(folders)+cmd.Flags().NFlag() == 0 && isTerminal(os.Stdin) && isTerminal(os.Stdout) {
			return interview(cmd)
		}
		if options.folders = folders; len(folders) > 0 || cmd.Flags().Changed("write") {
			options.write = write
		}
		if len(folders) > 0 || cmd.Flags().Changed("network") {
			options.network = network
		}
		if cmd.Flags().Changed("via") {
			return installVia(cmd, *via, options, *dryRun)
		}
		plan, err := planInstall(options)
		if err != nil {
			return err
		} else if *dryRun {
			cmd.Println("Dry run: nothing is written.")
			plan.show(cmd)
			return nil
		}
		if err = plan.apply(cmd); err == nil && len(officialIn(plan.configs)) > 0 {
			cmd.Println(
				"An official filesystem or memory server is set up too. `drawbridge install` with no arguments offers to take it over.",
			)
		}
		return err
	}
	return cmd
}

func typedFolder(typed string) (string, error) {
	folder, err := policy.TypedPath(typed)
	if err != nil {
		return "", err
	}
	return folder, checkIsFolder(folder)
}

// policyChanges gives the settings that the person has stated, by their keys.
func (o installOptions) policyChanges() (map[string]any, error) {
	changes := map[string]any{}
	var folders []string
	for _, typed := range o.folders {
		folder, err := typedFolder(typed)
		if err != nil {
			return nil, err
		} else if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
		changes["allowedPaths"] = folders
	}
	if o.write != nil {
		changes["readOnly"] = !*o.write
	}
	if o.network != nil {
		changes["network"] = *o.network
	}
	return changes, nil
}
