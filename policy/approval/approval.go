// Package approval is how a person says yes to an act that no tool may allow.
//
// A bridge calls Store.Require before the act. It records the request, bound to a
// hash of exactly what will happen, and asks through the client or in a dialog.
// Failing both, the person answers in the console or with `drawbridge approve`, which call Store.Answer.
package approval

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A Request is an act that needs the person.
type Request struct {
	// Kind is a noun, such as "command".
	Kind string `json:"kind"`
	// Question and Subject are all that the person sees. Together they say exactly what will happen.
	Question string `json:"question"`
	Subject  string `json:"subject"`
	// Standing is what the answer Always allows from then on. If it is empty, that answer is not offered.
	Standing []string `json:"standing,omitempty"`
	// Lasting makes every yes an Always, so that there is no choice between the two.
	Lasting bool `json:"lasting,omitzero"`
}

// HostKind is the Kind of a request to reach a host. Its answer Always goes into the config file, as ALLOWED_HOSTS.
const HostKind = "host"

// OffersAlways reports whether the person chooses between Once and Always.
func (r Request) OffersAlways() bool { return len(r.Standing) > 0 && !r.Lasting }

// hash returns the SHA-256 to which an answer is bound. Records store it, so the hashed bytes must not change.
func (r Request) hash() string {
	sum := sha256.New()
	for _, part := range append([]string{r.Kind, r.Question, r.Subject}, r.Standing...) {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Shown returns the request with each character that could hide or reorder others replaced by its escape.
func (r Request) Shown() Request {
	r.Question, r.Subject, r.Standing = visible(r.Question), visible(r.Subject), slices.Clone(r.Standing)
	for i, subject := range r.Standing {
		r.Standing[i] = visible(subject)
	}
	return r
}

// Text returns the request as a person is shown it. No character in it can hide or reorder others.
func (r Request) Text() string {
	r = r.Shown()
	text := r.Question + "\n\n    " + strings.ReplaceAll(r.Subject, "\n", "\n    ")
	if r.OffersAlways() {
		text += "\n\n\"Always\" allows, from now on: " + strings.Join(r.Standing, ", ")
	}
	return text
}

// visible replaces each character that does not print, apart from line breaks and tabs, with its escape.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return shown.String()
}

// An Answer is what the person said.
type Answer string

// The answers.
const (
	Waiting Answer = "waiting" // none yet
	Once    Answer = "once"
	Always  Answer = "always"
	Denied  Answer = "denied"
)

// An Asker puts a request to the person. It returns Waiting if it gets no answer.
type Asker func(ctx context.Context, r Record) (Answer, error)

// ErrAsking is what an Asker wraps if the call must end for the question to be put. The caller of Require must pass it
// on.
var ErrAsking = errors.New("the person is being asked for approval; make the same call again")

// ErrUnseen is what an Asker returns if the client has answered in the person's place. A dialog is then tried.
var ErrUnseen = errors.New("the client did not show the question")

type askerKey struct{}

// A channel is a means of asking the person. Its way is the name under which the audit chain records it.
type channel struct {
	ask Asker
	way string
}

// WithAsker returns a context in which Require asks through the client.
func WithAsker(ctx context.Context, ask Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, channel{ask: ask, way: "client"})
}

// WithClick returns the context of a call that the person makes by a click, on a page that only they can reach. The
// click is their yes.
func WithClick(ctx context.Context) context.Context {
	approve := func(context.Context, Record) (Answer, error) { return Once, nil }
	return context.WithValue(ctx, askerKey{}, channel{ask: approve, way: "browser"})
}

// A Store holds the approvals in DRAWBRIDGE_HOME. It is safe for concurrent use, also by several processes.
type Store struct {
	policy *policy.Policy
	audit  *audit.Log
	folder string
	lock   *statefile.Lock

	// answered wakes an Await at once, when the answer was given in this process.
	answered chan struct{}

	mu   sync.Mutex
	open *question
}

// A question is on the person's screen. There is one at a time, so a model cannot bury them in dialogs.
type question struct {
	hash    string
	settled chan struct{}
	// answer and err are set before settled is closed.
	answer Answer
	err    error
}

// An asking is how putting a question has turned out so far.
type asking struct {
	answer    Answer
	stillOpen bool
}

// Open returns the store in the policy's state folder. It touches no file.
func Open(p *policy.Policy, log *audit.Log) *Store {
	folder := filepath.Join(p.Home, "approvals")
	return &Store{
		policy: p, audit: log, folder: folder, lock: statefile.NewLock(filepath.Join(folder, "lock")),
		answered: make(chan struct{}, 1),
	}
}

// OpenStrict returns a store that ignores APPROVALS=client, for what a client's own prompt would not show.
func OpenStrict(p *policy.Policy, log *audit.Log) *Store {
	settings := p.Settings
	settings.Approvals = "person"
	return Open(policy.New(settings), log)
}

// Require returns nil if the act may go ahead, which uses up its approval. If there is no answer yet, it asks the
// person and waits until ctx ends. Without a yes, it returns a *policy.Refusal that says what to do next.
func (s *Store) Require(ctx context.Context, request Request) error {
	if s.policy.Approvals == "client" {
		audit.Note(ctx, "approval", "client")
		return nil
	}
	record, err := s.redeem(ctx, request)
	var asked asking
	if err == nil && record.Answer == Waiting {
		asked, err = s.ask(ctx, record)
		if err == nil {
			record, err = s.redeem(context.WithoutCancel(ctx), request)
		}
	}
	audit.Note(ctx, "approval", record.ID)
	switch {
	case err != nil:
		return err
	case record.Answer == Denied:
		return policy.Refuse(
			"the person declined this %s; do not try another way to the same end. "+
				"If they change their mind, they can run: %s",
			request.Kind,
			request.Command(),
		)
	case record.Answer != Waiting:
		return nil
	case asked.stillOpen:
		return policy.Refuse(
			"this %s needs the person's approval, and the question is on their screen; "+
				"once they have answered, make the same call again",
			request.Kind,
		)
	}
	return policy.Refuse(
		"this %s needs the person's approval. Ask them to run this in a terminal, then make the same call again: %s",
		request.Kind,
		request.Command(),
	)
}

// ask puts a request to the person, once no other question is open. It reports whether the question is still open when
// ctx ends. An answer that comes later is recorded all the same.
func (s *Store) ask(ctx context.Context, record Record) (asking, error) {
	s.mu.Lock()
	if s.open == nil {
		s.open = &question{hash: record.Hash, settled: make(chan struct{})}
		go s.awaitAnswer(context.WithoutCancel(ctx), s.open, record)
	}
	q := s.open
	s.mu.Unlock()
	select {
	case <-q.settled:
		if q.hash != record.Hash {
			return s.ask(ctx, record)
		}
		return asking{answer: q.answer}, q.err
	case <-ctx.Done():
		return asking{stillOpen: q.hash == record.Hash}, nil
	}
}

// awaitAnswer asks through the channel in ctx, or else in a dialog. It records the answer and settles the question.
func (s *Store) awaitAnswer(ctx context.Context, q *question, record Record) {
	const answerTimeout = 10 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	ctx, stopWatching := s.untilAnswered(ctx, record)
	defer stopWatching()
	via, isGiven := ctx.Value(askerKey{}).(channel)
	answer, err := Waiting, ErrUnseen
	if isGiven {
		answer, err = via.ask(ctx, record)
	}
	if errors.Is(err, ErrUnseen) {
		via.way = "dialog"
		answer, err = s.dialog(ctx, record), nil
		if answer == Waiting {
			s.waitWhileWatched(ctx)
		}
	}
	if errors.Is(context.Cause(ctx), errAnsweredElsewhere) {
		answer, err = elsewhere, nil
	} else if err == nil && answer != Waiting {
		err = s.Answer(ctx, record, answer, via.way)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = nil
	q.answer, q.err = answer, err
	close(q.settled)
	select {
	case s.answered <- struct{}{}:
	default:
	}
}
