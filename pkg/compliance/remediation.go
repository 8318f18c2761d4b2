package compliance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A Remediation lists the fixes for a run's findings: by their worst severity, and within that by the risk that they
// close for their effort.
type Remediation struct {
	RunID    string `json:"runId"`
	Complete bool   `json:"complete"`
	Findings int    `json:"findings"`
	// Fixes counts all fixes, of which Items may hold only the first.
	Fixes      int    `json:"fixes"`
	Items      []Fix  `json:"items"`
	NextOffset int    `json:"nextOffset,omitzero"`
	Notice     string `json:"notice"`
}

// A Fix is one change that closes one finding or several. Where and FindingIDs name only the first few of them.
type Fix struct {
	Title      string   `json:"title"`
	Severity   string   `json:"severity"`
	Effort     string   `json:"effort"`
	Closes     int      `json:"closes"`
	Steps      []string `json:"steps"`
	Controls   []string `json:"controls"`
	Where      []string `json:"where"`
	FindingIDs []string `json:"findingIds"`

	riskPerEffort float64
}

// Remediate groups a run's findings by the fix that closes them, and returns up to maxItems fixes from an offset, as
// fit in a reply. An empty runID means the latest run, and a maxItems of 0 the default.
func (r *Repo) Remediate(ctx context.Context, runID string, maxItems, offset int) (Remediation, error) {
	const defaultItems = 15
	run, _, err := r.runWithFiles(ctx, runID)
	if err != nil {
		return Remediation{}, err
	}
	findings, show := slices.Clone(run.Standing()), r.show()
	for i := range findings {
		findings[i].File = show(findings[i].File)
	}
	fixes := fixesFor(findings)
	items, hasMore := reply.Page(
		slices.Values(fixes[min(offset, len(fixes)):]),
		listBudget,
		cmp.Or(maxItems, defaultItems),
	)
	nextOffset := 0
	if hasMore {
		nextOffset = offset + len(items)
	}
	return Remediation{
		RunID:      run.ID,
		Complete:   run.Complete,
		Findings:   len(findings),
		Fixes:      len(fixes),
		Items:      items,
		NextOffset: nextOffset,
		Notice:     run.Notice,
	}, nil
}

// fixesFor returns the fixes that close the findings, the most urgent first. The findings must come worst first.
func fixesFor(findings []scanners.Finding) []Fix {
	groups := map[string][]scanners.Finding{}
	var keys []string // in the order of each group's first finding
	for _, f := range findings {
		key := fixKey(f)
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], f)
	}
	mapper := controls.Mapper{}
	var fixes []Fix
	for _, key := range keys {
		group := groups[key]
		fixes = append(fixes, fixOf(mapper.Topic(group[0]), group))
	}
	slices.SortStableFunc(fixes, func(a, b Fix) int {
		bySeverity := scanners.Rank(a.Severity) - scanners.Rank(b.Severity)
		return cmp.Or(bySeverity, cmp.Compare(b.riskPerEffort, a.riskPerEffort))
	})
	return fixes
}

// packageOf returns the package to change for a vulnerability. That may be one which depends on the vulnerable one.
func packageOf(f scanners.Finding) string {
	if f.Upgrade != nil {
		return f.Upgrade.Package
	}
	name, _, _ := strings.Cut(f.Subject, " ")
	return name
}

// fixKey returns a key that is the same for the findings that one change closes.
func fixKey(f scanners.Finding) string {
	switch controls.KindOf(f) {
	case scanners.Vulnerability:
		if f.Subject == "" { // A report that was taken in names no package.
			break
		}
		return fmt.Sprintf("%q %q %t", f.File, packageOf(f), f.Upgrade == nil)
	case scanners.Secret:
		return fmt.Sprintf("%q %q %t", f.File, f.Rule, f.Commit == "")
	}
	return f.Rule
}

// fixOf returns the fix for a group of findings with the same fixKey, which must come worst first.
func fixOf(topic *controls.Topic, group []scanners.Finding) Fix {
	const maxNamed = 5
	worst := group[0]
	fix := Fix{Severity: worst.Severity, Closes: len(group)}
	for _, f := range firstN(group, maxNamed) {
		fix.Where = append(fix.Where, describePlace(f))
		fix.FindingIDs = append(fix.FindingIDs, f.ID)
	}
	fix.Where = slices.Compact(fix.Where)

	risk := 0
	for _, f := range group {
		fix.Controls = append(fix.Controls, f.Controls...)
		risk += 1 << (len(scanners.Severities) - scanners.Rank(f.Severity)) // Each severity doubles the next.
		// The advice names the highest version that any of the findings needs.
		if f.Upgrade != nil && scanners.CompareVersions(f.Upgrade.Version, worst.Upgrade.Version) > 0 {
			worst.Upgrade = f.Upgrade
		}
	}
	slices.Sort(fix.Controls)
	fix.Controls = slices.Compact(fix.Controls)

	advice := adviceFor(topic, worst)
	fix.Title = advice.title
	fix.Effort = effortNames[advice.effort]
	fix.riskPerEffort = float64(risk) / float64(advice.effort)
	for _, step := range advice.steps {
		fix.Steps = append(fix.Steps, strings.TrimSpace(step.text+" "+step.literal))
	}
	return fix
}
