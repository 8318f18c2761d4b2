package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/plugins"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/install"
)

// defineImport defines `drawbridge plugins import`.
func defineImport(flags *bridge.Flags) bridge.Action {
	var options install.ImportOptions
	flags.StringSliceVar(&options.Target.Clients, "client", nil, "whose servers to take (default claude-desktop)")
	flags.StringVar(&options.Target.File, "config", "", "a config `file`, in place of the client's own")
	flags.BoolVar(&options.Yes, "yes", false, "take the suggested answer to every question")
	return func(env bridge.Env, names []string) error {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		if len(names) > 0 {
			options.Names = names
		}
		options.Policy, options.Folder = env.Policy, plugins.Folder(env.Policy.Home)
		options.Taken = plugins.Declared(env.Policy.Settings)
		options.Try = func(ctx context.Context, name, declaration string, allowsHost func(string) bool) (int, error) {
			return plugins.Try(ctx, env, name, declaration, allowsHost)
		}
		plain := func(text string) string { return text }
		return install.Import(ctx, install.Terminal{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Bold: plain}, options)
	}
}

// restore is `drawbridge plugins restore`.
func restore(env bridge.Env, names []string) error {
	return install.Restore(context.Background(), os.Stdout, env.Policy.Home, plugins.Folder(env.Policy.Home), names)
}
