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

	withdraw context.CancelFunc
	settled  chan struct{}
}

// ask makes the command wait for the person, and returns the error that makes a call wait too. The lock is held.
func (r *Run) ask(q *question) error {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	q.request.Kind, q.withdraw, q.settled = "change", cancel, make(chan struct{})
	q.request.Question += "\nThe command: " + reply.OneLine(reply.Clip(r.command.Line, 300))
	r.question = q
	r.change.Settle() // What the person does to those files while it waits is then theirs.
	if r.isStopped {
		cancel()
	}
	close(r.asked)
	go r.await(ctx, q)
	if !r.isAttended {
		go r.askUnattended(ctx, q)
	}
	return intercept.Later(q.settled)
}

// askUnattended shows a question in a dialog, where there can be one.
func (r *Run) askUnattended(ctx context.Context, q *question) {
	_ = r.supervisor.approvals().Put(ctx, q.request) // The person can still answer on the command line.
}

// await acts on the answer to a question, however it is given.
func (r *Run) await(ctx context.Context, q *question) {
	answer, err := r.supervisor.approvals().Await(ctx, q.request)
	q.withdraw()
	<-r.started
	r.mu.Lock()
	defer r.mu.Unlock()
	defer close(q.settled)
	r.question, r.asked = nil, make(chan struct{})
	switch {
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

// Leave says that no call passes on the command's questions any more.
func (r *Run) Leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isAttended = false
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
