package bridge

import (
	"context"
	"log/slog"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"
)

// This file has what a gateway, which stands in front of bridges, needs of their runtime.

// UnlistedKey in the _meta of tools/list asks a bridge for the names of the tools that READ_ONLY hides, so that a
// gateway can pass their calls on.
const UnlistedKey = "drawbridge/unlisted"

// MayRestKey comes with that answer. It says that the bridge has nothing to do before its first call.
const MayRestKey = "drawbridge/mayRest"

// CallerKey in the _meta of a call says for which client a gateway makes it. Many clients can then share a bridge.
// A question for the person comes back as the result of the very call, which mcp-go puts to an older client as a
// request.
const CallerKey = "drawbridge/caller"

// Caller returns the value for CallerKey: the calling client's name, and whether it can show a form.
func Caller(ctx context.Context) any {
	showsForms, _ := formSupport(ctx)
	return struct {
		Name  string `json:"name"`
		Forms bool   `json:"forms"`
	}{Name: ClientName(ctx), Forms: showsForms}
}

// MethodLendModel is the notification by which a gateway tells a bridge that its client offers sampling. The bridge was
// started before that was known.
const MethodLendModel = "notifications/drawbridge/lend_model"

// LendsModel reports whether the client of ctx is on stdio, and has offered sampling in its handshake.
func LendsModel(ctx context.Context) bool {
	s, isStdio := server.ClientSessionFromContext(ctx).(*session)
	return isStdio && s.GetClientCapabilities().Sampling != nil
}

// AskClient sends a request to a client that LendsModel. The result does not exist if the client fails or ctx ends.
func AskClient(ctx context.Context, method mcp.MCPMethod, params any) gjson.Result {
	return server.ClientSessionFromContext(ctx).(*session).ask(ctx, method, params)
}

// ServeStdio runs a bridge's stdio loop for a server that is no bridge, until the client goes. The server's tools get
// their arguments from Arguments.
func ServeStdio(protocol *server.MCPServer, log *slog.Logger) error {
	s := &Server{protocol: protocol, session: newSession(), env: Env{Log: log}, forwards: true}
	return s.serveStdio()
}

// ExtractArguments decodes a message as the stdio loop does, for another transport. It returns a context in which
// Arguments works, and the message for mcp-go, which lacks a call's arguments.
func ExtractArguments(ctx context.Context, message []byte) (context.Context, []byte) {
	r := decodeRequest(message, true)
	if r.message == nil {
		return ctx, message
	}
	return context.WithValue(ctx, requestKey{}, r), r.message
}

// Arguments returns the JSON of the arguments of the call that ctx belongs to, or why they could not be decoded.
func Arguments(ctx context.Context) (jsontext.Value, error) {
	r := requestIn(ctx)
	if arguments, _ := r.arguments.(jsontext.Value); len(arguments) > 0 {
		return arguments, r.decodeErr
	}
	return jsontext.Value("null"), r.decodeErr
}
