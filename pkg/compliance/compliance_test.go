package compliance

import (
	"math/rand/v2"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

func TestAFindingIsFixedOnlyWhereTheRunLooked(t *testing.T) {
	const partial = scanners.Partial
	secret := scanners.Finding{ID: "1", Scanner: scanners.Gitleaks, File: "a/x"}
	inHistory := scanners.Finding{ID: "1", Scanner: scanners.Gitleaks, File: "a/x", Commit: "c"}
	flaw := scanners.Finding{ID: "1", Scanner: scanners.FormerOSV, File: "a/uv.lock"}
	for name, c := range map[string]struct {
		earlier  scanners.Finding
		status   string
		gaps     []scanners.Gap
		excluded []string
		isFixed  bool
	}{
		"checked":          {earlier: secret, status: scanners.OK, isFixed: true},
		"file removed":     {earlier: flaw, status: scanners.NotApplicable, isFixed: true},
		"other gap":        {earlier: secret, status: partial, gaps: []scanners.Gap{{File: "a/y"}}, isFixed: true},
		"gap in file":      {earlier: secret, status: partial, gaps: []scanners.Gap{{File: "a/x"}}},
		"gap in manifest":  {earlier: flaw, status: partial, gaps: []scanners.Gap{{File: "a/setup.py"}}},
		"hidden folder":    {earlier: secret, status: partial, gaps: []scanners.Gap{{File: "b", ByAll: true}}},
		"scanner missing":  {earlier: flaw, status: scanners.Missing},
		"excluded":         {earlier: secret, status: scanners.OK, excluded: []string{"a"}},
		"history not read": {earlier: inHistory, status: scanners.OK},
	} {
		t.Run(name, func(t *testing.T) {
			run := &Run{Statuses: []scanners.Status{{Scanner: c.earlier.Scanner, Status: c.status, Gaps: c.gaps}}}
			run.Manifest.Excluded = c.excluded
			earlier := []scanners.Finding{c.earlier}
			want := Changes{Since: "before", NotRechecked: earlier}
			if c.isFixed {
				want = Changes{Since: "before", Fixed: earlier}
			}
			testkit.Equal(t, run.changesSince(&Run{ID: "before", Findings: earlier}), want)
		})
	}
}

func TestPagesListEachFindingOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		run := &Run{}
		var want, got []string
		for i := range random.IntN(30) {
			rank := random.IntN(len(scanners.Severities))
			title := strings.Repeat("x", 1<<random.IntN(16)) // The longest is more than a whole page.
			f := scanners.Finding{ID: strconv.Itoa(i), Severity: scanners.Severities[rank], Title: title}
			run.Findings = append(run.Findings, f)
			if rank <= scanners.Rank("medium") {
				want = append(want, f.ID)
			}
		}
		page := Page{Severity: "medium", Limit: random.IntN(6)}
		for hasMore := true; hasMore; hasMore = page.Offset > 0 {
			var listed []ListedFinding
			listed, page.Offset = run.listFindings(page, path.Clean)
			for _, f := range listed {
				got = append(got, f.ID)
			}
		}
		testkit.Equal(t, got, want)
	}
}

func TestAdviceForAVulnerability(t *testing.T) {
	for _, c := range []struct {
		upgrade      *scanners.Upgrade
		effort, step string
	}{
		{nil, "large", "If it does, replace or remove a"},
		{&scanners.Upgrade{Package: "a"}, "small", "Run npm update a"},
		{&scanners.Upgrade{Package: "@b/c", Version: "2.0", Major: true}, "medium", "Run npm update @b/c"},
		{&scanners.Upgrade{Package: "a;b", Version: "1.1"}, "small", "Commit the new package-lock.json"},
	} {
		f := scanners.Finding{Scanner: scanners.Scalibr, Severity: "low", File: "package-lock.json", Subject: "a 1.0"}
		f.Upgrade = c.upgrade
		fix := fixesFor([]scanners.Finding{f})[0]
		testkit.Equal(t, fix.Effort, c.effort)
		testkit.Equal(t, fix.Steps[1], c.step)
	}
}

func TestAFileOfALaterFormatIsRefused(t *testing.T) {
	testkit.Check(t, decode(encode(Plan{Version: formatVersion}), &Plan{}))
	testkit.Fails(t, decode(encode(Plan{Version: formatVersion + 1}), &Plan{}), "later release")
}
