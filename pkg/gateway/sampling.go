package gateway

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
)

// relayChild is the only child that may use the client's model.
const relayChild = "relay"

// noteHandshake remembers a client that lends its model. Over HTTP none does, since many share the children.
func (h *hub) noteHandshake(ctx context.Context, _ mcp.JSONRPCNotification) {
	if bridge.LendsModel(ctx) {
		h.lender.Store(&ctx)
		h.lendModel()
	}
}

// lendModel tells the relay that it may sample, if that is so. A relay that starts later must be told again.
func (h *hub) lendModel() {
	for _, child := range h.children {
		if child.Name == relayChild && h.lender.Load() != nil {
			child.Wake()
			child.Notify(bridge.MethodLendModel)
		}
	}
}

// sample passes the relay's request for the model to the client.
func (h *hub) sample(method mcp.MCPMethod, params gjson.Result) gjson.Result {
	lender := h.lender.Load()
	if method != mcp.MethodSamplingCreateMessage || lender == nil {
		return gjson.Result{}
	}
	return bridge.AskClient(*lender, method, jsontext.Value(params.Raw))
}
