package main

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestEachTierNeedsItsConsent(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp)
		s.OK("seed", nil)
		s.Fails("wipe", nil, "has not set allowDestructive")

		s, _ = attach(t, testApp, `OPTIONS={"allowDestructive": true}`)
		s.OK("wipe", nil)

		s, _ = attach(t, testApp, `OPTIONS={"allowActions": false, "allowDestructive": true}`)
		s.OK("double", args{"n": 1})
		s.Fails("seed", nil, "allowActions off")
		s.Fails("wipe", nil, "allowActions off")
		s.Fails("app_invoke_ipc", args{"channel": "db:read"}, "allowActions off")

		s, _ = attach(t, testApp, `OPTIONS={"allowDestructive": true}`, "READ_ONLY=true")
		s.OK("double", args{"n": 1})
		for tool, with := range map[string]args{
			"seed": nil, "wipe": nil, "app_invoke_ipc": {"channel": "db:read"},
			"app_eval_renderer": {"expression": "1"}, "app_interact": {"action": "press", "key": "a"},
		} {
			s.Fails(tool, with, "READ_ONLY")
		}
	})
}

func TestChannelListsHoldInsideTheApp(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp, `OPTIONS={"allowedChannels": ["db:*", "ech."], "blockedChannels": ["db:drop"]}`)
		testkit.Equal(t, s.invoke("db:read").Str, "rows")
		for _, channel := range []string{"db:drop", "echo", "ping"} {
			s.Fails("app_invoke_ipc", args{"channel": channel}, "channel lists do not allow "+channel)
		}
		testkit.Equal(t, s.json("app_inspect_ipc", nil).Get("channels.#(allowed==true)#.name").Raw, `["db:read"]`)
	})
}

func TestAMisspeltGuardStopsTheApp(t *testing.T) {
	w := testkit.NewWorld(t)
	for options, reason := range map[string]string{
		`allowAction: false`:         "there is no option allowAction",
		`allowActions: "false"`:      "must be a boolean",
		`blockedChannels: "db:drop"`: "must be a list",
		`oracles: [{name: "x", description: "", tier: "Query", handler() {}}]`:  "the tier of x",
		`oracles: [{name: "x", description: "", teir: "action", handler() {}}]`: "an unknown teir",
	} {
		cmd := exec.CommandContext(
			t.Context(),
			testkit.Program(t, "node", "Node.js"),
			"-e",
			"require(process.argv[1]).setupMcpBridge({app: {}, ipcMain: {}, "+options+"})",
			testkit.InRepo("pkg/app/electron"),
		)
		cmd.Env = w.Env()
		said, _ := cmd.CombinedOutput()
		testkit.Contains(t, string(said), reason)
	}
	w.Lacks(w.State())
}

func TestAPackagedAppIsOffUnlessEnabled(t *testing.T) {
	w := testkit.NewWorld(t)
	w.StartApp([]string{testApp}, "STAND_IN_PACKAGED=1")
	w.Lacks(w.State())
	s := start(w)
	s.Fails("app_list_windows", nil, "no app is running")
	w.StartApp([]string{testApp}, "STAND_IN_PACKAGED=1", `OPTIONS={"enabled": true}`)
	s.OK("app_list_windows", nil)
}

func TestClaudesOwnAppsAreRefused(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, testApp, "STAND_IN_NAME=Claude")
		s.Fails("app_list_windows", nil, "one of Claude's own apps")
		s.Fails("app_invoke_ipc", args{"channel": "echo"}, "one of Claude's own apps")
		testkit.Equal(t, s.oracles(), "")
	})
}

func TestOnlyTheUserCanUseTheSocket(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := testkit.NewWorld(t)
	app := w.StartApp([]string{testApp})
	cards, _ := filepath.Glob(filepath.Join(w.State(), "apps", "*.json"))
	address := gjson.Get(w.Read(cards[0]), "address").Str
	for path, mode := range map[string]os.FileMode{cards[0]: 0o600, filepath.Dir(address): 0o700} {
		info, err := os.Stat(path)
		testkit.Check(t, err)
		testkit.Equal(t, info.Mode().Perm(), mode)
	}
	socket, err := new(net.Dialer).DialContext(t.Context(), "unix", address)
	testkit.Check(t, err)
	defer socket.Close()
	_, err = io.WriteString(socket, "not the token\n"+`{"id":1,"method":"Drawbridge.hello"}`+"\n")
	testkit.Check(t, err)
	answer, _ := io.ReadAll(socket)
	testkit.Equal(t, string(answer), "")

	testkit.Check(t, app.Quit())
	w.Lacks(cards[0])
	w.Lacks(address)
}

func TestOnlyALoopbackDebuggerIsTaken(t *testing.T) {
	w := testkit.NewWorld(t)
	for _, setting := range []string{
		"DRAWBRIDGE_CDP=http://browser.invalid:9222", "DRAWBRIDGE_INSPECT=ws://127.0.0.1.invalid:9229/x",
	} {
		bridgetest.Start(w, setting).Fails("app_list_windows", nil, "loopback")
	}
}
