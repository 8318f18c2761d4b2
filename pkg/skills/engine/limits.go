package engine

import (
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Limits are the most that a code skill of one level of trust gets.
type Limits struct {
	Memory  int64
	Timeout time.Duration
}

var (
	verifiedMemory   = policy.Declare("verifiedSkillMemory", policy.ParseSize)
	verifiedTimeout  = policy.Declare("verifiedSkillTimeout", policy.ParseDuration)
	untrustedMemory  = policy.Declare("untrustedSkillMemory", policy.ParseSize)
	untrustedTimeout = policy.Declare("untrustedSkillTimeout", policy.ParseDuration)
)

// VerifiedLimits returns the limits of a signed skill.
func VerifiedLimits(p *policy.Policy) Limits {
	return Limits{Memory: verifiedMemory.In(p.Settings), Timeout: verifiedTimeout.In(p.Settings)}
}

// UntrustedLimits returns the limits of a skill that the person has only approved.
func UntrustedLimits(p *policy.Policy) Limits {
	return Limits{Memory: untrustedMemory.In(p.Settings), Timeout: untrustedTimeout.In(p.Settings)}
}
