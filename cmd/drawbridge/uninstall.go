package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

func uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the bridges from the clients",
		Long:  "Remove the bridges from the clients. The policy, the audit chain and the undo store stay.",
		Args:  cobra.NoArgs,
	}
	bridges := cmd.Flags().StringSlice("bridges", nil, "the bridges to remove (default all)")
	target := targetFlags(cmd, "all")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would be removed, and write nothing")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("bridges", completeBridges))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		configs, unread := target.load(clients.ThisMachine().Existing, clients.All...)
		if unread != nil && configs == nil {
			return unread
		}
		if len(*bridges) == 0 {
			*bridges = catalog.Names()
		}
		found := false
		for _, config := range configs {
			removed, err := removeEntries(config, *bridges)
			if err == nil && config.Client == clients.Code && target.config == "" &&
				strings.Contains(removed, relayBridge) {
				err = removeRelayHook(cmd, *dryRun)
			}
			if entry, _ := config.Entry(relayBridge); err == nil && entry.Env["JOB_BRIDGES"] != "" {
				err = limitJobs(config)
			}
			switch {
			case err != nil:
				return err
			case removed == "":
				continue
			case *dryRun:
				cmd.Printf("Would remove %s from %s\n", removed, config.Path)
			default:
				if err := saveConfig(cmd, config); err != nil {
					return err
				}
				cmd.Printf("  removed: %s\n", removed)
			}
			found = true
		}
		if !found {
			cmd.Println("No bridge is installed there.")
		} else if !*dryRun {
			adviseRestart(cmd, slices.ContainsFunc(configs, isDesktops))
		}
		return unread
	}
	return cmd
}

// removeEntries leaves an entry that has a bridge's name and starts someone else's server.
func removeEntries(config *clients.Config, bridges []string) (string, error) {
	var removed []string
	for _, typed := range bridges {
		name, err := binaryName(typed)
		if err != nil {
			return "", err
		}
		if entry, err := config.Entry(name); err == nil && entry.Program() == name && config.RemoveEntry(name) {
			removed = append(removed, name)
		}
		for _, key := range config.Names() {
			entry, _ := config.Entry(key)
			if far, _ := entry.FarBridge(); far == name && strings.HasPrefix(key, name) && config.RemoveEntry(key) {
				removed = append(removed, key)
			}
		}
	}
	return strings.Join(removed, ", "), nil
}

func removeRelayHook(cmd *cobra.Command, dryRun bool) error {
	hooks, err := clients.LoadConfig(clients.ThisMachine().Hooks())
	if err != nil {
		return err
	} else if had, err := hooks.SetHook(relayBridge, clients.Entry{}); err != nil || !had {
		return err
	} else if dryRun {
		cmd.Printf("Would remove the relay's hook from %s\n", hooks.Path)
		return nil
	}
	return saveConfig(cmd, hooks)
}
