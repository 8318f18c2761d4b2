package advisories

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/osv-scalibr/semantic"
)

// A Flaw is one fault in a package, however many advisories describe it.
type Flaw struct {
	// IDs are those of its advisories, sorted. Aliases are its other names, such as its CVE number.
	IDs     []string `json:"ids"`
	Aliases []string `json:"aliases,omitempty"`
	Summary string   `json:"summary"`
	// Rating is a word such as HIGH. Score is the highest CVSS score. Either may be missing.
	Rating string   `json:"rating,omitempty"`
	Score  float64  `json:"score,omitempty"`
	CWEs   []string `json:"cwes,omitempty"`
	// FixedIn is the nearest later version that no longer has it, if there is one.
	FixedIn string `json:"fixedIn,omitempty"`
}

// A Matcher knows the advisories on some packages of one ecosystem.
type Matcher struct {
	Database
	byKey map[string][]advisory
}

// Matcher returns the Matcher for the packages with some names.
func (s Store) Matcher(ecosystem string, names []string) (m Matcher, err error) {
	keys := map[string]bool{}
	for _, name := range names {
		keys[Key(ecosystem, name)] = true
	}
	m.Database, m.byKey, err = s.read(ecosystem, keys)
	return m, err
}

// Flaws returns those of one version of a package. It fails if the version has to be compared, and is not of the
// ecosystem's form.
func (m Matcher) Flaws(name, version string) (flaws []Flaw, err error) {
	known := m.byKey[Key(m.Ecosystem, name)]
	if known == nil {
		return nil, nil
	}
	if _, err := semantic.Parse(version, m.Ecosystem); err != nil {
		return nil, err
	}
	for _, a := range known {
		isAffected, fixedIn := m.judge(a, version)
		if !isAffected {
			continue
		}
		flaw := Flaw{
			IDs: []string{a.ID}, Aliases: a.Aliases, Summary: a.Summary,
			Rating: a.Rating, Score: a.Score, CWEs: a.CWEs, FixedIn: fixedIn,
		}
		flaws = slices.DeleteFunc(flaws, func(other Flaw) bool {
			isSame := other.sharesNameWith(flaw)
			if isSame {
				flaw = m.merge(other, flaw)
			}
			return isSame
		})
		flaws = append(flaws, flaw)
	}
	return flaws, nil
}

// judge reports whether an advisory covers a version, by the algorithm in OSV's schema, and which version fixes it.
func (m Matcher) judge(a advisory, version string) (isAffected bool, fixedIn string) {
	bare := strings.TrimPrefix(version, "v")
	isAffected = slices.ContainsFunc(
		a.Versions,
		func(listed string) bool { return strings.TrimPrefix(listed, "v") == bare },
	)
	for _, events := range a.Ranges {
		slices.SortStableFunc(events, func(x, y event) int { return m.compare(x.version(), y.version()) })
		isInRange, nextFix := false, ""
		for _, e := range events {
			switch order := m.compare(version, e.version()); {
			case e.Introduced != "" && order >= 0:
				isInRange = true
			case e.Fixed != "" && order >= 0, e.LastAffected != "" && order > 0:
				isInRange = false
			case e.Fixed != "":
				nextFix = cmp.Or(nextFix, e.Fixed)
			}
		}
		if isInRange {
			isAffected, fixedIn = true, m.later(fixedIn, nextFix)
		}
	}
	return isAffected, fixedIn
}

func (e event) version() string { return cmp.Or(e.Introduced, e.Fixed, e.LastAffected) }

// compare orders two versions by the ecosystem's rules. "0" comes before all others, and so does "".
func (m Matcher) compare(a, b string) int {
	isFirst := func(version string) bool { return version == "0" || version == "" }
	switch {
	case a == b:
		return 0
	case isFirst(a):
		return -1
	case isFirst(b):
		return 1
	}
	parsed, err := semantic.Parse(a, m.Ecosystem)
	if err != nil {
		return 0
	}
	order, _ := parsed.CompareStr(b) // An advisory's version that has no order counts as equal, as in osv-scanner.
	return order
}

func (m Matcher) later(a, b string) string {
	if m.compare(a, b) < 0 {
		return b
	}
	return a
}

// Names returns the flaw's ids and aliases.
func (f Flaw) Names() []string { return slices.Concat(f.IDs, f.Aliases) }

func (f Flaw) sharesNameWith(other Flaw) bool {
	names := f.Names()
	return slices.ContainsFunc(other.Names(), func(name string) bool { return slices.Contains(names, name) })
}

// merge returns two descriptions of a flaw as one, with the words of the one whose id comes first.
func (m Matcher) merge(a, b Flaw) Flaw {
	if b.IDs[0] < a.IDs[0] {
		a, b = b, a
	}
	union := func(x, y []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(x, y)))) }
	return Flaw{
		IDs:     union(a.IDs, b.IDs),
		Aliases: union(a.Aliases, b.Aliases),
		Summary: cmp.Or(a.Summary, b.Summary),
		Rating:  cmp.Or(a.Rating, b.Rating),
		Score:   max(a.Score, b.Score),
		CWEs:    union(a.CWEs, b.CWEs),
		FixedIn: m.later(a.FixedIn, b.FixedIn),
	}
}
