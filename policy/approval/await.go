package approval

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// This file serves an act that waits for its answer beyond the end of a call, such as a running command. Await waits,
// and any number of calls may Put the question meanwhile.

// pollInterval is how often a record is read for an answer that another process has written.
const pollInterval = 100 * time.Millisecond

// Command returns the command line with which the person answers the request.
func (r Request) Command() string { return policy.CommandLine("approve", newRecord(r, Waiting).ID) }

// Await records a request, and waits until it is answered in any way or ctx ends. It uses up a yes.
func (s *Store) Await(ctx context.Context, request Request) (Answer, error) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		record, err := s.redeem(context.WithoutCancel(ctx), request) // It must be on record even if ctx has ended.
		if err != nil || ctx.Err() != nil && record.Answer == Waiting {
			return Waiting, cmp.Or(err, ctx.Err())
		}
		if record.Answer != Waiting {
			return record.Answer, nil
		}
		for s.answerTo(record) == Waiting && ctx.Err() == nil {
			select {
			case <-ticker.C:
			case <-s.answered:
			case <-ctx.Done():
			}
		}
	}
}

// Redeem returns the answer that the person has already given to a request, and uses up a yes. If there is none, it
// records the request and returns Waiting.
func (s *Store) Redeem(ctx context.Context, request Request) (Answer, error) {
	record, err := s.redeem(ctx, request)
	if err != nil {
		return Waiting, err
	}
	return record.Answer, nil
}

// Withdraw takes a request off the list, unless it has been answered.
func (s *Store) Withdraw(request Request) {
	if record := newRecord(request, Waiting); s.answerTo(record) == Waiting {
		_ = os.Remove(s.path(record.ID)) // It would lapse in a day anyway.
	}
}

// answerTo returns the stored answer to a record's request, or "" if there is no such record.
func (s *Store) answerTo(record Record) Answer {
	stored, _ := s.read(record.ID + ".json")
	return stored.Answer
}

// IsDenied reports whether the person has said no to a request.
func (s *Store) IsDenied(request Request) bool {
	stored, _ := s.read(newRecord(request, Waiting).ID + ".json")
	return stored.Answer == Denied && time.Since(stored.Time) < lifetimes[Denied]
}

// ErrUnanswered says that Put could not ask the person, or got no answer.
var ErrUnanswered = errors.New("the person has not answered")

// Put asks the person a request for which something Awaits the answer, and returns nil once they have given one.
func (s *Store) Put(ctx context.Context, request Request) error {
	if s.IsDenied(request) {
		return nil
	}
	asked, err := s.ask(ctx, newRecord(request, Waiting))
	if err == nil && (asked.answer == "" || asked.answer == Waiting) {
		return ErrUnanswered
	}
	return err
}

// elsewhere settles a question whose answer came by another way than the one in which it was put. It is never recorded.
const elsewhere Answer = "elsewhere"

var errAnsweredElsewhere = errors.New("the person has answered elsewhere")

// untilAnswered returns a context that ends with errAnsweredElsewhere when a waiting record gets an answer. That takes
// the question off the screen, so that the person need not answer twice.
func (s *Store) untilAnswered(ctx context.Context, record Record) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for wasWaiting := false; ; {
			isWaiting := s.answerTo(record) == Waiting
			if wasWaiting && !isWaiting {
				cancel(errAnsweredElsewhere)
			}
			wasWaiting = isWaiting
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// watchedFile is written anew for as long as the person has the console in view.
const watchedFile = "watched"

// MarkWatched says that the person sees the requests now, so that a call waits for their answer and does not give up.
func (s *Store) MarkWatched() error {
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.folder, watchedFile), []byte("\n"), 0o600)
}

// waitWhileWatched returns when ctx ends, or the person has not seen the requests for some seconds.
func (s *Store) waitWhileWatched(ctx context.Context) {
	const maxAge = 5 * time.Second
	for ctx.Err() == nil {
		info, err := os.Stat(filepath.Join(s.folder, watchedFile))
		if err != nil || time.Since(info.ModTime()).Abs() > maxAge {
			return
		}
		time.Sleep(pollInterval)
	}
}
