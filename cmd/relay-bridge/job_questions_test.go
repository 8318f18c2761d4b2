package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

const jobQuestion = "Which name shall I sign with?"

// serving returns a model's settings, with a handler in the place of its API.
func serving(t *testing.T, model *testkit.Model, api http.HandlerFunc) (env []string) {
	t.Helper()
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return append(slices.Clone(model.Env), "ANTHROPIC_BASE_URL="+server.URL)
}

// asking returns the settings for a model that asks jobQuestion after so many of its calls, and then makes the rest.
func asking(t *testing.T, model *testkit.Model, after int) (env []string) {
	t.Helper()
	withoutCalls := testkit.StartModel(t)
	return serving(t, model, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Count(body, []byte(`"tool_result"`)) != after || bytes.Contains(body, []byte(jobQuestion)) {
			model.ServeHTTP(w, r)
			return
		}
		said := httptest.NewRecorder()
		withoutCalls.ServeHTTP(said, r)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Replace(said.Body.String(), "finished", "QUESTION FOR DESKTOP: "+jobQuestion, 1))
	})
}

// asks waits until a job has a question open.
func (s side) asks(job string) (t relay.Trigger) {
	s.T.Helper()
	testkit.Eventually(s.T, "the job's question", func() bool {
		t = s.status(job, 5000)
		return t.Question != nil || t.Status.Ended()
	})
	if t.Question == nil {
		s.T.Fatalf("the job asked nothing: %+v", t)
	}
	return t
}

// filesystem starts the bridge that has undo_change.
func filesystem(w *testkit.World) *exec.Cmd {
	cmd := bridgetest.Command(w, nil)
	cmd.Path = filepath.Join(bridgetest.Helpers, "filesystem-bridge")
	cmd.Args = []string{cmd.Path}
	return cmd
}

// undoJob takes back a job with one call. Its person says yes, for the systems on which commands are recorded by
// comparing.
func undoJob(w *testkit.World, job relay.Trigger) {
	w.T.Helper()
	person := bridgetest.Person(func(string) (string, args) { return "accept", args{"allow": "once"} })
	bridgetest.Connect(w, filesystem(w), "", person.Option()).OK("undo_change", args{"changeId": job.ChangeID})
}

func TestAJobAsksGetsItsAnswerFinishesAndIsUndoneInOneStep(t *testing.T) {
	w := realClaude(t)
	w.Write("note.txt", "good morning\n")
	w.Write("old/draft.txt", "a draft\n")
	w.Write("mine.txt", "the person's\n")
	model := testkit.StartModel(t,
		editNote,
		call("run_command", `{"command": "echo Ada >> note.txt; rm -r old"}`),
		call("write_file", `{"path": "new/key.txt", "content": "%s"}`, token),
	)
	env := asking(t, model, 1)
	sampler := bridgetest.Model(func(string) (string, error) { return "a guess", nil })
	d := side{bridgetest.Connect(w, bridgetest.Command(w, nil, env...), "", sampler.Option())}
	job := d.send("greet and sign")

	waiting := d.asks(job)
	testkit.Equal(t, waiting.Status, mailbox.Running)
	testkit.Equal(t, waiting.Question.Text, jobQuestion)
	testkit.Equal(t, waiting.Steps[0], "edit_file note.txt")
	testkit.Equal(t, desktop(w).inbox()[0].Parameters, map[string]string{"question": jobQuestion, "job": job})
	files := bridgetest.Connect(w, filesystem(w), "")
	files.OK("write_file", args{"path": "mine.txt", "content": "saved meanwhile\n"})
	d.OK("reply_to_trigger", args{"triggerId": waiting.Question.ID, "result": "Sign as Lovelace."})
	testkit.Equal(t, d.status(job, 0).Question, nil)

	done := d.ends(job, mailbox.Completed, "finished")
	testkit.Contains(t, model.Last(), "greet and sign", "Sign as Lovelace.")
	w.Holds("note.txt", "good evening\nAda\n")
	testkit.Equal(t, done.FilesChanged, []string{w.Path("new/key.txt"), w.Path("note.txt"), w.Path("old/draft.txt")})
	testkit.Contains(t, done.Diff, "changed note.txt\n", "-good morning\n+good evening\n+Ada\n", "-a draft", "REDACTED")
	testkit.Omits(t, done.Diff, token, "mine.txt")
	testkit.Contains(t, runs(t, verb(w, nil, "status", job)),
		"drawbridge undo "+done.ChangeID, "claude --resume "+done.SessionID)

	undoJob(w, done)
	w.Holds("note.txt", "good morning\n")
	w.Holds("old/draft.txt", "a draft\n")
	w.Lacks("new")
	w.Holds("mine.txt", "saved meanwhile\n")

	resumed := exec.Command("claude", "--resume", done.SessionID, "-p", "What did you do?")
	resumed.Dir, resumed.Env = done.Path, append(w.Env(), model.Env...)
	runs(t, resumed)
	testkit.Contains(t, model.Last(), "Sign as Lovelace.", "What did you do?")
}

func TestAJobThatIsCancelledWhileItAsksLeavesNoQuestionAndNoChange(t *testing.T) {
	w := realClaude(t)
	w.Write("note.txt", "good morning")
	d := desktop(w, asking(t, testkit.StartModel(t, editNote), 1)...)
	job := d.send("greet")
	question := d.asks(job).Question.ID
	testkit.Contains(t, d.OK("cancel_trigger", args{"triggerId": job, "undo": true}), `"cancelled"`, "taken back")
	w.Holds("note.txt", "good morning")
	d.Fails("reply_to_trigger", args{"triggerId": question, "result": "Too late."}, "ended already")

	// The first job made two requests to the model, and the one that continues it makes one.
	first := d.ends(job, mailbox.Cancelled)
	next := d.ends(d.post("send_to_claude_code", args{"prompt": "Sign as Ada.", "continues": job}), mailbox.Completed)
	testkit.Equal(t, fmt.Sprintf("%.2f", first.CostUSD/next.CostUSD), "2.00")
}

func TestAJobWhoseWorkerDiesWhileItAsksCanStillBeUndone(t *testing.T) {
	w := realClaude(t)
	w.Write("note.txt", "good morning")
	kill := startWorker(w, asking(t, testkit.StartModel(t, editNote), 1)...)
	d := desktop(w)
	job := d.send("greet")
	d.asks(job)
	kill()
	d.ends(job, mailbox.Failed, "worker died")
	testkit.Equal(t, len(d.inbox()), 0)
	d.OK("cancel_trigger", args{"triggerId": job, "undo": true})
	w.Holds("note.txt", "good morning")
}

func TestAQuestionThatIsWithdrawnEndsItsJobAndAScriptsJobAsksNone(t *testing.T) {
	w := realClaude(t)
	env := asking(t, testkit.StartModel(t), 0)
	d := desktop(w, env...)
	job := d.send("sign")
	d.OK("cancel_trigger", args{"triggerId": d.asks(job).Question.ID})
	d.ends(job, mailbox.Failed, "withdrawn", jobQuestion)

	testkit.Contains(t, runs(t, verb(w, env, "send", "--wait", "sign")), jobQuestion)
	testkit.Equal(t, len(d.inbox()), 0)
}

func TestAJobThatIsCancelledInACommandHasThatCommandsChanges(t *testing.T) {
	w := realClaude(t)
	model := testkit.StartModel(t, call("run_command", `{"command": "echo half > out.txt; sleep 300"}`))
	d := desktop(w, model.Env...)
	job := d.send("build")
	testkit.Eventually(t, "the command", func() bool { return strings.Contains(fmt.Sprint(w.Snapshot(".")), "half") })
	d.OK("cancel_trigger", args{"triggerId": job})
	done := d.ends(job, mailbox.Cancelled)
	testkit.Equal(t, done.FilesChanged, []string{w.Path("out.txt")})
	testkit.Contains(t, done.Diff, "+half")
	undoJob(w, done)
	w.Lacks("out.txt")
}

func TestAJobsRepositoryAndCommitsAreUndoneWithIt(t *testing.T) {
	w := realClaude(t)
	testkit.Program(t, "git", "git")
	w.Write("note.txt", "good morning")
	before := w.Snapshot(".")
	const commit = `{"command": "git add . && git -c user.name=A -c user.email=a@example.com commit -qm %s"}`
	model := testkit.StartModel(t,
		call("run_command", `{"command": "git init -q"}`),
		call("run_command", commit, "First"),
		editNote,
		call("run_command", commit, "Second"),
		call("run_command", `{"command": "git log --oneline"}`),
	)
	d := desktop(w, model.Env...)
	done := d.ends(d.send("commit"), mailbox.Completed)
	testkit.Contains(t, model.Results()[4], "First", "Second")
	undoJob(w, done)
	w.Matches(".", before)
}

func TestAnUndoOfCommandsThatWereFoundByComparingAsksThePerson(t *testing.T) {
	w := realClaude(t)
	model := testkit.StartModel(t, call("run_command", `{"command": "echo built > out.txt"}`))
	d := desktop(w, append(model.Env, "SANDBOX=off")...)
	change := args{"changeId": d.ends(d.send("build"), mailbox.Completed).ChangeID}
	bridgetest.Connect(w, filesystem(w), "").Fails("undo_change", change, "needs the person's approval")
	w.Holds("out.txt", "built\n")

	asked := make(chan string, 10)
	person := bridgetest.Person(func(message string) (string, args) {
		asked <- message
		return "accept", args{"allow": "once"}
	})
	bridgetest.Connect(w, filesystem(w), "", person.Option()).OK("undo_change", change)
	testkit.Contains(t, <-asked, "If you changed one of them", w.Path("out.txt"))
	testkit.Equal(t, len(asked), 0)
	w.Lacks("out.txt")
}

func TestAJobThatTheModelsServiceRefusesFailsWithTheCause(t *testing.T) {
	for status, cause := range map[int]string{401: "401 (authentication_failed)", 403: "403", 400: "not this time"} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := realClaude(t)
			d := desktop(w, serving(t, testkit.StartModel(t), func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(status)
				fmt.Fprint(w, `{"type": "error", "error": {"type": "error", "message": "not this time"}}`)
			})...)
			d.ends(d.send("anything"), mailbox.Failed, cause)
		})
	}
}
