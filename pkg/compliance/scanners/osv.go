package scanners

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const databaseVariable = "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY"

type osvPackage struct {
	Package struct {
		Name      string `json:"name"`
		Version   string `json:"version"`
		Ecosystem string `json:"ecosystem"`
	} `json:"package"`
	Vulnerabilities []osvRecord `json:"vulnerabilities,omitempty"`
	Groups          []struct {
		IDs     []string `json:"ids"`
		Aliases []string `json:"aliases"`
		Score   string   `json:"max_severity"`
	} `json:"groups,omitempty"`
}

type osvRecord struct {
	ID       string `json:"id"`
	Summary  string `json:"summary"`
	Affected []struct {
		Package struct {
			Name string `json:"name"`
		} `json:"package"`
		Ranges []struct {
			Type   string              `json:"type"`
			Events []map[string]string `json:"events"`
		} `json:"ranges"`
	} `json:"affected"`
	Database struct {
		Severity any      `json:"severity,omitempty"`
		CWEs     []string `json:"cwe_ids,omitempty"`
	} `json:"database_specific"`
}

func (s *scan) osv(ctx context.Context) error {
	sources := s.osvSources()
	if sources == nil {
		return nil
	}
	command, folders := commands.OSV, []string{}
	if s.Offline {
		usual, _ := os.UserCacheDir()
		database := filepath.Join(cmp.Or(s.outside.Variable(databaseVariable), usual), "osv-scanner")
		if s.policy.CouldBeWritten(filepath.Join(policy.RealPath(database), "all.zip")) {
			return &unrun{
				Skipped,
				"its offline database is where the tools can write, so it is not trusted; " + databaseVariable + " names another place",
			}
		}
		command, folders = commands.OSVOffline, []string{database}
	}
	y, err := s.openYard(ctx, command, folders...)
	if err != nil {
		return err
	}
	defer y.close()
	for _, database := range folders {
		if _, err := os.Stat(
			database,
		); err != nil { // it would fail to make the folder, and not say that a database is missing
			database = y.inside("no-database")
		}
		y.env = append(y.env, databaseVariable+"="+filepath.Dir(database))
	}
	for _, source := range sources {
		if err := y.put("files"+source.copy, source.content); err != nil {
			return err
		}
	}
	y.askVersion(ctx, commands.OSVVersion)
	output, end, err := y.run(ctx, command, y.inside("files"), "")
	if err != nil {
		return err
	}
	return s.readOSV(sources, output, end)
}

func (s *scan) readOSV(sources []osvSource, output []byte, end ending) error {
	const findings, failure, noPackages = 1, 127, 128
	var report struct {
		Results []struct {
			Source   struct{ Path string }
			Packages []osvPackage
		}
	}
	if err := json.Unmarshal(
		output,
		&report,
	); end.code != noPackages &&
		(err != nil || end.code > findings && end.code != failure) {
		return fmt.Errorf("osv-scanner could not check: %s", end.lastWords())
	}
	// It reports packages as clean when their database is missing, and with findings its exit code hides that.
	log, databasesLoaded := filepath.ToSlash(end.errors), true
	for line := range strings.Lines(log) {
		if strings.Contains(line, "could not load db") {
			s.gap("", line+"; osv-scanner --offline-vulnerabilities --download-offline-databases gets it")
			databasesLoaded = false
		}
	}
	evidence := map[string][]osvPackage{}
	for _, source := range sources {
		isChecked, versioned := strings.Contains(log, source.copy+" file and found "), map[string]bool{}
		for _, result := range report.Results {
			if strings.HasSuffix(filepath.ToSlash(result.Source.Path), source.copy) {
				isChecked = true
				for _, p := range result.Packages {
					if versioned[p.Package.Name] = p.Package.Version != ""; len(p.Groups) > 0 {
						s.Findings, evidence[tidyPath(source.rel)] = append(
							s.Findings,
							p.findings(source)...), append(
							evidence[tidyPath(source.rel)],
							p,
						)
					}
				}
			}
		}
		if unknown := slices.DeleteFunc(
			source.mavenDependencies(),
			func(name string) bool { return versioned[name] },
		); len(
			unknown,
		) > 0 {
			s.gap(
				source.rel,
				"these take their versions from another pom, so they were not checked: "+strings.Join(unknown, ", "),
			)
		}
		if !isChecked {
			s.gap(source.rel, "osv-scanner could not parse it")
		} else if databasesLoaded || evidence[tidyPath(source.rel)] != nil {
			s.Checked++
		}
	}
	if s.Evidence = evidence; end.code == failure && s.Gaps == nil {
		return fmt.Errorf("osv-scanner could not check everything: %s", end.lastWords())
	}
	return nil
}

// findings gives one for each flaw, whatever the number of its names.
func (p osvPackage) findings(source osvSource) (all []Finding) {
	name, version := p.Package.Name, p.Package.Version
	line := 1 + strings.Count(
		source.content[:max(mention(source.content, name[strings.LastIndex(name, ":")+1:]), 0)],
		"\n",
	)
	for _, group := range p.Groups {
		f := Finding{File: source.rel, Line: line, Subject: name + " " + version, identity: name}
		for _, record := range p.Vulnerabilities {
			if !slices.Contains(group.IDs, record.ID) {
				continue
			}
			rated, _ := record.Database.Severity.(string)
			f.Rule, f.Title, f.Severity = min(
				cmp.Or(f.Rule, record.ID),
				record.ID,
			), cmp.Or(
				f.Title,
				record.Summary,
			), cmp.Or(
				f.Severity,
				rated,
			)
			f.CWEs = append(f.CWEs, record.Database.CWEs...)
			if fixed := record.fixedAfter(name, version); fixed != "" {
				f.Upgrade = &Upgrade{
					tidy(name),
					tidy(fixed),
					strings.Split(fixed, ".")[0] != strings.Split(version, ".")[0],
				}
			}
		}
		if score, err := strconv.ParseFloat(group.Score, 64); err == nil {
			f.Severity = Severities[slices.IndexFunc([]float64{9, 7, 4, 0.1, 0}, func(least float64) bool { return max(score, 0) >= least })]
		}
		f.Severity, f.Title = severityNamed(f.Severity), cmp.Or(f.Title, f.Rule)
		all = append(all, f)
	}
	return all
}

// fixedAfter gives the nearest later version that has the fix.
func (r osvRecord) fixedAfter(name, version string) (nearest string) {
	for _, affected := range r.Affected {
		for _, span := range affected.Ranges {
			for _, event := range span.Events {
				fixed := event["fixed"]
				if span.Type != "GIT" && strings.EqualFold(affected.Package.Name, name) &&
					CompareVersions(fixed, version) > 0 &&
					(nearest == "" || CompareVersions(fixed, nearest) < 0) {
					nearest = fixed
				}
			}
		}
	}
	return nearest
}

// CompareVersions orders versions by their numbers, which all ecosystems agree on.
func CompareVersions(a, b string) int {
	numbers := func(version string) []string {
		return strings.FieldsFunc(version, func(r rune) bool { return !unicode.IsDigit(r) })
	}
	return slices.CompareFunc(
		numbers(a),
		numbers(b),
		func(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) },
	)
}
