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

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// Waiting returns a queue's unclaimed messages, oldest first. On the way it sets aside flawed files, and ends the
// messages that have expired.
func (b *Box) Waiting(ctx context.Context, q Queue) iter.Seq[Message] {
	return b.list(ctx, Pending, "."+string(q)+".json")
}

// Unanswered returns a queue's messages that Hold has taken and that have not ended, oldest first.
func (b *Box) Unanswered(ctx context.Context, q Queue) iter.Seq[Message] {
	return b.list(ctx, Running, "."+string(q)+"."+inboxHolder+".json")
}

// list returns the live messages in a folder whose files' names have a suffix, oldest first.
func (b *Box) list(ctx context.Context, folder Status, suffix string) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		files := slices.DeleteFunc(b.files(folder), func(file string) bool { return !strings.HasSuffix(file, suffix) })
		slices.Sort(files)
		for _, file := range files {
			name, ok := parseName(file)
			if !ok || ctx.Err() != nil {
				continue
			}
			if m, isLive := b.load(ctx, folder, name); isLive && !yield(m) {
				return
			}
		}
	}
}

// load reads a message, and reports whether it can still be taken or answered. It sets aside one that is flawed or has
// a result already, and ends one that has expired.
func (b *Box) load(ctx context.Context, folder Status, name fileName) (m Message, isLive bool) {
	m.file = name.in(folder)
	err := b.read(m.file, messageRole(name.id, name.queue), &m)
	if _, hasEnded := b.result(name.id); hasEnded && err == nil {
		err = errReplay
	}
	if err != nil {
		b.setAsideIfFlawed(m.file, err)
		return m, false
	}
	if time.Now().Before(m.Expires) {
		return m, true
	}
	text := fmt.Sprintf("It expired: the other side did not take it up within %.0f h, "+
		"or the two clocks differ by more than that.", m.Queue.lifetime().Hours())
	_ = b.Settle(ctx, m, Failed, Result{Text: text}) // Whoever looks next tries again.
	return m, false
}

// ledgerFolder returns the folder with an empty file for each message that this side has handled. It is outside the
// mailbox, so someone who can only write to the mailbox cannot have a message handled twice.
func (b *Box) ledgerFolder() string { return filepath.Join(b.private, "handled") }

// markHandled puts an id in the ledger. It returns errReplay if the id is there already.
func (b *Box) markHandled(id string) error {
	folder := b.ledgerFolder()
	if err := os.MkdirAll(folder, statefile.FolderMode); err != nil {
		return err
	}
	entry, err := createNew(filepath.Join(folder, fileName{id: id}.String()))
	if errors.Is(err, fs.ErrExist) {
		return errReplay
	}
	if err != nil {
		return err
	}
	return errors.Join(entry.Close(), statefile.SyncFolder(folder))
}

// claim moves a waiting message to the running folder under a holder's name, and reports whether that holder got it.
func (b *Box) claim(ctx context.Context, m *Message, holder string) bool {
	// The lock is needed because on Windows two renames of one file can both succeed.
	if b.lock.Acquire(ctx) != nil {
		return false
	}
	err := b.claimLocked(m, holder)
	b.lock.Release()
	b.setAsideIfFlawed(m.file, err)
	return err == nil
}

// claimLocked does the work of claim. A message that cannot be entered in the ledger fails without being started.
func (b *Box) claimLocked(m *Message, holder string) error {
	if b.isHandled(m.ID) {
		return errReplay
	}
	claimed := fileName{id: m.ID, queue: m.Queue, holder: holder}.in(Running)
	if err := ondisk.Rename(b.path(m.file), b.path(claimed)); err != nil {
		return err
	}
	m.file = claimed
	if b.markHandled(m.ID) != nil {
		const text = "It was not started, because the other side's state folder cannot be written."
		_ = b.Finish(*m, Failed, Result{Text: text})
		return fs.ErrPermission
	}
	return nil
}

// isHandled reports whether an id is in the ledger.
func (b *Box) isHandled(id string) bool {
	_, err := os.Lstat(filepath.Join(b.ledgerFolder(), fileName{id: id}.String()))
	return err == nil
}

// Hold claims a question for the inbox, and reports whether no one else had. It is then among the Unanswered until it
// ends.
func (b *Box) Hold(ctx context.Context, m *Message) bool { return b.claim(ctx, m, inboxHolder) }

// Finish records the result of a claimed message, and removes the message.
func (b *Box) Finish(m Message, status Status, r Result) error {
	r.Queue = m.Queue
	if err := b.writeResult(m.ID, status, r); err != nil {
		return fmt.Errorf("the result could not be recorded: %w", err)
	}
	// On Windows a reader can keep the file there for a moment. A message that has a result is never taken again.
	_ = os.Remove(b.path(m.file))
	return nil
}

// writeResult stores the result of the message with an id.
func (b *Box) writeResult(id string, status Status, r Result) error {
	return b.write(fileName{id: id}.in(status), resultRole(id, status), r, true)
}

// Settle ends a message without a claim before. It returns fs.ErrNotExist if someone else has taken or ended it.
func (b *Box) Settle(ctx context.Context, m Message, status Status, r Result) error {
	if err := b.lock.Acquire(ctx); err != nil {
		return err
	}
	defer b.lock.Release()
	if _, hasEnded := b.result(m.ID); hasEnded || !b.has(m.file) {
		return fs.ErrNotExist
	}
	if err := b.markHandled(m.ID); errors.Is(err, errReplay) && strings.HasPrefix(m.file, string(Pending)) {
		b.setAsideIfFlawed(m.file, err)
		return fs.ErrNotExist
	}
	return b.Finish(m, status, r)
}

// Answer ends a message in an inbox's queue with a reply. It also replaces a receipt, but no other result.
func (b *Box) Answer(ctx context.Context, q Queue, id, reply string) error {
	for range 3 { // A message moves at most twice.
		state, err := b.State(ctx, id)
		switch {
		case err != nil:
			return err
		case state.Result.Queue != q:
			return errors.New("that trigger is not addressed to this side; check_trigger_status gives its result")
		case state.Result.Receipt:
			return b.writeResult(normalizeID(id), Completed, Result{Queue: q, Text: reply})
		case state.Status.Ended():
			return fmt.Errorf("that trigger has ended already, as %s, and its result stands", state.Status)
		}
		if err := b.Settle(ctx, state.message(), Completed, Result{Text: reply}); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return errors.New("that trigger's file is not whole; it cannot be answered")
}

// inboxHolder holds the questions that have been read and not answered. It is no process, so it cannot die.
const inboxHolder = "inbox"
