package bridge

import (
	"context"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
)

// Direct gives a function that calls these tools for the person, by the path that a client's calls take. It gives the reply's text.
func Direct(name, client string, env Env, tools []Tool) func(ctx context.Context, tool string, arguments map[string]any) (string, error) {
	s := newServer(name, env, tools, nil)
	s.session.SetClientInfo(mcp.Implementation{Name: client})
	return func(ctx context.Context, called string, arguments map[string]any) (string, error) {
		tool, known := s.tool(called)
		if !known {
			return "", fmt.Errorf("there is no tool %q", called)
		}
		result := s.call(context.WithValue(s.protocol.WithContext(ctx, s.session), requestKey{}, &request{arguments: arguments}), tool)
		if result.IsError {
			return "", errors.New(mcp.GetTextFromContent(result.Content[0]))
		}
		return mcp.GetTextFromContent(result.Content[0]), nil
	}
}
