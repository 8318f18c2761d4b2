// App-bridge is an MCP server that looks inside a developer's running Electron app or browser page.
package main

import (
	"context"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/app"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

func main() {
	history := app.NewHistory()
	bridge.Main(bridge.Bridge{
		Name:    "app",
		Summary: "Looks inside your running Electron app (--app NAME, or --inspect URL) or a Chromium page (--cdp URL).",
		Tools:   func(env bridge.Env) []bridge.Tool { return tools(env, history) },
	})
}

func tools(env bridge.Env, history *app.History) []bridge.Tool {
	set := env.Vary()
	s := app.Open(history, env.Policy, func(s *app.Service, oracles []app.Oracle) {
		var declared []bridge.Tool
		for _, oracle := range oracles {
			declared = append(declared, oracleTool(s, oracle))
		}
		set(declared)
	})
	env.OnClose(s.Close)
	all := []bridge.Tool{
		listWindows(s),
		snapshot(s),
		captureScreenshot(s),
		getEvents(s),
		getDiagnostics(s),
		interact(s),
		evalRenderer(s),
	}
	if !app.AttachesToBrowser(env.Policy) {
		all = append(all, inspectIPC(s), invokeIPC(s))
	}
	return all
}

func oracleTool(s *app.Service, oracle app.Oracle) bridge.Tool {
	spec := bridge.Spec{Name: oracle.Name, Description: oracle.Description}
	if oracle.Tier != app.Query {
		spec.Effect, spec.Acts = bridge.Changes, true
	}
	return bridge.NewGivenTool(spec, oracle.Schema, func(ctx context.Context, arguments any) (bridge.Reply, error) {
		return bridge.Record(s.Ask(ctx, oracle, arguments))
	})
}

// InWindow and InTime are parts of the tools' inputs.
type (
	InWindow struct {
		WindowID int `json:"windowId,omitempty" help:"Default: the one last used"`
	}
	InTime struct {
		Timeout int `json:"timeout,omitempty" help:"Milliseconds; default 10000" min:"1" max:"30000"`
	}
)

func (in InTime) limit() time.Duration { return time.Duration(in.Timeout) * time.Millisecond }
