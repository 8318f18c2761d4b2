// Drawbridge-plugins is the MCP server through which the gateway offers the person's plugins.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/plugins"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func main() {
	sandbox.Serve()
	bridge.Main(bridge.Bridge{
		Name:    "plugins",
		Program: catalog.PluginHost,
		Summary: "Offers other MCP servers and command templates, behind the fence and on the audit chain.",
		Tools:   tools,
		Verbs: []bridge.Verb{
			{Usage: "list", Summary: "Start each plugin, and show its tools or what is wrong", Define: list},
		},
	})
}

func tools(env bridge.Env) []bridge.Tool {
	host := plugins.Open(env, 5*time.Second) // a slower one comes as a change of the list
	env.OnClose(host.Offer(env.Vary()))
	env.OnClose(host.Close)
	return nil
}

func list(flags *bridge.Flags) bridge.Action {
	asJSON := flags.Bool("json", false, "print JSON")
	return func(env bridge.Env, _ []string) (err error) {
		host := plugins.Open(env, time.Minute)
		defer host.Close()
		all := host.Statuses(context.Background())
		for i, s := range all {
			if all[i].Problem = redact.String(s.Problem); !*asJSON {
				fmt.Println(
					reply.Printable(
						fmt.Sprintf("%s (%s): %s", s.Name, s.Source, cmp.Or(strings.Join(s.Tools, ", "), "no tools")),
					),
				)
				for line := range strings.Lines(all[i].Problem) {
					fmt.Println(" ", reply.Printable(strings.TrimSpace(line)))
				}
			}
		}
		if *asJSON {
			err = json.NewEncoder(os.Stdout).Encode(all)
		} else if len(all) == 0 {
			fmt.Println("There is no plugin; docs/gateway.md shows how to add one.")
		}
		if slices.ContainsFunc(all, func(s plugins.Status) bool { return s.Problem != "" }) {
			return errors.New("a plugin does not work")
		}
		return err
	}
}
