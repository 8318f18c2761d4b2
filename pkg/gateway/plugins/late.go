package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	resultTool = "get_plugin_result"
	// maxLateCalls is how many calls that have outlasted their replies are remembered.
	maxLateCalls = 100
)

// A longCall is a call of a plugin, which may outlast the time for a reply.
type longCall struct {
	tool string
	// timeout is zero for the setting TIMEOUT.
	timeout duration
	do      func(context.Context) (bridge.Reply, error)
	// waiting, if set, returns a line on what the call waits for, or "".
	waiting func() string
}

// A running is a longCall that has begun. Its outcome is set before done is closed.
type running struct {
	longCall
	stop   context.CancelFunc
	done   chan struct{}
	notes  *audit.Notes
	answer bridge.Reply
	err    error
}

// lateCalls runs calls, and keeps those that go on after their replies were due. It is safe for concurrent use.
type lateCalls struct {
	env bridge.Env
	// recording counts the calls that are late, and whose end is not on record yet.
	recording sync.WaitGroup

	mu     sync.Mutex
	byID   map[string]*running
	lastID int
}

// run makes a call. If the reply falls due first, the call goes on, and the reply says how to get its result.
func (l *lateCalls) run(ctx context.Context, call longCall) (bridge.Reply, error) {
	timeout := cmp.Or(time.Duration(call.timeout), l.env.Policy.Timeout)
	r := &running{longCall: call, done: make(chan struct{})}
	own, stop := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	own, r.notes = audit.WithNotes(own)
	r.stop = stop
	go func() {
		defer close(r.done)
		defer stop()
		if r.answer, r.err = call.do(own); errors.Is(r.err, context.DeadlineExceeded) {
			// The error is not wrapped, or it would pass for the reply's own deadline.
			const format = "it was stopped at the plugin's timeout of %v; check what it did\n%s"
			r.err = fmt.Errorf(format, timeout, r.err.Error())
		}
	}()
	select {
	case <-r.done:
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return r.notice(l.keep(ctx, r)), nil
		}
		stop()
		<-r.done
	}
	for name, value := range r.notes.All() {
		audit.Note(ctx, name, value)
	}
	return r.answer, r.err
}

// keep returns the id under which a call can be fetched, and has its end put on record.
func (l *lateCalls) keep(ctx context.Context, r *running) (id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	id = strconv.Itoa(l.lastID)
	l.byID[id] = r
	if oldest := strconv.Itoa(l.lastID - maxLateCalls); l.byID[oldest] != nil {
		l.byID[oldest].stop()
		delete(l.byID, oldest)
	}
	audit.Note(ctx, "goesOnAs", id)
	l.recording.Go(func() {
		<-r.done
		data := r.notes.All()
		data["bridge"], data["id"], data["outcome"] = "plugins", id, "ok"
		if r.err != nil {
			data["outcome"] = "error"
		}
		if _, err := l.env.Audit.Append(audit.KindJob, r.tool, data); err != nil {
			l.env.Log.Error("the end of a plugin's call is not on record", "tool", r.tool, "error", err)
		}
	})
	return id
}

// notice returns the reply for a call that goes on.
func (r *running) notice(id string) bridge.Reply {
	text := fmt.Sprintf("[%s is still running. Do not call it again: %s with id=%s waits for its result]",
		r.tool, resultTool, id)
	if r.waiting != nil {
		text += "\n" + r.waiting()
	}
	return bridge.Reply{Text: text}
}

// tool returns the tool that fetches the result of a late call.
func (l *lateCalls) tool() bridge.Tool {
	type input struct {
		ID   bridge.ID `json:"id"`
		Stop bool      `json:"stop,omitempty" help:"End the call"`
	}
	spec := bridge.Spec{Name: resultTool, Description: "Wait for the result of a plugin's call that is still running."}
	return bridge.NewTool(spec, func(ctx context.Context, in input) (bridge.Reply, error) {
		l.mu.Lock()
		r := l.byID[string(in.ID)]
		l.mu.Unlock()
		if r == nil {
			return bridge.Reply{}, errors.New("no call has that id; the plugins may have been restarted since")
		}
		if in.Stop {
			r.stop()
		}
		select {
		case <-r.done:
			return r.answer, r.err
		case <-ctx.Done():
			return r.notice(string(in.ID)), nil
		}
	})
}

// isBusy reports whether a late call still runs.
func (l *lateCalls) isBusy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.byID {
		select {
		case <-r.done:
		default:
			return true
		}
	}
	return false
}

// close stops the late calls, and waits until their ends are on record.
func (l *lateCalls) close() {
	l.mu.Lock()
	for _, r := range l.byID {
		r.stop()
	}
	l.mu.Unlock()
	l.recording.Wait()
}
