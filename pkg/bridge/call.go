package bridge

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Claude Desktop gives up on a call at about 60 s. A tool's context ends at workTimeout, which leaves it time to
// answer with what it has. At replyTimeout the client is answered without it.
const (
	workTimeout  = 40 * time.Second
	replyTimeout = 44 * time.Second
)

// notRecordedNotice is added to the result of a call whose outcome is missing from the audit chain.
const notRecordedNotice = "[not on record: the audit chain cannot be written; the bridge's log says why]"

// callInTime calls a tool, and sees that the client is answered in time even if the tool is stuck in the kernel.
func (s *Server) callInTime(ctx context.Context, name string) *mcp.CallToolResult {
	overdue := time.AfterFunc(s.replyTimeout, func() {
		result := errorResult(fmt.Errorf("%s did not finish within %s and was told to stop; "+
			"a drive may not be answering. Check what it did before you try again", name, s.replyTimeout))
		if isModern(ctx) {
			result.ResultType = mcp.ResultTypeComplete
		}
		requestIn(ctx).answer(ctx, mcp.JSONRPCResponse{Result: result})
	})
	defer overdue.Stop()
	return s.callByName(ctx, name)
}

// isModern reports whether a request is in a version of MCP that has no handshake.
func isModern(ctx context.Context) bool {
	return mcp.IsModernProtocol(server.RequestProtocolVersion(ctx))
}

// callByName calls the tool that has this name under the policy in force.
func (s *Server) callByName(ctx context.Context, name string) *mcp.CallToolResult {
	set := s.toolset()
	callCtx, leave := set.enter(ctx)
	if leave == nil { // The toolset was replaced just now.
		s.followPolicy()
		set = s.current.Load()
		callCtx, leave = set.enter(ctx)
	}
	if leave == nil {
		return errorResult(errNarrowed)
	}
	defer leave()
	tool, known := set.tools()[name]
	if !known {
		return errorResult(fmt.Errorf("there is no tool %q now", name))
	}
	return s.call(callCtx, set, tool)
}

// call makes a call, and shows it to a monitor that is watching.
func (s *Server) call(ctx context.Context, set *toolset, tool Tool) *mcp.CallToolResult {
	began := time.Now()
	client := ClientName(ctx)
	endTrace := s.trace.Begin(s.name, client, tool.Name, requestIn(ctx).arguments)
	result, failure := s.callOnRecord(ctx, set, tool, callRecord{Bridge: s.name, Client: client}, began)
	var text string
	if len(result.Content) > 0 {
		text = mcp.GetTextFromContent(result.Content[0])
	}
	endTrace(outcomeOf(failure), text)
	return result
}

// callOnRecord is the one path of every call: check the settings and arguments, audit the start of a change, run the
// tool, and audit the outcome. It always returns a result for the client, and beside it why the call failed, if it did.
func (s *Server) callOnRecord(
	ctx context.Context, set *toolset, tool Tool, record callRecord, began time.Time,
) (*mcp.CallToolResult, error) {
	input, auditedArgs, err := s.admit(set, tool, requestIn(ctx))
	record.Args, record.Base = auditedArgs, set.base
	if err != nil {
		err = policy.Refuse("%v", err)
		s.recordOutcome(audit.KindRefusal, tool.Name, record, err)
		return errorResult(err), err
	}

	kind := audit.KindCall
	if tool.Effect != Reads {
		record.Start, err = s.env.Audit.Append(audit.KindStart, tool.Name, record)
		if err != nil && !tool.Stops {
			s.env.Log.Error("call refused", "tool", tool.Name, "error", err)
			return errorResult(notOnRecord(err)), err
		}
		kind = audit.KindEnd
		record.Args, record.Base = nil, "" // The start's entry has them.
	}

	ctx, notes := audit.WithNotes(ctx)
	result, err := s.runTool(s.withAsker(ctx), tool, input)
	if needed, asks := errors.AsType[*inputNeeded](err); asks && takesQuestionAsResult(ctx) {
		result = needed.result
		err = policy.Refuse("%v", err)
	} else if err != nil {
		result = errorResult(err)
	}

	record.Notes = notes.All()
	record.Millis = float64(time.Since(began).Microseconds()) / 1000
	if kind == audit.KindCall && isRefusal(err) {
		kind = audit.KindRefusal
	}
	if !s.recordOutcome(kind, tool.Name, record, err) {
		result.Content = append(result.Content, mcp.NewTextContent(notRecordedNotice))
	}
	return result, err
}

// admit checks that a call may run. It returns the tool's input, and the arguments as the audit chain may hold them.
func (s *Server) admit(set *toolset, tool Tool, request *request) (input reflect.Value, audited any, err error) {
	if set.Err != nil && !tool.Stops {
		return input, nil, fmt.Errorf("%w; no tool works until the person corrects this. The config file is "+
			"followed at once, and a change to this server's entry needs a restart of the client", set.Err)
	}
	if request.decodeErr != nil {
		return input, nil, request.decodeErr
	}
	input, audited, err = tool.input.Bind(request.arguments)
	if tool.Acts && set.ReadOnly {
		err = set.RefuseActing(s.name)
	}
	return input, audited, err
}

// runTool runs a tool's function within workTimeout, and returns its bounded reply. A panic becomes an error.
func (s *Server) runTool(ctx context.Context, tool Tool, input reflect.Value) (result *mcp.CallToolResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.workTimeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			s.env.Log.Error("tool panicked", "tool", tool.Name, "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("%s failed through a fault in Drawbridge: %v; other calls still work", tool.Name, cause)
		}
	}()
	reply, err := tool.run(ctx, input)
	switch {
	case err == nil:
		return reply.result()
	case errors.Is(context.Cause(ctx), errNarrowed):
		return nil, errNarrowed
	case errors.Is(err, context.DeadlineExceeded):
		const format = "stopped after %s, when the reply was due; ask for less at a time: %w"
		return nil, fmt.Errorf(format, s.workTimeout, err)
	}
	return nil, err
}
