package monitor

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/monitor/trace"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// oneLine returns a text that a model chose on one line, with nothing in it that could drive the terminal.
func oneLine(text string) string {
	return reply.Printable(strings.Join(strings.Fields(reply.Prefix(text, 2000)), " "))
}

// megabytes returns the bridge's resident memory.
func (b bridge) megabytes() float64 { return float64(b.Memory) / (1 << 20) }

// line describes a bridge on one line.
func (b bridge) line() string {
	return fmt.Sprintf("%-11s pid %-7d %6.1f MB  started by %s", b.Name, b.PID, b.megabytes(), oneLine(b.Parent))
}

// jobLine describes a running job on one line.
func jobLine(j jobs.Record) string {
	return fmt.Sprintf("job %-4d %-8s %s", j.ID, time.Since(j.Started).Round(time.Second), oneLine(j.Command))
}

// approvalLine describes a request for approval on one line, masked.
func approvalLine(r approval.Record) string {
	return fmt.Sprintf("%s  %s: %s", r.ID, r.Kind, oneLine(redact.String(r.Subject)))
}

// callLine describes a call on one line.
func callLine(c trace.Call) string {
	var took string
	if c.Outcome != "" {
		took = fmt.Sprintf("%.1f ms", c.Millis)
	}
	return fmt.Sprintf("%s  %-10s %-22s %-9s %10s  %s",
		c.Time.Local().Format(time.TimeOnly), c.Bridge, c.Tool, cmp.Or(c.Outcome, "running"), took, oneLine(c.Request))
}
