package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

// paired gives Desktop's side with no Claude Code of its own, and the setting for its workers.
func paired(w *testkit.World) (d side, claude string) {
	w.T.Helper()
	runs(w.T, verb(w, nil, "pair", "--show-key"))
	return desktop(w, "CLAUDE_PATH="+w.Outside+"/none"), standIn(w, w.Outside+"/claude")
}

func TestAThousandJobsThroughTwoWorkersOfWhichOneIsKilled(t *testing.T) {
	w := world(t)
	d, claude := paired(w)
	ids := []string{d.send("hang")}
	kill := startWorker(w, claude)
	testkit.Eventually(t, "the first job", func() bool { return len(ran(w)) == 1 })
	startWorker(w, claude)
	for i := 1; i < 1000; i++ {
		if ids = append(ids, d.send(fmt.Sprint("job", i))); i == 500 {
			kill()
		}
	}
	var completed []string
	for i, id := range ids {
		if d.status(id, 30_000).Status == mailbox.Completed {
			completed = append(completed, fmt.Sprint("job", i))
		} else {
			d.ends(id, mailbox.Failed, "worker died")
		}
	}
	all := slices.Sorted(slices.Values(ran(w)))
	testkit.Equal(t, slices.Compact(slices.Clone(all)), all)
	if n := len(completed); n != 998 && n != 999 { // The killed worker had room for one job beside the first.
		t.Fatalf("%d jobs completed, want 998 or 999", n)
	}
	for _, job := range completed {
		_, hasRun := slices.BinarySearch(all, job)
		testkit.Equal(t, hasRun, true)
	}
}

func TestATornForgedOrReplayedFileNeverRuns(t *testing.T) {
	w := world(t)
	d, claude := paired(w)
	file := func(id string) string { return box(w, "pending", id+".job.json") }
	honest, torn, forged := d.send("honest"), d.send("torn"), d.send("forged")
	original := w.Read(file(honest))
	w.Write(file(torn), w.Read(file(torn))[:100])
	testkit.Check(t, os.Chtimes(file(torn), time.Time{}, time.Now().Add(-time.Minute)))
	w.Write(file(forged), strings.Replace(w.Read(file(forged)), "forged", "altered", 1))
	w.Write(file("0000000000000000"), original)
	w.Write(box(w, "pending", "notes.txt"), "mine")
	startWorker(w, claude)
	d.ends(honest, mailbox.Completed)
	testkit.Check(t, os.Remove(box(w, "completed", honest+".json")))
	w.Write(file(honest), original)

	var reasons []string
	testkit.Eventually(t, "five files set aside", func() bool {
		reasons, _ = filepath.Glob(box(w, "rejected", "*.reason.txt"))
		return len(reasons) == 5
	})
	d.ends(d.send("last"), mailbox.Completed)
	testkit.Contains(
		t,
		fmt.Sprint(w.Snapshot(box(w, "rejected"))),
		"not a whole message",
		"not signed",
		"handled before",
		"name is not",
	)
	testkit.Equal(t, ran(w), []string{"honest", "last"})
	testkit.Omits(t, fmt.Sprint(w.Snapshot(box(w))), strings.TrimSpace(runs(t, verb(w, nil, "pair", "--show-key"))))
}

func TestALongJobGivesItsIDAtOnceOutlivesTheBridgeAndCanBeCancelled(t *testing.T) {
	w := world(t)
	standIn(w, w.Home+"/.local/bin/claude")
	d := desktop(w, "PATH="+bridgetest.Helpers+":/usr/bin:/bin")
	id := d.send("hang")
	testkit.Eventually(t, "progress", func() bool {
		return strings.Contains(d.status(id, 0).Progress, "1 tool call so far, the last to run_command")
	})
	d.Kill()
	d = desktop(w, "PATH="+bridgetest.Helpers+":/usr/bin:/bin")
	testkit.Equal(t, d.status(strings.ToUpper(id), 0).Status, mailbox.Running)
	testkit.Equal(t, d.status(id, 0).Steps, []string{"run_command"})
	d.Fails("send_to_claude_code", args{"prompt": "x", "continues": id}, "has not ended")
	testkit.Contains(
		t,
		d.OK("cancel_trigger", args{"triggerId": id, "result": "Wrong folder."}),
		`"status":"cancelled"`,
		"cancelled. Wrong folder.",
	)
	d.ends(d.send("crash"), mailbox.Failed, "exit status 3", "no such flag")
	testkit.Equal(t, ran(w), []string{"hang", "crash"})
	testkit.Eventually(t, "the workers' end", func() bool {
		left, _ := os.ReadDir(filepath.Join(w.State(), "relay", "workers"))
		return len(left) == 0
	})
}

func TestTheFarEndRestartsBetweenTwoCalls(t *testing.T) {
	w := world(t)
	d, claude := paired(w)
	kill := startWorker(w, claude)
	d.ends(d.send("one"), mailbox.Completed)
	kill()
	testkit.Contains(t, d.OK("get_claude_code_status", nil), `"workerAlive":false`, "relay work")
	waiting, withdrawn := d.send("two"), d.send("never")
	d.OK("cancel_trigger", args{"triggerId": withdrawn})
	d.ends(withdrawn, mailbox.Cancelled)
	testkit.Contains(t, runs(t, verb(w, nil, "status")), "0 failed, 1 cancelled")
	testkit.Fails(t, verb(w, nil, "status", withdrawn).Run(), "exit status 1")
	startWorker(w, claude)
	d.ends(waiting, mailbox.Completed)
	testkit.Equal(t, ran(w), []string{"one", "two"})
}

func TestANewChatListsTheJobsThatItsPolicyCovers(t *testing.T) {
	w := world(t)
	d, claude := paired(w)
	startWorker(w, claude)
	running := d.send("hang\non " + token)
	var last string
	for i := range 21 {
		last = d.send(fmt.Sprint("job", i))
		d.ends(last, mailbox.Completed)
	}
	list := func(chat side, offset int) relay.JobList {
		return bridgetest.Record[relay.JobList](chat.Bridge, "check_trigger_status", args{"offset": offset})
	}
	chat := desktop(w)
	first := list(chat, 0)
	testkit.Equal(t, len(first.Jobs), 20)
	testkit.Equal(t, first.Jobs[0].ID, last)
	testkit.Equal(t, first.Jobs[0].Status, mailbox.Completed)
	rest := list(chat, first.NextOffset)
	testkit.Equal(t, rest.NextOffset, 0)
	testkit.Equal(t, len(rest.Jobs), 2)
	testkit.Equal(t, rest.Jobs[1].ID, running)
	testkit.Equal(t, rest.Jobs[1].Status, mailbox.Running)
	testkit.Equal(t, rest.Jobs[1].Prompt, "hang on [REDACTED]")
	testkit.Equal(t, rest.Jobs[1].Path, w.Dir)
	testkit.Contains(t, runs(t, verb(w, nil, "status")), last+"  completed  job20")

	for _, narrower := range []string{"ALLOWED_PATHS=" + w.Outside, "DENIED_PATHS=**/private"} {
		testkit.Equal(t, desktop(w, narrower).OK("check_trigger_status", nil), `{"jobs":[]}`)
	}
}

func TestWhatAJobIsRefusedFor(t *testing.T) {
	w := world(t)
	d := desktop(w, "PATH="+w.Outside, "SHELL=/bin/false")
	d.Fails(
		"send_to_claude_code",
		args{"prompt": "x"},
		filepath.Join(w.Home, ".local", "bin"),
		"CLAUDE_PATH",
		"relay pair",
	)
	d.Fails("send_to_claude_code", args{"prompt": " "}, "empty")
	d.Fails("send_to_claude_code", args{"prompt": "x", "path": w.Outside}, "outside")
	d.Fails("send_to_claude_code", args{"prompt": "x", "path": w.Write("a.txt", "")}, "is a file")
	d.Fails("send_to_claude_code", args{"prompt": "x", "model": "--dangerously-skip-permissions"}, "not a model")
	d.Fails("check_trigger_status", args{"triggerId": "../key"}, "not a trigger id")
	desktop(
		w,
		standIn(w, w.Path("claude")),
	).Fails(
		"send_to_claude_code",
		args{"prompt": "x"},
		"where the tools can write",
	)

	startWorker(w, standIn(w, w.Outside+"/claude"), "ALLOWED_PATHS="+filepath.Dir(w.Write("other/a.txt", "")))
	testkit.Contains(t, d.OK("get_claude_code_status", args{"path": "."}), "does not allow that folder")
	d.ends(d.send("x"), mailbox.Failed, "not allowed on the worker's side")
	d.Fails("send_to_claude_code", args{"prompt": strings.Repeat("x", 3<<20)}, "2 MB")
}

func TestPairingByATypedKey(t *testing.T) {
	w := world(t)
	far, shared := otherHome(w), filepath.Join(w.Outside, "shared box")
	testkit.Contains(t, runs(t, verb(w, nil, "pair")), "nothing to pair")
	words := strings.Fields(runs(t, verb(w, nil, "pair", "--dir", shared)))
	code(far, "RELAY_DIR="+shared).Fails("check_inbox", nil, "relay pair")
	for typed, want := range map[string]string{
		"WRONG\n": "not the key",
		"\uFEFF " + strings.ToLower(words[len(words)-1]) + "\r\n": "Paired",
	} {
		joining := verb(
			&testkit.World{Home: filepath.Join(w.Outside, map[string]string{"Paired": "far"}[want]), Dir: w.Dir},
			nil,
			"pair",
			"--dir",
			shared,
		)
		joining.Stdin = strings.NewReader(typed)
		said, _ := joining.CombinedOutput()
		testkit.Contains(t, string(said), want)
	}
	startWorker(far, standIn(w, w.Outside+"/claude"))
	testkit.Contains(t, runs(t, verb(w, nil, "send", "--wait", "--model", "opus", "hello")), "did hello --model=opus")
	testkit.Contains(t, runs(t, verb(w, nil, "status")), "0.1 stand-in", "1 completed")
	side{
		bridgetest.Start(w, "ALLOWED_PATHS="+w.Outside),
	}.Fails(
		"save_conversation",
		args{"path": shared + "/pending/a.json", "messages": []args{{"role": "a", "text": "b"}}},
		"RELAY_DIR",
	)
}
