package monitor

import (
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

func TestOnlyChangesArePrinted(t *testing.T) {
	var out strings.Builder
	p := printer{out: &out}
	running := state{bridges: []bridge{{Name: "shell", PID: 7}}}
	for _, step := range []struct {
		now  state
		want string
	}{
		{now: running, want: "bridge"},
		{now: running, want: ""},
		{now: state{}, want: "bridge gone"},
		{now: state{relay: mailbox.Counts{Jobs: 1}}, want: "relay"},
	} {
		out.Reset()
		p.printChanges(step.now)
		event, _, _ := strings.Cut(out.String(), "  ")
		testkit.Equal(t, event, step.want)
	}
}
