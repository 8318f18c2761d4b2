package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestTheToolListFollowsAnAppThatStartsLateAndRestarts(t *testing.T) {
	s := start(testkit.NewWorld(t), "DRAWBRIDGE_APP=Notes")
	changes := s.ToolListChanges()
	listed := func(nth int32, oracles string) {
		t.Helper()
		testkit.Eventually(t, "the change to "+oracles, func() bool { return changes.Load() == nth })
		testkit.Equal(t, s.oracles(), oracles)
	}
	s.Fails("app_list_windows", nil, "no app is running", "setupMcpBridge")
	app := s.StartApp([]string{testApp})
	listed(1, "double seed wipe")
	testkit.Check(t, app.Process.Kill())
	listed(2, "")
	s.StartApp([]string{notesApp})
	listed(3, "note_on_disk")
	testkit.Equal(t, s.invoke("notes:save", "a", "b").Get("saved").Bool(), true)
}

func TestACallThatTheAppsEndCutsShortIsNotMadeAgain(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, app := attach(t, testApp)
		s.Fails("app_invoke_ipc", args{"channel": "exits"}, "went away during the call")
		testkit.Check(t, app.Quit())
		again := []string{testApp}
		if app.Inspector != "" {
			again = []string{"--inspect=" + strings.Split(app.Inspector, "/")[2], testApp}
		}
		s.StartApp(again)
		testkit.Equal(t, s.invoke("db:read").Str, "rows")
		s.Holds(filepath.Join(s.Home, "runs"), "x")
	})
}

func TestOneOfSeveralAppsMustBeNamed(t *testing.T) {
	w := testkit.NewWorld(t)
	w.StartApp([]string{testApp}, `OPTIONS={"appName": "ledger"}`)
	w.StartApp([]string{notesApp})
	start(w).Fails("app_list_windows", nil, "several apps run", "ledger", "notes", "--app")
	start(w, "DRAWBRIDGE_APP=other").Fails("app_list_windows", nil, `no app named "other"`, "ledger")
	testkit.Equal(t, start(w, "DRAWBRIDGE_APP=ledger").oracles(), "double seed wipe")
}

func TestTheAppIsAsItWasWhenTheLastBridgeHasGone(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, app := attach(t, testApp)
		watched := func(is string) {
			t.Helper()
			testkit.Eventually(t, "watched = "+is, func() bool {
				now, _ := os.ReadFile(filepath.Join(s.Home, "watched"))
				return string(now) == is
			})
		}
		other := start(s.World)
		watched("true")
		other.Kill()
		hangs := args{"channel": "hangs", "timeout": 30000}
		go s.Call(t.Context(), "app_invoke_ipc", hangs) //nolint:errcheck // The call is cut short.
		s.invoke("logs")
		testkit.Contains(t, s.OK("app_get_events", nil), "the disk is full")
		testkit.Check(t, s.Close())
		watched("false")
		testkit.Check(t, app.Quit())
	})
}

func TestAWindowThatHasClosedIsNotReplaced(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp)
		s.invoke("opens")
		s.OK("app_invoke_ipc", args{"channel": "closes", "args": []int{2}, "windowId": 2})
		testkit.Equal(t, s.json("app_list_windows", nil).Get("windows.#.windowId").Raw, "[1]")
		s.Fails("app_invoke_ipc", args{"channel": "sender"}, "window 2, which was last used, has closed")
		s.Fails("app_interact", args{"action": "press", "key": "Enter"}, "window 2, which was last used, has closed")
	})
}
