package monitor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/monitor/trace"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// flat puts words that a model chose on one line, where they cannot drive the terminal.
func flat(words string) string {
	return reply.Printable(strings.Join(strings.Fields(reply.Prefix(words, 2000)), " "))
}

func (b bridge) line() string {
	return fmt.Sprintf(
		"%-11s pid %-7d %6.1f MB  started by %s",
		b.Name,
		b.PID,
		float64(b.Memory)/(1<<20),
		flat(b.Parent),
	)
}

func jobLine(j jobs.Record) string {
	return fmt.Sprintf("job %-4d %-8s %s", j.ID, time.Since(j.Started).Round(time.Second), flat(j.Command))
}

func approvalLine(r approval.Record) string {
	return fmt.Sprintf("%s  %s: %s", r.ID, r.Kind, flat(redact.String(r.Subject)))
}

func callLine(c trace.Call) string {
	outcome, took := "running", ""
	if c.Outcome != "" {
		outcome, took = c.Outcome, fmt.Sprintf("%.1f ms", c.Millis)
	}
	return fmt.Sprintf(
		"%s  %-10s %-22s %-9s %10s  %s",
		c.Time.Local().Format(time.TimeOnly),
		c.Bridge,
		c.Tool,
		outcome,
		took,
		flat(c.Request),
	)
}

// Print writes a line for each call that ends, and for each bridge, job and request that comes or goes, until ctx ends.
func (s Source) Print(ctx context.Context, calls <-chan trace.Call, out io.Writer, asJSON bool) (err error) {
	say := func(event, line string, about any) {
		if err != nil {
			return
		}
		if asJSON {
			err = json.NewEncoder(out).Encode(map[string]any{"event": event, "data": about})
		} else {
			_, err = fmt.Fprintf(out, "%-13s %s\n", event, reply.Clip(line, 300))
		}
	}
	type thing struct {
		kind, line string
		about      any
	}
	known := map[string]thing{}
	var queues mailbox.Counts
	compare := func() {
		now, present := s.look(ctx), map[string]thing{}
		see := func(id any, t thing) {
			key := fmt.Sprint(t.kind, id)
			if present[key] = t; known[key].kind == "" {
				say(t.kind, t.line, t.about)
			}
		}
		for _, b := range now.bridges {
			see(b.PID, thing{"bridge", b.line(), b})
		}
		for _, j := range now.jobs {
			see(j.ID, thing{"job", jobLine(j), j})
		}
		for _, r := range now.waiting {
			see(
				r.ID,
				thing{
					"approval",
					approvalLine(r),
					map[string]string{"id": r.ID, "kind": r.Kind, "subject": redact.String(r.Subject)},
				},
			)
		}
		for key, t := range known {
			if present[key].kind == "" {
				say(t.kind+" gone", t.line, t.about)
			}
		}
		if known = present; now.relay != queues {
			queues = now.relay
			say("relay", queues.String(), queues)
		}
	}
	say("watching", s.Home, s.Home)
	compare()
	for ticks := time.Tick(refreshEvery); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
			compare()
		case call := <-calls:
			if call.Outcome != "" {
				say("call", callLine(call), call)
			}
		}
	}
	return err
}
