package scanners

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var npmLockfiles = []string{"npm-shrinkwrap.json", "package-lock.json"}

type npmLock struct {
	rel, text, manifest string
	// Packages are by path, from npm 7 on. Dependencies are the older form.
	Packages, Dependencies map[string]struct{ Version string }
}

// version gives that of the package at a path.
func (l *npmLock) version(node string) string {
	return cmp.Or(l.Packages[node].Version, l.Dependencies[strings.TrimPrefix(node, "node_modules/")].Version)
}

// has looks as Node does, from a folder upwards.
func (l *npmLock) has(folder, name string) bool {
	for ; ; folder = path.Dir(folder) {
		if _, found := l.Packages[path.Join(folder, "node_modules", name)]; found {
			return true
		} else if folder == "." {
			_, found = l.Dependencies[name]
			return found && l.Packages == nil
		}
	}
}

func (t *Tree) readJSON(rel string, into any) (string, error) {
	content, err := t.text(rel)
	if err != nil {
		return "", err
	}
	if syntax, is := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(content), into)); is {
		return "", fmt.Errorf("it is not valid JSON, on line %d", 1+strings.Count(content[:syntax.Offset], "\n"))
	}
	return content, nil
}

// npmProjects gives the lockfiles, and notes the dependencies that none of them holds.
func (s *scan) npmProjects() (locks []*npmLock) {
	byPath := map[string]*npmLock{}
	for _, f := range s.tree.files {
		if !slices.Contains(npmLockfiles, path.Base(f.rel)) {
			continue
		}
		lock := &npmLock{rel: f.rel}
		var err error
		if lock.text, err = s.tree.readJSON(f.rel, lock); err != nil {
			s.gap(f.rel, err)
			continue
		}
		manifest := path.Join(path.Dir(f.rel), "package.json")
		if lock.manifest, err = s.tree.readJSON(manifest, new(struct{})); err != nil {
			if lock.manifest = "{}"; !errors.Is(err, fs.ErrNotExist) {
				s.gap(manifest, err)
			}
		}
		locks, byPath[f.rel] = append(locks, lock), lock
	}
	for _, f := range s.tree.files {
		var declared struct{ Dependencies, DevDependencies map[string]any }
		if path.Base(f.rel) != "package.json" {
			continue
		}
		if _, err := s.tree.readJSON(f.rel, &declared); err != nil {
			s.gap(f.rel, err)
		}
		wanted := slices.Concat(slices.Sorted(maps.Keys(declared.Dependencies)), slices.Sorted(maps.Keys(declared.DevDependencies)))
		nearest := s.tree.above(f.rel, slices.Concat(npmLockfiles, otherJSLockfiles)...)
		if lock := byPath[nearest]; lock != nil {
			folder := path.Dir(strings.TrimPrefix(f.rel, strings.TrimSuffix(nearest, path.Base(nearest))))
			if i := slices.IndexFunc(wanted, func(name string) bool { return !lock.has(folder, name) }); i >= 0 {
				s.gap(f.rel, fmt.Sprintf("%s is not in %s; npm install brings that up to date", wanted[i], nearest))
			}
		} else if nearest == "" && len(wanted) > 0 {
			s.gap(f.rel, "it has dependencies and no lockfile; npm install --package-lock-only makes one")
		}
	}
	return locks
}

func (s *scan) npmAudit(ctx context.Context) error {
	const atOnce = 4
	locks := s.npmProjects()
	if locks == nil {
		return nil
	} else if s.Offline {
		return &unrun{Skipped, "npm audit needs the network, and the scan was offline"}
	}
	y, err := s.openYard(ctx, policy.NpmAudit)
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
	group.Go(func() error { y.askVersion(ctx, policy.NpmVersion); return nil })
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

var registryLine = text.LazyPattern(`(?m)^\s*registry\s*=\s*["']?([^\s"']+)`)

// npmRegistry gives the person's own, so that private packages' names go where npm would send them. npm gets none of their tokens.
func (s *scan) npmRegistry() string {
	registry := cmp.Or(s.outside.Variable("NPM_CONFIG_REGISTRY"), s.outside.Variable("npm_config_registry"))
	home, _ := os.UserHomeDir()
	if npmrc := filepath.Join(home, ".npmrc"); registry == "" && s.policy.CheckWrite(policy.RealPath(npmrc), false) != nil {
		data, _ := os.ReadFile(npmrc)
		content, _, _ := text.Decode(data)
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
	if err := errors.Join(y.put(folder+"/package-lock.json", lock.text), y.put(folder+"/package.json", lock.manifest)); err != nil {
		return nil, err
	}
	output, end, err := y.run(ctx, policy.NpmAudit, y.inside(folder), lock.rel)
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
	return nil, fmt.Errorf("npm could not check it: %s", cmp.Or(answer.Message, end.lastWords(), "it gave no report; npm 7 or later is needed"))
}

func (r *npmReport) findings(lock *npmLock) (all []Finding) {
	for name, vulnerable := range r.Vulnerabilities {
		var upgrade *Upgrade
		if fix, is := vulnerable.Fix.(map[string]any); is {
			upgrade = &Upgrade{tidy(fmt.Sprint(fix["name"])), tidy(fmt.Sprint(fix["version"])), fix["isSemVerMajor"] == true}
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
			if json.Unmarshal(via, &advisory); advisory.Source == nil { //nolint:errcheck // a bare name is a dependency, which has its own entry
				continue
			}
			rule := path.Base(advisory.URL)
			if number, is := advisory.Source.(float64); !strings.HasPrefix(rule, "GHSA-") && is {
				rule = fmt.Sprintf("npm-%.0f", number)
			}
			if !seen[rule] { // an advisory comes once for each range of versions
				seen[rule], all = true, append(all, Finding{
					Rule: rule, Severity: severityNamed(advisory.Severity), File: lock.rel, Line: lock.line(name),
					Title: advisory.Title, Subject: subject, Upgrade: upgrade, CWEs: advisory.CWE, identity: name,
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

func (l *npmLock) line(name string) int {
	if l.Packages != nil {
		return lineOf(l.text, "node_modules/"+name+`"`)
	}
	return lineOf(l.text, `"`+name+`": {`)
}
