package controls

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// A Control is one SOC 2 criterion, and how a scan bears on it.
type Control struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	State string `json:"state"`
	// Findings counts those that stand, and Accepted those whose risk the person has accepted.
	Findings int `json:"findings"`
	Accepted int `json:"accepted,omitzero"`
	// Reasons say why its findings point to it, or why it is not assessed.
	Reasons []string `json:"reasons,omitempty"`
	Checks  []Check  `json:"checks,omitempty"`
	// History has the stretches in which it failed, oldest first.
	History []Failure `json:"history,omitempty"`

	// isUnsettled says that something which could fail it was not checked.
	isUnsettled bool
}

// The states of a control. None of them says that the control is met.
const (
	// Failing says that a finding bears on it, even if its risk is accepted.
	Failing = "failing"
	// Passing says that checks which bear on it have passed on real resources, and that none is missing.
	Passing     = "passing its checks"
	NotAssessed = "not assessed"
)

// A Check is a scanner's rule that bears on a control, with how it went.
type Check struct {
	Scanner string `json:"scanner"`
	Rule    string `json:"rule"`
	Title   string `json:"title"`
	Passed  int    `json:"passed"`
	Failed  int    `json:"failed"`
	// PassedOn and FailedOn name the first few resources. The evidence and the findings have all.
	PassedOn []string `json:"passedOn,omitempty"`
	FailedOn []string `json:"failedOn,omitempty"`
}

const maxResources = 5

// Coverage says how far the scanners reach, and not how much is compliant. Its figures are percentages of all controls.
type Coverage struct {
	// WithFindings counts the controls that fail.
	WithFindings float64 `json:"coveragePct"`
	// Potential counts those that fail or pass, and Full those on which some rule of some scanner bears.
	Potential float64   `json:"coveragePctPotential"`
	Full      float64   `json:"coveragePctFull"`
	Controls  []Control `json:"controls,omitempty"`
}

// Count returns how many of the controls are in a state.
func (c Coverage) Count(state string) (n int) {
	for _, control := range c.Controls {
		if control.State == state {
			n++
		}
	}
	return n
}

// Cover returns the state of every control after a scan. notRechecked are earlier findings where it did not look.
func (m Mapper) Cover(findings, notRechecked []scanners.Finding, results []*scanners.Result) Coverage {
	all := evidence{
		findings:  map[*Topic][]scanners.Finding{},
		passes:    map[*Topic][]Check{},
		unsettled: map[*Topic]string{},
	}
	for _, f := range findings {
		if f.Waiver == "" || f.Accepted != nil {
			all.findings[m.Topic(f)] = append(all.findings[m.Topic(f)], f)
		}
	}
	for _, f := range notRechecked {
		if f.Waiver == "" || f.Accepted != nil {
			all.unsettled[m.Topic(f)] = "An earlier finding was not checked again."
		}
	}
	for _, result := range results {
		all.addResult(m, result)
	}
	coverage, inReach := Coverage{Controls: slices.Clone(allControls())}, 0
	for i := range coverage.Controls {
		if coverage.Controls[i].assess(all) {
			inReach++
		}
	}
	percent := func(n int) float64 { return math.Round(100 * float64(n) / float64(len(coverage.Controls))) }
	coverage.WithFindings = percent(coverage.Count(Failing))
	coverage.Potential = percent(coverage.Count(Failing) + coverage.Count(Passing))
	coverage.Full = percent(inReach)
	return coverage
}

// The evidence of a scan is by topic. unsettled says why something of a topic may have been missed.
type evidence struct {
	findings  map[*Topic][]scanners.Finding
	passes    map[*Topic][]Check
	unsettled map[*Topic]string
}

func (e evidence) addResult(m Mapper, result *scanners.Result) {
	if result.LeftUnchecked() {
		for _, topic := range topicsByKind()[cmp.Or(scanners.KindOf(result.Scanner), scanners.Code)] {
			e.unsettled[topic] = "Not everything was checked by " + result.Scanner + "."
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(result.Passes)) {
		pass := result.Passes[rule]
		topic := m.Topic(scanners.Finding{Scanner: result.Scanner, Rule: rule, Title: pass.Title})
		e.passes[topic] = append(e.passes[topic], Check{
			Scanner: result.Scanner, Rule: rule, Title: pass.Title,
			Passed: pass.Count, PassedOn: pass.Resources[:min(len(pass.Resources), maxResources)],
		})
	}
}

// assess sets the control's state from the topics that bear on it, and reports whether there are any.
func (c *Control) assess(e evidence) (isInReach bool) {
	whyUnsettled := ""
	for _, kind := range []string{scanners.Secret, scanners.Vulnerability, scanners.Infrastructure, scanners.Code} {
		for _, topic := range topicsByKind()[kind] {
			reason, bearsOnIt := topic.Controls[c.ID]
			if !bearsOnIt {
				continue
			}
			isInReach, whyUnsettled = true, cmp.Or(whyUnsettled, e.unsettled[topic])
			c.addChecks(e.passes[topic], e.findings[topic])
			if e.findings[topic] != nil {
				c.Reasons = append(c.Reasons, topic.Name+": "+reason)
			}
		}
	}
	slices.SortStableFunc(c.Checks, func(a, b Check) int { return b.Failed - a.Failed })
	c.isUnsettled = whyUnsettled != ""
	switch {
	case c.Reasons != nil:
		c.State = Failing
	case !isInReach:
		c.State, c.Reasons = NotAssessed, []string{"No scan of a repository bears on it."}
	case c.isUnsettled || c.Checks == nil:
		c.State, c.Reasons = NotAssessed, []string{cmp.Or(whyUnsettled, "No check had anything to look at.")}
	default:
		c.State = Passing
	}
	return isInReach
}

// addChecks adds those of one topic.
func (c *Control) addChecks(passes []Check, findings []scanners.Finding) {
	indexes := map[string]int{}
	for _, check := range passes {
		indexes[check.Scanner+" "+check.Rule] = len(c.Checks)
		c.Checks = append(c.Checks, check)
	}
	for _, f := range findings {
		i, isKnown := indexes[f.Scanner+" "+f.Rule]
		if !isKnown {
			i, indexes[f.Scanner+" "+f.Rule] = len(c.Checks), len(c.Checks)
			c.Checks = append(c.Checks, Check{Scanner: f.Scanner, Rule: f.Rule, Title: f.Title})
		}
		if c.Checks[i].Failed++; c.Checks[i].Failed <= maxResources {
			c.Checks[i].FailedOn = append(c.Checks[i].FailedOn, strings.TrimPrefix(f.Subject+" in "+f.File, " in "))
		}
		if f.Accepted != nil {
			c.Accepted++
		} else {
			c.Findings++
		}
	}
}
