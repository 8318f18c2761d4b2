package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
)

// A registry has made-up advisories for the demo's two packages.
type registry struct {
	setting  string
	requests atomic.Int64
	// broken, if set, answers in its place.
	broken atomic.Pointer[http.HandlerFunc]
}

func newRegistry(t testing.TB) *registry {
	t.Helper()
	testkit.Program(t, "npm", "Node.js")
	advisory := func(id int, title, severity, below, cwe string) args {
		return args{
			"id":                  id,
			"url":                 fmt.Sprint("https://example.com/GHSA-test-", id),
			"title":               title,
			"severity":            severity,
			"vulnerable_versions": "<" + below,
			"cwe":                 []string{cwe},
		}
	}
	advisories := map[string][]args{
		"lodash": {
			advisory(1, "Command injection", "high", "4.17.21", "CWE-77"),
			advisory(2, "Slow pattern", "moderate", "4.17.19", "CWE-1333"),
		},
		"minimist": {advisory(3, "Prototype pollution", "critical", "1.2.6", "CWE-1321")},
	}
	versions := map[string][]string{"lodash": {"4.17.15", "4.17.21"}, "minimist": {"1.2.0", "1.2.6"}}
	r := &registry{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		if broken := r.broken.Load(); broken != nil {
			(*broken)(w, request)
			return
		}
		answer := args{}
		if name := request.URL.Path[1:]; request.Method == http.MethodGet && versions[name] != nil {
			for _, version := range versions[name] {
				answer[version] = args{"name": name, "version": version}
			}
			answer = args{"name": name, "versions": answer, "dist-tags": args{"latest": versions[name][1]}}
		} else if body, err := gzip.NewReader(request.Body); err == nil {
			var asked args
			_ = json.NewDecoder(body).Decode(&asked)
			for name := range asked {
				answer[name] = append([]args{}, advisories[name]...)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(server.Close)
	r.setting = "NPM_CONFIG_REGISTRY=" + server.URL
	return r
}

const (
	manifest = `{"name": "a", "devDependencies": {"lodash": "4.17.15"}}`
	lockfile = `{"lockfileVersion": 3, "packages": {"": {"devDependencies": {"lodash": "4.17.15"}},` + "\n" +
		`"node_modules/lodash": {"version": "4.17.15", "dev": true}}}`
)

func TestNpmAuditsEveryLockfileWhateverItsConfigSays(t *testing.T) {
	s := start(t, newRegistry(t).setting)
	s.Write(".npmrc", "offline=true\naudit=false\nomit=dev\nregistry=http://127.0.0.1:1\n")
	s.Write("package.json", "\uFEFF"+manifest)
	s.Write("package-lock.json", "\xFF\xFE"+wide(lockfile, "%c\x00"))
	s.Write("old/npm-shrinkwrap.json", `{"lockfileVersion": 1, "dependencies": {"minimist": {"version": "1.2.0"}}}`)
	s.Write("mono/package.json", `{"workspaces": ["packages/*"]}`)
	s.Write("mono/packages/a/package.json", `{"name": "a", "dependencies": {"minimist": "^1.2.0"}}`)
	s.Write(
		"mono/package-lock.json",
		`{"lockfileVersion": 3, "packages": {"": {"workspaces": ["packages/*"]}, `+
			`"node_modules/a": {"resolved": "packages/a", "link": true},`+"\n"+
			`"packages/a": {"dependencies": {"minimist": "^1.2.0"}}, `+
			`"packages/a/node_modules/minimist": {"version": "1.2.0"}}}`,
	)
	report := s.scan()
	testkit.Contains(t, status(report, "npm-audit"), "[ok]")
	testkit.Equal(t, s.places(report), []string{
		"mono/package-lock.json:2 GHSA-test-3",
		"old/npm-shrinkwrap.json:1 GHSA-test-3",
		"package-lock.json:2 GHSA-test-1",
		"package-lock.json:2 GHSA-test-2",
	})
	testkit.Equal(
		t,
		fmt.Sprint(report.Findings[2].Controls, report.Findings[3].Controls, report.Findings[3].Severity),
		"[CC6.8 CC7.1] [A1.1 CC7.1]medium",
	)
	fix := bridgetest.Record[compliance.Remediation](s.Bridge, "compliance_plan_remediation", inRepo()).Items[2]
	testkit.Equal(t, fix.Title, "Upgrade lodash to 4.17.21 in package-lock.json")
	testkit.Equal(t, fix.Closes, 2)
	testkit.Equal(t, fix.Steps[1], "Run npm install lodash@4.17.21")
}

func TestAnAuditThatCannotCheckSaysSo(t *testing.T) {
	r := newRegistry(t)
	s := start(t, r.setting)
	s.Write("package.json", manifest)
	s.Write("package-lock.json", lockfile)
	unchecked := func(report compliance.Report, words ...string) {
		t.Helper()
		_, isCounted := report.CountsByScanner["npm-audit"]
		testkit.Equal(t, report.Complete, false)
		testkit.Equal(t, isCounted, false)
		testkit.Contains(t, status(report, "npm-audit"), words...)
	}
	unchecked(s.scan(args{"offline": true}), "[skipped]", "offline")
	testkit.Equal(t, r.requests.Load(), 0)
	unchecked(startIn(s.World).scan(), "[failed]", "could not check", "ECONNREFUSED")
	testkit.Equal(t, len(s.scan().Findings), 2)
	for word, answer := range map[string]http.HandlerFunc{
		"404":  http.NotFound,
		"json": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in") },
	} {
		r.broken.Store(&answer)
		report := s.scan()
		unchecked(report, "[failed]", "could not check", word)
		testkit.Equal(t, report.Changes.Fixed, 0)
	}
}

func TestDependenciesThatNoLockfileHoldsAreNotPassed(t *testing.T) {
	s := start(t, newRegistry(t).setting)
	s.Write("broken/package-lock.json", "{\n\"packages\": ,}")
	s.Write("comma/package.json", `{"dependencies": {},}`)
	s.Write("stale/package.json", manifest)
	s.Write("stale/package-lock.json", `{"lockfileVersion": 3, "packages": {}}`)
	s.Write("unlocked/package.json", manifest)
	s.Write("rust/Cargo.toml", "[dependencies]\nrand = \"0.8\"\n")
	report := s.scan()
	testkit.Contains(
		t,
		status(report, "npm-audit"),
		"broken/package-lock.json it is not valid JSON, on line 2",
		"comma/package.json it is not valid JSON",
		"stale/package.json lodash is not in",
		"unlocked/package.json it has dependencies and no lockfile",
	)
	testkit.Contains(t, status(report, "osv-scanner"), "no Cargo.lock")
	testkit.Contains(t, s.exits(2, "ci", "--fail-on", "high"), "incomplete")
}

func TestOSVWithAnOfflineDatabase(t *testing.T) {
	testkit.Program(t, "osv-scanner", "osv-scanner")
	w := world(t)
	var database bytes.Buffer
	archive := zip.NewWriter(&database)
	for _, id := range []string{"TEST-1", "TEST-2"} { // two names of one flaw
		file, err := archive.Create(id + ".json")
		testkit.Check(t, err)
		fmt.Fprintf(
			file,
			`{"id": %q, "modified": "2024-01-01T00:00:00Z", "aliases": ["CVE-2000-0001"], "summary": "Path traversal",
			"severity": [{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N"}],
			"affected": [{"package": {"ecosystem": "PyPI", "name": "flask"}, "ranges": [{"type": "ECOSYSTEM",
			"events": [{"introduced": "0"}, {"fixed": "0.9"}, {"introduced": "1.0"}, {"fixed": "1.10.0"},
			{"introduced": "2.0"}, {"fixed": "2.1"}]}]}]}`,
			id,
		)
	}
	testkit.Check(t, archive.Close())
	w.Write(filepath.Join(w.Outside, "osv-scanner", "PyPI", "all.zip"), database.String())
	w.Write(
		"requirements-dev.txt",
		"\xFF\xFE"+wide("# web\r\n\r\nflask-cors==1.0 \\\r\n  --hash=sha256:00\r\nFlask==1.2  # old\r\n", "%c\x00"),
	)
	w.Write("osv-scanner.toml", "[[IgnoredVulns]]\nid = 'TEST-1'\n")
	w.Write("empty/requirements.txt", "\n")
	s, offline := startIn(w, "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY="+w.Outside), args{"offline": true}
	report := s.scan(offline)
	testkit.Contains(t, status(report, "osv-scanner"), "[ok]")
	testkit.Equal(t, s.places(report), []string{"requirements-dev.txt:5 TEST-1"})
	f := report.Findings[0]
	testkit.Equal(
		t,
		[]string{f.Severity, f.Upgrade.Version, strings.Join(f.Controls, " ")},
		[]string{"high", "1.10.0", "CC6.1 CC7.1"},
	)

	w.Write("Cargo.lock", "[[package")
	w.Write("go.mod", "module a\ngo 1.20\nrequire example.com/b v1.0.0\n")
	w.Write("empty/requirements.txt", "six==1.0\nrequests>=2\n-r /etc/passwd\n")
	report = s.scan(offline)
	testkit.Contains(
		t,
		status(report, "osv-scanner"),
		"[partial]",
		"Cargo.lock osv-scanner could not parse",
		"could not load db for Go",
		"leaves out line 2, 3",
	)
	testkit.Equal(t, len(report.Findings), 1)
}

func TestOnlyAProjectsOwnLockfileCountsForIt(t *testing.T) {
	testkit.Program(t, "osv-scanner", "osv-scanner")
	s := start(t, newRegistry(t).setting)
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
	var stored compliance.Run
	testkit.Check(
		t,
		json.Unmarshal(
			[]byte(s.Read(filepath.Join(s.scan(args{"offline": true}).Folder, "scan_result.json"))),
			&stored,
		),
	)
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
