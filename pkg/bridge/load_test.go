package bridge

import (
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestRunningCallsHoldBoundedBytesAndCanStillBeCancelled(t *testing.T) {
	w := newWire(t)
	large := "{" + strings.Repeat(" ", 90<<20) + "}"
	w.call("long", "{}") // which begins the chain
	for id := 1; id <= 2; id++ {
		w.send(callLine(id, "wait", large))
		<-w.started
	}
	w.send(callLine(3, "long", large))
	testkit.Contains(t, w.next().Get("error.message").Str, "over 256 MB")

	w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	testkit.Eventually(t, "the cancellation", func() bool {
		return strings.Contains(w.chain(), `"outcome":"cancelled"`)
	})
	close(w.release)
	testkit.Equal(t, w.next().Get("id").Raw, "2")
}
