// Skills-bridge is an MCP server that finds and applies skills: the built-in ones, the person's own, and other people's
// code.
package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func main() {
	sandbox.Serve()
	bridge.Main(bridge.Bridge{
		Name: "skills",
		Summary: "Finds and applies skills. Other people's need a signature or the person's approval, " +
			"and their code runs with no access of its own.",
		Tools: tools,
		Verbs: verbs,
	})
}

// open returns the library of the current policy, which is closed with env.
func open(env bridge.Env) *skills.Library {
	library := skills.Open(env.Policy, env.Audit, reply.MaxSize)
	env.OnClose(library.Close)
	return library
}

// tools returns the bridge's tools, and offers the skills as prompts too.
func tools(env bridge.Env) []bridge.Tool {
	library := open(env)
	applyPrompt := func(ctx context.Context, name, request string) (string, error) {
		return library.Apply(ctx, name, request, nil)
	}
	env.Offer(bridge.Prompts{List: library.Prompts, Get: applyPrompt})
	return []bridge.Tool{
		listSkills(library),
		findSkills(library),
		applySkill(library),
		autoSkillMatch(library),
		readSkillFile(library),
	}
}
