package bridge

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Prompts are texts that the person can pick in their client. Each takes one optional argument, the request.
type Prompts struct {
	// List gives each one's description by its name. It is asked anew each time.
	List func() map[string]string
	Get  func(ctx context.Context, name, request string) (string, error)
}

// offerPrompts has mcp-go's list brought up to date just before it is used.
func (s *Server) offerPrompts() {
	const argument = "request"
	get := func(ctx context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		ctx, notes := audit.WithNotes(ctx)
		set := s.toolset()
		content, err := "", set.Err
		if err == nil {
			content, err = set.prompts.Get(ctx, request.Params.Name, request.Params.Arguments[argument])
		}
		s.finish(
			audit.KindCall,
			string(mcp.MethodPromptsGet),
			callRecord{Bridge: s.name, Client: Client(ctx), Notes: notes.All()},
			err,
		)
		return mcp.NewGetPromptResult(
			"",
			[]mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(bounded(content)))},
		), err
	}
	update := func() {
		var all []server.ServerPrompt
		set := s.toolset()
		if set.Err != nil {
			return
		}
		listed := set.prompts.List()
		for name, description := range listed {
			prompt := mcp.NewPrompt(
				name,
				mcp.WithPromptDescription(description),
				mcp.WithArgument(argument, mcp.ArgumentDescription("What you want done")),
			)
			all = append(all, server.ServerPrompt{Prompt: prompt, Handler: get})
		}
		s.protocol.AddPrompts(all...)
		for name := range s.protocol.ListPrompts() {
			if _, stays := listed[name]; !stays {
				s.protocol.DeletePrompts(name)
			}
		}
	}
	s.hooks.AddBeforeListPrompts(func(context.Context, any, *mcp.ListPromptsRequest) { update() })
	s.hooks.AddBeforeGetPrompt(func(context.Context, any, *mcp.GetPromptRequest) { update() })
	server.WithPromptCapabilities(false)(s.protocol)
	server.WithPaginationLimit(200)(s.protocol)
}
