//go:build !linux

package sandbox

import (
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

// landlockVersion returns zero, since only Linux has Landlock.
func landlockVersion(int) int { return 0 }

// foreignSockets returns nothing, since only bubblewrap needs other programs' sockets to be named.
func (*plan) foreignSockets() []survey.Find { return nil }

// A mountWatch has nothing to do where commands share the person's mounts.
type mountWatch struct{}

func watchMounts([]policy.Root) *mountWatch { return nil }

func (*mountWatch) changed() bool { return false }

func (*mountWatch) close() {}

// canListen is false, and listenTo is never needed, since only Linux has a listener.
func (*plan) canListen() bool { return false }

func (*plan) listenTo(*policy.Policy, []grant) {}

func (*plan) canConnectForCommands() bool { return false }
