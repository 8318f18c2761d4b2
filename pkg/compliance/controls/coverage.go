package controls

import (
	"math"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// Coverage says how far the scanners reach, and not how much is compliant. Its figures are percentages of all controls.
type Coverage struct {
	// WithFindings counts the controls that have findings.
	WithFindings float64 `json:"coveragePct"`
	// Potential counts those that the scanners which ran can reach, and Full those that all scanners together can.
	Potential float64   `json:"coveragePctPotential"`
	Full      float64   `json:"coveragePctFull"`
	Controls  []Control `json:"controls,omitempty"`
}

// Cover returns the state of every control after a scan. The caller leaves waived findings out.
func (m Mapper) Cover(findings []scanners.Finding, statuses []scanners.Status) Coverage {
	findingCounts := map[*Topic]int{}
	for _, f := range findings {
		findingCounts[m.Topic(f)]++
	}
	scannedKinds := map[string]bool{}
	for _, status := range statuses {
		if status.Ran() {
			scannedKinds[Kinds[status.Scanner]] = true
		}
	}
	var controls []Control
	inState := map[string]int{}
	for _, control := range allControls() {
		control.assess(findingCounts, scannedKinds)
		controls = append(controls, control)
		inState[control.State]++
	}
	percent := func(n int) float64 { return math.Round(100 * float64(n) / float64(len(controls))) }
	return Coverage{
		WithFindings: percent(inState[PossibleGap]),
		Potential:    percent(inState[PossibleGap] + inState[NoFindings]),
		Full:         percent(len(controls) - inState[OutOfReach]),
		Controls:     controls,
	}
}

// assess sets the control's state, count and reasons, from the topics that bear on it.
func (c *Control) assess(findingCounts map[*Topic]int, scannedKinds map[string]bool) {
	isInReach, wasScanned := false, false
	for _, kind := range []string{Secret, Vulnerability, Infrastructure} {
		for _, topic := range topicsByKind()[kind] {
			reason, bearsOnIt := topic.Controls[c.ID]
			if !bearsOnIt {
				continue
			}
			isInReach = true
			wasScanned = wasScanned || scannedKinds[kind]
			if count := findingCounts[topic]; count > 0 {
				c.Findings += count
				c.Reasons = append(c.Reasons, topic.Name+": "+reason)
			}
		}
	}
	switch {
	case c.Findings > 0:
		c.State = PossibleGap
	case wasScanned:
		c.State = NoFindings
	case isInReach:
		c.State = NotScanned
	default:
		c.State = OutOfReach
	}
}
