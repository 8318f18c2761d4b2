package bridge

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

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
			var response mcp.ElicitationResponse // which stays zero if the client fails
			_ = json.Unmarshal([]byte(s.session.ask(ctx, mcp.MethodElicitationCreate, formFor(record)).Raw), &response)
			return answerIn(response), nil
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

