package main

import (
	"errors"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// plugins stands for their host where a bridge can be named.
const plugins = "plugins"

func serveCommand() *cobra.Command {
	const usualAddress = "127.0.0.1:8765"
	cmd := &cobra.Command{
		Use:     "serve [FOLDER...] [-- BRIDGE FLAG...]",
		Short:   "Offer the bridges and the plugins as one MCP server, on stdio or over HTTP",
		Example: "  drawbridge serve --bridges filesystem,shell --http 8765",
	}
	var o gateway.Options
	var web gateway.HTTPOptions
	flags := cmd.Flags()
	bridges := flags.StringSlice("bridges", nil, "the bridges to serve (default all)")
	flags.BoolVar(&o.Lazy, "lazy", false, "list only find_tools and call_tool")
	flags.StringVar(&web.Address, "http", "", "serve /mcp on this port of loopback, or on HOST:PORT")
	flags.Lookup("http").NoOptDefVal = usualAddress
	flags.StringVar(&web.CertFile, "tls-cert", "", "a PEM `file`, without which only loopback is served")
	flags.StringVar(&web.KeyFile, "tls-key", "", "the `file` of its key")
	flags.StringSliceVar(
		&web.Hosts,
		"allow-host",
		nil,
		"further names by which the gateway is reached, as through a proxy",
	)
	flags.StringSliceVar(&web.Origins, "allow-origin", nil, "web pages that may call it, such as https://app.example")
	flags.IntVar(&web.Rate, "rate", 1000, "the most requests of one token in a second")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("bridges", completeBridges))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		folders, bridgeFlags := splitAtDash(cmd, args)
		o.Flags = slices.Clone(bridgeFlags)
		for _, arg := range folders {
			// A flag whose value is optional does not take the next word.
			if flags.Changed("http") && regexp.MustCompile(`^(?:[^/\\]*:)?\d+$`).MatchString(arg) {
				web.Address = arg
			} else {
				o.Flags = slices.Insert(o.Flags, len(o.Flags)-len(bridgeFlags), arg)
			}
		}
		if o.Children, err = gatewayChildren(*bridges); err != nil {
			return err
		}
		settings, _ := policy.Load("", nil) // each call says what is wrong
		if o.Home, err = policy.Home(); err != nil {
			return err
		}
		if o.Log = bridge.NewLogger("gateway", settings); !flags.Changed("http") {
			return gateway.ServeStdio(o)
		} else if web.Rate < 1 {
			return errors.New("--rate must be 1 or more")
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM)
		defer stop()
		return gateway.ServeHTTP(ctx, o, web, func(url string) {
			if cmd.PrintErrln("Listening on", url); len(gateway.TokensIn(o.Home).List()) == 0 {
				cmd.PrintErrln("No one can use it until `drawbridge token create NAME` has made a token.")
			}
		})
	}
	return cmd
}

func gatewayChildren(names []string) (children []gateway.Child, err error) {
	var bridges []string
	for _, name := range names {
		if !strings.EqualFold(strings.TrimSpace(name), plugins) {
			bridges = append(bridges, name)
		}
	}
	var programs []program
	if len(names) == 0 || bridges != nil {
		programs, err = findBridges(bridges)
	}
	for _, p := range programs {
		children = append(children, gateway.Child{Name: catalog.BridgeOf(p.name), Path: p.path})
	}
	if host, missing := findProgram(catalog.PluginHost); missing == nil {
		children = append(children, gateway.Child{Name: plugins, Path: host.path})
	} else if len(bridges) < len(names) {
		return nil, missing
	}
	return children, err
}

func connectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "connect URL",
		Short: "Make a remote Streamable HTTP or SSE server a stdio one",
		Args:  cobra.ExactArgs(1),
	}
	variable := cmd.Flags().String("token-env", "DRAWBRIDGE_TOKEN", "the `variable` that holds its bearer token")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("token-env") && os.Getenv(*variable) == "" {
			return errors.New("the variable that --token-env names is not set")
		}
		return gateway.Connect(cmd.Context(), args[0], os.Getenv(*variable), os.Stdin, os.Stdout)
	}
	return cmd
}
