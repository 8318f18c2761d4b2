package relay

import "github.com/drawbridge-mcp/drawbridge/policy"

var (
	sideSetting       = policy.Declare("relaySide", policy.OneOf("desktop", "code"))
	claudePathSetting = policy.Declare("claudePath", policy.ParseFolder)
)

// IsCodeSide reports whether the settings make this Claude Code's side of the relay, and not Desktop's.
func IsCodeSide(p *policy.Policy) bool { return sideSetting.In(p.Settings) == "code" }
