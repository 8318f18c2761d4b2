//go:build !linux

package sandbox

import "github.com/drawbridge-mcp/drawbridge/policy/survey"

func landlockVersion(int) int { return 0 }

func (*plan) foreignSockets() []survey.Find { return nil }
