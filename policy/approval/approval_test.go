package approval

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func open(w *testkit.World) *Store {
	return Open(policy.New(policy.Settings{Home: w.State()}), audit.Open(w.State()))
}

func unanswered(t *testing.T) context.Context {
	t.Helper()
	return WithAsker(t.Context(), func(context.Context, Record) (Answer, error) { return Waiting, nil })
}

var request = Request{Kind: "command", Question: "Run?", Subject: "make"}

func TestOneApprovalAllowsOneActAmongManyProcesses(t *testing.T) {
	w := testkit.NewWorld(t)
	testkit.Check(t, open(w).Answer(t.Context(), newRecord(request, Waiting), Once, "test"))
	var allowed atomic.Int32
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() {
			if open(w).Require(unanswered(t), request) == nil {
				allowed.Add(1)
			}
		})
	}
	all.Wait()
	testkit.Equal(t, allowed.Load(), 1)
}

func TestAnAnswerAfterTheReplyCounts(t *testing.T) {
	s := open(testkit.NewWorld(t))
	call, replyDue := context.WithCancel(t.Context())
	answer := make(chan Answer)
	slow := func(context.Context, Record) (Answer, error) {
		replyDue()
		return <-answer, nil
	}
	testkit.Fails(t, s.Require(WithAsker(call, slow), request), "on their screen")
	answer <- Once
	testkit.Check(t, s.Require(unanswered(t), request))
}

func TestAnOldApprovalAllowsNothing(t *testing.T) {
	s, old := open(testkit.NewWorld(t)), newRecord(request, Once)
	old.Time = old.Time.Add(-2 * time.Hour)
	testkit.Check(t, s.save(old))
	testkit.Fails(t, s.Require(unanswered(t), request), "approve "+old.ID)
}

func TestFormatVersion1Opens(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write(
		w.State()+"/approvals/1714295c8e.json",
		`{"v":1,"id":"1714295c8e","hash":"1714295c8e5dd14f6b905a91a021e739c2b16ecffaca5594bef9f7bbdd701674",`+
			`"kind":"command","question":"This is always allowed:","subject":"go test",`+
			`"answer":"always","time":"2027-01-01T00:00:00Z"}`,
	)
	standing, err := open(w).Standing("command")
	testkit.Check(t, err)
	testkit.Equal(t, standing, []string{"go test"})
}

// answering returns a context in which the person gives this answer to every question.
func answering(t *testing.T, answer Answer) context.Context {
	t.Helper()
	return WithAsker(t.Context(), func(context.Context, Record) (Answer, error) { return answer, nil })
}

func TestADenialHolds(t *testing.T) {
	store := open(testkit.NewWorld(t))
	testkit.Fails(t, store.Require(answering(t, Denied), request), "declined this command")
	testkit.Fails(t, store.Require(answering(t, Once), request), "declined this command")
}

func TestAlwaysStandsUntilItIsRevoked(t *testing.T) {
	store := open(testkit.NewWorld(t))
	testkit.Fails(t, store.Require(answering(t, Always), request), "only be approved once")

	lasting := Request{Kind: "skill", Subject: "a", Standing: []string{"a 1"}, Lasting: true}
	testkit.Check(t, store.Require(WithClick(t.Context()), lasting))
	testkit.Check(t, store.Require(unanswered(t), lasting))
	standing, err := store.Standing("skill")
	testkit.Check(t, err)
	testkit.Equal(t, standing, []string{"a 1"})

	records, err := store.List()
	testkit.Check(t, err)
	for _, record := range records {
		testkit.Check(t, store.Revoke(record, "terminal"))
	}
	testkit.Fails(t, store.Require(unanswered(t), lasting), "needs the person's approval")
}

func TestTextShowsEveryCharacter(t *testing.T) {
	shown := Request{Question: "Run?", Subject: "a\u202Eb\nc\r", Standing: []string{"a", "c"}}.Text()
	testkit.Equal(t, shown, "Run?\n\n    a\\u202eb\n    c\\r\n\n\"Always\" allows, from now on: a, c")
}

func TestOnlyAStrictStoreIgnoresTheClientsConfirmation(t *testing.T) {
	w := testkit.NewWorld(t)
	p := policy.New(policy.Settings{Home: w.State(), Approvals: "client"})
	log := audit.Open(w.State())
	testkit.Check(t, Open(p, log).Require(unanswered(t), request))

	strict := OpenStrict(p, log)
	testkit.Fails(t, strict.Require(unanswered(t), request), "needs the person's approval")
	record, err := strict.Find(" " + request.hash()[:idLength] + " ")
	testkit.Check(t, err)
	testkit.Equal(t, record.Answer, Waiting)
	_, err = strict.Find("missing")
	testkit.Fails(t, err, `there is no request "missing"`)
}
