package controls

import (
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
	testkit.Equal(t, len(known), 61)
	for kind, topics := range topicsByKind() {
		testkit.Equal(t, topics[len(topics)-1].Match, "")
		for _, topic := range topics {
			if topic.pattern() == nil || len(topic.Controls) == 0 {
				t.Errorf("%s has no pattern or no controls", topic.Name)
			}
			maxEffort := 3
			if kind == scanners.Vulnerability {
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
		{scanners.FormerNpmAudit, "GHSA-1", "Remote Code Execution", "", "Dependency that can run hostile code"},
		{scanners.Scalibr, "GHSA-1", "", "CWE-22", "Dependency that weakens access control"},
		{scanners.Scalibr, "GHSA-1", "", "CWE-400", "Dependency that can be made to stop"},
		{scanners.Checkov, "CKV_AZURE_63", "App service enables HTTP logging", "", "Missing logs"},
		{scanners.Checkov, "CKV_AZURE_36", "Trusted services are enabled for access", "", "Exposed service"},
		{scanners.Checkov, "CKV_AZURE_6", "The API server has authorized IP ranges", "", "Exposed service"},
		{scanners.Checkov, "CKV_ALI_25", "The SQL collector's retention is over 180", "", "Missing logs"},
		{scanners.Checkov, "A", "It is encrypted at rest (default is unencrypted)", "", "Unencrypted storage"},
		{scanners.Checkov, "A", "Keys are not anonymously or publicly accessible", "", "Public data"},
		{"sarif-a", "A", "", "CWE-78", "Code that can run hostile input"},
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
	passes := map[string]*scanners.Pass{"secrets": {Count: 1}}
	for _, c := range []struct {
		control, status string
		passes          map[string]*scanners.Pass
		findings        []scanners.Finding
		want            string
	}{
		{"CC6.1", scanners.Partial, passes, []scanners.Finding{key, key}, Failing},
		{"CC6.1", scanners.OK, passes, nil, Passing},
		{"CC6.1", scanners.OK, nil, nil, NotAssessed},
		{"CC6.1", scanners.Partial, passes, nil, NotAssessed},
		{"CC6.6", scanners.OK, passes, nil, NotAssessed},
		{"CC3.1", scanners.OK, passes, nil, NotAssessed},
	} {
		result := &scanners.Result{
			Status: scanners.Status{Scanner: scanners.Gitleaks, Status: c.status},
			Passes: c.passes,
		}
		coverage := Mapper{}.Cover(c.findings, nil, []*scanners.Result{result})
		i := slices.IndexFunc(coverage.Controls, func(control Control) bool { return control.ID == c.control })
		testkit.Equal(t, coverage.Controls[i].State, c.want)
		testkit.Equal(t, coverage.Controls[i].Findings, len(c.findings))
	}
}

func TestTheCoverageFiguresAreNested(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{scanners.Gitleaks, scanners.Scalibr, scanners.Checkov, "sarif-a"}
	titles := []string{"", "encryption", "logging", "public access", "denial of service", "malware"}
	mapper := Mapper{}
	for range 200 {
		var findings []scanners.Finding
		var results []*scanners.Result
		for _, scanner := range names {
			if random.IntN(2) == 0 {
				continue
			}
			results = append(results, &scanners.Result{
				Status: scanners.Status{Scanner: scanner, Status: scanners.OK},
				Passes: map[string]*scanners.Pass{"a": {Title: titles[random.IntN(len(titles))], Count: 1}},
			})
			for range random.IntN(3) {
				findings = append(findings, scanners.Finding{Scanner: scanner, Title: titles[random.IntN(len(titles))]})
			}
		}
		c := mapper.Cover(findings, nil, results)
		if !slices.IsSorted([]float64{c.WithFindings, c.Potential, c.Full}) {
			t.Fatalf("the figures are %g, %g and %g for %v", c.WithFindings, c.Potential, c.Full, findings)
		}
		testkit.Equal(t, c.Full, 33)
	}
}
