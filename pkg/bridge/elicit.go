package bridge

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

// canAsk reports whether the client can show a form, and whether it takes the question as a result of the call.
func canAsk(ctx context.Context) (can, inResult bool) {
	var forms *mcp.ElicitationCapability
	if caller := requestIn(ctx).caller; caller.Exists() {
		return caller.Get("forms").Bool(), true
	} else if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern && info.ClientCapabilities != nil {
		forms, inResult = info.ClientCapabilities.Elicitation, true
	} else if session, known := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); known {
		forms = session.GetClientCapabilities().Elicitation
	}
	return forms != nil && (forms.URL == nil || forms.Form != nil), inResult
}

// withAsker lets approvals be asked through the client.
func (s *Server) withAsker(ctx context.Context) context.Context {
	can, inResult := canAsk(ctx)
	if !can {
		return ctx
	}
	r := requestIn(ctx)
	return approval.WithAsker(ctx, func(ctx context.Context, record approval.Record) (approval.Answer, error) {
		if !inResult {
			return answerIn(s.session.elicit(ctx, formFor(record))), nil
		}
		// The key is the hash, so an answer counts only for what was asked.
		if result := server.ElicitationResponse(r.inputResponses, record.Hash); result != nil {
			return answerIn(result.ElicitationResponse), nil
		}
		return approval.Waiting, &inputNeeded{
			server.NewInputRequestBuilder("").Elicit(record.Hash, formFor(record)).ToolResult(),
		}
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
