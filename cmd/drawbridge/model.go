package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/meaning/modelfiles"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/install"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func modelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "model", Short: "Manage the model with which searches understand other words"}
	cmd.AddCommand(
		modelVerb("get", "Fetch the model, or mend it", func(cmd *cobra.Command, folder modelfiles.Folder) error {
			return install.GetModel(cmd.Context(), cmd.OutOrStdout(), folder)
		}),
		modelVerb("status", "Check the model's files", showModelStatus),
		modelVerb("remove", "Remove the model", func(cmd *cobra.Command, folder modelfiles.Folder) error {
			if err := folder.Remove(); err != nil {
				return err
			}
			cmd.Println("The model is removed. Searches go by words alone.")
			return nil
		}),
	)
	return cmd
}

// modelVerb returns a command that works on the model's folder.
func modelVerb(name, summary string, run func(*cobra.Command, modelfiles.Folder) error) *cobra.Command {
	return &cobra.Command{
		Use:   name,
		Short: summary,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if sandbox.InCommand() {
				return sandbox.ErrOnlyForThePerson
			}
			settings, err := policy.Load("", nil)
			if err != nil {
				return err
			}
			return run(cmd, modelfiles.In(settings.ModelFolder()))
		},
	}
}

func showModelStatus(cmd *cobra.Command, folder modelfiles.Folder) error {
	if err := folder.Check(); err != nil {
		return errors.New(err.Error() + " in " + folder.Path + "; `drawbridge model get` fetches it")
	}
	cmd.Printf("%s is installed in %s, and its files are sound.\n", modelfiles.Name, folder.Path)
	return nil
}
