package compliance

import (
	"path"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// changesSince counts a finding as fixed only if this run looked where it was.
func (run *Run) changesSince(previous *Run) (c Changes) {
	if previous == nil {
		return c
	}
	c.Since = previous.ID
	earlier, was, is := slices.Concat(
		previous.Findings,
		previous.Changes.NotRechecked,
	), map[string]bool{}, map[string]bool{}
	for _, f := range earlier {
		was[f.ID] = true
	}
	for _, f := range run.Findings {
		if is[f.ID] = true; !was[f.ID] {
			c.New = append(c.New, f.ID)
		}
	}
	missed := run.missed()
	for _, f := range earlier {
		switch {
		case is[f.ID]:
		case missed(f):
			c.NotRechecked = append(c.NotRechecked, f)
		case f.Waiver == "":
			c.Fixed = append(c.Fixed, f)
		}
	}
	return c
}

// missed gives a test of whether this run could not have made a finding.
func (run *Run) missed() func(scanners.Finding) bool {
	// A dependency is checked by way of several files in one folder.
	place := func(scanner, file string) [2]string {
		if controls.Kinds[scanner] == controls.Vulnerability && file != "" {
			file = path.Dir(file)
		}
		return [2]string{scanner, file}
	}
	unchecked, blind := map[[2]string]bool{}, false
	for _, s := range run.Statuses {
		unchecked[place(s.Scanner, "")] = isShort(s) && !s.Ran()
		for _, gap := range s.Gaps {
			unchecked[place(s.Scanner, gap.File)], blind = true, blind || gap.ByAll
		}
	}
	return func(f scanners.Finding) bool {
		return blind || unchecked[place(f.Scanner, "")] || unchecked[place(f.Scanner, f.File)] ||
			!run.Manifest.Has(f.File) ||
			f.Commit != "" && !run.Manifest.History
	}
}
