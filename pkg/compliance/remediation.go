package compliance

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A Remediation lists fixes by their worst severity, and within that by risk closed for the effort.
type Remediation struct {
	RunID    string `json:"runId"`
	Complete bool   `json:"complete"`
	Findings int    `json:"findings"`
	Fixes    int    `json:"fixes"`
	Items    []Fix  `json:"items"`
	Notice   string `json:"notice"`
}

// A Fix is one change that closes one finding or several. It names the first few.
type Fix struct {
	Title      string   `json:"title"`
	Severity   string   `json:"severity"`
	Effort     string   `json:"effort"`
	Closes     int      `json:"closes"`
	Steps      []string `json:"steps"`
	Controls   []string `json:"controls"`
	Where      []string `json:"where"`
	FindingIDs []string `json:"findingIds"`

	worth float64
}

// Remediate plans the work on a run's findings.
func (r *Repo) Remediate(ctx context.Context, id string, most int) (Remediation, error) {
	const usual = 15
	run, _, err := r.whole(ctx, id)
	if err != nil {
		return Remediation{}, err
	}
	mapper, groups, keys := controls.Mapper{}, map[string][]scanners.Finding{}, []string{}
	for _, f := range run.Standing() {
		key := fixKey(f)
		if groups[key] = append(groups[key], f); len(groups[key]) == 1 {
			keys = append(keys, key)
		}
	}
	var fixes []Fix
	for _, key := range keys {
		fixes = append(fixes, fixOf(mapper.Topic(groups[key][0]), groups[key]))
	}
	slices.SortStableFunc(fixes, func(a, b Fix) int {
		return cmp.Or(scanners.Rank(a.Severity)-scanners.Rank(b.Severity), cmp.Compare(b.worth, a.worth))
	})
	plan, room := Remediation{
		RunID:    run.ID,
		Complete: run.Complete,
		Findings: len(run.Standing()),
		Fixes:    len(fixes),
		Notice:   run.Notice,
	}, listRoom
	for _, fix := range fixes[:min(cmp.Or(most, usual), len(fixes))] {
		if room -= reply.JSONSize(fix); room < 0 && plan.Items != nil {
			break
		}
		plan.Items = append(plan.Items, fix)
	}
	return plan, nil
}

func packageOf(f scanners.Finding) string {
	if f.Upgrade != nil {
		return f.Upgrade.Package
	}
	name, _, _ := strings.Cut(f.Subject, " ")
	return name
}

// fixKey is the same for findings that one change closes.
func fixKey(f scanners.Finding) string {
	switch controls.Kinds[f.Scanner] {
	case controls.Vulnerability:
		return fmt.Sprintf("%q %q %t", f.File, packageOf(f), f.Upgrade == nil)
	case controls.Secret:
		return fmt.Sprintf("%q %q %t", f.File, f.Rule, f.Commit == "")
	}
	return f.Rule
}

// fixOf takes the findings worst first.
func fixOf(topic *controls.Topic, group []scanners.Finding) Fix {
	const few = 5
	first := group[0]
	fix := Fix{Severity: first.Severity, Closes: len(group)}
	for i, f := range group {
		fix.Controls = append(fix.Controls, f.Controls...)
		fix.worth += float64(int(1) << (len(scanners.Severities) - scanners.Rank(f.Severity)))
		if i < few {
			fix.Where, fix.FindingIDs = append(fix.Where, where(f)), append(fix.FindingIDs, f.ID)
		}
		if f.Upgrade != nil && scanners.CompareVersions(f.Upgrade.Version, first.Upgrade.Version) > 0 {
			first.Upgrade = f.Upgrade
		}
	}
	slices.Sort(fix.Controls)
	fix.Controls, fix.Where = slices.Compact(fix.Controls), slices.Compact(fix.Where)
	title, steps, effort := advice(topic, first)
	fix.Title, fix.Effort, fix.worth = title, []string{"small", "medium", "large"}[effort-1], fix.worth/float64(effort)
	for _, s := range steps {
		fix.Steps = append(fix.Steps, strings.TrimSpace(s.words+" "+s.literal))
	}
	return fix
}

// A step is our own words, and then any text that comes from outside.
type step struct{ words, literal string }

// plainName is what may stand in a command that someone will paste.
var plainName = lazy.Regexp(`^[\w@][\w@./+-]*$`)

func advice(topic *controls.Topic, f scanners.Finding) (title string, steps []step, effort int) {
	switch name, up := packageOf(f), f.Upgrade; {
	case controls.Kinds[f.Scanner] == controls.Secret:
		return fmt.Sprintf("Replace the %s in %s", f.Rule, f.File), []step{
			{topic.Fix, ""},
			{"Take it out of", f.File},
			{
				"If it was ever pushed, treat it as known to others: deleting it leaves it in the history and in every clone.",
				"",
			},
		}, topic.Effort
	case controls.Kinds[f.Scanner] == controls.Infrastructure:
		return f.Title, []step{
			{topic.Fix, ""},
			{"Preview the change, apply it, and scan again to see that it passes", f.Rule},
		}, topic.Effort
	case up == nil:
		return fmt.Sprintf("Replace %s in %s, which has no fixed version", name, f.File),
			[]step{
				{"See whether your code reaches the flaw, and record that. It is described under", f.Rule},
				{"If it does, replace or remove", name},
			}, 3
	case f.Scanner == scanners.NpmAudit && plainName().MatchString(name+up.Version):
		steps = []step{{"Go to the folder", path.Dir(f.File)}, {"Run", "npm audit fix"}}
		if up.Version != "" {
			steps[1].literal = "npm install " + name + "@" + up.Version
		}
	default:
		steps = []step{
			{"With your package manager, raise the package to at least", name + " " + up.Version},
			{"Commit the new", f.File},
		}
	}
	title, effort = "Upgrade "+f.Upgrade.Package, topic.Effort
	if f.Upgrade.Version != "" {
		title += " to " + f.Upgrade.Version
	}
	if f.Upgrade.Major {
		steps, effort = append(
			steps,
			step{"This is a major version: read its changelog for what breaks.", ""},
		), effort+1
	}
	return title + " in " + f.File, append(steps, step{"Run the tests, and scan again.", ""}), effort
}
