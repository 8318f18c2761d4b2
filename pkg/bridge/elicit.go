package bridge

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

// formSupport reports whether the client can show a form, and whether the form goes to it as the result of the call,
// and not as a request.
func formSupport(ctx context.Context) (showsForms, asResult bool) {
	if caller := requestIn(ctx).caller; caller.Exists() {
		return caller.Get("forms").Bool(), true
	}
	info := server.RequestProtocolInfoFromContext(ctx)
	if info != nil && info.Modern && info.ClientCapabilities != nil {
		return includesForms(info.ClientCapabilities.Elicitation), true
	}
	if session, known := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); known {
		return includesForms(session.GetClientCapabilities().Elicitation), false
	}
	return false, false
}

// includesForms reports whether a capability, which may be nil, covers forms. One that names no mode does.
func includesForms(capability *mcp.ElicitationCapability) bool {
	return capability != nil && (capability.URL == nil || capability.Form != nil)
}

// takesQuestionAsResult reports whether the caller understands a result that asks for input.
func takesQuestionAsResult(ctx context.Context) bool {
	return requestIn(ctx).caller.Exists() || isModern(ctx)
}

// withAsker returns a context in which approvals are asked through the client, if that can show a form.
func (s *Server) withAsker(ctx context.Context) context.Context {
	showsForms, asResult := formSupport(ctx)
	if !showsForms {
		return ctx
	}
	r := requestIn(ctx)
	return approval.WithAsker(ctx, func(ctx context.Context, record approval.Record) (approval.Answer, error) {
		if !asResult {
			asked := time.Now()
			return ifSeen(answerIn(s.session.elicit(ctx, formFor(record))), asked)
		}
		// The key is the hash, so an answer counts only for what was asked.
		if result := server.ElicitationResponse(r.inputResponses, record.Hash); result != nil {
			stored, _ := s.askedAt.LoadAndDelete(record.Hash)
			asked, _ := stored.(time.Time)
			return ifSeen(answerIn(result.ElicitationResponse), asked)
		}
		s.askedAt.Store(record.Hash, time.Now())
		question := server.NewInputRequestBuilder("").Elicit(record.Hash, formFor(record))
		return approval.Waiting, &inputNeeded{result: question.ToolResult()}
	})
}

// ifSeen returns the answer to a question that was asked at some moment, unless it is a no that came faster than anyone
// reads. Several clients say that they show forms, and then decline each unseen.
func ifSeen(answer approval.Answer, asked time.Time) (approval.Answer, error) {
	if answer == approval.Denied && time.Since(asked) < time.Second && !policy.IsUnderTest() {
		return approval.Waiting, approval.ErrUnseen
	}
	return answer, nil
}

// An inputNeeded is the error that ends a call with a question as its result. The client then repeats the call with
// the answer.
type inputNeeded struct{ result *mcp.CallToolResult }

func (*inputNeeded) Error() string { return approval.ErrAsking.Error() }
func (*inputNeeded) Unwrap() error { return approval.ErrAsking }

// formFor returns the form that asks the person for an approval.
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

// answerIn returns the person's answer to the form of formFor. Only an explicit choice allows, since a client that
// accepts every form unseen makes none.
func answerIn(response mcp.ElicitationResponse) approval.Answer {
	content, _ := response.Content.(map[string]any)
	choice, _ := content["allow"].(string)
	answer := approval.Answer(choice)
	allows := answer == approval.Once || answer == approval.Always
	switch {
	case response.Action == mcp.ElicitationResponseActionDecline:
		return approval.Denied
	case response.Action == mcp.ElicitationResponseActionAccept && allows:
		return answer
	}
	return approval.Waiting
}
