// Relay-bridge is an MCP server through which Claude Desktop and Claude Code hand work to each other.
package main

import (
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func main() {
	sandbox.Serve()
	bridge.Main(bridge.Bridge{
		Name:    "relay",
		Summary: "Lets Claude Desktop and Claude Code hand work to each other, also across Windows and WSL.",
		Tools:   tools,
		Verbs:   verbs,
	})
}

// tools returns the tools of the side that RELAY_SIDE names.
func tools(env bridge.Env) []bridge.Tool {
	s := relay.Open(env.Policy, env.Audit)
	env.KeepWhile(s.MayHaveJobs)
	env.OnNarrow(s.CancelJobs)
	both := []bridge.Tool{checkTriggerStatus(s), cancelTrigger(s), checkInbox(s), replyToTrigger(s)}
	if relay.IsCodeSide(env.Policy) {
		actions := []bridge.Tool{executeFromCode(s), openConversation(s), analyzeFile(s)}
		return slices.Concat(both, actions, questions(s))
	}
	env.WhenSampling(s.Sample)
	return append(both, sendToClaudeCode(s), notifyClaudeCode(s), getClaudeCodeStatus(s), requestProjectInfo(s),
		switchModel(s), updateMCPConfig(s), saveConversation(s))
}

// milliseconds converts a tool's wait to a duration. It caps it first, so that a huge number cannot overflow.
func milliseconds(n int) time.Duration { return time.Duration(min(n, 1<<30)) * time.Millisecond }
