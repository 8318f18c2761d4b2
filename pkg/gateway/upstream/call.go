package upstream

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// Call returns the result of a tool call, which is never sent twice. If the server was started again since the last
// call, and no failed call has said so, the note says that. The caller passes it on.
func (s *Server) Call(ctx context.Context, tool string, r Request) (result gjson.Result, note string, err error) {
	l, err := s.await(ctx)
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
	r.Method, r.Params["name"] = mcp.MethodToolsCall, tool
	if !usesFolder(tool) {
		result, err = s.request(ctx, l, r)
		return result, note, err
	}
	result, err = s.folder.call(ctx, folderCall{
		life: l,
		tool: tool,
		arguments: func() string {
			encoded, _ := json.Marshal(r.Params["arguments"]) // they were decoded from JSON
			return string(encoded)
		},
		send: func() (gjson.Result, error) { return s.request(ctx, l, r) },
		enter: func(path string) (gjson.Result, error) {
			params := Object{"name": changeDirectory, "arguments": Object{"path": path}}
			return s.request(ctx, l, Request{Method: mcp.MethodToolsCall, Params: params})
		},
	})
	return result, note, err
}

// noteCall records the life that gets a call, and reports whether the last call went to an earlier one.
func (s *Server) noteCall(l *link) (wasRestarted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasRestarted = s.lastCalled != nil && s.lastCalled != l
	s.lastCalled = l
	return wasRestarted
}
