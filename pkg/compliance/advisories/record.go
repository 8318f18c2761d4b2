package advisories

import (
	"slices"
	"strings"

	cvss20 "github.com/pandatix/go-cvss/20"
	cvss30 "github.com/pandatix/go-cvss/30"
	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"
)

// A record is an advisory in the OSV format.
type record struct {
	ID, Summary, Withdrawn string
	Aliases                []string
	Severity               []struct{ Score string }
	Affected               []struct {
		Package  struct{ Ecosystem, Name string }
		Severity []struct{ Score string }
		Versions []string
		Ranges   []struct {
			Type   string
			Events []event
		}
	}
	Database struct {
		Severity string
		CWEs     []string `json:"cwe_ids"`
	} `json:"database_specific"`
}

// An event is a version at which a flaw comes or goes. One of its fields is set.
type event struct {
	Introduced   string `json:"introduced,omitempty"`
	Fixed        string `json:"fixed,omitempty"`
	LastAffected string `json:"last_affected,omitempty"`
}

// An advisory is what a record says of one package.
type advisory struct {
	ID      string   `json:"id"`
	Aliases []string `json:"aliases,omitempty"`
	Summary string   `json:"summary,omitempty"`
	// Rating is a word such as HIGH. Score is the highest CVSS score, or 0 if there is none.
	Rating   string    `json:"rating,omitempty"`
	Score    float64   `json:"score,omitempty"`
	CWEs     []string  `json:"cwes,omitempty"`
	Versions []string  `json:"versions,omitempty"`
	Ranges   [][]event `json:"ranges,omitempty"`
}

// advisories returns what the record says of each package of an ecosystem, by its Key.
func (r record) advisories(ecosystem string) map[string]*advisory {
	byKey := map[string]*advisory{}
	for _, affected := range r.Affected {
		key := Key(ecosystem, affected.Package.Name)
		if affected.Package.Ecosystem != ecosystem || r.Withdrawn != "" || strings.ContainsAny(key, "\t\n") {
			continue
		}
		a := byKey[key]
		if a == nil {
			a = &advisory{
				ID:      r.ID,
				Aliases: r.Aliases,
				Summary: r.Summary,
				Rating:  r.Database.Severity,
				CWEs:    r.Database.CWEs,
			}
			byKey[key] = a
		}
		for _, severity := range slices.Concat(r.Severity, affected.Severity) {
			a.Score = max(a.Score, scoreOf(severity.Score))
		}
		a.Versions = append(a.Versions, affected.Versions...)
		for _, span := range affected.Ranges {
			if span.Type != "GIT" { // Its events name commits, and not versions.
				a.Ranges = append(a.Ranges, slices.DeleteFunc(span.Events, func(e event) bool { return e == event{} }))
			}
		}
	}
	return byKey
}

// scoreOf returns the score for a CVSS vector of any version, or 0.
func scoreOf(vector string) float64 {
	if parsed, err := cvss31.ParseVector(vector); err == nil {
		return parsed.BaseScore()
	}
	if parsed, err := cvss40.ParseVector(vector); err == nil {
		return parsed.Score()
	}
	if parsed, err := cvss30.ParseVector(vector); err == nil {
		return parsed.BaseScore()
	}
	if parsed, err := cvss20.ParseVector(vector); err == nil {
		return parsed.BaseScore()
	}
	return 0
}
