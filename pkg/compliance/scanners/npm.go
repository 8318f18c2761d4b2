package scanners

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// npmAudit runs npm audit on a copy of each npm lockfile in the tree, a few at a time.
func (s *scan) npmAudit(ctx context.Context) error {
	const maxProcesses = 4
	locks := s.npmProjects()
	if locks == nil {
		return nil
	}
	if s.Offline {
		return &notStartedError{status: Skipped, reason: "npm audit needs the network, and the scan was offline"}
	}
	w, err := s.openWorkspace(ctx, commands.NpmAudit)
	if err != nil {
		return err
	}
	defer w.close()
	w.env = append(w.env, "npm_config_userconfig="+w.inside("no-npmrc"), "npm_config_cache="+w.inside("npm-cache"))
	if registry := s.npmRegistry(); registry != "" {
		w.env = append(w.env, "npm_config_registry="+registry)
	}
	reports := map[string]*npmReport{}
	var group errgroup.Group
	group.SetLimit(maxProcesses)
	group.Go(func() error {
		w.recordVersion(ctx, commands.NpmVersion)
		return nil
	})
	for i, lock := range locks {
		group.Go(func() error {
			report, err := w.auditOne(ctx, strconv.Itoa(i), lock)
			if err != nil {
				s.addGap(lock.rel, err)
				return nil
			}
			s.Progress("npm-audit: " + lock.rel)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.Checked++
			s.Findings = append(s.Findings, report.findings(lock)...)
			reports[cleanPath(lock.rel)] = report
			return nil
		})
	}
	s.Evidence = reports
	return group.Wait()
}

var registryLine = lazy.Regexp(`(?m)^\s*registry\s*=\s*["']?([^\s"']+)`)

// npmRegistry returns the registry that the person has set, if any, so that the names of private packages go where npm
// would send them. npm gets none of the person's tokens.
func (s *scan) npmRegistry() string {
	registry := cmp.Or(s.outside.Variable("NPM_CONFIG_REGISTRY"), s.outside.Variable("npm_config_registry"))
	home, _ := os.UserHomeDir()
	if npmrc := filepath.Join(home, ".npmrc"); registry == "" && !s.policy.CouldBeWritten(policy.RealPath(npmrc)) {
		data, _ := os.ReadFile(npmrc)
		content, _, _ := textfile.Decode(data)
		for _, found := range registryLine().FindAllStringSubmatch(content, -1) {
			registry = found[1]
		}
	}
	return registry
}

// An npmReport is the part of the output of "npm audit --json" that is kept as evidence.
type npmReport struct {
	Version         int                         `json:"auditReportVersion"`
	Vulnerabilities map[string]npmVulnerability `json:"vulnerabilities"` // by the package's name
	Metadata        any                         `json:"metadata"`
}

// An npmVulnerability is what npm audit says of one vulnerable package.
type npmVulnerability struct {
	Severity string            `json:"severity"`
	IsDirect bool              `json:"isDirect"`
	Via      []json.RawMessage `json:"via"` // advisories, and the names of vulnerable dependencies
	Range    string            `json:"range"`
	Nodes    []string          `json:"nodes"`        // the paths at which the package is installed
	Fix      any               `json:"fixAvailable"` // a boolean, or an object that names the upgrade
}

// An npmAdvisory is one flaw in a package.
type npmAdvisory struct {
	Source               any // npm's own number for the advisory
	Title, URL, Severity string
	CWE                  []string
}

// auditOne copies a lockfile and its manifest to a folder of the workspace, and runs npm audit there.
func (w *workspace) auditOne(ctx context.Context, folder string, lock *npmLock) (*npmReport, error) {
	err := errors.Join(w.put(folder+"/package-lock.json", lock.text), w.put(folder+"/package.json", lock.manifest))
	if err != nil {
		return nil, err
	}
	output, end, err := w.run(ctx, commands.NpmAudit, w.inside(folder), lock.rel)
	if err != nil {
		return nil, err
	}
	return parseNpmAudit(output, end)
}

// parseNpmAudit returns the report in npm audit's output, or an error with npm's reason for giving none.
func parseNpmAudit(output []byte, end outcome) (*npmReport, error) {
	var answer struct {
		npmReport
		Message string
		Error   *struct{ Summary string }
	}
	if json.Unmarshal(output, &answer) == nil && answer.Version == 2 && answer.Error == nil && end.code <= 1 {
		return &answer.npmReport, nil
	}
	if answer.Error != nil {
		answer.Message = cmp.Or(answer.Message, answer.Error.Summary)
	}
	reason := cmp.Or(answer.Message, end.lastErrorLine(), "it gave no report; npm 7 or later is needed")
	return nil, fmt.Errorf("npm could not check it: %s", reason)
}

// findings returns a finding for each advisory on each package of the lockfile.
func (r *npmReport) findings(lock *npmLock) []Finding {
	var findings []Finding
	for name, vulnerable := range r.Vulnerabilities {
		upgrade := vulnerable.upgrade(name)
		subject := strings.TrimSpace(name + " " + strings.Join(lock.versions(vulnerable.Nodes), " "))
		firstNode := "node_modules/" + name
		if len(vulnerable.Nodes) > 0 {
			firstNode = vulnerable.Nodes[0]
		}
		for _, advisory := range vulnerable.advisories() {
			findings = append(findings, Finding{
				Rule:     advisory.rule(),
				Severity: severityNamed(advisory.Severity),
				File:     lock.rel,
				Line:     lock.line(firstNode),
				Title:    advisory.Title,
				Subject:  subject,
				Upgrade:  upgrade,
				CWEs:     advisory.CWE,
				identity: name,
			})
		}
	}
	return findings
}

// upgrade returns the upgrade that fixes the named package, or nil if npm knows none.
func (v npmVulnerability) upgrade(name string) *Upgrade {
	if fix, isObject := v.Fix.(map[string]any); isObject {
		return &Upgrade{
			Package: cleanText(fmt.Sprint(fix["name"])),
			Version: cleanText(fmt.Sprint(fix["version"])),
			Major:   fix["isSemVerMajor"] == true,
		}
	}
	if v.Fix == true {
		return &Upgrade{Package: cleanText(name)}
	}
	return nil
}

// advisories returns each advisory on the package itself once. npm repeats one for each range of versions.
func (v npmVulnerability) advisories() []npmAdvisory {
	var advisories []npmAdvisory
	seen := map[string]bool{}
	for _, via := range v.Via {
		var advisory npmAdvisory
		_ = json.Unmarshal(via, &advisory) // A bare name is a dependency, which has an entry of its own.
		if advisory.Source != nil && !seen[advisory.rule()] {
			seen[advisory.rule()] = true
			advisories = append(advisories, advisory)
		}
	}
	return advisories
}

// rule returns the advisory's GHSA id, or npm's own number if it has none.
func (a npmAdvisory) rule() string {
	id := path.Base(a.URL)
	if number, isNumber := a.Source.(float64); isNumber && !strings.HasPrefix(id, "GHSA-") {
		return fmt.Sprintf("npm-%.0f", number)
	}
	return id
}
