package bridge

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Sample asks the client's model, and gives its answer.
type Sample = func(ctx context.Context, prompt string) (string, error)

// whenSampling needs a handshake: the protocol that has none lets a server ask only within a call.
func (s *Server) whenSampling(use func(context.Context, Sample)) {
	var once sync.Once
	s.protocol.AddNotificationHandler("notifications/initialized", func(ctx context.Context, _ mcp.JSONRPCNotification) {
		if s.settingsErr == nil && s.session.GetClientCapabilities().Sampling != nil {
			once.Do(func() { go use(ctx, s.sample) })
		}
	})
}

func (s *Server) sample(ctx context.Context, prompt string) (answer string, err error) {
	result := s.session.ask(ctx, mcp.MethodSamplingCreateMessage, map[string]any{
		"maxTokens": 8000, "messages": []any{map[string]any{"role": "user", "content": textContent{"text", prompt}}},
	})
	for _, block := range result.Get("content").Array() {
		answer += block.Get("text").Str
	}
	if strings.TrimSpace(answer) == "" {
		err = errors.New("the client gave no answer")
	}
	s.finish(audit.KindCall, string(mcp.MethodSamplingCreateMessage), callRecord{Bridge: s.name, Client: Client(ctx), Args: audit.DigestOf([]byte(prompt))}, err)
	return answer, err
}
