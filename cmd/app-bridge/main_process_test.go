package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAnOracleShowsThatASuccessfulCallWroteNothing(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, notesApp)
		testkit.Equal(t, s.invoke("notes:save", "Plan", "Ship it").Raw, `{"saved":true}`)
		testkit.Equal(
			t,
			strings.ReplaceAll(s.json("note_on_disk", args{"title": "Plan"}).Get("result").Raw, `\\`, "/"),
			`{"exists":false,"path":"~/.config/notes/notes/Plan.txt"}`,
		)

		s.Write(filepath.Join(s.Home, ".config/notes/notes/other.txt"), "")
		s.invoke("notes:save", "Plan", "Ship it")
		testkit.Eventually(
			t,
			"the note",
			func() bool { return s.json("note_on_disk", args{"title": "Plan"}).Get("result.text").Str == "Ship it" },
		)
	})
}

func TestWindowsAndChannelsAreListed(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp)
		s.invoke("opens")
		listed := s.json("app_list_windows", nil)
		testkit.Equal(t, listed.Get("[app,windows.#.focused,windows.0.bounds.width]").Raw, `["notes",[true,false],800]`)
		testkit.Contains(t, listed.Get("windows.0.url").Str, "testdata/page.html")
		testkit.Equal(t, s.json("app_invoke_ipc", args{"channel": "sender", "windowId": 2}).Get("result").Int(), 2)

		testkit.Equal(
			t,
			s.json("app_inspect_ipc", args{"containing": "DB:"}).Get("channels.#.name").Raw,
			`["db:drop","db:read"]`,
		)
		testkit.Equal(
			t,
			s.json("app_inspect_ipc", nil).Get(`channels.#(name=="ping").[handlers,listeners]`).Raw,
			`[0,2]`,
		)
		testkit.Equal(t, s.invoke("ping", "hi").Get("replies").Raw, `[["pong","hi"]]`)
		testkit.Equal(t, s.invoke("old").Str, "through the event")
		testkit.Equal(
			t,
			s.invoke("echo", "\"`${1}\u2028😀", 1.5, nil, args{"a": true}).Get("[0,1,2,3.a]").Value().([]any)[0],
			any("\"`${1}\u2028😀"),
		)
	})
}

func TestAHandlerThatGoesWrongGivesABoundedReply(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp)
		s.Fails(
			"app_invoke_ipc",
			args{"channel": "throws"},
			"the handler of throws threw",
			"RangeError: no such row",
			"app.js:",
		)
		s.Fails("app_invoke_ipc", args{"channel": "rejects"}, "the handler of rejects threw", "null")
		s.Fails("app_invoke_ipc", args{"channel": "hangs", "timeout": 50}, "did not finish within 50ms")
		s.Fails(
			"app_invoke_ipc",
			args{"channel": "stalls", "args": []int{400}, "timeout": 50},
			"did not finish within 50ms",
		)
		s.Fails("app_invoke_ipc", args{"channel": "absent"}, "nothing handles absent")
		testkit.Equal(t, s.invoke("circular").Raw, `{"name":"circle","self":"[circular]"}`)
		testkit.Contains(t, s.invoke("long").Str, "ééé[cut: 19990000 more characters]")
		testkit.Contains(t, s.invoke("wide").Get("@reverse.0").Str, "more items]")
		testkit.Contains(t, s.invoke("deep").Raw, "[cut: nested deeper]")
		testkit.Contains(
			t,
			s.invoke("odd").Raw,
			`"1180591620717411303424n"`,
			`{"Map":[["k",1]]}`,
			"of 5 bytes]",
			"1970-01-01T",
			`"[NaN]"`,
			"[threw: no]",
			"\ufffd",
		)

		s.invoke("logs")
		testkit.Contains(
			t,
			s.OK("app_get_events", args{"errorsOnly": true}),
			"the disk is full",
			"the handler of throws threw",
		)
		testkit.Eventually(t, "the stall", func() bool {
			return s.json("app_get_diagnostics", nil).Get("mainProcess.eventLoopStalls.#(ms>=300)").Exists()
		})
		figures := s.json("app_get_diagnostics", nil).Get("mainProcess")
		testkit.Equal(t, figures.Get(`ipcLatency.#(channel=="throws").[calls,failures]`).Raw, "[1,1]")
		testkit.Equal(
			t,
			figures.Get(`ipcLatency.#(channel=="stalls").slowestMs`).Num >= 399 && figures.Get("residentMB").Num > 10,
			true,
		)
	})
}

func TestSecretsAndTheHomeFolderAreMasked(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp)
		settings := s.invoke("settings")
		testkit.Omits(t, settings.Raw, "hunter2", "aB3aB3", "4711", s.Home)
		testkit.Equal(t, settings.Get("file").Str, "~/notes.db")
	})
}

func TestAnOraclesArgumentsAreChecked(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp)
		testkit.Equal(t, s.json("double", args{"n": 21}).Get("result").Int(), 42)
		s.Fails("double", args{"n": "x"}, "do not fit the schema", "/n")
		s.Fails("double", nil, "missing property 'n'")
		testkit.Equal(t, s.Chain()[len(s.Chain())-1].Tool, "double")
	})
}

func TestAnUnchangedAppIsReachedThroughItsDebugger(t *testing.T) {
	w := testkit.NewWorld(t)
	app := w.StartApp([]string{"--inspect=127.0.0.1:0", testApp}, "OPTIONS=null")
	s := start(w, "DRAWBRIDGE_INSPECT="+app.Inspector)
	testkit.Equal(t, s.invoke("db:read").Str, "rows")
	testkit.Equal(t, s.oracles(), "")
	testkit.Check(t, app.Quit()) // Node waits for a debugger to leave
}

func TestAViewAndItsOwnChannelsAreSeen(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp)
		s.invoke("opensView")
		testkit.Equal(t, s.json("app_list_windows", nil).Get("windows.#").Int(), 2)
		testkit.Contains(t, s.OK("app_inspect_ipc", nil), `"own"`)
		s.Fails("app_invoke_ipc", args{"channel": "own"}, "nothing handles own for this window")
		for channel, want := range map[string]string{"own": "the frame's", "echo": "the page's", "db:read": "rows"} {
			testkit.Equal(t, s.json("app_invoke_ipc", args{"channel": channel, "windowId": 2}).Get("result").Str, want)
		}
	})
}

func TestAnOracleCanBeCalledThroughAFixedTool(t *testing.T) {
	t.Run("socket", func(t *testing.T) {
		s, _ := attach(t, testApp)
		testkit.Equal(t, s.json("app_call_oracle", nil).Get("oracles.#.name").Raw, `["double","seed","wipe"]`)
		testkit.Equal(
			t,
			s.json("app_call_oracle", args{"name": "double", "arguments": args{"n": 21}}).Get("result").Int(),
			42,
		)
		s.Fails("app_call_oracle", args{"name": "double"}, "do not fit the schema")
		s.Fails("app_call_oracle", args{"name": "wipe"}, "allowDestructive")

		onlyLooking := start(s.World, "READ_ONLY=true")
		testkit.Equal(t, onlyLooking.json("app_call_oracle", nil).Get("oracles.#.name").Raw, `["double"]`)
		onlyLooking.Fails("app_call_oracle", args{"name": "seed"}, "READ_ONLY")
	})
}

func TestAnOracleWithNoTierIsAQuery(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp, `OPTIONS={"allowActions": false}`, "READ_ONLY=true")
		testkit.Equal(t, s.json("app_call_oracle", nil).Get("oracles.#.[name,tier]").Raw, `[["double","query"]]`)
		testkit.Equal(t, s.json("double", args{"n": 2}).Get("result").Int(), 4)
	})
}

func TestDiagnosticsNameTheChannelsThatStallTheApp(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp)
		s.invoke("echo")
		for channel, millis := range map[string]int{"stalls": 400, "grinds": 1200} {
			s.invoke(channel, millis)
			testkit.Eventually(t, "the stall in "+channel, func() bool {
				stalls := s.json("app_get_diagnostics", nil).Get("mainProcess.eventLoopStalls")
				return strings.Contains(stalls.Get("#.channel").Raw, channel)
			})
		}
		slowestFirst := s.json("app_get_diagnostics", nil).Get("mainProcess.ipcLatency.#.channel")
		testkit.Equal(t, slowestFirst.Raw, `["grinds","stalls","echo"]`)
	})
}
