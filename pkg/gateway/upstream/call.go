package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
)

// Call returns the result of a tool call, which is never sent twice. If the server was started again since the last
// call, and no failed call has said so, the note says that. The caller passes it on.
func (s *Server) Call(ctx context.Context, tool string, r Request) (result gjson.Result, note string, err error) {
	l, err := s.awaitLink(ctx)
	if err != nil {
		return result, "", err
	}
	if s.noteCall(l) {
		note = s.Name + " was restarted since the last call, and has lost what it held in memory"
		if s.RefuseAfterRestart {
			return result, "", fmt.Errorf("%s, such as what was last used; this call was not made. "+
				"Look again before you repeat it", note)
		}
	}
	r.Method = mcp.MethodToolsCall
	r.Params["name"] = tool
	if !usesFolder(tool) {
		result, err = s.request(ctx, l, r)
		return result, note, err
	}
	result, err = s.folder.call(ctx, folderCall{
		connection: l,
		tool:       tool,
		arguments: func() string {
			encoded, _ := json.Marshal(r.Params["arguments"]) // they were decoded from JSON
			return string(encoded)
		},
		send: func() (gjson.Result, error) { return s.request(ctx, l, r) },
		enter: func(path string) (gjson.Result, error) {
			return s.request(ctx, l, Request{Method: mcp.MethodToolsCall, Params: changeDirectoryParams(path)})
		},
	})
	return result, note, err
}

// noteCall records the link that gets a tool call, and reports whether the last one went to an earlier link.
func (s *Server) noteCall(l *link) (wasRestarted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasRestarted = s.lastCalled != nil && s.lastCalled != l
	s.lastCalled = l
	return wasRestarted
}

// Request returns the result of a request that is no tool call. It is never sent twice.
func (s *Server) Request(ctx context.Context, r Request) (gjson.Result, error) {
	l, err := s.awaitLink(ctx)
	if err != nil {
		return gjson.Result{}, err
	}
	return s.request(ctx, l, r)
}

// Notify sends a notification to the server, if that is running.
func (s *Server) Notify(method string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.post(rpc.Encode(Object{"method": method}))
	}
}

// List returns the items under key on every page of the list that method asks for.
func (s *Server) List(ctx context.Context, method mcp.MCPMethod, key string) ([]gjson.Result, error) {
	l, err := s.awaitLink(ctx)
	if err != nil {
		return nil, err
	}
	items, _, err := l.list(ctx, method, key, nil)
	return items, err
}

// request sends r over l. If the server is lost meanwhile, the error says so, and the next call gets no note of it.
func (s *Server) request(ctx context.Context, l *link, r Request) (gjson.Result, error) {
	result, err := l.request(ctx, r)
	if !errors.Is(err, rpc.ErrLost) {
		return result, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastCalled == l {
		s.lastCalled = nil
	}
	return result, fmt.Errorf("%s ended during the call, which was not made again; it is being restarted. "+
		"Check what the call did before you repeat it", s.Name)
}
