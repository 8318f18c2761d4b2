package main

import (
	"errors"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// listenAddress matches PORT and HOST:PORT.
var listenAddress = lazy.Regexp(`^(?:[^/\\]*:)?\d+$`)

func serveCommand() *cobra.Command {
	const defaultAddress = "127.0.0.1:8765"
	cmd := &cobra.Command{
		Use:     "serve [FOLDER...] [-- BRIDGE FLAG...]",
		Short:   "Offer the bridges and the plugins as one MCP server, on stdio or over HTTP",
		Example: "  drawbridge serve --bridges filesystem,shell --http 8765",
	}
	var options gateway.Options
	var web gateway.HTTPOptions
	flags := cmd.Flags()
	bridges := flags.StringSlice("bridges", nil, "the bridges to serve (default all)")
	flags.BoolVar(&options.Lazy, "lazy", false, "list only find_tools and call_tool")
	flags.StringVar(&web.Address, "http", "", "serve /mcp on this port of loopback, or on HOST:PORT")
	flags.Lookup("http").NoOptDefVal = defaultAddress
	flags.StringVar(&web.CertFile, "tls-cert", "", "a PEM `file`, without which only loopback is served")
	flags.StringVar(&web.KeyFile, "tls-key", "", "the `file` of its key")
	flags.StringSliceVar(&web.Hosts, "allow-host", nil,
		"further names by which the gateway is reached, as through a proxy")
	flags.StringSliceVar(&web.Origins, "allow-origin", nil, "web pages that may call it, such as https://app.example")
	flags.IntVar(&web.Rate, "rate", 1000, "the most requests of one token in a second")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("bridges", completeBridges))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		own, bridgeFlags := splitAtDash(cmd, args)
		var folders []string
		for _, arg := range own {
			// The value of --http is optional, so an address after it arrives as an argument.
			if flags.Changed("http") && listenAddress().MatchString(arg) {
				web.Address = arg
			} else {
				folders = append(folders, arg)
			}
		}
		options.Flags = slices.Concat(folders, bridgeFlags)
		options.Children, err = gatewayChildren(*bridges)
		if err != nil {
			return err
		}
		options.Home, err = policy.Home()
		if err != nil {
			return err
		}
		settings, _ := policy.Load("", nil) // If the settings are wrong, each call says so.
		options.ModelFolder = settings.ModelFolder()
		options.Log = bridge.NewLogger("gateway", settings)
		if flags.Changed("http") {
			return serveHTTP(cmd, options, web)
		}
		return gateway.ServeStdio(options)
	}
	return cmd
}

// serveHTTP runs the gateway over HTTP until this process is interrupted or asked to end.
func serveHTTP(cmd *cobra.Command, options gateway.Options, web gateway.HTTPOptions) error {
	if web.Rate < 1 {
		return errors.New("--rate must be 1 or more")
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM)
	defer stop()
	return gateway.ServeHTTP(ctx, options, web, func(url string) {
		cmd.PrintErrln("Listening on", url)
		if len(gateway.TokensIn(options.Home).List()) == 0 {
			cmd.PrintErrln("No one can use it until `drawbridge token create NAME` has made a token.")
		}
	})
}

// gatewayChildren returns the programs that the gateway is to start: the named bridges, or all if none is named, and
// the plugins' host. A missing host is an error only if "plugins" is among the names.
func gatewayChildren(names []string) ([]gateway.Child, error) {
	bridgeNames := slices.DeleteFunc(slices.Clone(names), meansPlugins)
	namesPlugins := len(bridgeNames) < len(names)
	host, hostErr := programs.Find(catalog.PluginHost)
	if hostErr != nil && namesPlugins {
		return nil, hostErr
	}
	var children []gateway.Child
	if onlyPlugins := namesPlugins && len(bridgeNames) == 0; !onlyPlugins {
		bridges, err := programs.FindBridges(bridgeNames)
		if err != nil {
			return nil, err
		}
		for _, program := range bridges {
			children = append(children, gateway.Child{Name: program.Bridge(), Path: program.Path})
		}
	}
	if hostErr == nil {
		children = append(children, gateway.Child{Name: plugins, Path: host.Path})
	}
	return children, nil
}

// bridgeArgsOfServe returns those of the arguments of `drawbridge serve` that are not its own flags.
func bridgeArgsOfServe(args []string) []string {
	serve := serveCommand()
	_ = serve.ParseFlags(args) // With a wrong flag, the gateway would not start at all.
	return serve.Flags().Args()
}
