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

// sampling is the state of a toolset's use of the client's model.
type sampling struct {
	mu sync.Mutex
	// start runs a toolset's use, and returns the function that stops it. It is nil unless the client lends its model.
	start func(use func(context.Context, Sample)) (stop func())
	stop  func()
}

// awaitSampling needs a handshake: the protocol that has none lets a server ask only within a call.
func (s *Server) awaitSampling() {
	s.protocol.AddNotificationHandler(
		"notifications/initialized",
		func(ctx context.Context, _ mcp.JSONRPCNotification) {
			if s.session.GetClientCapabilities().Sampling == nil {
				return
			}
			s.sampling.mu.Lock()
			s.sampling.start = func(use func(context.Context, Sample)) func() {
				ctx, stop := context.WithCancel(ctx)
				go use(ctx, s.sample)
				return stop
			}
			s.sampling.mu.Unlock()
			s.restartSampling()
		},
	)
}

// restartSampling hands the client's model to the current toolset.
func (s *Server) restartSampling() {
	s.sampling.mu.Lock()
	defer s.sampling.mu.Unlock()
	if s.sampling.stop != nil {
		s.sampling.stop()
	}
	if set := s.current.Load(); s.sampling.start != nil && set.useSampling != nil && set.Err == nil {
		s.sampling.stop = s.sampling.start(set.useSampling)
	}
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
	s.finish(
		audit.KindCall,
		string(mcp.MethodSamplingCreateMessage),
		callRecord{Bridge: s.name, Client: Client(ctx), Args: audit.DigestOf([]byte(prompt))},
		err,
	)
	return answer, err
}
