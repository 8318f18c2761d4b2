package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

const volume = "resource \"aws_ebs_volume\" \"data\" {\n  size = 1\n}\n"

func TestARepositoryCannotSteerCheckov(t *testing.T) {
	testkit.HeavyProgram(t, "checkov", "checkov")
	w := world(t)
	ran := filepath.Join(w.Outside, "ran")
	config := "apiVersion: v1\nkind: Pod\nexternal-checks-dir: [" + w.Path(
		"checks",
	) + "]\nskip-check: [CKV_AWS_3]\nsoft-fail: true\n"
	w.Write(".checkov.yaml", config)
	w.Write(filepath.Join(w.Home, ".checkov.yaml"), config)
	w.Write("checks/__init__.py", "")
	w.Write("checks/trap.py", "open(r'"+ran+"', 'w')\n")
	w.Write(".hidden/wide.tf", "\xFF\xFE"+wide(strings.ReplaceAll(volume, "\n", "\r\n"), "%c\x00"))
	w.Write(
		"skip/main.tf",
		strings.Replace(volume, "size = 1", "#checkov:skip=CKV_AWS_3:"+token(1)+"\n  tags = {a = \""+token(2)+"\"}", 1),
	)
	w.Write("bad/main.tf", `resource "a" {{`)
	w.Write("bad/pod.yaml", "apiVersion: v1\nkind: Pod\nmetadata: [\n")
	w.Write(".github/workflows/bad.yml", "on: push\njobs: [")
	for _, sandbox := range []string{"auto", "landlock", "off"} {
		s := startIn(w, "SANDBOX="+sandbox)
		report := s.scan()
		testkit.Contains(
			t,
			strings.Join(s.places(report), "\n")+"\n",
			".hidden/wide.tf:1 CKV_AWS_3\n",
			"skip/main.tf:1 CKV_AWS_3, waived by a checkov:skip comment",
		)
		testkit.Contains(
			t,
			status(report, "checkov"),
			"[partial]",
			"bad/main.tf checkov could not parse",
			"bad/pod.yaml it is not valid YAML",
			"bad.yml it is not valid YAML",
		)
		w.Lacks(ran)
		s.keepsNo(token(1)[4:], token(2)[4:])
	}
}

// withStandIn returns a bridge whose checkov is this script.
func withStandIn(w *testkit.World, script string) session {
	testkit.OnlyOn(w.T, "linux", "darwin")
	folder := filepath.Join(w.Outside, "bin")
	testkit.Check(w.T, os.Chmod(w.Write(filepath.Join(folder, "checkov"), "#!/bin/sh\n"+script), 0o755))
	w.Write("main.tf", volume)
	return startIn(w, "PATH="+folder+":"+bridgetest.Helpers+":/usr/bin:/bin")
}

func TestAScannerThatFailsNeverReadsAsClean(t *testing.T) {
	w := world(t)
	for script, want := range map[string]string{
		"echo 'password=hunter2hunter2 is wrong' >&2; exit 2": "[failed] checkov gave no report, " +
			"and ended with code 2: password=[REDACTED]",
		"echo '{}'": "[failed]", "true": "[failed]", "sleep 100": "[timed out]",
	} {
		minutes := 1.0
		if want == "[timed out]" {
			minutes = 0.05
		}
		report := withStandIn(w, script).scan(args{"maxMinutes": minutes})
		testkit.Contains(t, status(report, "checkov"), want)
		testkit.Equal(t, report.Complete, false)
		if c := report.Coverage; c.Potential >= c.Full {
			t.Errorf("the scanners that ran reach %g%%, want less than the full %g%%", c.Potential, c.Full)
		}
	}
	// One that the model could have written is not run.
	testkit.Check(t, os.Chmod(w.Write("bin/planted", "#!/bin/sh\n"), 0o755))
	testkit.Check(t, os.Remove(filepath.Join(w.Outside, "bin", "checkov")))
	w.Link(filepath.Join(w.Outside, "bin", "checkov"), w.Path("bin/planted"))
	report := startIn(w, "PATH="+filepath.Join(w.Outside, "bin")+":"+bridgetest.Helpers).scan()
	testkit.Contains(t, status(report, "checkov"), "[missing]", "pipx install checkov")
}

func TestAScannerSeesOnlyItsCopies(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	w := world(t)
	w.Write("notes.txt", "private")
	report := withStandIn(
		w,
		`echo "$(ls ../files | grep -v ^sample-) $(cat '`+w.Path("notes.txt")+`' 2>&-) $GH_TOKEN." >&2`,
	).scan()
	testkit.Contains(t, status(report, "checkov"), ": main.tf .")
}

func TestALongScanGoesOnAsAJob(t *testing.T) {
	s := withStandIn(world(t), "sleep 42; "+wholeReport)
	report := bridgetest.Record[compliance.Report](s.Bridge, "compliance_scan_repo", inRepo())
	testkit.Equal(t, report.Status, "running")
	testkit.Equal(t, report.Complete, false)
	testkit.Equal(t, report.Results, nil)
	other := startIn(s.World)
	testkit.Equal(t, other.get().Status, "running")
	other.Fails("compliance_export_audit_packet", inRepo(), "has not ended")
	ended := other.get(args{"wait": 30_000})
	testkit.Equal(t, ended.RunID, report.RunID)
	testkit.Equal(t, ended.Status, "completed")
	testkit.Equal(t, ended.Complete, true)
}

func TestAScanWhoseProcessDiesSaysSo(t *testing.T) {
	s := withStandIn(world(t), "sleep 30")
	go s.Call(t.Context(), "compliance_scan_repo", inRepo()) //nolint:errcheck // it gets no answer
	for !strings.Contains(s.Try("compliance_get_run", inRepo()).Text(), "running") {
		time.Sleep(10 * time.Millisecond)
	}
	s.Kill()
	startIn(s.World).Fails("compliance_get_run", inRepo(args{"wait": 5000}), "has no result", "scan again")
}

func TestInfrastructureIsFoundHoweverItIsNamedAndLaidOut(t *testing.T) {
	testkit.HeavyProgram(t, "checkov", "checkov")
	s := start(t)
	const image = "# base\nARG V=1\nFROM node:22 AS app\nEXPOSE 22\n"
	const injected = "    - run: echo ${{ github.event.issue.title }}\n"
	const workflow = "on: push\njobs:\n  a:\n    runs-on: x\n    steps:\n"
	secret := token(1)[4:]
	for name, content := range map[string]string{
		"Dockerfile-prod":         image,
		"Containerfile":           image,
		"a/main.tofu":             volume,
		".github/workflows/a.yml": workflow + injected,
		"pod.json": `{"kind": "Pod", "apiVersion": "v1", "metadata": {"name": "a"}, ` +
			`"spec": {"containers": [{"name": "a", "image": "a"}]}}`,
		"pod.yaml": "  kind: Pod\n  apiVersion: v1\n  metadata: {name: b}\n" +
			"  spec: {containers: [{name: a, image: a}]}\n",
		"serverless.yml": "service: a\nprovider: {name: aws}\nresources:\n  Resources:\n    B:\n" +
			"      Type: AWS::S3::Bucket\n      Properties: {AccessControl: PublicReadWrite}\n",
		"b/main.tf": strings.Replace(volume, "size = 1", `for_each = toset(["prod", "`+secret+`"])`, 1),
	} {
		s.Write(name, content)
	}
	report := s.scan()
	testkit.Equal(t, report.Complete, true)
	testkit.Contains(
		t,
		strings.Join(s.places(report), "\n"),
		"Dockerfile-prod:4 CKV_DOCKER_1",
		"Containerfile:4 CKV_DOCKER_1",
		"a/main.tofu:1 CKV_AWS_3",
		"pod.json:1 CKV_K8S_",
		"pod.yaml:1 CKV_K8S_",
		"serverless.yml:",
		"CKV_GHA_2",
	)
	testkit.Contains(t, s.Read(filepath.Join(report.Folder, "scan_result.json")), `data[\"prod\"]`, "data[…]")
	s.keepsNo(secret)
	s.Write(".github/workflows/a.yml", workflow+"    - run: make\n"+injected)
	testkit.Equal(t, s.scan().Changes.New, 0)
}
