// Package controls maps findings to SOC 2 controls, by the rules in topics.yaml.
package controls

import (
	_ "embed"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// The kinds of finding.
const (
	Secret         = "secret"
	Vulnerability  = "vulnerability"
	Infrastructure = "infrastructure"
)

// Kinds gives what each scanner finds.
var Kinds = map[string]string{
	scanners.Gitleaks: Secret,
	scanners.NpmAudit: Vulnerability,
	scanners.OSV:      Vulnerability,
	scanners.Checkov:  Infrastructure,
}

// A Topic is a family of rules.
type Topic struct {
	Name, Match, Severity, Fix string
	Rules                      []string
	Effort                     int
	// Controls gives the reason for each.
	Controls map[string]string

	pattern func() *regexp.Regexp
}

// A Control is one criterion, and how a scan bears on it.
type Control struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	State    string `json:"state"`
	Findings int    `json:"findings"`
	// Reasons say why its findings point to it.
	Reasons []string `json:"reasons,omitempty"`
}

// The states of a control. None says that it is met.
const (
	PossibleGap = "possible gap"
	NoFindings  = "no findings"
	NotScanned  = "not scanned"
	OutOfReach  = "out of reach"
)

var (
	//go:embed soc2.yaml
	controlsFile []byte
	//go:embed topics.yaml
	topicsFile []byte

	all    = sync.OnceValue(func() []Control { return parse[[]Control](controlsFile) })
	topics = sync.OnceValue(func() map[string][]*Topic {
		byKind := parse[map[string][]*Topic](topicsFile)
		for _, topic := range slices.Concat(slices.Collect(maps.Values(byKind))...) {
			topic.pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + topic.Match) })
		}
		return byKind
	})
)

func parse[T any](data []byte) (value T) {
	if err := yaml.Unmarshal(data, &value); err != nil {
		panic(err)
	}
	return value
}

// A Mapper remembers each rule's topic.
type Mapper map[string]*Topic

// Topic gives a finding's.
func (m Mapper) Topic(f scanners.Finding) *Topic {
	described := f.Rule + " " + f.Title + " " + strings.Join(f.CWEs, " ")
	key := f.Scanner + " " + described
	if m[key] == nil {
		choices := topics()[Kinds[f.Scanner]]
		i := slices.IndexFunc(choices, func(t *Topic) bool { return slices.Contains(t.Rules, f.Rule) })
		if i < 0 {
			i = slices.IndexFunc(
				choices[:len(choices)-1],
				func(t *Topic) bool { return t.Match != "" && t.pattern().MatchString(described) },
			)
		}
		m[key] = choices[(i+len(choices))%len(choices)]
	}
	return m[key]
}

// Apply gives a finding its controls, and a severity if it has none.
func (m Mapper) Apply(f *scanners.Finding) {
	topic := m.Topic(*f)
	if f.Severity == "" {
		f.Severity = topic.Severity
	}
	f.Controls = slices.Sorted(maps.Keys(topic.Controls))
}

// Coverage is how far the scanners reach, and not how much is compliant.
type Coverage struct {
	WithFindings float64   `json:"coveragePct"`
	Potential    float64   `json:"coveragePctPotential"`
	Full         float64   `json:"coveragePctFull"`
	Controls     []Control `json:"controls,omitempty"`
}

// Cover takes the findings that are not waived.
func (m Mapper) Cover(findings []scanners.Finding, statuses []scanners.Status) (c Coverage) {
	counts := map[*Topic]int{}
	for _, f := range findings {
		counts[m.Topic(f)]++
	}
	states := map[string]int{}
	for _, control := range all() {
		control.State = OutOfReach
		for _, kind := range []string{Secret, Vulnerability, Infrastructure} {
			ran := slices.ContainsFunc(
				statuses,
				func(s scanners.Status) bool { return s.Ran() && Kinds[s.Scanner] == kind },
			)
			for _, topic := range topics()[kind] {
				switch reason, reaches := topic.Controls[control.ID]; {
				case !reaches:
				case counts[topic] > 0:
					control.State, control.Findings = PossibleGap, control.Findings+counts[topic]
					control.Reasons = append(control.Reasons, topic.Name+": "+reason)
				case ran && control.State != PossibleGap:
					control.State = NoFindings
				case control.State == OutOfReach:
					control.State = NotScanned
				}
			}
		}
		states[control.State]++
		c.Controls = append(c.Controls, control)
	}
	percent := func(n int) float64 { return math.Round(100 * float64(n) / float64(len(all()))) }
	c.WithFindings, c.Potential, c.Full = percent(
		states[PossibleGap],
	), percent(
		states[PossibleGap]+states[NoFindings],
	), percent(
		len(all())-states[OutOfReach],
	)
	return c
}
