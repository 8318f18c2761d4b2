package lsp

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// deafConnection returns a connection to a server that reads nothing and says nothing.
func deafConnection(t *testing.T) *connection {
	t.Helper()
	unread, in := io.Pipe()
	out, unwritten := io.Pipe()
	t.Cleanup(func() {
		unread.Close()
		unwritten.Close()
	})
	return connect(in, out, func(string, json.RawMessage) any { return nil })
}

func TestAServerThatLeavesTooMuchUnreadIsGivenUp(t *testing.T) {
	c, document := deafConnection(t), strings.Repeat("x", 16<<20)
	for range 9 {
		c.notify("textDocument/didOpen", object{"text": document})
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	testkit.Equal(t, c.call(ctx, "textDocument/definition", object{}, nil), errEnded)
}

func TestAServerThatStaysSilentIsStuck(t *testing.T) {
	c := deafConnection(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Equal(t, c.call(ctx, "textDocument/definition", object{}, nil), context.Canceled)
	testkit.Equal(t, c.conn.HasPendingUpTo(c.conn.LastID()), false)
	testkit.Equal(t, c.isStuck(), false)
	c.silentSince = c.silentSince.Add(-maxSilence - time.Second)
	testkit.Equal(t, c.isStuck(), true)
}
