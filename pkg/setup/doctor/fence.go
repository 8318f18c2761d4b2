package doctor

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/fencecheck"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// ExamineFence tries the fence on this machine. Its Report is fit to be shown to others.
func ExamineFence(ctx context.Context) Report {
	const fix = "please report this, with all of the output of `drawbridge doctor --fence`"
	overview := &Section{Title: "The fence"}
	refusals := &Section{Title: "A command cannot"}
	work := &Section{Title: "In a command"}
	settings, err := policy.Load("shell", nil)
	var found fencecheck.Report
	if err == nil {
		found, err = fencecheck.Run(ctx, settings.Sandbox)
		overview.add("", okay("version", found.System))
	}
	switch {
	case err != nil:
		overview.add("", fault("fence", "it could not be tried: "+err.Error(), "correct that, and run this again"))
	case found.Refusals == nil:
		overview.add("sandbox", note("sandbox", found.Mechanism+". "+found.Note))
	case found.Note != "":
		overview.add("sandbox", okay("sandbox", found.Mechanism+". "+found.Note))
	default:
		overview.add("sandbox", okay("sandbox", found.Mechanism))
	}
	for section, results := range map[*Section][]fencecheck.Result{refusals: found.Refusals, work: found.Work} {
		for _, result := range results {
			item := okay("fence", result.What)
			if result.Problem != "" {
				item = fault("fence", result.What, fix)
				item.Detail = result.Problem
			}
			section.add("", item)
		}
	}
	return newReport([]*Section{overview, refusals, work}, nil)
}
