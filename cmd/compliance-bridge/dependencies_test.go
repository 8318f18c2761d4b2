package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

// advisory returns a made-up one in the OSV format. Its events are words such as "introduced 0".
func advisory(id, ecosystem, name string, more args, events ...string) args {
	var list []args
	for _, event := range events {
		kind, version, _ := strings.Cut(event, " ")
		list = append(list, args{kind: version})
	}
	record := args{"id": id, "modified": "2024-01-01T00:00:00Z", "affected": []args{{
		"package": args{"ecosystem": ecosystem, "name": name},
		"ranges":  []args{{"type": "ECOSYSTEM", "events": list}},
	}}}
	for key, value := range more {
		record[key] = value
	}
	return record
}

func rated(summary, severity, cwe string) args {
	return args{"summary": summary, "database_specific": args{"severity": severity, "cwe_ids": []string{cwe}}}
}

var (
	traversal = args{"aliases": []string{"CVE-2000-0001"}, "summary": "Path traversal", "severity": []args{
		{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N"},
	}}
	flaskRanges = []string{"introduced 2.0", "fixed 2.1", "introduced 0", "fixed 0.9", "introduced 1.0", "fixed 1.10.0"}
	// databases have advisories by ecosystem. Those for npm are on the demo's two packages.
	databases = map[string][]args{
		"npm": {
			advisory(
				"GHSA-test-1",
				"npm",
				"lodash",
				rated("Command injection", "HIGH", "CWE-77"),
				"introduced 0",
				"fixed 4.17.21",
			),
			advisory(
				"GHSA-test-2",
				"npm",
				"lodash",
				rated("Slow pattern", "MODERATE", "CWE-1333"),
				"introduced 0",
				"fixed 4.17.19",
			),
			advisory(
				"GHSA-test-3",
				"npm",
				"minimist",
				rated("Pollution", "CRITICAL", "CWE-1321"),
				"introduced 0",
				"fixed 1.2.6",
			),
			advisory("GHSA-test-4", "npm", "minimist", args{"withdrawn": "2024-02-01T00:00:00Z"}, "introduced 0"),
		},
		"PyPI": {
			advisory("TEST-1", "PyPI", "flask", traversal, flaskRanges...),
			advisory("TEST-2", "PyPI", "flask", traversal, flaskRanges...),
		},
		"Go":        {advisory("GO-1", "Go", "example.com/b", nil, "introduced 0", "last_affected 1.0.0")},
		"crates.io": {advisory("RUSTSEC-1", "crates.io", "rand", nil, "introduced 0.8.0-0", "fixed 0.8.10")},
		"RubyGems":  {advisory("GEM-1", "RubyGems", "rack", nil, "introduced 2.0.0.beta1", "fixed 2.0.0")},
		"Maven":     {advisory("MVN-1", "Maven", "g:a", nil, "introduced 0", "fixed 1.0")},
	}
)

func zipped(t testing.TB, records []args) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, record := range records {
		file, err := archive.Create(fmt.Sprint(record["id"], ".json"))
		testkit.Check(t, err)
		testkit.Check(t, json.NewEncoder(file).Encode(record))
	}
	testkit.Check(t, archive.Close())
	return data.Bytes()
}

// A mirror serves the databases. setting names it, and allowed lets it be reached.
type mirror struct {
	setting, allowed string

	mu       sync.Mutex
	requests []string
}

func newMirror(t testing.TB) *mirror {
	t.Helper()
	m := &mirror{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.requests = append(m.requests, request.Method+" "+request.URL.String())
		if records := databases[strings.TrimSuffix(request.URL.Path[1:], "/all.zip")]; records != nil {
			_, _ = w.Write(zipped(t, records))
		} else {
			http.NotFound(w, request)
		}
	}))
	t.Cleanup(server.Close)
	m.setting, m.allowed = "ADVISORY_URL="+server.URL, "ALLOWED_HOSTS="+strings.Replace(
		server.URL,
		"http://127.0.0.1",
		"localhost",
		1,
	)
	return m
}

func (m *mirror) env() []string { return []string{m.setting, m.allowed} }

func (m *mirror) asked() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

const (
	manifest = `{"name": "a", "devDependencies": {"lodash": "4.17.15"}}`
	lockfile = `{"lockfileVersion": 3, "packages": {"": {"devDependencies": {"lodash": "4.17.15"}},` + "\n" +
		`"node_modules/lodash": {"version": "4.17.15", "dev": true}}}`
)

func TestEveryNpmLockfileIsCheckedWithNothingInstalled(t *testing.T) {
	m := newMirror(t)
	s := start(t, append(m.env(), "PATH="+bridgetest.Helpers)...)
	s.Write("package.json", "\uFEFF"+manifest)
	s.Write("package-lock.json", "\xFF\xFE"+wide(lockfile, "%c\x00"))
	s.Write("old/npm-shrinkwrap.json", `{"lockfileVersion": 1, "dependencies": {"minimist": {"version": "1.2.0"}}}`)
	s.Write("mono/package.json", `{"workspaces": ["packages/*"]}`)
	s.Write("mono/packages/a/package.json", `{"name": "a", "dependencies": {"minimist": "^1.2.0"}}`)
	s.Write("mono/package-lock.json", `{"lockfileVersion": 3, "packages": {"": {"workspaces": ["packages/*"]}, `+
		`"node_modules/a": {"resolved": "packages/a", "link": true},`+"\n"+
		`"packages/a": {"dependencies": {"minimist": "^1.2.0"}}, "node_modules/minimist": {"version": "0.0.8"}, `+
		`"packages/a/node_modules/minimist": {"version": "1.2.0"}}}`)
	report := s.scan()
	testkit.Contains(t, status(report, "osv-scalibr"), "[ok]")
	testkit.Equal(t, s.places(report), []string{
		"mono/package-lock.json:2 GHSA-test-3",
		"old/npm-shrinkwrap.json:1 GHSA-test-3",
		"package-lock.json:2 GHSA-test-1",
		"package-lock.json:2 GHSA-test-2",
	})
	testkit.Equal(t, report.Findings[0].Subject, "minimist 0.0.8 1.2.0")
	testkit.Equal(t, fmt.Sprint(report.Findings[2].Controls, report.Findings[3].Controls, report.Findings[3].Severity),
		"[CC6.8 CC7.1] [A1.1 CC7.1]medium")
	// This is how the first release made the id, when it ran npm audit.
	former := sha256.Sum256([]byte(`"npm-audit" "GHSA-test-1" "package-lock.json" "lodash" 0`))
	testkit.Equal(t, report.Findings[2].ID, fmt.Sprintf("%.8x", former))
	fix := bridgetest.Record[compliance.Remediation](s.Bridge, "compliance_plan_remediation", inRepo()).Items[2]
	testkit.Equal(t, fix.Title, "Upgrade lodash to 4.17.21 in package-lock.json")
	testkit.Equal(t, fix.Closes, 2)
	testkit.Equal(t, fix.Steps[1], "Run npm update lodash")

	s.scan()
	testkit.Equal(t, m.asked(), []string{"GET /npm/all.zip"})
}

func TestSpacesAtTheEndsOfALockfilesLinesHideNoPackage(t *testing.T) {
	s := start(t, newMirror(t).env()...)
	s.Write("yarn.lock", "minimist@^1.2.0: \r\n  version \"1.2.0\" \r\n")
	testkit.Equal(t, s.places(s.scan()), []string{"yarn.lock:1 GHSA-test-3"})
}

func TestAdvisoriesComeOnlyAsThePersonAllows(t *testing.T) {
	m := newMirror(t)
	s := start(t, m.setting)
	s.Write("package.json", manifest)
	s.Write("package-lock.json", lockfile)
	unchecked := func(report compliance.Report, words ...string) {
		t.Helper()
		testkit.Equal(t, report.Complete, false)
		testkit.Contains(t, status(report, "osv-scalibr"), append(words, "drawbridge compliance advisories npm")...)
		testkit.Equal(t, s.control(report, "CC7.1").State != "passing its checks", true)
	}
	unchecked(s.scan(), "[failed]", "there are no advisories for npm")
	unchecked(startIn(s.World, m.env()...).scan(args{"offline": true}), "offline")
	unchecked(startIn(s.World, m.setting, "NETWORK=false").scan(), "[failed]")
	testkit.Equal(t, len(m.asked()), 0)
	unchecked(startIn(s.World, "ADVISORY_URL=http://127.0.0.1:1", "NETWORK=true").scan(), "127.0.0.1:1")

	testkit.Contains(t, s.exits(1, "advisories", "nmp"), "there is no ecosystem")
	testkit.Contains(t, s.exits(0, "advisories"), "npm          3 records", "Hex          OSV has no advisories")
	report := s.scan(args{"offline": true})
	testkit.Equal(t, len(report.Findings), 2)
	testkit.Contains(t, unzip(t, s.export().Path)["audit_packet/index.md"], "Advisories for npm", "0 days old")

	path := filepath.Join(s.State(), "advisories", "npm.txt")
	sound := s.Read(path)
	s.Write(path, strings.Replace(sound, gjson.Get(sound, "fetched").Str, "2020-01-01T00:00:00Z", 1))
	unchecked(s.scan(), "[partial]", "days old")
	truncated, _, _ := strings.Cut(sound, "lodash")
	s.Write(path, truncated)
	report = s.scan()
	unchecked(report, "damaged")
	testkit.Equal(t, report.Changes.Fixed, 0)
}

func TestAScanAsksOnceBeforeItFetchesFromANewHost(t *testing.T) {
	w := world(t)
	w.Write("package-lock.json", lockfile)
	w.Write("requirements.txt", "flask==1.2\n")
	var questions []string
	// The proxy is a closed port, so nothing leaves the machine whatever the answer.
	cmd := bridgetest.Command(w, nil, "ADVISORY_URL=https://advisories.example", "HTTPS_PROXY=http://127.0.0.1:1")
	person := bridgetest.Person(func(question string) (string, args) {
		questions = append(questions, question)
		return "accept", args{"allow": "once"}
	})
	s := session{Bridge: bridgetest.Connect(w, cmd, "2025-06-18", person.Option())}
	testkit.Contains(t, status(s.scan(), "osv-scalibr"), "proxyconnect")
	testkit.Equal(t, len(questions), 1)
	testkit.Contains(t, questions[0], "advisories.example", "sends no package's name")
}

func TestDependenciesThatNoLockfileHoldsAreNotPassed(t *testing.T) {
	s := start(t, newMirror(t).env()...)
	s.Write("broken/package-lock.json", "{\n\"packages\": ,}")
	s.Write("comma/package.json", `{"dependencies": {},}`)
	s.Write("stale/package.json", manifest)
	s.Write("stale/package-lock.json", `{"lockfileVersion": 3, "packages": {}}`)
	s.Write("unlocked/package.json", manifest)
	s.Write("rust/Cargo.toml", "[dependencies]\nrand = \"0.8\"\n")
	s.Write("half/Cargo.lock", "[[package")
	s.Write("requirements.txt", "six==1.0\nrequests>=2\n-r /etc/passwd\n")
	s.Write("ruby/Gemfile", `gem "rack"`)
	s.Write("ruby/Gemfile.lock", "\n")
	s.Write("merged/Gemfile.lock", "GEM\n  specs:\n<<<<<<< HEAD\n    rack (2.0.0)\n=======\n>>>>>>> main\n")
	testkit.Contains(t, fmt.Sprint(s.stored(s.scan()).Statuses),
		"ruby/Gemfile.lock is empty", "merged/Gemfile.lock it has a merge conflict",
		"broken/package-lock.json it is not valid JSON, on line 2",
		"comma/package.json it is not valid JSON",
		"stale/package.json lodash is not in",
		"unlocked/package.json it has dependencies and no lockfile",
		"no Cargo.lock", "half/Cargo.lock osv-scalibr could not parse", "leaves out line 2, 3")
	testkit.Contains(t, s.exits(2, "ci", "--fail-on", "high"), "incomplete")
}

func TestTheFindingsAreThoseOfOSVScannerOnItsOwnDatabase(t *testing.T) {
	program := testkit.Program(t, "osv-scanner", "osv-scanner")
	w := world(t)
	for ecosystem, records := range databases {
		path := w.Write(filepath.Join(w.Outside, "osv-scanner", ecosystem, "all.zip"), string(zipped(t, records)))
		testkit.Check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-72*time.Hour)))
	}
	crate := "[[package]]\nname = \"rand\"\nversion = %q\n"
	for name, content := range map[string]string{
		"package-lock.json": lockfile,
		"requirements.txt":  "# web\r\n\r\nflask-cors==1.0 \\\r\n  --hash=sha256:00\r\nFlask==1.2  # old\r\n",
		"go.mod":            "module a\ngo 1.20\nrequire example.com/b v1.0.0\n",
		"Cargo.lock":        fmt.Sprintf(crate+crate+crate, "0.7.0", "0.8.9", "0.8.10"),
		"Gemfile.lock":      "GEM\n  specs:\n    rack (2.0.0.rc1)\n",
		"pom.xml": "<project><dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId>" +
			"<version>1.0-beta</version></dependency></dependencies></project>",
	} {
		w.Write(name, content)
	}
	setting := "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY=" + w.Outside
	theirs := func(arguments ...string) (all []string) {
		cmd := exec.Command(program, append([]string{"scan", "source", "--offline", "--format=json", "--all-vulns",
			"--no-call-analysis=go"}, arguments...)...)
		cmd.Env = append(w.Env(), setting)
		output, _ := cmd.Output() // It fails when it has findings.
		for _, p := range gjson.GetBytes(output, "results.#.packages|@flatten").Array() {
			for _, group := range p.Get("groups").Array() {
				all = append(all, p.Get("package.name").Str+" "+p.Get("package.version").Str+" "+group.Get("ids.0").Str)
			}
		}
		return slices.Sorted(slices.Values(all))
	}
	want := theirs(w.Dir)
	testkit.Equal(t, len(want), 7)

	w.Write("osv-scanner.toml", "[[IgnoredVulns]]\nid = 'TEST-1'\n")
	s := startIn(w, setting)
	report := s.scan(args{"offline": true})
	testkit.Contains(t, status(report, "osv-scalibr"), "[ok]")
	var ours []string
	for _, f := range report.Findings {
		if ours = append(ours, f.Subject+" "+f.Rule); f.Rule == "TEST-1" {
			former := sha256.Sum256([]byte(`"osv-scanner" "TEST-1" "requirements.txt" "flask" 0`))
			testkit.Equal(t, fmt.Sprint(f.ID, f.Line, f.Severity, f.Upgrade.Version, f.Controls),
				fmt.Sprint(fmt.Sprintf("%.8x", former), 5, "high", "1.10.0", []string{"CC6.1", "CC7.1"}))
		}
	}
	testkit.Equal(t, slices.Sorted(slices.Values(ours)), want)

	packet := unzip(t, s.export(args{"includeEvidence": false}).Path)
	testkit.Contains(t, packet["audit_packet/index.md"], "3 days old")
	sbom := w.Write(filepath.Join(w.Outside, "sbom.cdx.json"), packet["audit_packet/sbom.cdx.json"])
	testkit.Equal(t, theirs("--lockfile", sbom), want)
}

func TestOnlyAProjectsOwnLockfileCountsForIt(t *testing.T) {
	s := start(t, newMirror(t).env()...)
	pom := func(version string) string {
		return "<project><groupId>own</groupId><dependencies><dependency>" +
			"<groupId>g</groupId><artifactId>a</artifactId>" +
			version + "</dependency></dependencies></project>"
	}
	for name, content := range map[string]string{
		"npm/package.json":            manifest,
		"npm/package-lock.json":       lockfile,
		"npm/lambda/package.json":     manifest,
		"yarn/yarn.lock":              "",
		"yarn/package.json":           "{}",
		"yarn/functions/package.json": manifest,
		"py/requirements.txt":         "six==1.0\n-r ../../shared/requirements.txt\n",
		"py/pyproject.toml":           "[project]\ndependencies = ['Six', 'flask==1.0']\n",
		"old/setup.py":                "setup(install_requires=['flask'])",
		"ios/Podfile.lock":            "PODS:",
		"child/pom.xml":               pom("<version>${v}</version>"),
		"boot/pom.xml":                pom(""),
		".gitignore":                  ".next\n",
		".next/package.json":          manifest,
		"docs/requirements/login.txt": "People sign in.\n",
		"tool/pyproject.toml":         "[project]\ndependencies = []\n",
		"docs/dockerfile.png":         "\x89PNG\r\n\x1a\n\x00\x00\x00",
		"lib/dockerfile.py":           "from os import path\n",
	} {
		s.Write(name, content)
	}
	stored := s.stored(s.scan(args{"offline": true}))
	gaps := fmt.Sprint(stored.Statuses)
	testkit.Contains(
		t,
		gaps,
		"npm/lambda/package.json it has dependencies and no lockfile",
		"yarn/functions/package.json it has dependencies",
		"flask is not in py/requirements.txt",
		"leaves out line 2",
		"old/setup.py it has dependencies",
		"Podfile.lock no scanner knows",
		"child/pom.xml these take their versions",
		"boot/pom.xml these take their versions",
	)
	testkit.Omits(t, gaps, ".next", "login.txt", "tool/", "could not parse")
	testkit.Equal(t, stored.Statuses[3].Status, "not applicable")

	// A lockfile that is only taken away has fixed nothing.
	npm := args{"includePaths": []string{"npm", "other"}}
	s.Write("other/package-lock.json", lockfile)
	s.scan(npm)
	testkit.Check(t, os.Remove(s.Path("npm/package-lock.json")))
	testkit.Equal(t, s.scan(npm).Changes.Fixed, 0)
}
