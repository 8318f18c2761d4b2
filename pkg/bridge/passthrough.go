package bridge

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/args"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A PassThrough answers a request about the prompts or resources of other servers.
type PassThrough func(ctx context.Context, method mcp.MCPMethod, params gjson.Result) (json.RawMessage, error)

// The requests that go to a PassThrough. Those that use a prompt or a resource go on the audit chain.
var (
	passedLists = []mcp.MCPMethod{mcp.MethodPromptsList, mcp.MethodResourcesList, mcp.MethodResourcesTemplatesList}
	passedUses  = []mcp.MCPMethod{mcp.MethodPromptsGet, mcp.MethodResourcesRead}
)

// PassOn has all requests about prompts and resources answered by pass. It returns the function that tells the client
// that those have changed.
func (e Env) PassOn(pass PassThrough) (changed func()) {
	e.set.pass = pass
	return func() {
		if protocol := e.set.offeredBy.Load(); protocol != nil {
			protocol.SendNotificationToAllClients(mcp.MethodNotificationPromptsListChanged, nil)
			protocol.SendNotificationToAllClients(mcp.MethodNotificationResourcesListChanged, nil)
		}
	}
}

// offerPassThrough declares that the server has prompts and resources, which may change.
func (s *Server) offerPassThrough() {
	s.passesOn = true
	server.WithPromptCapabilities(true)(s.protocol)
	server.WithResourceCapabilities(false, true)(s.protocol)
}

// isPassedOn reports whether a request is for the PassThrough.
func (s *Server) isPassedOn(r *request) bool {
	return s.passesOn && r.id != nil &&
		(slices.Contains(passedLists, r.method) || slices.Contains(passedUses, r.method))
}

// passOn returns the response to a request that isPassedOn.
func (s *Server) passOn(ctx context.Context, r *request) mcp.JSONRPCMessage {
	ctx, cancel := context.WithTimeout(ctx, s.workTimeout)
	defer cancel()
	set, params := s.toolset(), gjson.GetBytes(r.message, "params")
	var result json.RawMessage
	err := set.Err
	if err == nil {
		result, err = set.pass(ctx, r.method, params)
	}
	if slices.Contains(passedUses, r.method) {
		client := params.Get("_meta").Map()[mcp.MetaKeyClientInfo].Get("name").Str
		named := map[string]string{"name": args.Auditable(params.Get("name").Str + params.Get("uri").Str)}
		s.recordOutcome(audit.KindCall, string(r.method), callRecord{Bridge: s.name, Client: client, Args: named}, err)
	}
	id := mcp.NewRequestId(gjson.ParseBytes(r.id).Value())
	if err != nil {
		return mcp.NewJSONRPCError(id, mcp.INVALID_PARAMS, err.Error(), nil)
	}
	return mcp.JSONRPCResponse{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Result: result}
}
