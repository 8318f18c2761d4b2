package sandbox

import (
	"net"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestBubblewrapsArguments(t *testing.T) {
	for name, c := range map[string]struct {
		plan       plan
		has, lacks []string
	}{
		"no network":  {has: []string{"--unshare-net", "--cap-drop ALL", "--bind /t /tmp", "--remount-ro / --"}},
		"the network": {plan: plan{Network: true}, lacks: []string{"--unshare-net"}},
		"outer folders first": {
			plan: plan{Grants: []grant{writable("/w/a"), readOnly("/w")}},
			has:  []string{"--ro-bind /w /w --bind /w/a /w/a"},
		},
		"a link": {
			plan: plan{Links: []policy.Link{{Path: "/bin", Target: "usr/bin"}}},
			has:  []string{"--symlink usr/bin /bin"},
		},
		"grants below /tmp": {
			plan: plan{Grants: []grant{writable("/tmp/x/a"), writable("/tmp/x/b")}},
			has:  []string{"--bind /t /tmp --tmpfs /tmp/x --bind /tmp/x/a", "--remount-ro /tmp/x"},
		},
		"the whole disk": {plan: plan{Grants: []grant{writable("/")}}, lacks: []string{"--remount-ro / "}},
	} {
		t.Run(name, func(t *testing.T) {
			c.plan.Temp = grant{Path: "/t", Inside: "/tmp"}
			c.plan.Cache = grant{Path: "/c", Inside: insideFolder + "/cache"}
			line := strings.Join(bubblewrapArguments(&c.plan), " ")
			testkit.Contains(t, line, c.has...)
			testkit.Omits(t, line, c.lacks...)
		})
	}
}

func TestSocketsInAGrantAreHiddenUnlessLandlockKeepsThemOut(t *testing.T) {
	folder := policy.RealPath(t.TempDir())
	listener, err := net.Listen("unix", folder+"/s")
	testkit.Check(t, err)
	defer listener.Close()
	p := plan{Mechanism: Bubblewrap, Grants: []grant{writable(folder)}}
	finds := p.foreignSockets()
	testkit.Equal(t, len(finds), 1)
	testkit.Equal(t, finds[0].Path, folder+"/s")
	p.Landlock = landlockSockets
	testkit.Equal(t, p.foreignSockets(), nil)
}
