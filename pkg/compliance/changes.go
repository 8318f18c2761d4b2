package compliance

import (
	"cmp"
	"path"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// changesSince compares the run with an earlier one, which may be nil. A finding is new if it stands and did not then.
// It counts as fixed only if this run looked where it was.
func (run *Run) changesSince(previous *Run) Changes {
	if previous == nil {
		return Changes{}
	}
	changes := Changes{Since: previous.ID}
	earlier := slices.Concat(previous.Findings, previous.Changes.NotRechecked)
	// A risk that was accepted then is known until its end date, also on a machine that has no record of that.
	known := slices.DeleteFunc(slices.Clone(earlier), func(f scanners.Finding) bool {
		return f.Waiver != "" && (f.Accepted == nil || !f.Accepted.Holds(run.Started))
	})
	for _, f := range missingFrom(known, run.Standing()) {
		changes.New = append(changes.New, f.ID)
	}
	isUnchecked := run.uncheckedTest()
	for _, f := range missingFrom(run.Findings, earlier) {
		if isUnchecked(f) {
			changes.NotRechecked = append(changes.NotRechecked, f)
		} else if f.Waiver == "" || f.Accepted != nil {
			changes.Fixed = append(changes.Fixed, f)
		}
	}
	return changes
}

// missingFrom returns those of some findings that others lack. Twins are numbered by their order, so when one of them
// comes or goes, the lines tell which it is and the ids do not.
func missingFrom(others, findings []scanners.Finding) (missing []scanners.Finding) {
	present := idsOf(others)
	twins, otherTwins := byFirstTwin(findings), byFirstTwin(others)
	odd := map[string][]scanners.Finding{}
	for _, f := range findings {
		if slices.ContainsFunc(f.IDs(), func(id string) bool { return present[id] }) {
			continue
		}
		first := cmp.Or(f.TwinOf, f.ID)
		if _, isKnown := odd[first]; !isKnown && otherTwins[first] != nil {
			odd[first] = withoutNearest(twins[first], otherTwins[first])
		}
		if len(odd[first]) > 0 {
			f, odd[first] = odd[first][0], odd[first][1:]
		}
		missing = append(missing, f)
	}
	return missing
}

func byFirstTwin(findings []scanners.Finding) map[string][]scanners.Finding {
	twins := map[string][]scanners.Finding{}
	for _, f := range findings {
		first := cmp.Or(f.TwinOf, f.ID)
		twins[first] = append(twins[first], f)
	}
	return twins
}

// withoutNearest returns the twins that are left when each of the fewer others takes one. Both are in the order of
// their lines. Taking a line out moves the later ones up, so of two that are equally near, the later is taken.
func withoutNearest(twins, others []scanners.Finding) (left []scanners.Finding) {
	distance := func(a, b scanners.Finding) int { return max(a.Line-b.Line, b.Line-a.Line) }
	for i, twin := range twins {
		canSpare := len(twins)-i > len(others)
		if len(others) == 0 || (canSpare && distance(twins[i+1], others[0]) <= distance(twin, others[0])) {
			left = append(left, twin)
		} else {
			others = others[1:]
		}
	}
	return left
}

// idsOf returns the set of the findings' ids, from all scanners that report them.
func idsOf(findings []scanners.Finding) map[string]bool {
	ids := map[string]bool{}
	for _, f := range findings {
		for _, id := range f.IDs() {
			ids[id] = true
		}
	}
	return ids
}

// An area is what one scanner checks as a unit. With no path, it is all that the scanner checks.
type area struct{ scanner, path string }

// areaOf returns the area that a file belongs to. For dependencies that is its folder, since a manifest and its
// lockfile are checked together.
func areaOf(scanner, file string) area {
	if scanners.KindOf(scanner) != scanners.Vulnerability {
		return area{scanner: scanner, path: file}
	}
	if file == "" {
		return area{scanner: scanners.Scalibr}
	}
	return area{scanner: scanners.Scalibr, path: path.Dir(file)}
}

// uncheckedTest returns a function that reports whether an earlier finding lies where this run did not look.
func (run *Run) uncheckedTest() func(scanners.Finding) bool {
	hasLooked, inGap := map[area]bool{}, map[area]bool{}
	hasHiddenPaths := false // Any finding may lie in a path that could not be listed.
	for _, status := range run.Statuses {
		hasLooked[areaOf(status.Scanner, "")] = status.Ran() || status.Status == scanners.NotApplicable
		for _, gap := range status.Gaps {
			inGap[areaOf(status.Scanner, gap.File)] = true
			hasHiddenPaths = hasHiddenPaths || gap.ByAll
		}
	}
	return func(f scanners.Finding) bool {
		whole := areaOf(f.Scanner, "")
		isMissed := hasHiddenPaths || !hasLooked[whole] || inGap[whole] || inGap[areaOf(f.Scanner, f.File)]
		inUnreadHistory := f.Commit != "" && !run.Manifest.History
		return isMissed || inUnreadHistory || !run.Manifest.Has(f.File)
	}
}
