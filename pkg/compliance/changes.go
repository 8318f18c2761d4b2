package compliance

import (
	"path"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// changesSince compares the run with the previous one, which may be nil. A finding counts as fixed only if this run
// looked where it was.
func (run *Run) changesSince(previous *Run) Changes {
	if previous == nil {
		return Changes{}
	}
	changes := Changes{Since: previous.ID}
	earlier := slices.Concat(previous.Findings, previous.Changes.NotRechecked)
	wasFound, isFound := idsOf(earlier), idsOf(run.Findings)
	for _, f := range run.Findings {
		if !wasFound[f.ID] {
			changes.New = append(changes.New, f.ID)
		}
	}
	isUnchecked := run.uncheckedTest()
	for _, f := range earlier {
		if isFound[f.ID] {
			continue
		}
		if isUnchecked(f) {
			changes.NotRechecked = append(changes.NotRechecked, f)
		} else if f.Waiver == "" {
			changes.Fixed = append(changes.Fixed, f)
		}
	}
	return changes
}

// idsOf returns the set of the findings' ids.
func idsOf(findings []scanners.Finding) map[string]bool {
	ids := map[string]bool{}
	for _, f := range findings {
		ids[f.ID] = true
	}
	return ids
}

// An area is what one scanner checks as a unit. With no path, it is all that the scanner checks.
type area struct{ scanner, path string }

// areaOf returns the area that a file belongs to. For dependencies that is its folder, since a manifest and its
// lockfile are checked together.
func areaOf(scanner, file string) area {
	if controls.Kinds[scanner] == controls.Vulnerability && file != "" {
		return area{scanner: scanner, path: path.Dir(file)}
	}
	return area{scanner: scanner, path: file}
}

// uncheckedTest returns a function that reports whether an earlier finding lies where this run did not look.
func (run *Run) uncheckedTest() func(scanners.Finding) bool {
	unchecked := map[area]bool{}
	hasHiddenPaths := false // Any finding may lie in a path that could not be listed.
	for _, status := range run.Statuses {
		unchecked[area{scanner: status.Scanner}] = status.LeftUnchecked() && !status.Ran()
		for _, gap := range status.Gaps {
			unchecked[areaOf(status.Scanner, gap.File)] = true
			hasHiddenPaths = hasHiddenPaths || gap.ByAll
		}
	}
	return func(f scanners.Finding) bool {
		inGap := hasHiddenPaths || unchecked[area{scanner: f.Scanner}] || unchecked[areaOf(f.Scanner, f.File)]
		inUnreadHistory := f.Commit != "" && !run.Manifest.History
		return inGap || inUnreadHistory || !run.Manifest.Has(f.File)
	}
}
