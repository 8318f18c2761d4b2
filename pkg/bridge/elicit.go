package bridge

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

// withAsker lets approvals be asked through the client, if it can show a form.
func (s *Server) withAsker(ctx context.Context) context.Context {
	can, modern := s.session.GetClientCapabilities().Elicitation, false
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern && info.ClientCapabilities != nil {
		can, modern = info.ClientCapabilities.Elicitation, true
	}
	if can == nil || (can.URL != nil && can.Form == nil) {
		return ctx
	}
	r := requestIn(ctx)
	return approval.WithAsker(ctx, func(ctx context.Context, record approval.Record) (approval.Answer, error) {
		if !modern {
			return answerIn(s.session.elicit(ctx, formFor(record))), nil
		}
		// The key is the hash, so an answer counts only for what was asked.
		if result := server.ElicitationResponse(r.inputResponses, record.Hash); result != nil {
			return answerIn(result.ElicitationResponse), nil
		}
		return approval.Waiting, &inputNeeded{server.NewInputRequestBuilder("").Elicit(record.Hash, formFor(record)).ToolResult()}
	})
}

// inputNeeded ends a call of a client that gets questions as results, and repeats the call with the answer.
type inputNeeded struct{ result *mcp.CallToolResult }

func (*inputNeeded) Error() string { return approval.ErrAsking.Error() }
func (*inputNeeded) Unwrap() error { return approval.ErrAsking }

func formFor(record approval.Record) mcp.ElicitationParams {
	choices := []approval.Answer{approval.Once}
	if record.Lasting {
		choices[0] = approval.Always
	} else if record.OffersAlways() {
		choices = append(choices, approval.Always)
	}
	return mcp.ElicitationParams{Message: record.Text(), RequestedSchema: map[string]any{
		"type": "object", "required": []string{"allow"},
		"properties": map[string]any{"allow": map[string]any{"type": "string", "title": "Allow", "enum": choices}},
	}}
}

// answerIn wants a choice. A client that accepts every form unseen gives none.
func answerIn(response mcp.ElicitationResponse) approval.Answer {
	content, _ := response.Content.(map[string]any)
	choice, _ := content["allow"].(string)
	switch answer := approval.Answer(choice); {
	case response.Action == mcp.ElicitationResponseActionDecline:
		return approval.Denied
	case response.Action == mcp.ElicitationResponseActionAccept && (answer == approval.Once || answer == approval.Always):
		return answer
	}
	return approval.Waiting
}

// elicit gives the zero response if the client fails or ctx ends.
func (s *session) elicit(ctx context.Context, form mcp.ElicitationParams) (response mcp.ElicitationResponse) {
	id, answered := fmt.Sprint("ask-", s.lastAsked.Add(1)), make(chan []byte, 1)
	s.asked.Store(id, answered)
	defer s.asked.Delete(id)
	s.out.sendProtocol(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "method": mcp.MethodElicitationCreate, "params": form})
	select {
	case message := <-answered:
		_ = json.Unmarshal([]byte(gjson.GetBytes(message, "result").Raw), &response)
	case <-ctx.Done():
	}
	return response
}

// hear takes the client's response to elicit, and reports whether the message was one.
func (s *session) hear(message []byte) bool {
	waiting, _ := s.asked.LoadAndDelete(gjson.GetBytes(message, "id").Str)
	answered, found := waiting.(chan []byte)
	if found {
		answered <- message
	}
	return found
}
