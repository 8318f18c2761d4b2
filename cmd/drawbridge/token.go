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

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Make, list and revoke the tokens of `serve --http`"}
	cmd.AddCommand(createTokenCommand(), listTokensCommand(), &cobra.Command{
		Use: "revoke NAME", Short: "End a token, and all that runs for it", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return changeTokens(
				"token revoke",
				args[0],
				func(tokens gateway.Tokens) error { return tokens.Revoke(args[0]) },
			)
		},
	})
	return cmd
}

// changeTokens does not let a broken audit chain keep a token alive.
func changeTokens(act, name string, change func(gateway.Tokens) error) error {
	home, err := policy.Home()
	if sandbox.InCommand() {
		err = sandbox.ErrOnlyForThePerson
	}
	if err == nil {
		err = change(gateway.TokensIn(home))
	}
	if err != nil {
		return err
	}
	log := audit.For(home, name)
	_, err = log.Append(
		audit.KindCall,
		act,
		map[string]string{"bridge": "gateway", "client": bridge.Terminal, "outcome": "ok"},
	)
	return errors.Join(err, log.Sync())
}

func parseLifetime(typed string) (time.Duration, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	lifetime, _ := time.ParseDuration(typed)
	if days, err := strconv.ParseUint(
		strings.TrimSuffix(typed, "d"),
		10,
		16,
	); err == nil &&
		strings.HasSuffix(typed, "d") {
		lifetime = time.Duration(days) * 24 * time.Hour
	}
	if lifetime <= 0 {
		return 0, fmt.Errorf("--expires %q is not a time such as 90d, 12h or 30m", typed)
	}
	return lifetime, nil
}

func createTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Make a token, and print it this once",
		Args:  cobra.MaximumNArgs(1),
	}
	names := cmd.Flags().StringSlice(
		"bridges",
		nil,
		"the bridges that it reaches, with `plugins` for those (default all)",
	)
	expires := cmd.Flags().String("expires", "90d", "how long it lasts")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		lifetime, err := parseLifetime(*expires)
		if cmd.Flags().Changed("bridges") && len(*names) == 0 {
			err = errors.New("--bridges names none")
		}
		var bridges []string
		for _, typed := range *names {
			name, unknown := binaryName(typed)
			if strings.EqualFold(strings.TrimSpace(typed), plugins) {
				name, unknown = plugins, nil
			}
			bridges, err = append(bridges, strings.TrimSuffix(name, bridgeSuffix)), errors.Join(err, unknown)
		}
		if err != nil {
			return err
		}
		name := cmp.Or(strings.Join(args, ""), "token-"+strings.ToLower(rand.Text()[:6]))
		return changeTokens("token create", name, func(tokens gateway.Tokens) error {
			secret, err := tokens.Create(cmd.Context(), name, bridges, lifetime)
			if err == nil {
				cmd.Println(secret)
			}
			if err == nil && isTerminal(os.Stdout) {
				cmd.PrintErrf(
					"It is named %s, lasts until %s, and is not shown again.\n",
					name,
					time.Now().Add(lifetime).Format(timeLayout),
				)
			}
			return err
		})
	}
	return cmd
}

func listTokensCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		home, err := policy.Home()
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(cmd, gateway.TokensIn(home).List())
		}
		rows := [][]string{{"NAME", "BRIDGES", "EXPIRES"}}
		for _, token := range gateway.TokensIn(home).List() {
			expiry := token.Expires.Local().Format(
				timeLayout,
			) + map[bool]string{true: " (expired)"}[time.Now().After(token.Expires)]
			rows = append(rows, []string{token.Name, cmp.Or(strings.Join(token.Bridges, ","), "all"), expiry})
		}
		return printTable(cmd, rows)
	}
	return cmd
}
