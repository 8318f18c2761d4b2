package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// maxBacklog is how many bytes of entries wait in memory for the chain. Later ones are only counted.
const maxBacklog = 4 << 20

// A backlog is what a process owes the chain after failures. Log.mu guards it.
type backlog struct {
	// cause is the first failure. It is nil when nothing is owed.
	cause       error
	failedSyncs []span
	entries     []draft
	bytes       int
	unrecorded  int64
}

// canBeLate reports whether entries of a kind tell of something past. The others allow something, or vouch for it.
// Their callers have been told of the failure and have gone no further, so a late one would be false.
func canBeLate(kind string) bool {
	return slices.Contains([]string{KindCall, KindEnd, KindRefusal, KindJob, KindRecovery}, kind)
}

// hasBacklog reports whether this process owes the chain anything after a failure.
func (l *Log) hasBacklog() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.backlog.cause != nil
}

// postpone keeps or counts an entry that could not be appended.
func (l *Log) postpone(entry draft, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := &l.backlog
	if entry.data != nil && canBeLate(entry.kind) && b.bytes+len(entry.data) <= maxBacklog {
		entry.data = withMember(entry.data, "late", time.Now().UTC().Format(timeFormat))
		b.entries = append(b.entries, entry)
		b.bytes += len(entry.data)
	} else {
		b.unrecorded++
	}
	l.noteFailure("the audit chain cannot be written; changes are refused until it can", cause)
	l.syncSoon()
}

// noteFailedSync records a span that must be written and synced again before the chain takes a new entry.
func (l *Log) noteFailedSync(failed span, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backlog.failedSyncs = append(l.backlog.failedSyncs, failed)
	l.noteFailure("the audit chain cannot be synced; changes are refused until it can", cause)
}

// noteFailure logs the first of a run of failures. The caller holds l.mu.
func (l *Log) noteFailure(message string, cause error) {
	if l.backlog.cause == nil {
		l.backlog.cause = cause
		l.logger.Error(message, "error", cause)
	}
}

// settle puts the backlog on the chain. What it cannot write stays in the backlog.
func (l *Log) settle(w *writer) error {
	// Only the holder of the chain's lock takes from the backlog, and others only add at its end.
	l.mu.Lock()
	owed := l.backlog
	l.mu.Unlock()
	if owed.cause == nil {
		return nil
	}

	for _, failed := range owed.failedSyncs {
		if err := l.syncAgain(failed); err != nil {
			return fmt.Errorf("its latest entries do not reach the disk: %w", err)
		}
	}
	if len(owed.failedSyncs) > 0 || owed.unrecorded > 0 {
		err := l.writeRepair(w, repair{
			Unrecorded: owed.unrecorded,
			SyncFailed: len(owed.failedSyncs) > 0,
			Cause:      redact.String(owed.cause.Error()),
		})
		if err != nil {
			return err
		}
		l.reduceBacklog(func(b *backlog) {
			b.failedSyncs = b.failedSyncs[len(owed.failedSyncs):]
			b.unrecorded -= owed.unrecorded
		})
	}
	for _, entry := range owed.entries {
		if err := l.write(w, entry); err != nil {
			return err
		}
		l.reduceBacklog(func(b *backlog) {
			b.entries = b.entries[1:]
			b.bytes -= len(entry.data)
		})
	}
	return nil
}

// reduceBacklog applies a change, and ends the run of failures if nothing more is owed.
func (l *Log) reduceBacklog(change func(*backlog)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := &l.backlog
	change(b)
	if len(b.failedSyncs) == 0 && len(b.entries) == 0 && b.unrecorded == 0 {
		*b = backlog{}
		l.logger.Info("the audit chain works again")
	}
}
