package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func storeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store",
		Short: "Move tasks and memory to PostgreSQL",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "move [URL]",
		Short: "Copy this machine's tasks and memory to a server, and use that from now on",
		Long: "Copy this machine's tasks and memory to a server, and use that from now on. The local files stay.\n" +
			"Other programs can read a command line, so give a URL with a password as STORE_URL instead.",
		Example: "  drawbridge store move postgres://ann@db.example.com/drawbridge",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return moveStores(cmd, optionalArg(args)) },
	})
	return cmd
}

// moveStores has each bridge copy its store, and only then records the address.
func moveStores(cmd *cobra.Command, address string) error {
	settings, err := policy.Load("", nil)
	if err != nil {
		return err
	}
	if address = cmp.Or(strings.TrimSpace(address), settings.StoreURL); address == "" {
		return errors.New("name the server, as in `drawbridge store move postgres://name@host/database`")
	}
	bridges, err := programs.FindBridges([]string{"task", "memory"})
	if err != nil {
		return err
	}
	for _, bridge := range bridges {
		move := exec.CommandContext(cmd.Context(), bridge.Path, "--verb", "move")
		move.Env = append(os.Environ(), "STORE_URL="+address)
		move.Stdout, move.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
		if move.Run() != nil {
			return errors.New("the settings are as they were; it is safe to run this again")
		}
	}
	if err := recordStore(cmd.Context(), address); err != nil {
		return err
	}
	cmd.Println("The bridges now use the server. The address is storeUrl in", settings.ConfigFile()+".")
	return nil
}

func recordStore(ctx context.Context, address string) error {
	lock, err := policy.LockConfig(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	_, config, err := policy.UpdatedConfig(map[string]any{"storeUrl": address})
	if err != nil {
		return err
	}
	return config.Save()
}
