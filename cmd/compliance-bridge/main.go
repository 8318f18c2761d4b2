// Compliance-bridge is an MCP server that scans a repository, maps the findings to SOC 2 controls, and makes audit
// packets and tickets. Each tool and each verb has a file here, and pkg/compliance does the work.
package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func main() {
	sandbox.Serve()
	bridge.Main(bridge.Bridge{
		Name: "compliance",
		Summary: "Scans a repository for secrets, vulnerable dependencies and unsafe infrastructure, " +
			"in support of a SOC 2 audit.",
		Tools: tools,
		Verbs: []bridge.Verb{ciVerb, advisoriesVerb, acceptVerb, verifyVerb, dashboardVerb},
	})
}

// open returns a service that keeps the bridge running while it has jobs, and that closes with the bridge.
func open(env bridge.Env) *compliance.Service {
	service := compliance.Open(env.Policy, env.Audit)
	env.KeepWhile(service.HasJobs)
	env.OnClose(service.Close)
	return service
}

// tools registers the dashboard's pages, and returns all tools.
func tools(env bridge.Env) []bridge.Tool {
	s := open(env)
	for _, page := range pages(s) {
		env.Show(page)
	}
	return append(stepTools(s), openDashboard(s), verifyAuditChain(s), createDemoFixture(s))
}

// stepTools returns the tools that the dashboard's buttons call.
func stepTools(s *compliance.Service) []bridge.Tool {
	return []bridge.Tool{
		scanRepo(s),
		getRun(s),
		generateAuditPacket(s),
		exportAuditPacket(s),
		planRemediation(s),
		createTickets(s),
		approveTicketPlan(s),
	}
}

// repoTool makes a tool that works on the repository which its input names.
func repoTool[In interface{ repoPath() string }, Out any](
	s *compliance.Service,
	spec bridge.Spec,
	run func(context.Context, *compliance.Repo, In) (Out, error),
) bridge.Tool {
	return bridge.NewTool(spec, func(ctx context.Context, in In) (bridge.Reply, error) {
		repo, err := s.Repo(in.repoPath())
		if err != nil {
			return bridge.Reply{}, err
		}
		return bridge.Record(run(ctx, repo, in))
	})
}

// RepoInput is embedded in the input of each tool that works on a repository.
type RepoInput struct {
	RepoPath string `json:"repoPath"`
}

func (in RepoInput) repoPath() string { return in.RepoPath }

// RunInput is embedded in the input of each tool that works on one run.
type RunInput struct {
	RepoInput
	RunID string `json:"runId,omitempty" help:"Default: the latest"`
}
