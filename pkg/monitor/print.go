package monitor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/monitor/trace"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// Print writes a line for each call that ends, and for each bridge, job and request that comes or goes, until ctx ends.
func (s Source) Print(ctx context.Context, calls <-chan trace.Call, out io.Writer, asJSON bool) error {
	p := printer{out: out, asJSON: asJSON}
	p.print("watching", s.Home, s.Home)
	p.printChanges(s.readState(ctx))
	ticks := time.Tick(refreshInterval)
	for p.err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
			p.printChanges(s.readState(ctx))
		case call := <-calls:
			if call.Outcome != "" {
				p.print("call", callLine(call), call)
			}
		}
	}
	return p.err
}

// An item is a bridge, a job or a request, whose coming and going is printed.
type item struct {
	kind, id, line string
	data           any // what JSON shows of it
}

// items returns the state's bridges, jobs and requests.
func (s state) items() (all []item) {
	for _, b := range s.bridges {
		all = append(all, item{kind: "bridge", id: fmt.Sprint(b.PID), line: b.line(), data: b})
	}
	for _, j := range s.jobs {
		all = append(all, item{kind: "job", id: fmt.Sprint(j.ID), line: jobLine(j), data: j})
	}
	for _, r := range s.waiting {
		data := map[string]string{"id": r.ID, "kind": r.Kind, "subject": redact.String(r.Subject)}
		all = append(all, item{kind: "approval", id: r.ID, line: approvalLine(r), data: data})
	}
	return all
}

// isIn reports whether the same bridge, job or request is among some items.
func (i item) isIn(items []item) bool {
	return slices.ContainsFunc(items, func(other item) bool { return other.kind == i.kind && other.id == i.id })
}

// A printer writes events as lines of text or JSON. It writes nothing more after an error.
type printer struct {
	out    io.Writer
	asJSON bool
	err    error

	// items and queues are as they were at the last printChanges.
	items  []item
	queues mailbox.Counts
}

// print writes one event, with its line or as JSON with its data.
func (p *printer) print(event, line string, data any) {
	switch {
	case p.err != nil:
	case p.asJSON:
		p.err = json.NewEncoder(p.out).Encode(map[string]any{"event": event, "data": data})
	default:
		_, p.err = fmt.Fprintf(p.out, "%-13s %s\n", event, reply.Clip(line, 300))
	}
}

// printChanges writes what has come or gone since its last call, and the relay's queues if they have changed.
func (p *printer) printChanges(now state) {
	items := now.items()
	for _, i := range items {
		if !i.isIn(p.items) {
			p.print(i.kind, i.line, i.data)
		}
	}
	for _, i := range p.items {
		if !i.isIn(items) {
			p.print(i.kind+" gone", i.line, i.data)
		}
	}
	if now.relay != p.queues {
		p.print("relay", now.relay.String(), now.relay)
	}
	p.items = items
	p.queues = now.relay
}
