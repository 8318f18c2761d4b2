package controls

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

func TestTheTopicsAreWellFormed(t *testing.T) {
	known := map[string]bool{}
	for _, control := range allControls() {
		known[control.ID] = true
	}
	testkit.Equal(t, len(known), 20)
	for _, kind := range Kinds {
		topics := topicsByKind()[kind]
		testkit.Equal(t, topics[len(topics)-1].Match, "")
		for _, topic := range topics {
			if topic.pattern() == nil || len(topic.Controls) == 0 {
				t.Errorf("%s has no pattern or no controls", topic.Name)
			}
			maxEffort := 3
			if kind == Vulnerability {
				maxEffort = 2 // A major upgrade adds one.
			} else if scanners.Rank(topic.Severity) < 0 || topic.Fix == "" {
				t.Errorf("%s has the severity %q and the fix %q", topic.Name, topic.Severity, topic.Fix)
			}
			if topic.Effort < 1 || topic.Effort > maxEffort {
				t.Errorf("%s has the effort %d, want 1 to %d", topic.Name, topic.Effort, maxEffort)
			}
			for id := range topic.Controls {
				if !known[id] {
					t.Errorf("%s names %s, which is not in soc2.yaml", topic.Name, id)
				}
			}
		}
	}
}

func TestAFindingGetsItsTopic(t *testing.T) {
	mapper := Mapper{}
	for _, c := range []struct{ scanner, rule, title, cwe, want string }{
		{scanners.Gitleaks, "private-key", "", "", "Private key in the repository"},
		{scanners.Gitleaks, "AWS-access-token", "", "", "Cloud or pipeline credential in the repository"},
		{scanners.Gitleaks, "not-aws-token", "", "", "Secret in the repository"},
		{scanners.NpmAudit, "GHSA-1", "Remote Code Execution", "", "Dependency that can run hostile code"},
		{scanners.OSV, "GHSA-1", "", "CWE-22", "Dependency that weakens access control"},
		{scanners.OSV, "GHSA-1", "", "CWE-400", "Dependency that can be made to stop"},
	} {
		f := scanners.Finding{Scanner: c.scanner, Rule: c.rule, Title: c.title, CWEs: []string{c.cwe}}
		testkit.Equal(t, mapper.Topic(f).Name, c.want)
	}
}

func TestAListedRuleBeatsAnEarlierPattern(t *testing.T) {
	matching := &Topic{Match: "key", pattern: func() *regexp.Regexp { return regexp.MustCompile("key") }}
	topics := []*Topic{matching, {Rules: []string{"ssh-key"}}, {}}
	for rule, want := range map[string]int{"api-key": 0, "ssh-key": 1, "other": 2} {
		testkit.Equal(t, slices.Index(topics, chooseTopic(topics, rule, rule)), want)
	}
}

func TestApplyKeepsAScannersOwnSeverity(t *testing.T) {
	for given, want := range map[string]string{"": "critical", "low": "low"} {
		f := scanners.Finding{Scanner: scanners.Gitleaks, Rule: "private-key", Severity: given}
		Mapper{}.Apply(&f)
		testkit.Equal(t, f.Severity, want)
		testkit.Equal(t, f.Controls, []string{"C1.1", "CC6.1", "CC6.7"})
	}
}

func TestTheStateOfAControl(t *testing.T) {
	key := scanners.Finding{Scanner: scanners.Gitleaks, Rule: "private-key"}
	for _, c := range []struct {
		control, status string
		findings        []scanners.Finding
		want            string
	}{
		{"CC6.1", scanners.OK, []scanners.Finding{key, key}, PossibleGap},
		{"CC6.1", scanners.OK, nil, NoFindings},
		{"CC6.1", scanners.Partial, nil, NoFindings},
		{"CC6.1", scanners.Failed, nil, NotScanned},
		{"CC6.6", scanners.OK, nil, NotScanned},
		{"CC3.1", scanners.OK, nil, OutOfReach},
	} {
		coverage := Mapper{}.Cover(c.findings, []scanners.Status{{Scanner: scanners.Gitleaks, Status: c.status}})
		i := slices.IndexFunc(coverage.Controls, func(control Control) bool { return control.ID == c.control })
		testkit.Equal(t, coverage.Controls[i].State, c.want)
		testkit.Equal(t, coverage.Controls[i].Findings, len(c.findings))
	}
}

func TestTheCoverageFiguresAreNested(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := slices.Sorted(maps.Keys(Kinds))
	titles := []string{"", "encryption", "logging", "public access", "denial of service", "malware"}
	mapper := Mapper{}
	for range 200 {
		var findings []scanners.Finding
		var statuses []scanners.Status
		for _, scanner := range names {
			if random.IntN(2) == 0 {
				continue
			}
			statuses = append(statuses, scanners.Status{Scanner: scanner, Status: scanners.OK})
			for range random.IntN(3) {
				findings = append(findings, scanners.Finding{Scanner: scanner, Title: titles[random.IntN(len(titles))]})
			}
		}
		c := mapper.Cover(findings, statuses)
		if !slices.IsSorted([]float64{c.WithFindings, c.Potential, c.Full}) {
			t.Fatalf("the figures are %g, %g and %g for %v", c.WithFindings, c.Potential, c.Full, findings)
		}
		testkit.Equal(t, c.Full, 95)
	}
}
