package approval

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// This file serves an act that waits for its answer beyond the end of a call, such as a running command. Await waits,
// and any number of calls may Put the question meanwhile.

// Command returns the command line with which the person answers the request.
func (r Request) Command() string { return policy.CommandLine("approve", newRecord(r, Waiting).ID) }

// Await records a request, and waits until it is answered in any way or ctx ends. It uses up a yes.
func (s *Store) Await(ctx context.Context, request Request) (Answer, error) {
	const pollInterval = 100 * time.Millisecond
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
