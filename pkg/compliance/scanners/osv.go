package scanners

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const requirements, databaseVariable = "requirements.txt", "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY"

var (
	otherJSLockfiles = []string{"yarn.lock", "pnpm-lock.yaml", "bun.lock"}
	osvFiles         = append(strings.Fields(`go.mod Cargo.lock Gemfile.lock composer.lock Pipfile.lock poetry.lock pdm.lock uv.lock pom.xml gradle.lockfile
		buildscript-gradle.lockfile packages.lock.json packages.config pubspec.lock mix.lock renv.lock conan.lock`), otherJSLockfiles...)
	// unlocked gives, for a manifest, a sign that it has dependencies and the files that pin them.
	unlocked = map[string][]string{
		"Cargo.toml": {"dependencies", "Cargo.lock"}, "Gemfile": {"gem ", "Gemfile.lock"}, "composer.json": {`"require`, "composer.lock"},
		"Pipfile": {"packages]", "Pipfile.lock"}, "pyproject.toml": {"dependencies", "poetry.lock", "pdm.lock", "uv.lock", requirements},
		"build.gradle": {"dependencies", "gradle.lockfile"}, "build.gradle.kts": {"dependencies", "gradle.lockfile"},
		".csproj": {"PackageReference", "packages.lock.json"}, "pubspec.yaml": {"dependencies", "pubspec.lock"}, "mix.exs": {"deps", "mix.lock"},
	}
	pinned = text.LazyPattern(`^[\w.-]+\s*(?:\[[\w.,\s-]*\])?\s*===?\s*[\w.!+-]+\s*(?:[;\\#].*|--hash.*)?$`)
)

// osvName gives the name under which osv-scanner knows a file, if it does.
func osvName(rel string) string {
	name := path.Base(rel)
	if lower := strings.ToLower(rel); strings.HasSuffix(lower, ".txt") && strings.Contains(path.Base(lower)+path.Base(path.Dir(lower)), "requirements") {
		return requirements
	} else if slices.Contains(osvFiles, name) {
		return name
	}
	return ""
}

// onlyPinned blanks every other line. osv-scanner would pass over some in silence, and read any file that one names.
func (s *scan) onlyPinned(rel, content string) string {
	lines, loose := strings.Split(content, "\n"), []string{}
	for i, line := range lines {
		line, lines[i] = strings.TrimSpace(line), ""
		words := strings.Fields(line)
		switch {
		case pinned().MatchString(line):
			lines[i] = strings.TrimSpace(line[:strings.IndexAny(line+";", `;\#`)])
		case line == "", line[0] == '#', strings.HasPrefix(line, "--") && !strings.HasPrefix(line, "--requirement") && !strings.HasPrefix(line, "--editable"):
		case slices.Contains([]string{"-i", "-f", "-c"}, words[0]), line == "-e .":
		case len(words) > 1 && (words[0] == "-r" || words[0] == "--requirement") && osvName(path.Join(path.Dir(rel), words[1])) == requirements:
		default:
			loose = append(loose, strconv.Itoa(i+1))
		}
	}
	if len(loose) > 0 {
		s.gap(rel, "only a name==version can be checked, which leaves out line "+strings.Join(loose, ", "))
	}
	return strings.Join(lines, "\n")
}

type osvSource struct{ rel, copy, content string }

func (s *scan) osvSources() (sources []osvSource) {
	for _, f := range s.tree.files {
		name, locks := osvName(f.rel), unlocked[path.Base(f.rel)]
		if locks == nil {
			locks = unlocked[path.Ext(f.rel)]
		}
		if name == "" && locks == nil {
			continue
		}
		switch content, err := s.tree.text(f.rel); {
		case err != nil:
			s.gap(f.rel, err)
		case name == requirements:
			sources = append(sources, osvSource{f.rel, fmt.Sprintf("/%d/%s", len(sources), name), s.onlyPinned(f.rel, content)})
		case name != "":
			sources = append(sources, osvSource{f.rel, fmt.Sprintf("/%d/%s", len(sources), name), content})
		case strings.Contains(content, locks[0]) && s.tree.above(f.rel, locks[1:]...) == "":
			s.gap(f.rel, "it has dependencies, and there is no "+strings.Join(locks[1:], " or "))
		}
	}
	return sources
}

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
	command, folders := policy.OSV, []string{}
	if s.Offline {
		usual, _ := os.UserCacheDir()
		database := filepath.Join(cmp.Or(s.outside.Variable(databaseVariable), usual), "osv-scanner")
		if s.policy.CheckWrite(filepath.Join(policy.RealPath(database), "all.zip"), false) == nil {
			return &unrun{Skipped, "its offline database is where the tools can write, so it is not trusted; " + databaseVariable + " names another place"}
		}
		command, folders = policy.OSVOffline, []string{database}
	}
	y, err := s.openYard(ctx, command, folders...)
	if err != nil {
		return err
	}
	defer y.close()
	for _, database := range folders {
		y.env = append(y.env, databaseVariable+"="+filepath.Dir(database))
	}
	for _, source := range sources {
		if err := y.put("files"+source.copy, source.content); err != nil {
			return err
		}
	}
	y.askVersion(ctx, policy.OSVVersion)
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
	if err := json.Unmarshal(output, &report); end.code != noPackages && (err != nil || end.code > findings && end.code != failure) {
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
		isChecked := strings.Contains(log, source.copy+" file and found 0 packages")
		for _, result := range report.Results {
			if strings.HasSuffix(filepath.ToSlash(result.Source.Path), source.copy) {
				isChecked = true
				for _, p := range result.Packages {
					if len(p.Groups) > 0 {
						s.Findings, evidence[tidyPath(source.rel)] = append(s.Findings, p.findings(source)...), append(evidence[tidyPath(source.rel)], p)
					}
				}
			}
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
	line := lineOf(strings.ToLower(source.content), strings.ToLower(name))
	for _, group := range p.Groups {
		f := Finding{File: source.rel, Line: line, Subject: name + " " + version, identity: name}
		for _, record := range p.Vulnerabilities {
			if !slices.Contains(group.IDs, record.ID) {
				continue
			}
			rated, _ := record.Database.Severity.(string)
			f.Rule, f.Title, f.Severity = min(cmp.Or(f.Rule, record.ID), record.ID), cmp.Or(f.Title, record.Summary), cmp.Or(f.Severity, rated)
			f.CWEs = append(f.CWEs, record.Database.CWEs...)
			if fixed := record.fixedAfter(name, version); fixed != "" {
				f.Upgrade = &Upgrade{tidy(name), tidy(fixed), strings.Split(fixed, ".")[0] != strings.Split(version, ".")[0]}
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
				if span.Type != "GIT" && strings.EqualFold(affected.Package.Name, name) && CompareVersions(fixed, version) > 0 && (nearest == "" || CompareVersions(fixed, nearest) < 0) {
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
	return slices.CompareFunc(numbers(a), numbers(b), func(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) })
}
