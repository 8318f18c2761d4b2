package mailbox

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func newBox(t *testing.T) (*Box, policy.Settings) {
	t.Helper()
	settings := policy.Settings{Home: t.TempDir()}
	box, err := Open(t.Context(), settings)
	testkit.Check(t, err)
	return box, settings
}

func post(t *testing.T, box *Box, queue Queue) Message {
	t.Helper()
	m, err := box.Post(Message{Queue: queue, Action: "ask", Parameters: map[string]string{"question": "why?"}})
	testkit.Check(t, err)
	return m
}

func stateOf(t *testing.T, box *Box, id string) State {
	t.Helper()
	state, err := box.State(t.Context(), id)
	testkit.Check(t, err)
	return state
}

func TestFileNames(t *testing.T) {
	const id = "0123456789abcdef"
	for file, want := range map[string]fileName{
		id + ".json":               {id: id},
		id + ".job.json":           {id: id, queue: Jobs},
		id + ".desktop.inbox.json": {id: id, queue: Desktop, holder: inboxHolder},
		id + ".job.json.bak":       {},
		"short.job.json":           {},
	} {
		got, ok := parseName(file)
		testkit.Equal(t, got, want)
		if ok {
			testkit.Equal(t, got.String(), file)
		}
	}
}

func TestASealedFileIsReadOnlyAsItWasWritten(t *testing.T) {
	box, _ := newBox(t)
	testkit.Check(t, box.write("sealed", "role", "hello", false))
	sealed, err := os.ReadFile(box.path("sealed"))
	testkit.Check(t, err)
	read := func(content []byte, role string) (body string, err error) {
		testkit.Check(t, os.WriteFile(box.path("sealed"), content, 0o600))
		err = box.read("sealed", role, &body)
		return body, err
	}
	for _, c := range []struct {
		old, new, role string
		want           error
	}{
		{role: "role"},
		{role: "another role", want: errForged},
		{old: "hello", new: "hullo", role: "role", want: errForged},
		{old: "}", new: "", role: "role", want: errTorn},
		{old: `"v":1`, new: `"v":2`, role: "role", want: flaw("it has version 2; upgrade Drawbridge on this side")},
	} {
		_, err := read(bytes.Replace(sealed, []byte(c.old), []byte(c.new), 1), c.role)
		testkit.Equal(t, err, c.want)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		damaged := bytes.Clone(sealed)
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		if body, err := read(damaged, "role"); err == nil {
			testkit.Equal(t, body, "hello")
		}
	}
}

func TestAMessageIsClaimedOnceEvenIfItsFileComesBack(t *testing.T) {
	box, settings := newBox(t)
	posted := post(t, box, Desktop)
	saved, err := os.ReadFile(box.path(posted.file))
	testkit.Check(t, err)
	first, second := posted, posted
	testkit.Equal(t, box.Hold(t.Context(), &first), true)
	testkit.Equal(t, box.Hold(t.Context(), &second), false)
	testkit.Check(t, os.WriteFile(box.path(posted.file), saved, 0o600))
	testkit.Equal(t, box.Hold(t.Context(), &second), false)
	testkit.Equal(t, Count(settings), Counts{ForDesktop: 1, SetAside: 1})
	testkit.Fails(t, box.Answer(t.Context(), Code, posted.ID, "no"), "not addressed to this side")
	testkit.Check(t, box.Answer(t.Context(), Desktop, posted.ID, "because"))
	testkit.Fails(t, box.Answer(t.Context(), Desktop, posted.ID, "again"), "its result stands")
	testkit.Equal(t, stateOf(t, box, posted.ID).Result.Text, "because")
}

func TestSweep(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*testing.T, *Box, Message) error
		want    Counts
	}{
		"waiting": {want: Counts{Jobs: 1}, arrange: func(*testing.T, *Box, Message) error { return nil }},
		"expired": {want: Counts{Failed: 1}, arrange: func(t *testing.T, box *Box, m Message) error {
			t.Helper()
			m.Expires = time.Now().Add(-time.Minute)
			return box.write(m.file, messageRole(m.ID, m.Queue), m, false)
		}},
		"misnamed": {want: Counts{SetAside: 1}, arrange: func(t *testing.T, box *Box, m Message) error {
			t.Helper()
			return os.Rename(box.path(m.file), box.path("pending/notes.txt"))
		}},
		"still being written": {want: Counts{Jobs: 1}, arrange: func(t *testing.T, box *Box, m Message) error {
			t.Helper()
			return os.Truncate(box.path(m.file), 5)
		}},
		"orphaned": {want: Counts{Failed: 1}, arrange: func(t *testing.T, box *Box, m Message) error {
			t.Helper()
			const worker = "deadworker"
			testkit.Equal(t, box.claim(t.Context(), &m, worker), true)
			return statefile.Replace(box.workerLock(worker).Path(), nil) // No process holds this lock.
		}},
	} {
		t.Run(name, func(t *testing.T) {
			box, settings := newBox(t)
			testkit.Check(t, c.arrange(t, box, post(t, box, Jobs)))
			box.Sweep(t.Context())
			testkit.Equal(t, Count(settings), c.want)
		})
	}
}

func TestPruneRemovesOnlyTheMailboxsOwnOldFiles(t *testing.T) {
	box, _ := newBox(t)
	const old = "000000001aaaaaaa"
	kept := []string{old + "-notes.txt", newID() + ".json"}
	for _, file := range append([]string{old + ".json", old + "-" + old + ".job.json" + reasonSuffix}, kept...) {
		testkit.Check(t, os.WriteFile(box.path("rejected/"+file), nil, 0o600))
	}
	box.Prune()
	testkit.Equal(t, slices.Sorted(slices.Values(box.files(rejectedFolder))), kept)
}
