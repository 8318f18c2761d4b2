package upstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

// lazyCall is the tool through which a lazy gateway takes the calls of all others.
const lazyCall = "call_tool"

// sendInFolder sends a request. A new session may be with a gateway that was restarted, so its shell is first sent to
// the folder that the client chose in an earlier one.
func (r *remote) sendInFolder(
	ctx context.Context, s *session, request transport.JSONRPCRequest,
) (response *transport.JSONRPCResponse, err error) {
	raw, _ := request.Params.(json.RawMessage)
	call := gjson.ParseBytes(raw)
	isLazy := bridge.ListedName(call.Get("name").Str) == lazyCall
	if isLazy {
		call = call.Get("arguments")
	}
	tool := bridge.ListedName(call.Get("name").Str)
	if request.Method != string(mcp.MethodToolsCall) || !usesFolder(tool) {
		return s.send(ctx, request)
	}

	_, err = r.folder.call(ctx, folderCall{
		connection: s,
		tool:       tool,
		arguments:  func() string { return call.Get("arguments").Raw },
		send: func() (gjson.Result, error) {
			response, err = s.send(ctx, request)
			return resultOf(response), err
		},
		enter: func(path string) (gjson.Result, error) {
			params := changeDirectoryParams(path)
			if isLazy {
				params = Object{"name": lazyCall, "arguments": params}
			}
			entering := request
			entering.ID = mcp.NewRequestId(rand.Text())
			entering.Params = params
			entered, err := s.send(ctx, entering)
			return resultOf(entered), err
		},
	})
	if lost, isLost := errors.AsType[*lostFolderError](err); isLost {
		result, err := json.Marshal(mcp.NewToolResultError(lost.Error()))
		return &transport.JSONRPCResponse{JSONRPC: mcp.JSONRPC_VERSION, Result: result}, err
	}
	return response, err
}

// resultOf returns the result in a response, which may be nil.
func resultOf(response *transport.JSONRPCResponse) gjson.Result {
	if response == nil {
		return gjson.Result{}
	}
	return gjson.ParseBytes(response.Result)
}
