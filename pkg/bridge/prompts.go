package bridge

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	// promptArgument is the name of the one argument that every prompt has.
	promptArgument = "request"
	promptsPerPage = 200
)

// Prompts are texts that the person can pick in their client. Each takes one optional argument, the request.
type Prompts struct {
	// List returns each prompt's description by its name. It is called anew for each of the client's requests.
	List func() map[string]string
	// Get returns the text of a prompt, with the person's request in it.
	Get func(ctx context.Context, name, request string) (string, error)
}

// offerPrompts declares that the server has prompts, and has mcp-go's list brought up to date just before each use.
func (s *Server) offerPrompts() {
	s.hooks.AddBeforeListPrompts(func(context.Context, any, *mcp.ListPromptsRequest) { s.updatePrompts() })
	s.hooks.AddBeforeGetPrompt(func(context.Context, any, *mcp.GetPromptRequest) { s.updatePrompts() })
	server.WithPromptCapabilities(false)(s.protocol)
	server.WithPaginationLimit(promptsPerPage)(s.protocol)
}

// updatePrompts gives mcp-go the prompts that the current toolset lists, and takes away any others.
func (s *Server) updatePrompts() {
	set := s.toolset()
	if set.Err != nil {
		return
	}
	descriptions := set.prompts.List()
	argument := mcp.WithArgument(promptArgument, mcp.ArgumentDescription("What you want done"))
	var prompts []server.ServerPrompt
	for name, description := range descriptions {
		prompt := mcp.NewPrompt(name, mcp.WithPromptDescription(description), argument)
		prompts = append(prompts, server.ServerPrompt{Prompt: prompt, Handler: s.getPrompt})
	}
	s.protocol.AddPrompts(prompts...)
	for name := range s.protocol.ListPrompts() {
		if _, stays := descriptions[name]; !stays {
			s.protocol.DeletePrompts(name)
		}
	}
}

// getPrompt answers prompts/get, and puts the request on the audit chain.
func (s *Server) getPrompt(ctx context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	ctx, notes := audit.WithNotes(ctx)
	set := s.toolset()
	var text string
	err := set.Err
	if err == nil {
		text, err = set.prompts.Get(ctx, request.Params.Name, request.Params.Arguments[promptArgument])
	}
	record := callRecord{Bridge: s.name, Client: ClientName(ctx), Notes: notes.All()}
	s.recordOutcome(audit.KindCall, string(mcp.MethodPromptsGet), record, err)
	message := mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(cutToFit(text)))
	return mcp.NewGetPromptResult("", []mcp.PromptMessage{message}), err
}
