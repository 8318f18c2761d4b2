package bridge

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Claude Desktop gives up on a call at about 60 s. A tool's context ends at
// workLimit, which leaves it time to answer with what it has.
const (
	workLimit  = 40 * time.Second
	replyLimit = 44 * time.Second
)

// callRecord is the data of a call's entries on the audit chain.
type callRecord struct {
	Bridge  string         `json:"bridge"`
	Client  string         `json:"client,omitempty"`
	Args    any            `json:"args,omitzero"`
	Start   int64          `json:"start,omitzero"` // the entry that this one ends
	Outcome string         `json:"outcome,omitempty"`
	Error   string         `json:"error,omitempty"`
	Millis  float64        `json:"ms,omitzero"`
	Notes   map[string]any `json:",embed"` //nolint:staticcheck // an option of this JSON package
}

// Client gives the name that the calling client has given itself.
func Client(ctx context.Context) string {
	const longest = 100
	var name string
	if caller := requestIn(ctx).caller; caller.Exists() {
		name = caller.Get("name").Str
	} else if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.ClientInfo != nil {
		name = info.ClientInfo.Name
	} else if s, known := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); known {
		name = s.GetClientInfo().Name
	}
	return reply.Clip(auditable(name), longest)
}

// handle sees that a call is answered in time, even if the tool is stuck in the kernel.
func (s *Server) handle(ctx context.Context, name string) *mcp.CallToolResult {
	defer time.AfterFunc(s.replyLimit, func() {
		result := errorResult(
			fmt.Errorf("%s did not finish within %s and was told to stop; a drive may not be answering. "+
				"Check what it did before you try again", name, s.replyLimit),
		)
		if mcp.IsModernProtocol(server.RequestProtocolVersion(ctx)) {
			result.ResultType = mcp.ResultTypeComplete
		}
		requestIn(ctx).answer(ctx, mcp.JSONRPCResponse{Result: result})
	}).Stop()
	return s.callByName(ctx, name)
}

// call is the one path of every call: check the settings and arguments, audit,
// run the tool, bound the reply, audit.
func (s *Server) call(ctx context.Context, set *toolset, tool Tool) (result *mcp.CallToolResult) {
	began, request := time.Now(), requestIn(ctx)
	record := callRecord{Bridge: s.name, Client: Client(ctx)}

	var err error
	traced := s.trace.Begin(s.name, record.Client, tool.Name, request.arguments)
	defer func() {
		var reply string
		if len(result.Content) > 0 {
			reply = mcp.GetTextFromContent(result.Content[0])
		}
		traced(outcomeOf(err), reply)
	}()

	var input reflect.Value
	if input, record.Args, err = s.admit(set, tool, request); err != nil {
		err = policy.Refuse("%v", err)
		s.finish(audit.KindRefusal, tool.Name, record, err)
		return errorResult(err)
	}

	kind := audit.KindCall
	if tool.Effect != Reads {
		if record.Start, err = s.env.Audit.Append(audit.KindStart, tool.Name, record); err != nil && !tool.Stops {
			s.env.Log.Error("call refused", "tool", tool.Name, "error", err)
			return errorResult(fmt.Errorf("nothing was changed, because every change must be on record: %w", err))
		}
		kind, record.Args = audit.KindEnd, nil
	}

	ctx, notes := audit.WithNotes(ctx)
	result, err = s.run(s.withAsker(ctx), tool, input)
	if needed, asks := errors.AsType[*inputNeeded](
		err,
	); asks &&
		(request.caller.Exists() || mcp.IsModernProtocol(server.RequestProtocolVersion(ctx))) {
		result, err = needed.result, policy.Refuse("%v", err)
	} else if err != nil {
		result = errorResult(err)
	}

	record.Notes, record.Millis = notes.All(), float64(time.Since(began).Microseconds())/1000
	if kind == audit.KindCall && isRefusal(err) {
		kind = audit.KindRefusal
	}
	if !s.finish(kind, tool.Name, record, err) {
		result.Content = append(
			result.Content,
			mcp.NewTextContent("[not on record: the audit chain cannot be written; the bridge's log says why]"),
		)
	}
	return result
}

// admit gives the tool's input, and the arguments as the audit chain may hold them.
func (s *Server) admit(set *toolset, tool Tool, request *request) (input reflect.Value, args any, err error) {
	if set.Err != nil && !tool.Stops {
		return input, nil, fmt.Errorf("%w; no tool works until the person corrects this. "+
			"The config file is followed at once, and a change to this server's entry needs a restart of the client", set.Err)
	}
	if request.unusable != nil {
		return input, nil, request.unusable
	}
	input = reflect.New(tool.input.goType).Elem()
	args, err = tool.input.bind(request.arguments, input, "")
	if tool.Acts && set.ReadOnly {
		err = set.RefuseActing(s.name)
	}
	return input, args, err
}

func (s *Server) run(ctx context.Context, tool Tool, input reflect.Value) (result *mcp.CallToolResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.workLimit)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			s.env.Log.Error("tool panicked", "tool", tool.Name, "cause", cause, "stack", string(debug.Stack()))
			result, err = nil, fmt.Errorf(
				"%s failed through a fault in Drawbridge: %v; other calls still work",
				tool.Name,
				cause,
			)
		}
	}()
	reply, err := tool.run(ctx, input)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("stopped after %s, when the reply was due; ask for less at a time: %w", s.workLimit, err)
	}
	if err != nil && errors.Is(context.Cause(ctx), errNarrowed) {
		err = errNarrowed
	}
	if err != nil {
		return nil, err
	}
	return reply.result()
}

func outcomeOf(failure error) string {
	switch {
	case failure == nil:
		return "ok"
	case isRefusal(failure):
		return "refused"
	case errors.Is(failure, context.Canceled):
		return "cancelled"
	}
	return "error"
}

// finish records a call's outcome, and reports whether it could.
func (s *Server) finish(kind, tool string, record callRecord, failure error) bool {
	if record.Outcome = outcomeOf(failure); failure != nil {
		firstLine, _, _ := strings.Cut(failure.Error(), "\n")
		record.Error = auditable(firstLine)
	}
	s.env.Log.Debug("call", "tool", tool, "outcome", record.Outcome, "ms", record.Millis, "error", record.Error)
	_, err := s.env.Audit.Append(kind, tool, record)
	if err != nil {
		s.env.Log.Error("call not recorded", "tool", tool, "error", err)
	}
	return err == nil
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*policy.Refusal](err)
	return refused
}
