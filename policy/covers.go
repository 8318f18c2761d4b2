package policy

import (
	"os"
	"reflect"
	"runtime"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// How a command can lack a fence.
const (
	// SandboxOff is the person's choice, under which any command runs unasked.
	SandboxOff = "off"
	// SandboxNone is a system with no fence, on which the person approves commands.
	SandboxNone = "none"
)

// A View is all that a command can read under a policy. A job's record stores one, so fields may only be added.
type View struct {
	// Token is the name of the gateway's token, if the bridge serves one.
	Token   string   `json:"token,omitempty"`
	Folders []string `json:"folders,omitempty"`
	Denied  []string `json:"denied,omitempty"`
	Lift    []string `json:"lift,omitempty"`
	PassEnv []string `json:"passEnv,omitempty"`
	Network bool     `json:"network,omitzero"`
	// Hosts are the allowed ones under NETWORK=ask.
	Hosts Hosts `json:"hosts,omitempty"`
	// Unfenced is SandboxOff or SandboxNone, or empty if the kernel holds the command to the rest.
	Unfenced string `json:"unfenced,omitempty"`
}

// View returns what this policy's commands can read. It assumes that the fence works on every system that has one.
func (p *Policy) View() View {
	v := View{
		Token: os.Getenv(audit.TokenVariable), Denied: slices.Concat(p.DeniedPaths, p.hidden),
		Lift: p.Lift, PassEnv: p.PassEnv, Network: p.Network, Hosts: p.Hosts(),
	}
	for _, root := range p.roots {
		v.Folders = append(v.Folders, root.Path)
	}
	if p.Sandbox == SandboxOff {
		v.Unfenced = SandboxOff
	} else if runtime.GOOS == "windows" {
		v.Unfenced = SandboxNone
	}
	return v
}

// Covers reports whether all that can be read in another view can be read in this one.
func (v View) Covers(other View) bool {
	return v.Token == other.Token &&
		holdsAll(v.Folders, other.Folders, holdsFolder) &&
		holdsAll(other.Denied, v.Denied, equal) &&
		holdsAll(v.Lift, other.Lift, equal) &&
		holdsAll(v.PassEnv, other.PassEnv, equal) &&
		(v.Network || (!other.Network && holdsAll(v.Hosts, other.Hosts, holdsHost))) &&
		(other.Unfenced == "" || v.Unfenced == other.Unfenced || v.Unfenced == SandboxOff)
}

// Covers reports whether this policy allows all that another does. Work that began under the other may then go on.
func (p *Policy) Covers(other *Policy) bool {
	return p.View().Covers(other.View()) && p.coversWriting(other) &&
		(p.Network || p.AsksForHosts || !other.AsksForHosts) &&
		coversList(p.AllowedCommands, other.AllowedCommands, startsCommand) &&
		holdsAll(other.BlockedCommands, p.BlockedCommands, startsCommand) &&
		coversList(p.JobBridges, other.JobBridges, equal) &&
		coversList(p.EnabledSkills, other.EnabledSkills, equal) &&
		(p.Ceiling == nil || reflect.DeepEqual(p.Ceiling, other.Ceiling)) &&
		(p.Approvals == "client" || other.Approvals != "client") &&
		lowerLimit(p.Timeout, other.Timeout) == other.Timeout &&
		lowerLimit(p.MaxMemory, other.MaxMemory) == other.MaxMemory &&
		lowerLimit(p.MaxScratch, other.MaxScratch) == other.MaxScratch
}

// coversWriting reports whether this policy may write wherever the other may.
func (p *Policy) coversWriting(other *Policy) bool {
	if p.ReadOnly && !other.ReadOnly {
		return false
	}
	for _, root := range slices.Concat(other.roots, p.roots) {
		if other.InWritableRoot(root.Path) && !p.InWritableRoot(root.Path) {
			return false
		}
	}
	return true
}

// holdsAll reports whether each of the items is held by one of the holders.
func holdsAll[T any](holders, items []T, holds func(outer, inner T) bool) bool {
	for _, item := range items {
		if !slices.ContainsFunc(holders, func(holder T) bool { return holds(holder, item) }) {
			return false
		}
	}
	return true
}

// coversList compares two lists of the only things allowed, of which an empty one allows everything.
func coversList[T any](wide, narrow []T, holds func(outer, inner T) bool) bool {
	return len(wide) == 0 || len(narrow) > 0 && holdsAll(wide, narrow, holds)
}

func equal(a, b string) bool { return a == b }
