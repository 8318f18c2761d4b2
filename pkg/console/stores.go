package console

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
)

// bridgeOfTool has the tools that the page may call.
var bridgeOfTool = map[string]string{
	"list_tasks": "task", "get_task": "task", "create_task": "task", "update_task": "task",
	"search_nodes": "memory", "open_nodes": "memory", "add_observations": "memory",
}

// stores reaches tasks and memory through their bridges, which it starts when they are first needed.
type stores struct {
	mu       sync.Mutex
	sessions map[string]*client.Session
}

type toolCall struct {
	Tool      string         `json:"tool"`
	Arguments map[string]any `json:"arguments"`
}

// call returns the record that a tool answers with.
func (s *stores) call(ctx context.Context, c toolCall) (jsontext.Value, error) {
	bridge, isOffered := bridgeOfTool[c.Tool]
	if !isOffered {
		return nil, fmt.Errorf("the console cannot call %q", c.Tool)
	}
	session, err := s.session(ctx, bridge)
	if err != nil {
		return nil, err
	}
	result, err := session.Call(context.WithoutCancel(ctx), c.Tool, c.Arguments)
	if err != nil {
		s.close() // The bridge has gone, and the next call starts another.
		return nil, err
	}
	if result.IsError {
		return nil, errors.New(result.Text())
	}
	return jsontext.Value(result.RawStructuredContent), nil
}

func (s *stores) session(ctx context.Context, bridge string) (*client.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if session := s.sessions[bridge]; session != nil {
		return session, nil
	}
	program, err := programs.FindBridge(bridge)
	if err != nil {
		return nil, err
	}
	session, err := program.Start(ctx, nil)
	if err != nil {
		return nil, err
	}
	if s.sessions == nil {
		s.sessions = map[string]*client.Session{}
	}
	s.sessions[bridge] = session
	return session, nil
}

func (s *stores) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.sessions {
		session.Close()
	}
	s.sessions = nil
}

// A forgetting names an entity or, with Observation, one thing that is remembered of it.
type forgetting struct {
	Entity      string `json:"entity"`
	Observation string `json:"observation"`
}

// forget runs `drawbridge memory forget`, since no tool erases anything.
func forget(ctx context.Context, f forgetting) (string, error) {
	program, err := programs.FindBridge("memory")
	if err != nil {
		return "", err
	}
	args := []string{"--verb", "forget"}
	if f.Observation != "" {
		args = append(args, "--exactly", "--containing="+f.Observation)
	}
	output, err := exec.CommandContext(context.WithoutCancel(ctx), program.Path, append(args, "--", f.Entity)...).
		CombinedOutput()
	return string(output), failureOf(program, string(output), err)
}

// failureOf returns, for a verb that has failed, the reason that it printed. It returns nil if err is nil.
func failureOf(program programs.Program, printed string, err error) error {
	if _, reason, isGiven := strings.Cut(printed, program.Name+": "); err != nil && isGiven {
		return errors.New(strings.TrimSpace(reason))
	}
	return err
}
