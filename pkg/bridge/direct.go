package bridge

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A DirectCall calls a tool, and returns the text of its reply or its failure.
type DirectCall = func(ctx context.Context, tool string, arguments map[string]any) (string, error)

// Direct returns a function that calls these tools for the person, by the path that a client's calls take. name and
// client stand for the bridge and the client on the audit chain.
func Direct(name, client string, env Env, tools []Tool) DirectCall {
	unchanging := func() policy.Loaded { return policy.Loaded{Policy: env.Policy} }
	s := newServer(name, env, unchanging, func(Env) []Tool { return tools })
	s.session.SetClientInfo(mcp.Implementation{Name: client})
	return func(ctx context.Context, tool string, arguments map[string]any) (string, error) {
		ctx = s.protocol.WithContext(ctx, s.session)
		ctx = context.WithValue(ctx, requestKey{}, &request{arguments: arguments})
		result := s.callByName(ctx, tool)
		text := mcp.GetTextFromContent(result.Content[0])
		if result.IsError {
			return "", errors.New(text)
		}
		return text, nil
	}
}
