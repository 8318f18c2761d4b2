package mailbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
)

// maxPending is far above what people send, and keeps a runaway sender from slowing every poll.
const maxPending = 10_000

// Post stores a message in its queue, and returns it with its id and expiry.
func (b *Box) Post(m Message) (Message, error) {
	if len(b.files(Pending)) >= maxPending {
		return m, fmt.Errorf("%d messages are waiting already; the other side is not taking them", maxPending)
	}
	m.ID = newID()
	m.Expires = time.Now().Add(m.Queue.lifetime())
	m.file = fileName{id: m.ID, queue: m.Queue}.in(Pending)
	if err := b.write(m.file, messageRole(m.ID, m.Queue), m, true); err != nil {
		return m, fmt.Errorf("the message could not be posted: %w", err)
	}
	return m, nil
}

// A State is what has become of a message.
type State struct {
	ID     string
	Status Status
	// Result has only its Queue until the message has ended.
	Result Result
	// Progress is the worker's last report on a job that runs.
	Progress Progress

	name fileName // that of the message's file, until it has ended
}

// message returns enough of a message that has not ended for Settle to end it.
func (s State) message() Message {
	return Message{ID: s.name.id, Queue: s.name.queue, file: s.name.in(s.Status)}
}

// files returns the names in a folder, in no order. A folder that cannot be read counts as empty.
func (b *Box) files(folder Status) []string {
	dir, err := os.Open(b.path(string(folder)))
	if err != nil {
		return nil
	}
	defer dir.Close()
	files, _ := dir.Readdirnames(0)
	return files
}

// result returns the state of a message that has ended, and reports whether it has. Completed wins over Failed, since
// a worker may finish after someone has taken it for dead.
func (b *Box) result(id string) (State, bool) {
	for _, status := range []Status{Completed, Failed} {
		file := fileName{id: id}.in(status)
		state := State{ID: id, Status: status}
		if err := b.read(file, resultRole(id, status), &state.Result); err != nil {
			b.setAsideIfFlawed(file, err)
			continue
		}
		if status == Failed && b.Cancellation(id) != "" {
			state.Status = Cancelled
		}
		return state, true
	}
	return State{}, false
}

// find returns a message's state by where its file is. It looks in the order in which a message moves, so that it does
// not miss one on its way.
func (b *Box) find(id string) (State, error) {
	if s, ended := b.result(id); ended {
		return s, nil
	}
	for _, q := range Queues {
		name := fileName{id: id, queue: q}
		if b.has(name.in(Pending)) {
			return State{ID: id, Status: Pending, Result: Result{Queue: q}, name: name}, nil
		}
	}
	for _, file := range b.files(Running) {
		if name, ok := parseName(file); ok && name.id == id && name.queue != "" {
			return State{ID: id, Status: Running, Result: Result{Queue: name.queue}, name: name}, nil
		}
	}
	if s, ended := b.result(id); ended {
		return s, nil
	}
	return State{}, fmt.Errorf("there is no trigger %q; results are kept for %d days", id, keptDays)
}

// has reports whether a file is in the mailbox.
func (b *Box) has(file string) bool {
	_, err := os.Lstat(b.path(file))
	return err == nil
}

// State returns what has become of the message with an id. It first ends one that has expired or lost its worker.
func (b *Box) State(ctx context.Context, typed string) (State, error) {
	id := normalizeID(typed)
	if !idPattern().MatchString(id) {
		return State{}, fmt.Errorf("%.40q is not a trigger id, which has 16 letters and digits", typed)
	}
	s, err := b.find(id)
	switch {
	case err != nil, s.Status.Ended():
		return s, err
	case s.Status == Pending, s.name.holder == inboxHolder:
		if _, isLive := b.load(ctx, s.Status, s.name); isLive {
			return s, nil
		}
	default:
		if w, isAlive := b.alive(ctx, s.name.holder); isAlive {
			s.Progress = w.Details[id]
			s.Progress.Line = w.Progress[id]
			return s, nil
		}
		b.failOrphan(s.name)
	}
	return b.find(id)
}

// Unended returns the message with an id, and reports whether that is there and still has no result.
func (b *Box) Unended(ctx context.Context, id string) (Message, bool) {
	state, err := b.State(ctx, id)
	if err != nil || state.Status.Ended() {
		return Message{}, false
	}
	if m, isLive := b.load(ctx, state.Status, state.name); isLive || state.Status != Pending {
		return m, isLive
	}
	state, err = b.State(ctx, id) // It may have been claimed just now.
	if err != nil || state.Status.Ended() {
		return Message{}, false
	}
	return b.load(ctx, state.Status, state.name)
}

// Await returns a message's state once it has ended, or as it is when the timeout passes or ctx ends.
func (b *Box) Await(ctx context.Context, id string, timeout time.Duration) (s State, err error) {
	Poll(ctx, timeout, func() bool {
		s, err = b.State(ctx, id)
		return err != nil || s.Status.Ended()
	})
	return s, err
}

// Poll calls done every PollEvery until that returns true, the timeout passes or ctx ends. It calls it at least once.
func Poll(ctx context.Context, timeout time.Duration, done func() bool) {
	for deadline := time.Now().Add(timeout); !done() && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(PollEvery, time.Until(deadline))):
		}
	}
}

// Cancel ends a message that waits, and asks the worker to stop one that runs.
func (b *Box) Cancel(ctx context.Context, id, reason string) error {
	state, err := b.State(ctx, id)
	if err != nil || state.Status.Ended() {
		return err
	}
	m := state.message()
	text := strings.TrimSpace("It was cancelled. " + reason)
	// The mark comes first, so a worker that claims the message at this moment sees it.
	if err := b.write(fileName{id: m.ID}.in(cancelFolder), cancelRole(m.ID), text, true); err != nil {
		return err
	}
	if state.Status == Running && state.name.holder != inboxHolder {
		return nil
	}
	if err := b.Settle(ctx, m, Failed, Result{Text: text}); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Cancellation returns the text for the result of a message that has been cancelled, or "" if it has not.
func (b *Box) Cancellation(id string) (text string) {
	_ = b.read(fileName{id: id}.in(cancelFolder), cancelRole(id), &text)
	return text
}
