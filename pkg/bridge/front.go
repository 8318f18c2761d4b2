package bridge

import (
	"context"
	"errors"
	"log/slog"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// UnlistedKey in the _meta of tools/list asks a bridge for the names of the tools that READ_ONLY hides, so that a gateway can pass their calls on.
const UnlistedKey = "drawbridge/unlisted"

// CallerKey in the _meta of a call says for which client a gateway makes it. Many clients can then share a bridge, and a question for the
// person comes back as the result of the very call, which mcp-go puts to an older client as a request.
const CallerKey = "drawbridge/caller"

// Caller gives the value for CallerKey.
func Caller(ctx context.Context) any {
	forms, _ := canAsk(ctx)
	return struct {
		Name  string `json:"name"`
		Forms bool   `json:"forms"`
	}{Client(ctx), forms}
}

// ServeStdio runs a bridge's loop for a server that is no bridge. Its tools get their arguments from Arguments.
func ServeStdio(protocol *server.MCPServer, log *slog.Logger) error {
	return (&Server{protocol: protocol, session: newSession(), env: Env{Log: log}}).serveStdio()
}

// Lift takes a call's arguments out of a message, as that loop does, and gives the rest.
func Lift(ctx context.Context, message []byte) (context.Context, []byte) {
	r := decodeRequest(message)
	if r.message == nil {
		return ctx, message
	}
	return context.WithValue(ctx, requestKey{}, r), r.message
}

// Arguments gives a call's, decoded.
func Arguments(ctx context.Context) (any, error) {
	r := requestIn(ctx)
	return r.arguments, r.unusable
}

// RecordUnknownTools puts each call of a tool that does not exist on the audit chain.
func RecordUnknownTools(hooks *server.Hooks, bridge string, log *audit.Log) {
	hooks.AddOnError(func(ctx context.Context, _ any, _ mcp.MCPMethod, _ any, err error) {
		if errors.Is(err, server.ErrToolNotFound) {
			RecordRefusal(ctx, log, bridge, requestIn(ctx).tool, errors.New("there is no such tool"))
		}
	})
}

// RecordRefusal is for a call that reaches no tool. It is refused even if it cannot be recorded.
func RecordRefusal(ctx context.Context, log *audit.Log, bridge, tool string, why error) {
	_, _ = log.Append(
		audit.KindRefusal,
		auditable(tool),
		callRecord{Bridge: bridge, Client: Client(ctx), Outcome: "refused", Error: auditable(why.Error())},
	)
}
