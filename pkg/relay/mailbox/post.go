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

// mostPending is far above what people send, and keeps a runaway sender from slowing every poll.
const mostPending = 10_000

// Post gives the message its id, and puts it on disk.
func (b *Box) Post(m Message) (Message, error) {
	if len(b.files(Pending)) >= mostPending {
		return m, fmt.Errorf("%d messages are waiting already; the other side is not taking them", mostPending)
	}
	m.ID, m.Expires = newID(), time.Now().Add(m.Queue.lifetime())
	m.file = name{id: m.ID, queue: m.Queue}.in(Pending)
	if err := b.write(m.file, messageRole(m.ID, m.Queue), m, true); err != nil {
		return m, fmt.Errorf("the message could not be posted: %w", err)
	}
	return m, nil
}

// A State is what has become of a message.
type State struct {
	Status Status
	// Result has only its Queue until the message has ended.
	Result   Result
	Progress string

	at name
}

// files gives the names in a folder, in no order. One that cannot be read is empty until it can.
func (b *Box) files(folder Status) []string {
	dir, err := os.Open(b.path(string(folder)))
	if err != nil {
		return nil
	}
	defer dir.Close()
	files, _ := dir.Readdirnames(0)
	return files
}

// result prefers a worker's own word to that of one who took it for dead.
func (b *Box) result(id string) (s State, found bool) {
	for _, s.Status = range []Status{Completed, Failed} {
		file := name{id: id}.in(s.Status)
		err := b.read(file, resultRole(id, s.Status), &s.Result)
		if err == nil {
			return s, true
		}
		b.setAsideIfFlawed(file, err)
	}
	return State{}, false
}

// find looks in the order in which a message moves, so that it is not missed on its way.
func (b *Box) find(id string) (State, error) {
	if s, ended := b.result(id); ended {
		return s, nil
	}
	for _, q := range Queues {
		if at := (name{id: id, queue: q}); b.has(at.in(Pending)) {
			return State{Status: Pending, Result: Result{Queue: q}, at: at}, nil
		}
	}
	for _, file := range b.files(Running) {
		if at, ok := parseName(file); ok && at.id == id && at.queue != "" {
			return State{Status: Running, Result: Result{Queue: at.queue}, at: at}, nil
		}
	}
	if s, ended := b.result(id); ended {
		return s, nil
	}
	return State{}, fmt.Errorf("there is no trigger %q; results are kept for %d days", id, keptDays)
}

func (b *Box) has(file string) bool {
	_, err := os.Lstat(b.path(file))
	return err == nil
}

// State ends a message that has expired, or whose worker has died.
func (b *Box) State(ctx context.Context, typed string) (State, error) {
	id := strings.ToLower(strings.TrimSpace(typed))
	if !idPattern().MatchString(id) {
		return State{}, fmt.Errorf("%.40q is not a trigger id, which has 16 letters and digits", typed)
	}
	s, err := b.find(id)
	switch {
	case err != nil, s.Status.Ended():
		return s, err
	case s.Status == Pending, s.at.holder == inbox:
		if _, isLive := b.load(ctx, s.Status, s.at); isLive {
			return s, nil
		}
	default:
		if w, isAlive := b.alive(ctx, s.at.holder); isAlive {
			s.Progress = w.Progress[id]
			return s, nil
		}
		b.bury(s.at)
	}
	return b.find(id)
}

// Await gives the state once the message has ended, or else when ctx or the patience has.
func (b *Box) Await(ctx context.Context, id string, patience time.Duration) (s State, err error) {
	Poll(ctx, patience, func() bool {
		s, err = b.State(ctx, id)
		return err != nil || s.Status.Ended()
	})
	return s, err
}

// Poll tries until done says so, or ctx or the patience ends.
func Poll(ctx context.Context, patience time.Duration, done func() bool) {
	for deadline := time.Now().Add(patience); !done() && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(PollEvery, time.Until(deadline))):
		}
	}
}

// Cancel ends a message that waits, and asks the worker to stop one that runs.
func (b *Box) Cancel(ctx context.Context, id, reason string) error {
	s, err := b.State(ctx, id)
	if err != nil || s.Status.Ended() {
		return err
	}
	// The mark comes first, so a worker that claims the message at this moment sees it.
	id, reason = s.at.id, strings.TrimSpace("It was cancelled. "+reason)
	if err := b.write(name{id: id}.in(cancelFolder), "cancel "+id, reason, true); err != nil {
		return err
	}
	if s.Status == Pending || s.at.holder == inbox {
		err = b.Settle(ctx, Message{ID: id, Queue: s.at.queue, file: s.at.in(s.Status)}, Failed, Result{Text: reason})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Cancellation gives the words for the result of a message for which Cancel has been called, or else none.
func (b *Box) Cancellation(id string) (words string) {
	_ = b.read(name{id: id}.in(cancelFolder), "cancel "+id, &words)
	return words
}
