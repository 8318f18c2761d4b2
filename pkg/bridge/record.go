package bridge

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/args"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A callRecord is the data of a call's entries on the audit chain. Its JSON is a stored format.
type callRecord struct {
	Bridge  string         `json:"bridge"`
	Client  string         `json:"client,omitempty"`
	Args    any            `json:"args,omitzero"`
	Base    string         `json:"base,omitempty"` // the folder from which relative paths were taken
	Start   int64          `json:"start,omitzero"` // the number of the entry that this one ends
	Outcome string         `json:"outcome,omitempty"`
	Error   string         `json:"error,omitempty"`
	Millis  float64        `json:"ms,omitzero"`
	Notes   map[string]any `json:",embed"` //nolint:staticcheck // It is an option of this JSON package.
}

// ClientName returns the name that the calling client has given itself, in a form that the audit chain may hold.
func ClientName(ctx context.Context) string {
	const maxLength = 100
	return reply.Clip(args.Auditable(clientName(ctx)), maxLength)
}

// clientName returns the client's name from a gateway's note, or else from the request, or else from the handshake.
func clientName(ctx context.Context) string {
	if caller := requestIn(ctx).caller; caller.Exists() {
		return caller.Get("name").Str
	}
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.ClientInfo != nil {
		return info.ClientInfo.Name
	}
	if session, known := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); known {
		return session.GetClientInfo().Name
	}
	return ""
}

// recordOutcome puts the end of a call on the audit chain, and reports whether it could. failure may be nil.
func (s *Server) recordOutcome(kind, tool string, record callRecord, failure error) bool {
	record.Outcome = outcomeOf(failure)
	if failure != nil {
		firstLine, _, _ := strings.Cut(failure.Error(), "\n")
		record.Error = args.Auditable(firstLine)
	}
	s.env.Log.Debug("call", "tool", tool, "outcome", record.Outcome, "ms", record.Millis, "error", record.Error)
	_, err := s.env.Audit.Append(kind, tool, record)
	if err != nil {
		s.env.Log.Error("call not recorded", "tool", tool, "error", err)
	}
	return err == nil
}

// outcomeOf returns the audit chain's word for a call that ended with this error, which may be nil.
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

func isRefusal(err error) bool {
	_, refused := errors.AsType[*policy.Refusal](err)
	return refused
}

// notOnRecord returns the error for a change that is refused because the audit chain cannot be written.
func notOnRecord(err error) error {
	return fmt.Errorf("nothing was changed, because every change must be on record: %w", err)
}

// RecordUnknownTools adds a hook that puts each call of a tool that does not exist on the audit chain.
func RecordUnknownTools(hooks *server.Hooks, bridge string, log *audit.Log) {
	hooks.AddOnError(func(ctx context.Context, _ any, _ mcp.MCPMethod, _ any, err error) {
		if errors.Is(err, server.ErrToolNotFound) {
			RecordRefusal(ctx, log, bridge, requestIn(ctx).tool, errors.New("there is no such tool"))
		}
	})
}

// RecordRefusal puts a call that reaches no tool on the audit chain. It reports no failure, since the call is refused
// either way.
func RecordRefusal(ctx context.Context, log *audit.Log, bridge, tool string, reason error) {
	record := callRecord{
		Bridge: bridge, Client: ClientName(ctx), Outcome: "refused", Error: args.Auditable(reason.Error()),
	}
	_, _ = log.Append(audit.KindRefusal, args.Auditable(tool), record)
}
