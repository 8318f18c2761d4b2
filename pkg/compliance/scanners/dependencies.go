package scanners

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/advisories"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A Component is one version of a package that a lockfile lists.
type Component struct {
	Name, Version, PURL, File string
}

// A flawedPackage is the evidence for a package's findings.
type flawedPackage struct {
	Ecosystem string            `json:"ecosystem"`
	Name      string            `json:"name"`
	Version   string            `json:"version"`
	Flaws     []advisories.Flaw `json:"flaws"`

	line int
}

// dependencies lists the packages in the tree's lockfiles, and matches them against the advisories on this machine.
func (s *scan) dependencies(ctx context.Context) error {
	s.checkNpmProjects()
	sources := s.lockfiles()
	if sources == nil {
		return nil
	}
	if err := s.listPackages(ctx, sources); err != nil {
		return err
	}
	matchers := s.matchers(ctx, sources)
	evidence := map[string][]flawedPackage{}
	for _, source := range sources {
		if flawed := s.checkLockfile(source, matchers); flawed != nil {
			s.Findings = append(s.Findings, source.findings(flawed)...)
			evidence[cleanPath(source.rel)] = flawed
		}
	}
	s.Evidence = evidence
	return ctx.Err()
}

// listPackages has drawbridge-finder fill in the inventory of each source.
func (s *scan) listPackages(ctx context.Context, sources []*lockfile) error {
	program, err := sandbox.FindHelper(s.policy, catalog.Finder)
	if err != nil {
		return &notStartedError{status: Missing, reason: err.Error()}
	}
	var listed wire.Listed
	input, ended, err := s.startFinder(ctx, []string{program, wire.ListPackages}, func(output io.Reader) error {
		return gob.NewDecoder(output).Decode(&listed)
	})
	if err != nil {
		return err
	}
	files := make([]wire.Lockfile, len(sources))
	for i, source := range sources {
		files[i] = source.Lockfile
	}
	sendErr := errors.Join(gob.NewEncoder(input).Encode(files), input.Close())
	if err := cmp.Or(<-ended, sendErr); err != nil {
		return err
	}
	s.Version = listed.Version
	for i, inventory := range listed.Inventories {
		sources[i].Inventory = inventory
	}
	return nil
}

// matchers returns one for each ecosystem of the sources that has a database, and records a gap for the others.
func (s *scan) matchers(ctx context.Context, sources []*lockfile) map[string]advisories.Matcher {
	names := map[string][]string{}
	for _, source := range sources {
		for _, p := range source.Packages {
			if isFromRegistry(p) {
				names[p.Ecosystem] = append(names[p.Ecosystem], p.Name)
			}
		}
	}
	matchers := map[string]advisories.Matcher{}
	for _, ecosystem := range slices.Sorted(maps.Keys(names)) {
		if m, isUsable := s.matcher(ctx, ecosystem, names[ecosystem]); isUsable {
			matchers[ecosystem] = m
			s.Databases = append(s.Databases, m.Database)
		}
	}
	return matchers
}

func isFromRegistry(p wire.Package) bool {
	return p.Version != "" && slices.Contains(advisories.Ecosystems, p.Ecosystem)
}

// checkLockfile returns the packages of a source that have flaws. It records what passed, and what was not checked.
func (s *scan) checkLockfile(source *lockfile, matchers map[string]advisories.Matcher) (flawed []flawedPackage) {
	if source.IsBroken {
		s.addGap(source.rel, "osv-scalibr could not parse it")
		return nil
	}
	if names := source.unversioned(); len(names) > 0 {
		const reason = "these take their versions from another pom, so they were not checked: "
		s.addGap(source.rel, reason+strings.Join(names, ", "))
	}
	file, sound, isChecked := cleanPath(source.rel), 0, true
	for _, p := range source.distinctPackages() {
		s.Components = append(s.Components, Component{Name: p.Name, Version: p.Version, PURL: p.PURL, File: file})
		m, hasDatabase := matchers[p.Ecosystem]
		if !isFromRegistry(p) {
			s.Unregistered++
			continue
		}
		if !hasDatabase {
			isChecked = false
			continue
		}
		switch flaws, err := m.Flaws(p.Name, p.Version); {
		case err != nil:
			s.addGap(source.rel, fmt.Sprintf("%s has the version %q, which cannot be compared", p.Name, p.Version))
		case flaws != nil:
			flawed = append(flawed, flawedPackage{p.Ecosystem, cleanText(p.Name), cleanText(p.Version), flaws, p.Line})
		default:
			sound++
		}
	}
	if isChecked {
		s.Checked++
	}
	if sound > 0 {
		s.addPass("advisories", "No known flaw is in the version", file+": "+reply.Count(sound, "package"), sound)
	}
	return flawed
}

// distinctPackages returns each version of each package once, in the order by which findings are numbered.
func (l *lockfile) distinctPackages() []wire.Package {
	packages := slices.Clone(l.Packages)
	for i, p := range packages {
		if p.Ecosystem == "PyPI" {
			packages[i].Name = advisories.Key(p.Ecosystem, p.Name)
		}
		// The line "go 1.24" allows every patch of that release, so only what the last one has counts.
		if p.Ecosystem == "Go" && p.Name == "stdlib" && strings.Count(p.Version, ".") == 1 {
			packages[i].Version += ".99"
		}
	}
	compare := func(a, b wire.Package) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version))
	}
	slices.SortFunc(packages, func(a, b wire.Package) int { return cmp.Or(compare(a, b), a.Line-b.Line) })
	return slices.CompactFunc(packages, func(a, b wire.Package) bool { return compare(a, b) == 0 })
}

// findings returns one for each flaw of each package. In npm's own lockfiles, the versions of a package share it.
func (l *lockfile) findings(flawed []flawedPackage) (findings []Finding) {
	isNpm := IsNpmLockfile(l.rel)
	lines, indexes := map[string]int{}, map[string]int{}
	for _, p := range flawed {
		if lines[p.Name] == 0 { // All versions get one line, so that their numbers do not depend on the lines.
			lines[p.Name] = l.lineOf(p)
		}
		for _, flaw := range p.Flaws {
			f := p.finding(flaw)
			f.File, f.Line, f.idScanner = l.rel, lines[p.Name], FormerOSV
			if isNpm {
				f.idScanner = FormerNpmAudit
			}
			key := p.Name + " " + f.Rule
			if i, isKnown := indexes[key]; isKnown && isNpm {
				findings[i].Subject += " " + p.Version
				findings[i].Upgrade = laterUpgrade(findings[i].Upgrade, f.Upgrade)
				continue
			}
			indexes[key] = len(findings)
			findings = append(findings, f)
		}
	}
	return findings
}

func (l *lockfile) lineOf(p flawedPackage) int {
	if p.line > 0 {
		return p.line
	}
	artifact := p.Name[strings.LastIndex(p.Name, ":")+1:] // Maven's names are "group:artifact".
	return lineAt(l.Content, indexOfPackage(l.Content, artifact))
}

// laterUpgrade returns the upgrade that closes a flaw in two versions of a package, or nil if either has none.
func laterUpgrade(a, b *Upgrade) *Upgrade {
	if a == nil || b == nil {
		return nil
	}
	if CompareVersions(a.Version, b.Version) < 0 {
		return b
	}
	return a
}

// finding describes a flaw of the package. Its rule is the first of the flaw's ids.
func (p flawedPackage) finding(flaw advisories.Flaw) Finding {
	f := Finding{
		Rule:     flaw.IDs[0],
		Title:    cmp.Or(flaw.Summary, flaw.IDs[0]),
		Subject:  p.Name + " " + p.Version,
		Severity: severityNamed(flaw.Rating),
		CWEs:     flaw.CWEs,
		Aliases:  flaw.Names()[1:],
		identity: p.Name,
	}
	if flaw.Score > 0 {
		f.Severity = severityOfScore(flaw.Score)
	}
	if slices.ContainsFunc(flaw.IDs, func(id string) bool { return strings.HasPrefix(id, "MAL-") }) {
		f.Severity = "critical" // Reports of malicious packages have no rating.
	}
	if flaw.FixedIn != "" {
		f.Upgrade = &Upgrade{
			Package: p.Name,
			Version: cleanText(flaw.FixedIn),
			Major:   majorOf(flaw.FixedIn) != majorOf(p.Version),
		}
	}
	return f
}

// majorOf returns the part of a version before its first dot.
func majorOf(version string) string {
	major, _, _ := strings.Cut(strings.TrimPrefix(version, "v"), ".")
	return major
}
