package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

func TestASecretIsFoundInAFileThatEscapesItsText(t *testing.T) {
	s := start(t)
	secret := token(1)[4:]
	s.Write("plain.py", `api_key = "`+secret+`"`)
	s.Write("a.ipynb", "{\"source\": [\n"+`"api_key = \"`+secret+`\"\n"]}`)
	s.Write("twice.json", `{"log": "{\"body\": \"first\\n`+token(2)+`\\napi_key=\\\"`+secret+`\\\"\"}"}`)
	s.Write("a.xml", "<a b=\"api_key = &quot;"+secret+"&quot;\"/>")
	s.Write("once.json", `{"a": "\"quoted\"", "api_key": "`+secret+`"}`)
	testkit.Equal(t, s.places(s.scan()), []string{
		"a.ipynb:2 generic-api-key",
		"a.xml:1 generic-api-key",
		"once.json:1 generic-api-key",
		"plain.py:1 generic-api-key",
		"twice.json:1 generic-api-key",
		"twice.json:1 github-pat",
	})
}

func TestAFindingIsNewWhenItFirstStands(t *testing.T) {
	s := start(t)
	s.Write("a.txt", "")
	s.scan()
	s.Write("a.txt", token(1)+" gitleaks:allow")
	testkit.Equal(t, s.scan().Changes.New, 0)
	s.Write("a.txt", token(1))
	testkit.Equal(t, s.scan().Changes.New, 1)
}

func TestOfTwinsTheLineThatChangedIsNamed(t *testing.T) {
	s := start(t)
	for after, want := range map[string]int{"x\n\nT\n": 1, "\nT\n": 1, "T\n\n": 3} {
		s.Write("a.txt", token(1)+"\n\n"+token(1)+"\n")
		s.scan()
		s.Write("a.txt", strings.Replace(after, "T", token(1), 1))
		fixed := s.stored(s.scan()).Changes.Fixed
		testkit.Equal(t, []int{len(fixed), fixed[0].Line}, []int{1, want})
	}
	s.Write("a.txt", "\n\n"+token(1))
	s.scan()
	s.Write("a.txt", token(1)+"\n\n"+token(1))
	findings := s.scan().Findings
	testkit.Equal(t, []bool{findings[0].IsNew, findings[1].IsNew}, []bool{true, false})
}

func TestThePacketTellsWhenACriterionFailedAndWasMended(t *testing.T) {
	s := start(t)
	s.Write("a.txt", token(1))
	s.Write("b.txt", "")
	failed := s.scan()
	testkit.Equal(t, s.control(failed, "CC6.2").State, "failing")
	elsewhere := s.control(s.scan(args{"excludePaths": []string{"a.txt"}}), "CC6.2")
	testkit.Equal(t, elsewhere.State+elsewhere.History[0].Mended.RunID, "not assessed")
	s.Write("a.txt", "Gone")
	mended := s.scan()
	testkit.Equal(t, len(s.stored(mended).Coverage.Controls), 61)
	index := unzip(t, s.export().Path)["audit_packet/index.md"]
	testkit.Equal(t, strings.Index(index, "## "), strings.Index(index, "## Scope"))
	testkit.Contains(t, index, "2 of SOC 2's 61 criteria", "Application code was not analysed",
		"| CC6.2 | Credentials are issued and withdrawn under control | passing its checks |",
		"| A1.2 | Backups and recovery are in place | not assessed |", "No secret is in the file",
		"in run "+failed.RunID+" | ", "in run "+mended.RunID+" |\n")
	testkit.Omits(t, index, "by hand")
}

func TestWithABaselineOnlyNewFindingsFail(t *testing.T) {
	s := start(t)
	s.Write("old.txt", token(1))
	s.scan()
	zipped := s.export().Path
	findings := s.Write(s.Outside+"/findings.json", "\uFEFF"+unzip(t, zipped)["audit_packet/findings.json"])
	runner := startIn(testkit.NewWorld(t))
	runner.Write("old.txt", "\n"+token(1))
	runner.exits(0, "ci", "--baseline", zipped, "--fail-on", "high")
	runner.Write("new.txt", token(2))
	for range 2 {
		output := runner.exits(1, "ci", "--baseline", findings)
		testkit.Contains(t, output, "new.txt:1", "1 new finding")
		testkit.Omits(t, output, "old.txt")
	}
	testkit.Contains(t, runner.exits(2, "ci", "--baseline", ".compliance/ci/summary.json"), "findings.json")
}

func TestOnlyThePersonAcceptsARiskAndOnlyForATime(t *testing.T) {
	s := start(t)
	s.Write("a.txt", token(1))
	id := s.scan().Findings[0].ID
	accept := []string{
		"accept",
		id[:8],
		"--until",
		"2200-01-01",
		"--reason",
		"It is a | test key",
		"--owner",
		"Security",
	}
	inFence := startIn(s.World)
	inFence.env = append(inFence.env, "DRAWBRIDGE_COMMAND=1")
	testkit.Contains(t, inFence.exits(1, accept...), "for the person")
	testkit.Contains(t, s.exits(1, "accept", id, "--until", "2001-01-01", "--reason", "a"), "has not passed")
	testkit.Contains(t, s.exits(1, "accept", id, "--until", "2200-01-01"), "--reason")
	s.exits(0, accept...)
	testkit.Contains(t, s.exits(0, "accept"), id+"  until 2200-01-01  Security: It is a | test key")
	testkit.Contains(t, fmt.Sprint(s.Chain()), "risk accepted")

	s.exits(0, "ci", "--fail-on", "low")
	report := s.get()
	control := s.control(report, "CC6.2")
	testkit.Equal(t, fmt.Sprint(report.Findings[0].Accepted.Owner, report.Waived, control.State, control.Accepted),
		"Security1failing1")
	runner := startIn(testkit.NewWorld(t))
	runner.Write("a.txt", token(1))
	runner.exits(0, "ci", "--baseline", s.export().Path)

	ledgers, _ := filepath.Glob(filepath.Join(s.State(), "compliance", "*", "ledger.json"))
	s.Write(ledgers[0], strings.Replace(s.Read(ledgers[0]), "2200", "2001", 1))
	s.exits(1, "ci", "--fail-on", "low")
	s.exits(0, "accept", id, "--revoke")
	testkit.Contains(t, s.exits(0, "accept"), "No risk is accepted")
}

func TestEachDryRunOffersTheFindingsThatAreLeft(t *testing.T) {
	tr := newTracker(t)
	s := withFindings(t, 3, tr.jiraEnv()...)
	two := args{"target": "jira", "maxItems": 2}
	s.file(s.approved(two))
	rest := s.approved(two)
	testkit.Equal(t, []int{len(rest.WouldCreate), rest.Beyond}, []int{1, 0})
	s.file(rest)
	testkit.Equal(t, len(tr.filed()), 3)
	testkit.Equal(t, len(s.plan(two).WouldCreate), 0)

	page := bridgetest.Record[compliance.Remediation](s.Bridge, "compliance_plan_remediation",
		inRepo(args{"maxItems": 1, "offset": 1}))
	testkit.Equal(t, fmt.Sprint(page.Items[0].Where, page.NextOffset), "[file1:1] 2")
}

func TestATicketIsClosedOnlyOnceItsFindingIsFixedAndThatIsApproved(t *testing.T) {
	for target, destination := range map[string]args{"github": shop, "jira": {"target": "jira"}} {
		t.Run(target, func(t *testing.T) {
			tr := newTracker(t)
			s := withFindings(t, 3, append(tr.gitHubEnv(), tr.jiraEnv()...)...)
			s.file(s.approved(destination))
			testkit.Check(t, os.Remove(s.Path("file0")))
			s.scan(args{"excludePaths": []string{"file1"}})
			s.scan(args{"excludePaths": []string{"file1"}})
			testkit.Equal(t, len(s.plan(destination).WouldClose), 0)
			plan := s.plan(destination, args{"closeFixed": true})
			testkit.Equal(t, fmt.Sprint(len(plan.WouldClose), plan.WouldClose[0].Title), "1Fixed: github-pat in file0")
			s.Fails("compliance_create_tickets", filing(plan), "has not approved")
			s.OK("compliance_approve_ticket_plan", approving(plan))
			testkit.Equal(t, s.file(plan).Summary.Closed, 1)
			filed := tr.filed()
			testkit.Equal(t, []bool{filed[0].closed, filed[1].closed, filed[2].closed}, []bool{true, false, false})
		})
	}
}
