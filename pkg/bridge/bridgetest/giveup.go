package bridgetest

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// GiveUp makes a call that must stay unanswered for a moment, and then cancels it.
func (b *Bridge) GiveUp(tool string, args Args) {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.T.Context(), 600*time.Millisecond)
	defer cancel()
	wire := b.Client.GetTransport()
	_, err := wire.SendRequest(ctx, transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId("stuck"), Method: string(mcp.MethodToolsCall),
		Params: Args{"name": tool, "arguments": args},
	})
	testkit.Fails(b.T, err, "deadline")
	cancelled := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	cancelled.Method = string(mcp.MethodNotificationCancelled)
	cancelled.Params.AdditionalFields = Args{"requestId": "stuck"}
	testkit.Check(b.T, wire.SendNotification(b.T.Context(), cancelled))
}
