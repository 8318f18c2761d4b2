package bridge

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Direct gives a function that calls these tools for the person, by the path that a client's calls take. It gives the reply's text.
func Direct(
	name, client string,
	env Env,
	tools []Tool,
) func(ctx context.Context, tool string, arguments map[string]any) (string, error) {
	unchanging := func() policy.Loaded { return policy.Loaded{Policy: env.Policy} }
	s := newServer(name, env, unchanging, func(Env) []Tool { return tools })
	s.session.SetClientInfo(mcp.Implementation{Name: client})
	return func(ctx context.Context, called string, arguments map[string]any) (string, error) {
		ctx = context.WithValue(s.protocol.WithContext(ctx, s.session), requestKey{}, &request{arguments: arguments})
		result := s.callByName(ctx, called)
		if result.IsError {
			return "", errors.New(mcp.GetTextFromContent(result.Content[0]))
		}
		return mcp.GetTextFromContent(result.Content[0]), nil
	}
}
