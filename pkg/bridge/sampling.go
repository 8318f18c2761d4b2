package bridge

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Sample puts a prompt to the client's model, and returns its answer.
type Sample = func(ctx context.Context, prompt string) (string, error)

// sampling is the state of a toolset's use of the client's model.
type sampling struct {
	mu sync.Mutex
	// start runs a toolset's use in the background, and returns the function that stops it. It is nil unless the
	// client lends its model.
	start func(use func(context.Context, Sample)) (stop func())
	stop  func()
}

// enableSampling starts sampling after the handshake, if the client lends its model, or once a gateway says that its
// own client does. The versions of MCP that have no handshake let a server ask only within a call.
func (s *Server) enableSampling(ctx context.Context, notification mcp.JSONRPCNotification) {
	if !LendsModel(ctx) && notification.Method != MethodLendModel {
		return
	}
	s.sampling.mu.Lock()
	wasEnabled := s.sampling.start != nil
	s.sampling.start = func(use func(context.Context, Sample)) func() {
		ctx, stop := context.WithCancel(ctx)
		go use(ctx, s.sample)
		return stop
	}
	s.sampling.mu.Unlock()
	if !wasEnabled {
		s.restartSampling()
	}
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

// sample is the server's Sample. The audit chain gets only a digest of the prompt.
func (s *Server) sample(ctx context.Context, prompt string) (answer string, err error) {
	const maxTokens = 8000
	message := map[string]any{"role": "user", "content": textContent{Type: "text", Text: prompt}}
	params := map[string]any{"maxTokens": maxTokens, "messages": []any{message}}
	result := s.session.ask(ctx, mcp.MethodSamplingCreateMessage, params)
	for _, block := range result.Get("content").Array() {
		answer += block.Get("text").Str
	}
	if strings.TrimSpace(answer) == "" {
		err = errors.New("the client gave no answer")
	}
	record := callRecord{Bridge: s.name, Client: ClientName(ctx), Args: audit.DigestOf([]byte(prompt))}
	s.recordOutcome(audit.KindCall, string(mcp.MethodSamplingCreateMessage), record, err)
	return answer, err
}
