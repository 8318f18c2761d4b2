package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

const publicBucket = "resource \"aws_s3_bucket\" \"b\" {\n  acl = \"public-read-write\"\n}\n"

// folderIn returns the folder of a heavy program, from the variable that .ci/tools sets for it.
func folderIn(t *testing.T, variable string) string {
	t.Helper()
	folder := os.Getenv(variable)
	if folder == "" {
		testkit.HeavyProgram(t, variable, "what .ci/tools puts in that variable")
	}
	return folder
}

func withOnly(folders ...string) string {
	return "PATH=" + strings.Join(append(folders, bridgetest.Helpers, "/usr/bin", "/bin"), string(os.PathListSeparator))
}

func TestAPublicBucketIsFoundOrTheScanIsIncomplete(t *testing.T) {
	checkov := filepath.Dir(testkit.HeavyProgram(t, "checkov", "checkov"))
	trivy, lacking := folderIn(t, "TRIVY_FOLDER"), folderIn(t, "CHECKOV_WITHOUT_GRAPH")
	for name, c := range map[string]struct {
		folders  []string
		exitCode int
		says     []string
	}{
		"checkov": {[]string{checkov}, 1, []string{"CKV_AWS_57", "checkov      ok", "trivy        not needed"}},
		"Trivy":   {[]string{trivy}, 1, []string{"AWS-0092", "checkov      not needed", "trivy        ok"}},
		"half a build": {
			[]string{lacking}, 2, []string{"checkov      partial", "in a sample it missed a public bucket"},
		},
		"neither": {nil, 2, []string{"checkov      missing", "trivy        missing"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, withOnly(c.folders...))
			s.Write("main.tf", publicBucket)
			testkit.Contains(t, s.exits(c.exitCode, "ci", "--fail-on", "high"), c.says...)
			testkit.Omits(t, fmt.Sprint(unzip(t, s.export().Path)), "sample-")
		})
	}
}

func TestTwoScannersReportAFaultOnce(t *testing.T) {
	checkov, trivy := filepath.Dir(testkit.HeavyProgram(t, "checkov", "checkov")), folderIn(t, "TRIVY_FOLDER")
	tr := newTracker(t)
	env := append(tr.gitHubEnv(), trustingClient)
	s := start(t, append(env, withOnly(trivy))...)
	s.Write("main.tf", "resource \"aws_security_group_rule\" \"ssh\" {\n  type = \"ingress\"\n  from_port = 22\n"+
		"  to_port = 22\n  protocol = \"tcp\"\n  cidr_blocks = [\"0.0.0.0/0\"]\n  description = \"SSH\"\n}\n")
	testkit.Equal(t, s.places(s.scan()), []string{"main.tf:6 AWS-0107"})
	s.file(s.approved(shop))

	both := startIn(s.World, append(env, withOnly(checkov, trivy))...)
	report := both.scan()
	testkit.Equal(t, both.places(report), []string{"main.tf:1 CKV_AWS_24"})
	testkit.Equal(
		t,
		fmt.Sprint(report.Findings[0].Also[0].Rule, report.Changes.New, report.Changes.Fixed),
		"AWS-01070 0",
	)
	testkit.Equal(t, len(both.plan(shop).Skipped), 1)
}

func TestTrivyAloneNamesWhatItCannotCheck(t *testing.T) {
	s := start(t, withOnly(folderIn(t, "TRIVY_FOLDER")))
	s.Write("trivy.yaml", "severity: [UNKNOWN]\n")
	s.Write(".trivyignore", "AWS-0092\n")
	s.Write("a/main.tofu", publicBucket)
	s.Write("waived/main.tf", "#trivy:ignore:AVD-AWS-0026\n"+volume)
	s.Write("bad/main.tf", `resource "a" {`)
	s.Write("Dockerfile-prod", "FROM node:22\nUSER node\n")
	s.Write(".github/workflows/a.yml", "on: push\n")
	report := s.scan()
	testkit.Contains(t, strings.Join(s.places(report), "\n"),
		"a/main.tofu:2 AWS-0092", "Dockerfile-prod:1 DS-0026", "waived by a trivy:ignore comment")
	testkit.Contains(t, status(report, "trivy"), "[partial]", "bad/main.tf trivy could not parse")
	testkit.Contains(t, status(report, "checkov"), "[missing]")
}

func TestOneDockerfileAssessesLittle(t *testing.T) {
	testkit.HeavyProgram(t, "checkov", "checkov")
	s := start(t)
	s.Write("Dockerfile", "FROM node:22\nUSER node\nCMD [\"node\"]\n")
	report := s.scan()
	testkit.Equal(t, report.Complete, true)
	testkit.Equal(t, report.Coverage.Potential < 20, true)
	testkit.Equal(t, s.control(report, "C1.2").State, "not assessed")
	rights := s.control(report, "CC6.3")
	testkit.Equal(t, rights.State, "passing its checks")
	testkit.Contains(t, fmt.Sprint(rights.Checks), "CKV_DOCKER_3", "in Dockerfile")

	s.Write("iam.tf", `resource "aws_iam_policy" "all" {
		policy = jsonencode({Statement = [{Effect = "Allow", Action = "*", Resource = "*"}]})
	}`)
	testkit.Equal(t, s.scan().Findings[0].Severity, "critical")
}

// wholeReport is what a stand-in for checkov prints to pass the test with the sample.
const wholeReport = `folder=$(cd ../files && echo sample-*)
printf '{"checkov_version": "3", "results": {"failed_checks": ['
for id in AWS_57 AWS_24 DOCKER_8; do printf '{"check_id": "CKV_%s", "file_path": "/%s/a"},' $id "$folder"; done
printf '{"check_id": "CKV_K8S_16", "file_path": "/%s/a"}, {"check_id": "A", "file_path": "/main.tf"}]}}' "$folder"`

func TestARescanStartsNoScannerUntilItsFilesChange(t *testing.T) {
	s := withStandIn(world(t), wholeReport)
	starts := func() int {
		report := s.scan()
		testkit.Equal(t, s.places(report), []string{"main.tf:1 A"})
		testkit.Equal(t, report.Complete, true)
		return len(s.stored(report).Statuses[3].Started)
	}
	testkit.Equal(t, starts(), 1)
	s.Write("README.md", "Changed")
	testkit.Equal(t, starts(), 0)
	testkit.Contains(t, unzip(t, s.export().Path)["audit_packet/index.md"], "on the same files")
	s.Write("main.tf", volume+"\n")
	testkit.Equal(t, starts(), 1)

	report := withStandIn(s.World, `echo '{"checkov_version": "3"}'`).scan()
	testkit.Contains(t, status(report, "checkov"), "[partial]", "this build lacks rules")
	testkit.Equal(t, report.Changes.Fixed, 0)
}

func TestComposeFilesAreCheckedWithNothingInstalled(t *testing.T) {
	s := start(t, "PATH="+bridgetest.Helpers)
	s.Write(
		"docker-compose.yml",
		"\uFEFFx-base: &base\r\n  privileged: true\r\nservices:\r\n  safe:\r\n    image: a\r\n"+
			"  root:\r\n    <<: *base\r\n  socket:\r\n    volumes: [{source: /var/run/docker.sock, target: /s}]\r\n",
	)
	s.Write("old/Compose.prod.yaml", "web:\n  cap_add: [SYS_ADMIN]\n  pid: host\n")
	report := s.scan()
	testkit.Equal(t, s.places(report), []string{
		"docker-compose.yml:7 COMPOSE_1", "docker-compose.yml:9 COMPOSE_2",
		"old/Compose.prod.yaml:2 COMPOSE_3", "old/Compose.prod.yaml:2 COMPOSE_4",
	})
	testkit.Equal(t, []any{report.Complete, report.AtLeast("high")}, []any{true, 4})
	s.Write("compose.yml", "services: [")
	testkit.Contains(t, status(s.scan(), "compose"), "[partial]", "compose.yml it is not a valid Compose file")
}

func TestAnotherScannersReportIsTakenIn(t *testing.T) {
	s := start(t)
	s.Write("src/a b.py", "\n"+token(1)+"\nquery(x)\n")
	result := func(rule, uri string, line int, more string) string {
		return fmt.Sprintf(`{"ruleId": %q, "message": {"text": %q}, %s "locations": [{"physicalLocation":
			{"artifactLocation": {"uri": %q}, "region": {"startLine": %d}}}]}`, rule, token(1), more, uri, line)
	}
	s.Write(
		".compliance/own.sarif",
		"\uFEFF"+`{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "Own/Scanner", "rules": [
		{"id": "sql", "shortDescription": {"text": "<b>Query</b> from text"},
			"properties": {"security-severity": "9.1", "tags": ["external/cwe/cwe-089"]}}]}}, "results": [`+
			strings.Join([]string{
				result("sql", "file:///elsewhere/checkout/src/a%20b.py", 3, ""),
				result("hard-coded-secret", "src/a b.py", 2, ""),
				result("style", "src/a b.py", 1, `"suppressions": [{"kind": "inSource"}],`),
				result("sound", "src/a b.py", 1, `"kind": "pass",`),
				result("sql", "node_modules/x.js", 1, ""),
			}, ",")+`]}]}`,
	)
	report := s.scan(args{"sarif": []string{".compliance/own.sarif"}})
	testkit.Equal(t, s.places(report), []string{
		"src/a b.py:1 style, waived by a suppression in its report", "src/a b.py:2 github-pat", "src/a b.py:3 sql",
	})
	i := slices.IndexFunc(report.Findings, func(f compliance.ListedFinding) bool { return f.Rule == "sql" })
	testkit.Equal(t, fmt.Sprint(report.Findings[i].Scanner, report.Findings[i].Controls, report.Findings[i].Severity),
		"sarif-own-scanner[CC6.1 PI1.2]critical")
	packet := unzip(t, s.export().Path)
	testkit.Contains(t, packet["audit_packet/index.html"], "Drawbridge did not run it", "&lt;b&gt;Query", "<table>")
	checkSARIF(t, packet["audit_packet/findings.sarif"])
	testkit.Omits(t, fmt.Sprint(packet), token(1))
	testkit.Equal(t, s.scan().Changes.Fixed, 0) // Without the report, its findings are only not checked again.

	s.Write("failed.sarif", `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "a"}}, "results": [],
		"invocations": [{"executionSuccessful": false}]}]}`)
	testkit.Contains(
		t,
		s.exits(2, "ci", "--sarif", "failed.sarif", "--fail-on", "high", "--exclude", "src"),
		"tells of errors",
	)
	s.Fails("compliance_scan_repo", inRepo(args{"sarif": []string{"src/a b.py"}}), "it is not SARIF")
	s.Fails("compliance_scan_repo", inRepo(args{"sarif": []string{s.Outside + "/a.sarif"}}), "outside")
}

func TestSemgrepsReport(t *testing.T) {
	folder := folderIn(t, "SEMGREP_FOLDER")
	s := start(t)
	s.Write("app.py", "x = 1\neval(input())\n")
	rules := s.Write(s.Outside+"/rules.yml", "rules:\n- {id: no-eval, pattern: eval(...), languages: [python], "+
		"severity: ERROR, message: Text is run as code, metadata: {cwe: 'CWE-95: Eval injection'}}\n")
	cmd := exec.Command(filepath.Join(folder, "semgrep"), "scan", "--metrics=off", "--disable-version-check",
		"--no-rewrite-rule-ids", "--config", rules, "--sarif", "--output", s.Outside+"/a.sarif")
	cmd.Dir, cmd.Env = s.Dir, append(s.Env(), withOnly(folder))
	testkit.Check(t, cmd.Run())
	testkit.Contains(t, s.exits(1, "ci", "--sarif", s.Outside+"/a.sarif", "--fail-on", "high"), "app.py:2  no-eval")
	f := s.get().Findings[0]
	testkit.Equal(t, fmt.Sprint(f.Title, f.Controls), "Text is run as code[CC6.8]")
}
