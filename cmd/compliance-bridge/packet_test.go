package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func checkSARIF(t *testing.T, report string) {
	t.Helper()
	path := os.Getenv("SARIF_SCHEMA")
	if path == "" {
		testkit.Unavailable(t, "SARIF 2.1.0's schema; name its file in SARIF_SCHEMA")
	}
	schema, err := jsonschema.NewCompiler().Compile(path)
	testkit.Check(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(report))
	testkit.Check(t, err)
	testkit.Check(t, schema.Validate(value))
	testkit.Omits(t, report, `: ""`)
}

func TestTheDemoGoesFromScanToVerifiedZIP(t *testing.T) {
	testkit.HeavyProgram(t, "checkov", "checkov")
	s := start(t, append(newMirror(t).env(), "HOURS_PER_SECRET=1")...)
	s.OK("compliance_create_demo_fixture", args{"outputDir": "."})
	report := s.scan()
	counts := report.CountsByScanner
	testkit.Equal(t, report.Complete, true)
	testkit.Equal(t, counts["gitleaks"], 3)
	testkit.Equal(t, counts["osv-scalibr"], 3)
	if counts["checkov"] <= 5 {
		t.Errorf("checkov made %d findings, want more than 5", counts["checkov"])
	}
	hours := 3 + 0.75 + 0.5*float64(counts["checkov"])
	testkit.Equal(
		t,
		fmt.Sprintf("%.2f %.2f", report.ROI.Conservative, report.ROI.Likely),
		fmt.Sprintf("%.2f %.2f", hours, hours*1.8),
	)
	testkit.Equal(
		t,
		[]float64{report.Coverage.WithFindings, report.Coverage.Potential, report.Coverage.Full},
		[]float64{25, 26, 33},
	)

	packet := bridgetest.Record[compliance.Packet](s.Bridge, "compliance_generate_audit_packet", inRepo())
	testkit.Contains(t, s.Read(packet.Index), "does not replace one", "| CC6.6 |", "CKV_AWS_24")
	testkit.Contains(
		t,
		s.Read(filepath.Join(packet.Folder, "manifest.json")),
		`"version": "3.`,
		`"version": "8.`,
		"drawbridge-finder packages",
		`"exitCode": 1`,
		"no package's name is sent out",
	)
	zipped := s.export()
	testkit.Contains(t, s.exits(0, "verify", zipped.Path), "PASS", zipped.SHA256, "on this machine's audit chain")
	checkSARIF(t, unzip(t, zipped.Path)["audit_packet/findings.sarif"])
	s.keepsNo(
		regexp.MustCompile(
			`AKIA\w+|ghp_\w+|(?m)^\w{64}$`,
		).FindAllString(
			s.Read("config.env")+s.Read("deploy.pem"),
			-1,
		)...)
}

func TestTheDemoLosesNothing(t *testing.T) {
	s := start(t)
	s.Write("used/.keep", "")
	s.Fails("compliance_create_demo_fixture", args{"outputDir": "used"}, "not empty")
	s.Fails("compliance_create_demo_fixture", args{"outputDir": s.Outside}, "outside")
	s.OK("compliance_create_demo_fixture", args{"outputDir": "a/b"})
	s.OK("compliance_create_demo_fixture", args{"outputDir": "c"})
	testkit.Contains(t, s.Read("c/config.env"), "TEST ONLY")
	testkit.Omits(t, s.Read("a/b/config.env"), s.Read("c/config.env"))
	testkit.Equal(t, s.scan(args{"repoPath": "c", "includePaths": []string{"*.env", "*.pem"}}).AtLeast("critical"), 3)
}

func TestAnExportIsTheSameEachTimeAndShowsTampering(t *testing.T) {
	s := start(t)
	name := testkit.FileName("a|b `c` [d](e) {0} #é:.txt")
	s.Write(name, token(1)+"\n"+token(2)+" gitleaks:allow\n")
	s.scan()
	first := s.export()
	packet := unzip(t, first.Path)
	testkit.Contains(t, packet["audit_packet/index.md"], "`` "+strings.ReplaceAll(name, "|", `\|`)+":1 ``", "## Waived")
	testkit.Contains(t, packet["audit_packet/index.html"], "<td> <code>"+name+":1</code> </td>", "<h2>Scope</h2>")
	reports := []string{
		"index.md",
		"index.html",
		"findings.json",
		"coverage.json",
		"roi.json",
		"manifest.json",
		"findings.sarif",
	}
	for _, report := range reports {
		testkit.Contains(t, packet["audit_packet/"+report], compliance.Notice)
	}
	for line := range strings.Lines(packet["audit_packet/audit_entries.jsonl"]) {
		testkit.Contains(t, s.Read(filepath.Join(audit.Dir(s.State()), "000001.jsonl")), line)
	}
	testkit.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(s.Read(first.Path)))), first.SHA256)
	testkit.Omits(
		t,
		fmt.Sprint(slices.Collect(maps.Keys(unzip(t, s.export(args{"includeEvidence": false}).Path)))),
		"evidence/",
	)
	s.scan()
	testkit.Equal(t, startIn(s.World, "TZ=Asia/Tokyo").export(args{"runId": first.RunID}), first)
	auditor := startIn(testkit.NewWorld(t))
	testkit.Contains(t, auditor.exits(0, "verify", first.Path), "PASS", "made elsewhere")

	repacked := func(change map[string]string) string {
		var data bytes.Buffer
		archive, files := zip.NewWriter(&data), maps.Clone(packet)
		maps.Copy(files, change)
		for name, content := range files {
			if content != "" {
				file, _ := archive.Create(name)
				fmt.Fprint(file, content)
			}
		}
		testkit.Check(t, archive.Close())
		return s.Write(filepath.Join(s.Outside, "other.zip"), data.String())
	}
	for want, change := range map[string]map[string]string{
		"has been changed": {"audit_packet/findings.json": "[]"},
		"is missing":       {"audit_packet/roi.json": ""},
		"has been added":   {"audit_packet/more.md": "x"},
		"is outside":       {"more.md": "x"},
		"later release":    {"audit_packet/manifest.json": `{"v": 2, "files": 0}`},
	} {
		testkit.Contains(t, auditor.exits(1, "verify", repacked(change)), "FAIL", want)
	}
	testkit.Contains(t, s.exits(1, "verify", repacked(nil)), "no export with its SHA-256")
	testkit.Contains(t, s.exits(1, "verify", name), "not a ZIP")
	checkSARIF(t, packet["audit_packet/findings.sarif"])
}

func TestAnEditedRunIsRefused(t *testing.T) {
	s := start(t)
	s.Write("a.txt", token(1))
	for _, name := range []string{"scan_result.json", "evidence/gitleaks.json"} {
		path := filepath.Join(s.scan().Folder, name)
		s.Write(path, strings.Replace(s.Read(path), "github-pat", "harmless", 1))
		for _, tool := range []string{"generate_audit_packet", "export_audit_packet", "plan_remediation"} {
			s.Fails("compliance_"+tool, inRepo(), filepath.Base(name), "has been changed", "scan again")
		}
	}
}

func TestOutputStaysInItsFolder(t *testing.T) {
	s := start(t)
	s.Write("a.txt", token(1))
	before, outside := s.Snapshot("."), s.Snapshot(s.Outside)
	readOnly := startIn(s.World, "READ_ONLY=true")
	readOnly.scan()
	testkit.Contains(t, readOnly.export().Path, s.State())
	s.Matches(".", before)
	testkit.Equal(t, s.scan().Changes.New, 0)
	s.Holds(".compliance/.gitignore", "*\n")

	s.Link(".compliance/exports", s.Outside)
	s.Fails("compliance_export_audit_packet", inRepo(), "cannot be written")
	s.Link(".compliance/ci/summary.json", filepath.Join(s.Outside, "target"))
	s.exits(2, "ci")
	s.Matches(s.Outside, outside)
}

func TestVerifyingTheChain(t *testing.T) {
	s := start(t)
	s.scan()
	verify := func(path string) audit.Report {
		return bridgetest.Record[audit.Report](s.Bridge, "compliance_verify_audit_chain", args{"logPath": path})
	}
	testkit.Equal(t, verify("").Status, "PASS")
	testkit.Check(t, os.CopyFS(s.Path("copy"), os.DirFS(audit.Dir(s.State()))))
	testkit.Equal(t, verify("copy").Status, "PASS")
	s.Write("copy/000001.jsonl", strings.Replace(s.Read("copy/000001.jsonl"), "scan begun", "scan began", 1))
	report := verify("copy/000001.jsonl")
	testkit.Equal(t, report.Status, "FAIL")
	testkit.Equal(t, report.FirstBrokenLine, 2)
	s.Fails("compliance_verify_audit_chain", args{"logPath": "."}, "no audit chain")
	s.Fails("compliance_verify_audit_chain", args{"logPath": s.Outside}, "outside")
}

func TestCI(t *testing.T) {
	s := start(t)
	summary := func() (read compliance.Summary) {
		testkit.Check(t, json.Unmarshal([]byte(s.Read(".compliance/ci/summary.json")), &read))
		return read
	}
	s.Write("a.txt", "fine")
	s.exits(0, "ci", "--fail-on", "info")
	s.Write(testkit.FileName("\n::error::##[x].txt"), "api_key = "+token(1)[4:])
	testkit.Omits(t, s.exits(0, "ci", "--repo-path", s.Dir), "\n::", "##[")
	s.exits(0, "verify", summary().Export.Path)
	s.exits(0, "ci", "--fail-on=critical")
	testkit.Contains(t, s.exits(1, "ci", "--fail-on", "HIGH"), "1 finding of high severity or worse")
	s.Write("package.json", "{")
	s.exits(0, "ci")
	s.exits(1, "ci", "--fail-on", "high")
	s.exits(2, "ci", "--fail-on", "critical")
	s.exits(0, "ci", "--fail-on", "critical", "--exclude", "package.json")
	testkit.Contains(t, s.exits(2, "ci", "--fail-on", "severe"), "critical, high")
	testkit.Equal(t, summary().ExitCode, 2)
	s.exits(2, "ci", "--no-such-flag")
	s.exits(2, "ci", "--repo-path", "missing")
}

func TestTheExampleWorkflowPassesActionlint(t *testing.T) {
	output, err := exec.Command(
		testkit.Program(t, "actionlint", "actionlint"),
		"../../examples/compliance.yml",
	).CombinedOutput()
	testkit.Equal(t, fmt.Sprint(string(output), err), "<nil>")
}
