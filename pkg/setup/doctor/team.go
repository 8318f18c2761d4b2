package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/pkg/export"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// examineTeam checks the managed policy, the shared store and the export of the chain, as far as they are set.
func examineTeam(ctx context.Context, p *policy.Policy, s *Section) {
	if p.Ceiling != nil {
		s.add("managed policy", note("managed-policy", p.Ceiling.Path+" limits what can be allowed"))
	}
	if p.StoreURL != "" {
		if err := tryStore(ctx, p); err != nil {
			s.add("store", fault("store", err.Error(), "correct STORE_URL, or start the server"))
		} else {
			s.add("store", okay("store", "the PostgreSQL server answers"))
		}
	}
	if p.OTLPEndpoint != "" {
		s.add("audit export", exportFinding(ctx, p))
	}
}

// tryStore reads from the server through a bridge, since this program has no driver.
func tryStore(ctx context.Context, p *policy.Policy) error {
	bridge, tool := "task", "list_tasks"
	if p.Ceiling.CheckBridge(bridge) != nil {
		bridge, tool = "memory", "read_graph"
	}
	program, err := programs.FindBridge(bridge)
	if err != nil {
		return err
	}
	session, err := program.Start(ctx, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := session.Call(ctx, tool, map[string]int{"limit": 1})
	if err == nil && result.IsError {
		return errors.New(result.Text())
	}
	return err
}

func exportFinding(ctx context.Context, p *policy.Policy) Item {
	const code = "audit-export"
	if _, err := export.Command(ctx, p); err != nil {
		return fault(code, err.Error(), "put it beside the bridges or on PATH; the release archive has it")
	}
	state, err := export.Target{Settings: p.Settings}.State()
	switch {
	case err != nil:
		return fault(code, err.Error(), "correct that")
	case state.Problem != "":
		return warning(
			code,
			state.Problem,
			"correct that, and run `drawbridge audit export`; nothing is lost meanwhile",
		)
	}
	return okay(code, fmt.Sprintf("the endpoint has accepted all entries up to %d", state.Seq))
}
