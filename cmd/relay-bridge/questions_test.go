package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

var token = "ghp_" + strings.Repeat("a1B2", 9)

func git(w *testkit.World, words ...string) {
	w.T.Helper()
	cmd := exec.Command(
		testkit.Program(w.T, "git", "git"),
		append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, words...)...)
	cmd.Dir, cmd.Env = w.Dir, w.Env()
	runs(w.T, cmd)
}

// context asks a question, and gives what Desktop gets with it.
func (s side) context(tool string, a args) string {
	s.T.Helper()
	id, d := s.post(tool, a), desktop(s.World)
	letter := d.inbox()[0]
	testkit.Equal(s.T, letter.ID+letter.Action, id+tool)
	d.OK("reply_to_trigger", args{"triggerId": id, "result": "seen"})
	return letter.Parameters["context"]
}

func TestAQuestionWaitsInTheInboxUntilItIsAnswered(t *testing.T) {
	w := world(t)
	c, d := code(w), desktop(w)
	asked := c.post("execute_from_code", args{"action": "ask", "parameters": `{"question": "Tabs?"}`})
	testkit.Equal(t, d.inbox()[0].Parameters, map[string]string{"question": "Tabs?"})
	told := c.post("execute_from_code", args{"action": "Notify", "parameters": args{"message": "Done."}})
	testkit.Equal(t, len(c.inbox()), 0)
	testkit.Equal(t, len(d.inbox()), 2)
	testkit.Equal(t, len(d.inbox()), 1)
	c.ends(told, mailbox.Completed, "delivered")
	c.Fails("reply_to_trigger", args{"triggerId": asked, "result": "mine"}, "not addressed")

	long := strings.Repeat("é\"\x01", 30_000)
	d.OK("reply_to_trigger", args{"triggerId": asked, "result": long})
	d.Fails("reply_to_trigger", args{"triggerId": asked, "result": "again"}, "already")
	testkit.Equal(t, c.ends(asked, mailbox.Completed).NextOffset > 0, true)
	testkit.Contains(t, runs(t, verb(w, nil, "status", asked, "--json")), strings.Repeat(`é\"\u0001`, 30_000))
	testkit.Equal(t, d.OK("check_inbox", args{"wait": 10}), `{"messages":[]}`)
	c.Fails("execute_from_code", args{"action": "ask"}, "parameters.question")
	testkit.Omits(t, fmt.Sprint(w.Snapshot(w.State()+"/audit")), "Tabs?", "Done.")
}

func TestAClientThatLendsItsModelAnswersByItself(t *testing.T) {
	w := world(t)
	w.Write("README.md", "A parser of dates.")
	model := bridgetest.Model(func(prompt string) (string, error) {
		if strings.Contains(prompt, "private") {
			return "", errors.New("declined")
		}
		return "I read: " + prompt, nil
	})
	d, c := side{bridgetest.Connect(w, bridgetest.Command(w, nil), "", model.Option())}, code(w)
	declined := c.post("execute_from_code", args{"action": "ask", "parameters": args{"question": "A private matter"}})
	c.ends(
		c.post("analyze_codebase", args{"path": ".", "question": "What is it?"}),
		mailbox.Completed,
		"I read: What is it?",
		"A parser of dates.",
	)
	testkit.Equal(t, d.inbox()[0].ID, declined)
}

func TestTheContextIsRealBoundedAndRedacted(t *testing.T) {
	if runtime.GOOS == "linux" { // under Landlock, git cannot list a folder that holds a denied one
		testkit.Program(t, "bwrap", "bubblewrap")
	}
	w := world(t)
	w.Write("go.mod", "module example.com/dates\n")
	w.Write("parse file.go", "package dates\n\nfunc Parse() {}\n")
	w.Write("private/plan.txt", "TOPSECRET\n")
	git(w, "init", "-qb", "main")
	c := code(w, "DENIED_PATHS=**/private")
	testkit.Contains(t, c.context("code_review", args{"path": "."}), "New file go.mod")
	git(w, "add", ".")
	git(w, "commit", "-qm", "Start")
	c.Fails("code_review", args{"path": "."}, "nothing differs")
	c.Fails("code_review", args{"path": ".", "base": "--output=x"}, "no branch")
	git(w, "checkout", "-qb", "feature")
	w.Write("parse file.go", "package dates\n\nfunc Parse() { use(\""+token+"\") }\n")
	w.Write("private/plan.txt", "TOPSECRET too\n")
	w.Write("big.txt", strings.Repeat("filler line\n", 100_000))
	git(w, "add", ".")
	git(w, "commit", "-qm", "Use the service")
	w.Write("new.py", "print(1)\n")
	w.Write(".gitattributes", "* filter=own diff=own\n")
	for _, key := range []string{"filter.own.clean", "diff.own.textconv", "diff.external", "core.fsmonitor"} {
		git(w, "config", key, "touch "+w.Outside+"/marker; cat")
	}

	for _, sandbox := range []string{"auto", "off"} {
		review := code(
			w,
			"DENIED_PATHS=**/private",
			"SANDBOX="+sandbox,
		).context(
			"code_review",
			args{"path": ".", "base": "main"},
		)
		testkit.Contains(t, review, `+func Parse() { use("[REDACTED]") }`, "print(1)", "+filler line", "[cut to fit]")
		testkit.Omits(t, review, token, "TOPSECRET", "private")
	}
	testkit.Contains(t, c.context("analyze_codebase", args{"path": "."}), "## Map", "module example.com/dates")
	testkit.Contains(t, c.context("analyze_performance", args{"path": "new.py"}), "print(1)")
	c.Fails("analyze_file", args{"path": "private/plan.txt"}, "DENIED_PATHS")

	d := desktop(w, "DENIED_PATHS=**/private")
	here := d.OK("request_project_info", nil)
	testkit.Contains(t, here, "Branch: feature", "? new.py", "Use the service", "Go (1 file), Python (1 file)")
	startWorker(w, standIn(w, w.Outside+"/claude"))
	testkit.Equal(t, d.OK("request_project_info", nil), here)
	w.Lacks(w.Outside + "/marker")
	w.Write("sub/a.txt", "")
	testkit.Omits(
		t,
		desktop(w, "ALLOWED_PATHS="+w.Path("sub"), "SANDBOX=off").OK("request_project_info", nil),
		"Use the service",
	)
}

func TestAPagesErrorsAndTimings(t *testing.T) {
	testkit.HeavyProgram(t, "chromium", "Chromium")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.Error(w, "broken", http.StatusInternalServerError)
		}
		fmt.Fprintf(
			w,
			`<!doctype html><script>console.error("bad key %s"); fetch("/api/cart"); missing()</script>`,
			token,
		)
	}))
	t.Cleanup(site.Close)
	w := world(t)
	for _, c := range []side{code(w), code(w, "DRAWBRIDGE_CDP="+testkit.StartBrowser(t, "about:blank").URL)} {
		testkit.Contains(
			t,
			c.context("debug_with_browser_context", args{"path": ".", "url": site.URL}),
			"bad key [REDACTED]",
			"/api/cart → 500",
			"missing is not defined",
			"domContentLoadedMs",
		)
	}
}

func TestWhichAddressesAreRefused(t *testing.T) {
	c := code(world(t))
	c.Fails("debug_with_browser_context", args{"path": "."}, "url")
	c.Fails("debug_with_browser_context", args{"path": ".", "url": "http://shop.invalid"}, "NETWORK")
	c.Fails(
		"analyze_performance",
		args{
			"path": ".",
			"url":  "file:///" + strings.TrimPrefix(filepath.ToSlash(c.Write(c.Outside+"/a.html", "")), "/"),
		},
		"outside",
	)
}

func TestALinkIsOpenedOrTheInboxTakesItsPlace(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	w := world(t)
	d, bare := desktop(w), code(w, "PATH="+w.Outside)
	testkit.Contains(t, bare.OK("open_conversation", args{"prompt": "hello"}), "No link was opened")
	testkit.Equal(t, d.inbox()[0].Parameters["prompt"], "hello")

	testkit.Check(t, os.Chmod(w.Write(w.Outside+"/xdg-open", "#!/bin/sh\necho \"$1\" >"+w.Outside+"/link\n"), 0o755))
	bare.ends(bare.post("open_conversation", args{"prompt": "a & b=$(c)#+"}), mailbox.Completed)
	w.Holds(w.Outside+"/link", "claude://claude.ai/new?q=a%20%26%20b%3D%24%28c%29%23%2B\n")
	bare.OK("open_conversation", args{"conversationId": "https://claude.ai/chat/0A1B2C3D-0000-4000-8000-00000000000F"})
	w.Holds(w.Outside+"/link", "claude://claude.ai/chat/0a1b2c3d-0000-4000-8000-00000000000f\n")
	bare.Fails("open_conversation", args{"conversationId": "../settings"}, "UUID")
	testkit.Contains(
		t,
		bare.context("analyze_file", args{"path": w.Write("a.go", "\uFEFFpackage a\r\n")}),
		"\npackage a\n",
	)
	testkit.Contains(t, w.Read(w.Outside+"/link"), "reply_to_trigger")
}

func TestTheHookKeepsATurnGoingForANotice(t *testing.T) {
	w := world(t)
	hook := func(event string) string {
		cmd := verb(w, nil, "hook")
		cmd.Stdin = strings.NewReader(event)
		return runs(t, cmd)
	}
	testkit.Equal(t, hook(`{"hook_event_name": "SessionStart"}`), "")
	d := desktop(w)
	id := d.post("notify_claude_code", args{"message": strings.Repeat("a", 6000)})
	d.post("notify_claude_code", args{"message": strings.Repeat("b", 6000)})
	testkit.Equal(t, hook(`{"hook_event_name": "Stop", "stop_hook_active": true}`), "")
	first := hook(`{"hook_event_name": "Stop"}`)
	testkit.Contains(t, first, `"decision":"block"`, id)
	testkit.Omits(t, first, "bbb")
	testkit.Contains(t, hook(`{"hook_event_name": "UserPromptSubmit"}`), "bbb")
	code(w).OK("reply_to_trigger", args{"triggerId": id, "result": "On it."})
	d.ends(id, mailbox.Completed, "On it.")
}

func TestADiffShowsNoPartOfAKey(t *testing.T) {
	w := world(t)
	const label = " PRIVATE KEY-----\n"
	key := "KEY = \"\"\"-----BEGIN" + label + strings.Repeat(
		strings.Repeat("Qz9+", 16)+"\n",
		20,
	) + "Qz9+tail==\n-----END" + label + "\"\"\"\n"
	w.Write("after.py", key+"PORT = 1\n")
	w.Write("within.py", key)
	git(w, "init", "-q")
	git(w, "add", ".")
	git(w, "commit", "-qm", "Start")
	w.Write("after.py", key+"PORT = 2\n")
	w.Write("within.py", key[:700]+strings.Replace(key[700:], "\n", "\n  ", 1))
	review := code(w).context("code_review", args{"path": "."})
	testkit.Contains(t, review, "+PORT = 2")
	testkit.Omits(t, review, "Qz9")
}

func TestAPrintedResultKeepsItsLinesAndNoEscape(t *testing.T) {
	w := world(t)
	asked := code(w).post("execute_from_code", args{"action": "ask", "parameters": args{"question": "How?"}})
	desktop(w).OK("reply_to_trigger", args{"triggerId": asked, "result": "So:\r\n\n\tgo test\n\x1b[2Kdone\rhidden"})
	testkit.Equal(t, runs(t, verb(w, nil, "status", asked)), "So:\n\n\tgo test\n\uFFFD[2Kdone\uFFFDhidden\n")
}
