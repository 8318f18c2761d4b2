package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/gateway"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/signin"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func connectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "connect URL",
		Short: "Make a remote Streamable HTTP or SSE server a stdio one",
		Args:  cobra.ExactArgs(1),
	}
	variable := cmd.Flags().String("token-env", "DRAWBRIDGE_TOKEN", "the `variable` that holds its bearer token")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		token := os.Getenv(*variable)
		if cmd.Flags().Changed("token-env") && token == "" {
			return errors.New("the variable that --token-env names is not set")
		}
		home, err := policy.Home()
		if err != nil {
			return err
		}
		credentials := upstream.Credentials{Token: token, Logins: signin.In(home)}
		return gateway.Connect(cmd.Context(), args[0], credentials, os.Stdin, os.Stdout)
	}
	return cmd
}
