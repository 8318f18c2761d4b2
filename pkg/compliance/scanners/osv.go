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

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// databaseVariable names the folder in which osv-scanner keeps its offline databases.
const databaseVariable = "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY"

// The exit codes of osv-scanner, besides 0.
const (
	osvFoundFlaws = 1
	osvFailed     = 127
	osvNoPackages = 128
)

// An osvResult is what osv-scanner's report says of one file.
type osvResult struct {
	Source   struct{ Path string }
	Packages []osvPackage
}

// An osvPackage is one dependency in osv-scanner's report, with its flaws.
type osvPackage struct {
	Package struct {
		Name      string `json:"name"`
		Version   string `json:"version"`
		Ecosystem string `json:"ecosystem"`
	} `json:"package"`
	Vulnerabilities []osvRecord `json:"vulnerabilities,omitempty"`
	Groups          []osvGroup  `json:"groups,omitempty"`
}

// An osvGroup is one flaw, which several records may describe under different ids.
type osvGroup struct {
	IDs     []string `json:"ids"`
	Aliases []string `json:"aliases"`
	Score   string   `json:"max_severity"` // a CVSS score, or empty
}

// An osvRecord is one advisory in the OSV format.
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

// osv runs osv-scanner on copies of the lockfiles that npm audit does not check.
func (s *scan) osv(ctx context.Context) error {
	sources := s.osvSources()
	if sources == nil {
		return nil
	}
	w, command, err := s.openOSV(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	for _, source := range sources {
		if err := w.put("files"+source.copy, source.content); err != nil {
			return err
		}
	}
	w.recordVersion(ctx, commands.OSVVersion)
	output, end, err := w.run(ctx, command, w.inside("files"), "")
	if err != nil {
		return err
	}
	return s.readOSV(sources, output, end)
}

// openOSV returns a workspace for osv-scanner, and the name of the command to run there. For an offline scan, the
// workspace can read the person's databases.
func (s *scan) openOSV(ctx context.Context) (w *workspace, command string, err error) {
	if !s.Offline {
		w, err = s.openWorkspace(ctx, commands.OSV)
		return w, commands.OSV, err
	}
	userCache, _ := os.UserCacheDir()
	database := filepath.Join(cmp.Or(s.outside.Variable(databaseVariable), userCache), "osv-scanner")
	if s.policy.CouldBeWritten(filepath.Join(policy.RealPath(database), "all.zip")) {
		const reason = "its offline database is where the tools can write, so it is not trusted; " +
			databaseVariable + " names another place"
		return nil, "", &notStartedError{status: Skipped, reason: reason}
	}
	w, err = s.openWorkspace(ctx, commands.OSVOffline, database)
	if err != nil {
		return nil, "", err
	}
	if _, err := os.Stat(database); err != nil {
		// osv-scanner would fail to make the folder, and would not say that a database is missing.
		database = w.inside("no-database")
	}
	w.env = append(w.env, databaseVariable+"="+filepath.Dir(database))
	return w, commands.OSVOffline, nil
}

// readOSV records the findings and gaps in what osv-scanner printed about the sources.
func (s *scan) readOSV(sources []osvSource, output []byte, end outcome) error {
	var report struct{ Results []osvResult }
	hasReport := json.Unmarshal(output, &report) == nil && (end.code <= osvFoundFlaws || end.code == osvFailed)
	if !hasReport && end.code != osvNoPackages {
		return fmt.Errorf("osv-scanner could not check: %s", end.lastErrorLine())
	}
	// osv-scanner reports packages as clean when their database is missing. If there are findings too, only its log
	// tells of that.
	log := filepath.ToSlash(end.stderr)
	databasesLoaded := true
	for line := range strings.Lines(log) {
		if strings.Contains(line, "could not load db") {
			s.addGap("", line+"; osv-scanner --offline-vulnerabilities --download-offline-databases gets it")
			databasesLoaded = false
		}
	}
	evidence := map[string][]osvPackage{}
	for _, source := range sources {
		packages, isReported := source.packagesIn(report.Results)
		file := cleanPath(source.rel)
		for _, p := range packages {
			if len(p.Groups) > 0 {
				s.Findings = append(s.Findings, p.findings(source)...)
				evidence[file] = append(evidence[file], p)
			}
		}
		if names := source.unversioned(packages); len(names) > 0 {
			const reason = "these take their versions from another pom, so they were not checked: "
			s.addGap(source.rel, reason+strings.Join(names, ", "))
		}
		wasParsed := isReported || strings.Contains(log, source.copy+" file and found ")
		if !wasParsed {
			s.addGap(source.rel, "osv-scanner could not parse it")
		} else if databasesLoaded || evidence[file] != nil {
			s.Checked++
		}
	}
	s.Evidence = evidence
	if end.code == osvFailed && s.Gaps == nil {
		return fmt.Errorf("osv-scanner could not check everything: %s", end.lastErrorLine())
	}
	return nil
}

// packagesIn returns the packages that the results list for the source, and whether any result is about it.
func (s osvSource) packagesIn(results []osvResult) (packages []osvPackage, isReported bool) {
	for _, result := range results {
		if strings.HasSuffix(filepath.ToSlash(result.Source.Path), s.copy) {
			isReported = true
			packages = append(packages, result.Packages...)
		}
	}
	return packages, isReported
}

// unversioned returns the dependencies of a pom.xml for which osv-scanner found no version.
func (s osvSource) unversioned(packages []osvPackage) []string {
	hasVersion := map[string]bool{}
	for _, p := range packages {
		hasVersion[p.Package.Name] = p.Package.Version != ""
	}
	return slices.DeleteFunc(s.mavenDependencies(), func(name string) bool { return hasVersion[name] })
}

// findings returns one finding for each flaw in the package, however many ids the flaw has.
func (p osvPackage) findings(source osvSource) []Finding {
	name := p.Package.Name
	artifact := name[strings.LastIndex(name, ":")+1:] // Maven's names are "group:artifact".
	line := lineAt(source.content, indexOfPackage(source.content, artifact))
	var findings []Finding
	for _, group := range p.Groups {
		f := p.describe(group)
		f.File = source.rel
		f.Line = line
		findings = append(findings, f)
	}
	return findings
}

// describe merges the records of one flaw into a finding, whose rule is the first of their ids in sorted order.
func (p osvPackage) describe(group osvGroup) Finding {
	name, version := p.Package.Name, p.Package.Version
	f := Finding{Subject: name + " " + version, identity: name}
	var rating string
	for _, record := range p.Vulnerabilities {
		if !slices.Contains(group.IDs, record.ID) {
			continue
		}
		if f.Rule == "" || record.ID < f.Rule {
			f.Rule = record.ID
		}
		if rating == "" {
			rating, _ = record.Database.Severity.(string)
		}
		f.Title = cmp.Or(f.Title, record.Summary)
		f.CWEs = append(f.CWEs, record.Database.CWEs...)
		if fixed := record.fixedAfter(name, version); fixed != "" {
			isMajor := majorOf(fixed) != majorOf(version)
			f.Upgrade = &Upgrade{Package: cleanText(name), Version: cleanText(fixed), Major: isMajor}
		}
	}
	f.Title = cmp.Or(f.Title, f.Rule)
	f.Severity = severityNamed(rating)
	if score, err := strconv.ParseFloat(group.Score, 64); err == nil {
		f.Severity = severityOfScore(score)
	}
	return f
}

// majorOf returns the part of a version before its first dot.
func majorOf(version string) string {
	major, _, _ := strings.Cut(version, ".")
	return major
}

// severityOfScore returns the severity that a CVSS score stands for.
func severityOfScore(score float64) string {
	switch {
	case score >= 9:
		return "critical"
	case score >= 7:
		return "high"
	case score >= 4:
		return "medium"
	case score >= 0.1:
		return "low"
	}
	return "info"
}

// fixedAfter returns the nearest later version of the named package that has the fix, or "" if there is none.
func (r osvRecord) fixedAfter(name, version string) (nearest string) {
	for _, affected := range r.Affected {
		if !strings.EqualFold(affected.Package.Name, name) {
			continue
		}
		for _, span := range affected.Ranges {
			if span.Type == "GIT" { // Its events name commits, and not versions.
				continue
			}
			for _, event := range span.Events {
				fixed := event["fixed"]
				if CompareVersions(fixed, version) > 0 && (nearest == "" || CompareVersions(fixed, nearest) < 0) {
					nearest = fixed
				}
			}
		}
	}
	return nearest
}
