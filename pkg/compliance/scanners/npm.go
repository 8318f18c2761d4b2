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
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func (s *scan) npmAudit(ctx context.Context) error {
	const atOnce = 4
	locks := s.npmProjects()
	if locks == nil {
		return nil
	} else if s.Offline {
		return &unrun{Skipped, "npm audit needs the network, and the scan was offline"}
	}
	y, err := s.openYard(ctx, commands.NpmAudit)
	if err != nil {
		return err
	}
	defer y.close()
	y.env = append(y.env, "npm_config_userconfig="+y.inside("no-npmrc"), "npm_config_cache="+y.inside("npm-cache"))
	if registry := s.npmRegistry(); registry != "" {
		y.env = append(y.env, "npm_config_registry="+registry)
	}
	reports := map[string]*npmReport{}
	var group errgroup.Group
	group.SetLimit(atOnce)
	group.Go(func() error { y.askVersion(ctx, commands.NpmVersion); return nil })
	for i, lock := range locks {
		group.Go(func() error {
			report, err := y.auditOne(ctx, strconv.Itoa(i), lock)
			if err != nil {
				s.gap(lock.rel, err)
				return nil
			}
			s.Progress("npm-audit: " + lock.rel)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.Checked++
			s.Findings, reports[tidyPath(lock.rel)] = append(s.Findings, report.findings(lock)...), report
			return nil
		})
	}
	s.Evidence = reports
	return group.Wait()
}

var registryLine = lazy.Regexp(`(?m)^\s*registry\s*=\s*["']?([^\s"']+)`)

// npmRegistry gives the person's own, so that private packages' names go where npm would send them. npm gets none of their tokens.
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

type npmReport struct {
	Version         int `json:"auditReportVersion"`
	Vulnerabilities map[string]struct {
		Severity string            `json:"severity"`
		IsDirect bool              `json:"isDirect"`
		Via      []json.RawMessage `json:"via"` // advisories, and the names of dependencies
		Range    string            `json:"range"`
		Nodes    []string          `json:"nodes"`
		Fix      any               `json:"fixAvailable"`
	} `json:"vulnerabilities"`
	Metadata any `json:"metadata"`
}

func (y *yard) auditOne(ctx context.Context, folder string, lock *npmLock) (*npmReport, error) {
	if err := errors.Join(
		y.put(folder+"/package-lock.json", lock.text),
		y.put(folder+"/package.json", lock.manifest),
	); err != nil {
		return nil, err
	}
	output, end, err := y.run(ctx, commands.NpmAudit, y.inside(folder), lock.rel)
	if err != nil {
		return nil, err
	}
	var answer struct {
		npmReport
		Message string
		Error   *struct{ Summary string }
	}
	if json.Unmarshal(output, &answer) == nil && answer.Version == 2 && answer.Error == nil && end.code <= 1 {
		return &answer.npmReport, nil
	} else if answer.Error != nil {
		answer.Message = cmp.Or(answer.Message, answer.Error.Summary)
	}
	return nil, fmt.Errorf(
		"npm could not check it: %s",
		cmp.Or(answer.Message, end.lastWords(), "it gave no report; npm 7 or later is needed"),
	)
}

func (r *npmReport) findings(lock *npmLock) (all []Finding) {
	for name, vulnerable := range r.Vulnerabilities {
		var upgrade *Upgrade
		if fix, is := vulnerable.Fix.(map[string]any); is {
			upgrade = &Upgrade{
				tidy(fmt.Sprint(fix["name"])),
				tidy(fmt.Sprint(fix["version"])),
				fix["isSemVerMajor"] == true,
			}
		} else if vulnerable.Fix == true {
			upgrade = &Upgrade{Package: tidy(name)}
		}
		var versions []string
		for _, node := range vulnerable.Nodes {
			versions = append(versions, lock.version(node))
		}
		slices.Sort(versions)
		subject, seen := strings.TrimSpace(name+" "+strings.Join(slices.Compact(versions), " ")), map[string]bool{}
		for _, via := range vulnerable.Via {
			var advisory struct {
				Source               any
				Title, URL, Severity string
				CWE                  []string
			}
			if json.Unmarshal(
				via,
				&advisory,
			); advisory.Source == nil { //nolint:errcheck // a bare name is a dependency, which has its own entry
				continue
			}
			rule := path.Base(advisory.URL)
			if number, is := advisory.Source.(float64); !strings.HasPrefix(rule, "GHSA-") && is {
				rule = fmt.Sprintf("npm-%.0f", number)
			}
			if !seen[rule] { // an advisory comes once for each range of versions
				seen[rule], all = true, append(all, Finding{
					Rule:     rule,
					Severity: severityNamed(advisory.Severity),
					File:     lock.rel,
					Line:     lock.line(append(vulnerable.Nodes, "node_modules/"+name)[0]),
					Title:    advisory.Title,
					Subject:  subject,
					Upgrade:  upgrade,
					CWEs:     advisory.CWE,
					identity: name,
				})
			}
		}
	}
	return all
}

// severityNamed takes one that is not rated for medium.
func severityNamed(name string) string {
	if name = strings.ToLower(name); Rank(name) < 0 {
		return "medium"
	}
	return name
}
