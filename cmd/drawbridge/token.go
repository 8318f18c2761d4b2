package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Make, list and revoke the tokens of `serve --http`"}
	cmd.AddCommand(createTokenCommand(), listTokensCommand(), revokeTokenCommand())
	return cmd
}

func createTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Make a token, and print it this once",
		Args:  cobra.MaximumNArgs(1),
	}
	names := cmd.Flags().StringSlice("bridges", nil,
		"the bridges that it reaches, with `plugins` for those (default all)")
	onlyPlugins := cmd.Flags().StringSlice("plugins", nil, "single plugins that it reaches")
	expires := cmd.Flags().String("expires", "90d", "how long it lasts")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("bridges") && len(*names) == 0 ||
			cmd.Flags().Changed("plugins") && len(*onlyPlugins) == 0 {
			return errors.New("--bridges or --plugins names none")
		}
		lifetime, lifetimeErr := parseLifetime(*expires)
		bridges, bridgesErr := parseTokenBridges(*names)
		if err := errors.Join(lifetimeErr, bridgesErr); err != nil {
			return err
		}
		for _, plugin := range *onlyPlugins {
			bridges = append(bridges, gateway.PluginPrefix+strings.ToLower(strings.TrimSpace(plugin)))
		}
		name := cmp.Or(optionalArg(args), "token-"+strings.ToLower(rand.Text()[:6]))
		return changeTokens("token create", name, func(tokens gateway.Tokens) error {
			secret, err := tokens.Create(cmd.Context(), name, bridges, lifetime)
			if err != nil {
				return err
			}
			cmd.Println(secret)
			if isTerminal(os.Stdout) {
				expiry := time.Now().Add(lifetime).Format(timeLayout)
				cmd.PrintErrf("It is named %s, lasts until %s, and is not shown again.\n", name, expiry)
			}
			return nil
		})
	}
	return cmd
}

// parseLifetime parses a positive Go duration, or a number of days such as "90d".
func parseLifetime(typed string) (time.Duration, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	lifetime, _ := time.ParseDuration(typed) // What does not parse is 0, which is refused below.
	if number, isDays := strings.CutSuffix(typed, "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			lifetime = time.Duration(days) * 24 * time.Hour
		}
	}
	if lifetime <= 0 {
		return 0, fmt.Errorf("--expires %q is not a time such as 90d, 12h or 30m", typed)
	}
	return lifetime, nil
}

// parseTokenBridges returns the typed names as a token stores them. Its error names every unknown bridge.
func parseTokenBridges(typed []string) ([]string, error) {
	var bridges []string
	var unknown []error
	for _, name := range typed {
		if meansPlugins(name) {
			bridges = append(bridges, plugins)
			continue
		}
		program, err := programs.NameOf(name)
		if err != nil {
			unknown = append(unknown, err)
			continue
		}
		bridges = append(bridges, catalog.BridgeOf(program))
	}
	return bridges, errors.Join(unknown...)
}

func listTokensCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		home, err := policy.Home()
		if err != nil {
			return err
		}
		tokens := gateway.TokensIn(home).List()
		if *asJSON {
			return printJSON(cmd, tokens)
		}
		rows := [][]string{{"NAME", "BRIDGES", "EXPIRES"}}
		for _, token := range tokens {
			expiry := token.Expires.Local().Format(timeLayout)
			if time.Now().After(token.Expires) {
				expiry += " (expired)"
			}
			rows = append(rows, []string{token.Name, cmp.Or(strings.Join(token.Bridges, ","), "all"), expiry})
		}
		return printTable(cmd, rows)
	}
	return cmd
}

func revokeTokenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token, and all that runs for it",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			name := args[0]
			return changeTokens("token revoke", name, func(tokens gateway.Tokens) error { return tokens.Revoke(name) })
		},
	}
}

// changeTokens makes a change to the named token, and then records it on the audit chain as action. That order does
// not let a broken chain keep a token alive.
func changeTokens(action, name string, change func(gateway.Tokens) error) error {
	if sandbox.InCommand() {
		return sandbox.ErrOnlyForThePerson
	}
	home, err := policy.Home()
	if err != nil {
		return err
	}
	if err := change(gateway.TokensIn(home)); err != nil {
		return err
	}
	log := audit.OpenForToken(home, name)
	data := map[string]string{"bridge": "gateway", "client": bridge.Terminal, "outcome": "ok"}
	_, err = log.Append(audit.KindCall, action, data)
	return errors.Join(err, log.Sync())
}
