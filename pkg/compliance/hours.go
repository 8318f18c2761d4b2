package compliance

import (
	"errors"
	"math"
	"strconv"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Hours are the estimates of how long a person would take to find and document one finding of each kind.
type Hours struct {
	Secret         float64 `json:"secret"`
	Vulnerability  float64 `json:"vulnerability"`
	Infrastructure float64 `json:"infrastructure"`
}

var (
	hoursPerSecret         = policy.Declare("hoursPerSecret", parseHours)
	hoursPerVulnerability  = policy.Declare("hoursPerVulnerability", parseHours)
	hoursPerInfrastructure = policy.Declare("hoursPerInfrastructure", parseHours)
)

// hoursIn returns the estimates in the person's settings.
func hoursIn(s policy.Settings) Hours {
	return Hours{
		Secret:         hoursPerSecret.In(s),
		Vulnerability:  hoursPerVulnerability.In(s),
		Infrastructure: hoursPerInfrastructure.In(s),
	}
}

// parseHours reads the value of one of the settings above.
func parseHours(value any) (float64, error) {
	hours, err := strconv.ParseFloat(policy.Unquoted(value), 64)
	inRange := hours >= 0 && hours <= 1000 // This is false for NaN too.
	if err != nil || !inRange {
		return 0, errors.New("give hours from 0 to 1000, with a decimal point, as in 0.75")
	}
	return hours, nil
}

// ROI is an estimate of the hours that finding and writing up a run's findings by hand would take.
type ROI struct {
	Conservative float64 `json:"hoursSavedConservative"`
	Likely       float64 `json:"hoursSavedLikely"`
	Each         Hours   `json:"hoursPerFinding"`
}

// estimate adds up the hours for the findings.
func (h Hours) estimate(findings []scanners.Finding) ROI {
	const likelyFactor = 1.8
	byKind := map[string]float64{
		scanners.Secret:         h.Secret,
		scanners.Vulnerability:  h.Vulnerability,
		scanners.Infrastructure: h.Infrastructure,
		scanners.Code:           h.Infrastructure,
	}
	var total float64
	for _, f := range findings {
		total += byKind[controls.KindOf(f)]
	}
	toHundredths := func(hours float64) float64 { return math.Round(hours*100) / 100 }
	return ROI{Conservative: toHundredths(total), Likely: toHundredths(total * likelyFactor), Each: h}
}
