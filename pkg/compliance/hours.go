package compliance

import (
	"errors"
	"strconv"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Hours are what it would take a person to find and document one finding of each kind.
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

// hoursIn returns the person's estimates.
func hoursIn(s policy.Settings) Hours {
	return Hours{
		Secret: hoursPerSecret.In(s), Vulnerability: hoursPerVulnerability.In(s),
		Infrastructure: hoursPerInfrastructure.In(s),
	}
}

func parseHours(value any) (float64, error) {
	hours, err := strconv.ParseFloat(policy.Word(value), 64)
	if inRange := hours >= 0 && hours <= 1000; err != nil || !inRange {
		return 0, errors.New("give hours from 0 to 1000, with a decimal point, as in 0.75")
	}
	return hours, nil
}
