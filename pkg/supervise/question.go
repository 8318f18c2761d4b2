package supervise

import (
	"context"
	"errors"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
)

// answerTimeout is how long a command waits for the person.
const answerTimeout = 10 * time.Minute

// A question is what a command waits for. All of its changes wait with it.
type question struct {
	request approval.Request
	// about says in a few words what the person is asked, as in "to change .mcp.json".
	about string
	// onYes and onNo are called with the Run's lock held. onNo, which may be nil, is only for the person's own no.
	onYes, onNo func()

	// answered, if set, gets the answer. The command then goes on whatever that is, and does not wait if nobody can be
	// asked.
	answered chan approval.Answer

	withdraw context.CancelFunc
	settled  chan struct{}
}

// ask makes the command wait for the person, and returns the error that makes a call wait too. The lock is held.
func (r *Run) ask(q *question) error {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	q.withdraw, q.settled = cancel, make(chan struct{})
	if q.answered == nil {
		q.request.Kind, q.request.Question = "change", r.withCommand(q.request.Question)
	}
	r.question = q
	r.change.Settle() // What the person does to those files while it waits is then theirs.
	if r.isStopped {
		cancel()
	}
	close(r.asked)
	go r.await(ctx, q)
	if r.attendants == 0 {
		go r.askUnattended(ctx, q)
	}
	return intercept.Later(q.settled)
}

// withCommand ends a question with the command that it is about.
func (r *Run) withCommand(question string) string {
	return question + "\nThe command: " + reply.OneLine(reply.Clip(r.command.Line, 300))
}

// askUnattended puts a question through the client that started the command, or else in a dialog. A client that takes
// questions only as the result of a call gets it with the next one that waits for the command.
func (r *Run) askUnattended(ctx context.Context, q *question) {
	approvals := r.supervisor.approvals()
	viaClient, cancel := context.WithCancel(r.caller)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	switch err := approvals.Put(viaClient, q.request); {
	case errors.Is(err, approval.ErrAsking):
		_ = approvals.Put(ctx, q.request) // The person can still answer on the command line.
	case err != nil && q.answered != nil:
		q.withdraw()
	}
}

// askAboutNetwork is the Asker of the command's Gate.
func (r *Run) askAboutNetwork(ctx context.Context, request approval.Request, about string) approval.Answer {
	if request.Kind == approval.HostKind && r.command.AllowsHost != nil {
		if r.command.AllowsHost(request.Subject) {
			return approval.Once
		}
		return approval.Denied
	}
	if request.Kind == approval.HostKind {
		request.Question = r.withCommand(request.Question)
	}
	if answer, err := r.supervisor.approvals().Redeem(ctx, request); err != nil || answer != approval.Waiting {
		return answer
	}
	q := &question{request: request, about: about, answered: make(chan approval.Answer, 1)}
	for {
		r.mu.Lock()
		earlier := r.question
		if earlier == nil && !r.hasEnded {
			_ = r.ask(q) // No call of the command's waits here.
		}
		isAsked := r.question == q
		r.mu.Unlock()
		if isAsked {
			defer context.AfterFunc(ctx, q.withdraw)()
			return <-q.answered
		}
		if earlier == nil {
			return approval.Waiting
		}
		<-earlier.settled
	}
}

// await acts on the answer to a question, however it is given.
func (r *Run) await(ctx context.Context, q *question) {
	answer, err := r.supervisor.approvals().Await(ctx, q.request)
	q.withdraw()
	// A repository or a push has no other way to be allowed, so its request stays for the person to answer later.
	if answer == approval.Waiting && (q.answered == nil || q.request.Kind == approval.HostKind) {
		r.supervisor.approvals().Withdraw(q.request)
	}
	<-r.started
	r.mu.Lock()
	defer r.mu.Unlock()
	defer close(q.settled)
	r.question, r.asked = nil, make(chan struct{})
	switch {
	case q.answered != nil:
		q.answered <- answer
		return
	case answer == approval.Once:
		q.onYes()
		return
	case answer == approval.Denied:
		r.refusal = "the person declined " + q.about
		if q.onNo != nil {
			q.onNo()
		}
	case errors.Is(err, context.DeadlineExceeded):
		r.refusal = "the person did not answer in ten minutes whether " + q.about
	case errors.Is(err, context.Canceled):
		r.refusal = "the person had not yet agreed " + q.about
	default:
		r.refusal = "the person could not be asked whether " + q.about + " (" + err.Error() + ")"
	}
	if r.Process != nil {
		r.Process.Kill()
	}
}

// withdraw ends the open question and any later one, as if the person had said no.
func (r *Run) withdraw() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isStopped = true
	if r.question != nil {
		r.question.withdraw()
	}
}

// Asked returns a channel that is closed while the command waits for the person.
func (r *Run) Asked() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.asked
}

// Ask puts the open question to the person, through the client of the call in ctx or in a dialog. It reports whether
// the question is settled when it returns. The caller must pass on an error that wraps approval.ErrAsking.
func (r *Run) Ask(ctx context.Context) (isSettled bool, err error) {
	r.mu.Lock()
	q := r.question
	r.mu.Unlock()
	if q == nil {
		return true, nil
	}
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // The person may answer in another way meanwhile.
		select {
		case <-q.settled:
			cancel()
		case <-asking.Done():
		}
	}()
	err = r.supervisor.approvals().Put(asking, q.request)
	hasNobodyToAsk := errors.Is(err, approval.ErrUnanswered) && asking.Err() == nil
	if hasNobodyToAsk && q.answered != nil {
		q.withdraw()
		err = nil
	}
	if err == nil {
		<-asking.Done()
	}
	select {
	case <-q.settled:
		return true, nil
	default:
	}
	if errors.Is(err, approval.ErrAsking) {
		return false, err
	}
	return false, nil
}

// Attend says that a call waits for the command, and passes on its questions with Ask until it calls Leave.
func (r *Run) Attend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attendants++
}

// Leave ends an Attend, or the attendance that the command began with.
func (r *Run) Leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attendants--
}

// Waiting returns the line that says what the command waits for and how the person answers, or "".
func (r *Run) Waiting() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.question == nil {
		return ""
	}
	return "[fence: the command waits for the person to agree " + r.question.about +
		". If no question is on their screen, ask them to run this in a terminal: " + r.question.request.Command() + "]"
}
