package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/export"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func auditExportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export",
		Short: "Send now what the OTLP endpoint has not accepted yet; running bridges do so by themselves",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := policy.Load("", nil)
			if err != nil {
				return err
			}
			if settings.OTLPEndpoint == "" {
				return errors.New("there is no endpoint; set otlpEndpoint in " + settings.ConfigFile())
			}
			if err := exportChain(cmd, settings); err != nil {
				return err
			}
			state, err := export.Target{Settings: settings}.State()
			cmd.Printf("The endpoint has accepted all entries up to %d.\n", state.Seq)
			return err
		},
	}
}

// exportChain sends what waits, if there is an endpoint.
func exportChain(cmd *cobra.Command, settings policy.Settings) error {
	if !(export.Target{Settings: settings}).IsBehind() {
		return nil
	}
	exporter, err := export.Command(cmd.Context(), policy.New(settings))
	if err != nil {
		return err
	}
	exporter.Stderr = cmd.ErrOrStderr()
	if exporter.Run() != nil {
		return errors.New("some entries have not been exported, and stay on the chain until they are")
	}
	return nil
}
