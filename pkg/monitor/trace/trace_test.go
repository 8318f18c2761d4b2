package trace

import (
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestRequestsAreMaskedAndShortened(t *testing.T) {
	for _, c := range []struct {
		arguments    any
		shows, omits string
	}{
		{arguments: map[string]any{"password": "hunter2hunter2"}, shows: "password", omits: "hunter2"},
		{arguments: append(make([]any, 30), "last"), shows: "…", omits: "last"},
		{arguments: strings.Repeat("a ", maxText) + "end", shows: "a a", omits: "end"},
	} {
		shown := shownRequest(c.arguments)
		testkit.Contains(t, shown, c.shows)
		testkit.Omits(t, shown, c.omits)
	}
}

func TestAMonitorSeesACallStartAndEnd(t *testing.T) {
	testkit.OnlyOn(t, "linux") // Elsewhere a temporary folder's path may be too long for a socket.
	home := t.TempDir()
	calls, stop, err := Watch(t.Context(), home)
	testkit.Check(t, err)
	defer stop()
	NewWriter(home).Begin("shell", "client", "run_command", nil)("ok", "done")
	started, ended := <-calls, <-calls
	testkit.Equal(t, started.Outcome, "")
	testkit.Equal(t, ended.ID, started.ID)
	testkit.Equal(t, ended.Reply, "done")
}
