package relay

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// A job asks by ending its turn with a marked message, and its session is resumed with the answer. A tool could wait
// for only 40 s at a time, and each further call would cost a request to the model. This way the wait is free, the job
// cannot act before it has the answer, and none of its tools needs the mailbox.

const (
	// JobQuestion is the action of a question from a job that runs.
	JobQuestion    = "job_question"
	questionMark   = "QUESTION FOR DESKTOP:"
	maxJobQuestion = 20_000
	// answerTimeout bounds how long an unanswered job takes up one of its worker's places.
	answerTimeout = 30 * time.Minute
)

// These tell a job whether it can ask, and how.
const (
	howToAsk = "If you cannot go on without a decision or a fact that only the sender has, end your turn with a " +
		"message that starts with `" + questionMark + "` and holds all that is needed to answer. The answer comes as " +
		"the next message. Commands that you left running are stopped while you wait."
	cannotAsk = "No one can answer questions while it runs."
)

// questionPattern captures all that follows the mark at the start of a line, which a model may also set as Markdown.
var questionPattern = lazy.Regexp("(?ms)^[#*_` ]*" + questionMark + `(?:[*_` + "`" + `]+\s)?(.*)`)

// questionIn returns the question in a job's last message, or "" if that asks none.
func questionIn(message string) string {
	found := questionPattern().FindStringSubmatch(message)
	if found == nil {
		return ""
	}
	return strings.TrimSpace(found[1])
}

func (j *runningJob) mayAsk() bool { return j.message.Parameters["mayAsk"] == "true" }

// ask posts a question to Desktop, and returns the answer. It withdraws a question that it stops waiting for.
func (j *runningJob) ask(ctx context.Context, question string) (string, error) {
	question = reply.FitJSON(redact.Clip(question, maxJobQuestion), maxJobQuestion)
	parameters := map[string]string{"question": question, "job": j.message.ID}
	m, err := j.box.Post(mailbox.Message{Queue: mailbox.Desktop, Action: JobQuestion, Parameters: parameters})
	if err != nil {
		return "", err
	}
	const waiting = "it waits for the answer to a question"
	j.Report(j.message.ID, mailbox.Progress{Line: waiting, Steps: j.transcript.steps, Question: m.ID})
	state, err := j.box.Await(ctx, m.ID, answerTimeout)
	if err == nil && state.Status == mailbox.Completed {
		j.transcript.reportLine("it has its answer")
		return state.Result.Text, nil
	}
	_ = j.box.Cancel(context.WithoutCancel(ctx), m.ID, "Its job has ended.") // Otherwise the inbox withdraws it.
	if err != nil {
		return "", fmt.Errorf("its question was lost: %w", err)
	}
	return "", fmt.Errorf("its question was withdrawn, or had no answer in %.0f minutes; "+
		"a job that continues this one can give the answer. It asked:\n%s", answerTimeout.Minutes(), question)
}

// withdrawIfOrphaned cancels a message that is a question of a job which has ended, and reports whether it was one.
// Only a worker that is killed leaves such a question behind.
func withdrawIfOrphaned(ctx context.Context, box *mailbox.Box, m mailbox.Message) bool {
	if m.Action != JobQuestion {
		return false
	}
	job, err := box.State(ctx, m.Parameters["job"])
	return err == nil && job.Status.Ended() && box.Cancel(ctx, m.ID, "Its job has ended.") == nil
}

// An OpenQuestion is one that a job waits for. It has a trigger of its own, so that no answer reaches a later question.
type OpenQuestion struct {
	ID   string `json:"triggerId"`
	Text string `json:"text"`
}

// openQuestionOf returns the question that a job in this state waits for, or nil if there is none.
func openQuestionOf(ctx context.Context, box *mailbox.Box, job mailbox.State) *OpenQuestion {
	if job.Progress.Question == "" {
		return nil
	}
	m, isOpen := box.Unended(ctx, job.Progress.Question) // The worker's report can be a second old.
	if !isOpen {
		return nil
	}
	return &OpenQuestion{ID: m.ID, Text: m.Parameters["question"]}
}
