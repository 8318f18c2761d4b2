package main

import (
	"errors"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/signin"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "login URL",
		Short:   "Sign in to a remote server, for connect and plugins",
		Long:    "Sign in to a remote server. A client's secret is read from DRAWBRIDGE_CLIENT_SECRET.",
		Example: "  drawbridge login https://mcp.example.com/mcp",
		Args:    cobra.ExactArgs(1),
	}
	options := signin.Options{ClientSecret: os.Getenv("DRAWBRIDGE_CLIENT_SECRET")}
	cmd.Flags().StringVar(&options.ClientID, "client-id", "", "a client that is registered there (default a new one)")
	cmd.Flags().StringSliceVar(
		&options.Scopes,
		"scope",
		nil,
		"the rights to ask for (default those that the server names)",
	)
	cmd.Flags().IntVar(
		&options.Port,
		"port",
		0,
		"the `PORT` in the redirect, http://127.0.0.1:PORT/callback (default any)",
	)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return changeLogin("login", args[0], func(p *policy.Policy, server *url.URL) error {
			options.Open = func(link string) {
				cmd.Printf("Sign in at:\n%s\n", link)
				_ = sandbox.OpenLink(cmd.Context(), p, link) // The person can open the printed link.
			}
			isSealed, err := signin.In(p.Home).Login(cmd.Context(), server, options)
			switch {
			case err != nil:
			case isSealed:
				cmd.Println("Signed in. The system's keyring guards the tokens.")
			default:
				cmd.Println("Signed in. There is no keyring here, so the tokens are in a private file in", p.Home+".")
			}
			return err
		})
	}
	return cmd
}

func logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logout URL",
		Short: "Revoke and forget the tokens for a remote server",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return changeLogin("logout", args[0], func(p *policy.Policy, server *url.URL) error {
				isRevoked, err := signin.In(p.Home).Logout(cmd.Context(), server)
				switch {
				case err != nil:
				case isRevoked:
					cmd.Println("The tokens are revoked and forgotten.")
				default:
					cmd.Println(
						"The tokens are forgotten. The server did not revoke them, so they last until they expire.",
					)
				}
				return err
			})
		},
	}
}

// changeLogin makes a change to a server's login, and then records it on the audit chain as action.
func changeLogin(action, typed string, change func(*policy.Policy, *url.URL) error) error {
	if sandbox.InCommand() {
		return sandbox.ErrOnlyForThePerson
	}
	server, urlErr := signin.ParseURL(typed)
	settings, err := policy.Load("", nil)
	if err := errors.Join(urlErr, err); err != nil {
		return err
	}
	if err := change(policy.New(settings), server); err != nil {
		return err
	}
	log := audit.Open(settings.Home)
	data := map[string]string{"bridge": "gateway", "client": bridge.Terminal, "outcome": "ok", "host": server.Host}
	_, err = log.Append(audit.KindCall, action, data)
	return errors.Join(err, log.Sync())
}
