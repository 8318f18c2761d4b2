package mailbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// inbox holds the questions that have been read and not answered. It is no process, so it cannot die.
const inbox = "inbox"

// Waiting gives a queue's unclaimed messages, oldest first. On the way it sets aside what is flawed, and ends what has expired.
func (b *Box) Waiting(ctx context.Context, q Queue) iter.Seq[Message] {
	return b.list(ctx, Pending, "."+string(q)+".json")
}

// Unanswered gives those that Hold has taken.
func (b *Box) Unanswered(ctx context.Context, q Queue) iter.Seq[Message] {
	return b.list(ctx, Running, "."+string(q)+"."+inbox+".json")
}

func (b *Box) list(ctx context.Context, folder Status, suffix string) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		files := slices.DeleteFunc(b.files(folder), func(file string) bool { return !strings.HasSuffix(file, suffix) })
		slices.Sort(files)
		for _, file := range files {
			if at, ok := parseName(file); ok && ctx.Err() == nil {
				if m, isLive := b.load(ctx, folder, at); isLive && !yield(m) {
					return
				}
			}
		}
	}
}

func (b *Box) load(ctx context.Context, folder Status, at name) (m Message, isLive bool) {
	m.file = at.in(folder)
	err := b.read(m.file, messageRole(at.id, at.queue), &m)
	if _, hasEnded := b.result(at.id); err == nil && hasEnded {
		err = errReplay
	}
	if b.setAsideIfFlawed(m.file, err); err != nil {
		return m, false
	} else if time.Now().Before(m.Expires) {
		return m, true
	}
	// Whoever looks next tries again.
	_ = b.Settle(
		ctx,
		m,
		Failed,
		Result{
			Text: fmt.Sprintf(
				"It expired: the other side did not take it up within %.0f h, or the two clocks differ by more than that.",
				m.Queue.lifetime().Hours(),
			),
		},
	)
	return m, false
}

// enter puts an id in this side's ledger, where no one who can only write to the mailbox can remove it.
func (b *Box) enter(id string) error {
	folder := filepath.Join(b.private, "handled")
	if err := os.MkdirAll(folder, statefile.FolderMode); err != nil {
		return err
	}
	entry, err := os.OpenFile(
		filepath.Join(folder, name{id: id}.String()),
		os.O_CREATE|os.O_EXCL|os.O_WRONLY|statefile.Quick,
		statefile.FileMode,
	)
	if errors.Is(err, fs.ErrExist) {
		return errReplay
	} else if err != nil {
		return err
	}
	return errors.Join(entry.Close(), statefile.SyncFolder(folder))
}

// claim reports whether the message is now the holder's. The lock is there because on Windows two renames of one file can both succeed.
func (b *Box) claim(ctx context.Context, m *Message, holder string) bool {
	if b.lock.Acquire(ctx) != nil {
		return false
	}
	claimed := name{m.ID, m.Queue, holder}.in(Running)
	var err error = errReplay
	if !b.isHandled(m.ID) {
		err = os.Rename(b.path(m.file), b.path(claimed))
	}
	if err == nil {
		if m.file = claimed; b.enter(m.ID) != nil {
			_ = b.Finish(
				*m,
				Failed,
				Result{Text: "It was not started, because the other side's state folder cannot be written."},
			)
			err = fs.ErrPermission
		}
	}
	b.lock.Release()
	b.setAsideIfFlawed(m.file, err)
	return err == nil
}

func (b *Box) isHandled(id string) bool {
	_, err := os.Lstat(filepath.Join(b.private, "handled", name{id: id}.String()))
	return err == nil
}

// Hold takes a question, which is then among the Unanswered until it is settled. It reports whether no one else had.
func (b *Box) Hold(ctx context.Context, m *Message) bool { return b.claim(ctx, m, inbox) }

// Finish records the result of a claimed message.
func (b *Box) Finish(m Message, status Status, r Result) error {
	r.Queue = m.Queue
	if err := b.write(name{id: m.ID}.in(status), resultRole(m.ID, status), r, true); err != nil {
		return fmt.Errorf("the result could not be recorded: %w", err)
	}
	// On Windows a reader can keep it there for a moment. With its result beside it, it is never taken again.
	_ = os.Remove(b.path(m.file))
	return nil
}

// Settle ends a message in one step. It fails with fs.ErrNotExist if someone else has taken it.
func (b *Box) Settle(ctx context.Context, m Message, status Status, r Result) error {
	if err := b.lock.Acquire(ctx); err != nil {
		return err
	}
	defer b.lock.Release()
	if _, hasEnded := b.result(m.ID); hasEnded || !b.has(m.file) {
		return fs.ErrNotExist
	}
	if err := b.enter(m.ID); errors.Is(err, errReplay) && strings.HasPrefix(m.file, string(Pending)) {
		b.setAsideIfFlawed(m.file, err)
		return fs.ErrNotExist
	}
	return b.Finish(m, status, r)
}

// Answer ends a message of an inbox with a reply.
func (b *Box) Answer(ctx context.Context, q Queue, id, reply string) error {
	for range 3 { // a message moves at most twice
		s, err := b.State(ctx, id)
		m := Message{ID: strings.ToLower(strings.TrimSpace(id)), Queue: q, file: s.at.in(s.Status)}
		switch {
		case err != nil:
			return err
		case s.Result.Queue != q:
			return errors.New("that trigger is not addressed to this side; check_trigger_status gives its result")
		case s.Result.Receipt:
			return b.write(
				name{id: m.ID}.in(Completed),
				resultRole(m.ID, Completed),
				Result{Queue: q, Text: reply},
				true,
			)
		case s.Status.Ended():
			return fmt.Errorf("that trigger has %s already, and its result stands", s.Status)
		}
		if err := b.Settle(ctx, m, Completed, Result{Text: reply}); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return errors.New("that trigger's file is not whole; it cannot be answered")
}
