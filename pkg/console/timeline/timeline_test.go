package timeline

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

type object = map[string]any

// findAll returns the numbers of all calls that a query selects, page by page.
func findAll(t *testing.T, timeline *Timeline, q Query, maxTime time.Duration) (found []int64) {
	t.Helper()
	for {
		page, err := timeline.Find(q, maxTime)
		testkit.Check(t, err)
		for _, call := range page.Calls {
			found = append(found, call.Seq)
		}
		if q.Before = page.Next; page.Next == 0 {
			return found
		}
	}
}

func appendTo(t *testing.T, log *audit.Log, kind, tool string, data object) int64 {
	t.Helper()
	seq, err := log.Append(kind, tool, data)
	testkit.Check(t, err)
	return seq
}

// Calls overlap, so that many end in a later block than they start in, and the timeline is searched as it grows.
func TestASearchFindsWhatAPlainScanWould(t *testing.T) {
	w := testkit.NewWorld(t)
	log, timeline, random := audit.Open(w.State()), New(w.State()), rand.New(rand.NewPCG(1, 2))
	texts := map[int64]string{}
	var running []int64
	for round := range 6 {
		for range 400 {
			if word := fmt.Sprint("Ünï", random.IntN(300), "x"); len(running) > 0 && random.IntN(100) < 45 {
				i := random.IntN(len(running))
				appendTo(t, log, audit.KindEnd, "edit", object{"start": running[i], "outcome": "error", "error": word})
				texts[running[i]] += " " + word
				running = slices.Delete(running, i, i+1)
			} else {
				padding := strings.Repeat(".", random.IntN(300)*random.IntN(2)+70_000*(random.IntN(500)/499))
				seq := appendTo(t, log, audit.KindStart, "edit", object{"args": object{"a": word, "b": padding}})
				texts[seq], running = word, append(running, seq)
			}
		}
		for range 20 {
			word := fmt.Sprint("ünï", random.IntN(300), "X")
			var want []int64
			for seq, text := range texts {
				if strings.Contains(strings.ToLower(text), strings.ToLower(word)) {
					want = append(want, seq)
				}
			}
			slices.Sort(want)
			slices.Reverse(want)
			testkit.Equal(
				t,
				findAll(t, timeline, Query{Text: " EDIT  " + word}, time.Duration(round%2)*time.Hour),
				want,
			)
		}
		testkit.Equal(t, len(findAll(t, timeline, Query{}, time.Hour)), len(texts))
		testkit.Equal(t, len(findAll(t, timeline, Query{Only: "problems"}, time.Hour)), len(texts)-len(running))
	}
}

func TestCallsAreSelectedByClientProjectAndKind(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write("shop/.git/HEAD", "")
	log := audit.Open(w.State())
	read := appendTo(t, log, audit.KindCall, "read_file",
		object{"client": "a", "base": w.Dir, "outcome": "ok", "args": object{"path": "shop/src/cart.go"}})
	write := appendTo(t, log, audit.KindStart, "write_file", object{"client": "ab", "base": w.Dir})
	change := object{"id": 7, "files": []object{{"path": w.Path("notes.txt")}}}
	appendTo(t, log, audit.KindEnd, "write_file", object{"start": write, "outcome": "ok", "change": change})
	failed := appendTo(t, log, audit.KindJob, "shell", object{"exit": 2})
	appendTo(t, log, audit.KindCall, "list_tasks", object{"client": Console, "bridge": "task"})

	timeline := New(w.State())
	for q, want := range map[Query][]int64{
		{}:                        {failed, write, read},
		{Client: "a"}:             {read},
		{Project: w.Path("shop")}: {read},
		{Project: w.Dir}:          {write},
		{Only: "changes"}:         {write},
		{Only: "problems"}:        {failed},
		{Text: "notes.txt write"}: {write},
		{Text: "notes.txt read"}:  nil,
	} {
		testkit.Equal(t, findAll(t, timeline, q, time.Hour), want)
	}
	page, err := timeline.Find(Query{Only: "changes"}, time.Hour)
	testkit.Check(t, err)
	testkit.Equal(t, page.Calls[0].ChangeID, "7")
	testkit.Equal(t, page.Clients, []string{"a", "ab"})
	testkit.Equal(t, page.Projects, []string{w.Dir, w.Path("shop")})
}

func TestAChainThatAnEditorHasSavedOrACrashHasTornIsShown(t *testing.T) {
	w := testkit.NewWorld(t)
	log := audit.Open(w.State())
	for range 3 {
		appendTo(t, log, audit.KindCall, "read_file", object{"outcome": "ok"})
	}
	file := audit.Files(audit.Dir(w.State()))[0]
	saved := "\uFEFF" + strings.ReplaceAll(w.Read(file), "\n", "\r\n\r\nnot an entry\r\n") + `{"v":1,"seq":4,"da`
	testkit.Check(t, os.WriteFile(file, []byte(saved), 0o600))
	testkit.Equal(t, findAll(t, New(w.State()), Query{}, time.Hour), []int64{3, 2, 1})
}
