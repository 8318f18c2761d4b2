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
		Name: "app",
		Summary: "Looks inside your running Electron app (--app NAME, or --inspect URL) " +
			"or a Chromium page (--cdp URL).",
		Tools: func(env bridge.Env) []bridge.Tool { return tools(env, history) },
	})
}

// tools returns the tools that every target has. An app's oracles are added and removed as it comes and goes.
func tools(env bridge.Env, history *app.History) []bridge.Tool {
	setOracleTools := env.Vary()
	s := app.Open(history, env.Policy, func(s *app.Service, oracles []app.Oracle) {
		var declared []bridge.Tool
		for _, oracle := range oracles {
			declared = append(declared, oracleTool(s, oracle))
		}
		setOracleTools(declared)
	})
	env.OnClose(s.Close)
	if app.HasTarget(env.Policy) { // Its events are gathered from the start.
		env.KeepRunning()
	}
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
		all = append(all, inspectIPC(s), invokeIPC(s), callOracle(s))
	}
	return all
}

// oracleTool returns the tool for one of an app's oracles. Any tier above query counts as an action.
func oracleTool(s *app.Service, oracle app.Oracle) bridge.Tool {
	spec := bridge.Spec{Name: oracle.Name, Description: oracle.Description}
	if oracle.Tier != app.Query {
		spec.Effect = bridge.Changes
		spec.Acts = true
	}
	ask := func(ctx context.Context, arguments any) (bridge.Reply, error) {
		return bridge.Record(s.Ask(ctx, oracle, arguments))
	}
	return bridge.NewToolWithSchema(spec, oracle.Schema, ask)
}

// InWindow and InTime are the parts of a tool's input that choose a window and set a timeout.
type (
	InWindow struct {
		WindowID int `json:"windowId,omitempty" help:"Default: the one last used"`
	}
	InTime struct {
		Timeout int `json:"timeout,omitempty" help:"Milliseconds; default 10000" min:"1" max:"30000"`
	}
)

// limit returns the timeout, or zero if none was given.
func (in InTime) limit() time.Duration { return time.Duration(in.Timeout) * time.Millisecond }
