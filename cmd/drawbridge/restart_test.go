package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// childOf returns the gateway's child that runs this program, or nil.
func childOf(g *bridgetest.Bridge, program string) *process.Process {
	for _, child := range testkit.Children(g.T, g.Process.Pid) {
		if line, _ := child.Cmdline(); strings.Contains(line, program) {
			return child
		}
	}
	return nil
}

// killChild returns when the gateway has started another in its place.
func killChild(g *bridgetest.Bridge, program string) {
	g.T.Helper()
	old := childOf(g, program)
	testkit.Check(g.T, old.Kill())
	testkit.Eventually(g.T, "the restart", func() bool {
		child := childOf(g, program)
		return child != nil && child.Pid != old.Pid
	})
}

func TestARestartedShellIsInTheFolderThatTheClientChose(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.Write("build", "top")
	p.Write("sub/build", "sub")
	g := p.serve("--bridges", "shell")
	g.OK("change_directory", object{"path": "sub"})
	killChild(g, "shell-bridge")
	g.OK("run_command", object{"command": "rm build"})
	p.Holds("build", "top")
	p.Lacks("sub/build")

	testkit.Check(t, os.Remove(p.Path("sub")))
	killChild(g, "shell-bridge")
	g.Fails("run_command", object{"command": "rm build"}, "nothing was run", p.Path("sub"), "change_directory")
	g.Fails("run_background", object{"command": "rm build"}, "nothing was run")
	g.Fails("change_directory", object{"path": "."}, "full path")
	p.Holds("build", "top")
	g.OK("change_directory", object{"path": p.Dir})
	testkit.Contains(t, g.OK("run_command", object{"command": "cat build"}), "top")
}

func TestRaceNoCommandRunsInTheWrongFolderWhileTheShellIsKilled(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.Write("sub/a.txt", "")
	g := p.serve("--bridges", "shell")
	g.OK("change_directory", object{"path": "sub"})
	// The pause before a restart doubles each time, so there are few kills among many commands.
	rounds, kills := testkit.Rounds(90, 3000), testkit.Rounds(3, 6)
	for round := range rounds {
		if child := childOf(g, "shell-bridge"); child != nil && round%(rounds/kills) == 5 {
			time.AfterFunc(time.Duration(round%7)*time.Millisecond, func() { _ = child.Kill() })
		}
		if result := g.Try("run_command", object{"command": "ls"}); !result.IsError {
			testkit.Omits(t, result.Text(), "sub\n")
		}
	}
}

func TestConnectReturnsToTheFolderWhenTheGatewayIsRestarted(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	for _, lazy := range []string{"--lazy=false", "--lazy=true"} {
		t.Run(lazy, func(t *testing.T) {
			t.Parallel()
			p := newPerson(t)
			p.Write("sub/a.txt", "")
			endpoint, stop := p.listen("--bridges", "shell", lazy)
			g := p.connectTo(endpoint, p.token("one"))
			call := func(tool string, arguments object) string {
				if lazy == "--lazy=true" {
					return g.OK("call_tool", object{"name": tool, "arguments": arguments})
				}
				return g.OK(tool, arguments)
			}
			call("change_directory", object{"path": "sub"})
			stop()
			p.listen("--http", endpoint.Host, "--bridges", "shell", lazy)
			testkit.Contains(t, call("run_command", object{"command": "pwd"}), p.Path("sub"))
		})
	}
}

func TestTheClientHearsWhatARestartedChildHasForgotten(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.pluginWithTools("echo")
	g := p.serve("--bridges", "app,plugins")
	g.Try("app_list_windows", nil)
	g.OK("own_echo", nil)

	killChild(g, "app-bridge")
	g.Fails("app_interact", object{"action": "press", "key": "Enter"}, "restarted", "was not made")
	testkit.Omits(t, g.Try("app_list_windows", nil).Text(), "restarted")

	killChild(g, "drawbridge-plugins")
	testkit.Contains(t, g.OK("own_echo", nil), "was restarted")
	testkit.Equal(t, g.OK("own_echo", nil), "echo")
}

// pluginWithTools adds the plugin "own", each of whose tools answers with its name. It does one thing at a time,
// and a call keeps it busy for as many milliseconds after the answer as the argument "busy" says.
func (p *person) pluginWithTools(names ...string) {
	script := p.Write(p.Outside+"/tools.js", `
const send = (id, result) => require("node:fs").writeSync(1, JSON.stringify({ jsonrpc: "2.0", id, result }) + "\n");
const tools = process.argv.slice(2).map((name) => ({ name, inputSchema: { type: "object" } }));
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") send(id, { protocolVersion: params.protocolVersion, capabilities: { tools: {} } });
  if (method === "tools/list") send(id, { tools });
  if (method === "tools/call") {
    send(id, { content: [{ type: "text", text: params.name }] });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, params.arguments?.busy ?? 0);
  }
});`)
	node := testkit.Program(p.T, "node", "Node.js")
	p.plugin("own.yaml", fmt.Sprintf("command: [%q, %q, %s]", node, script, strings.Join(names, ", ")))
}

// awaitSuccess repeats a call until it succeeds. No try may go unanswered.
func awaitSuccess(g *bridgetest.Bridge, tool string) {
	g.T.Helper()
	testkit.Eventually(g.T, "a result of "+tool, func() bool {
		ctx, cancel := context.WithTimeout(g.T.Context(), 30*time.Second)
		defer cancel()
		result, err := g.Call(ctx, tool, nil)
		testkit.Check(g.T, err)
		return !result.IsError
	})
}

// The two cases share one test, since each waits for the same ten seconds of silence.
func TestAPluginOrABridgeThatStopsReadingIsRestarted(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.pluginWithTools("echo")
	g := p.serve("--bridges", "filesystem,plugins")
	moreThanAPipe := strings.Repeat("x", 1<<20)

	g.OK("own_echo", object{"busy": 600_000})
	g.GiveUp("own_echo", object{"words": moreThanAPipe})
	g.OK("list_allowed_directories", nil)
	stopped := childOf(g, "filesystem-bridge")
	testkit.Check(t, stopped.Suspend())
	defer stopped.Resume() //nolint:errcheck // by then it should be gone
	g.GiveUp("write_file", object{"path": "a.txt", "content": moreThanAPipe})
	time.Sleep(500 * time.Millisecond) // a call that overtook the cancellation would count as one that it is busy with

	awaitSuccess(g, "own_echo")
	awaitSuccess(g, "list_allowed_directories")
}

func TestAPluginThatIsOnlyBusyIsNotRestarted(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.pluginWithTools("echo")
	g := p.serve("--bridges", "plugins")
	g.OK("own_echo", object{"busy": 3000})
	g.GiveUp("own_echo", object{"words": strings.Repeat("x", 1<<20)})
	testkit.Equal(t, g.OK("own_echo", nil), "echo")
}

func TestPluginToolsWhoseNamesClashAreAllOffered(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	long := strings.Repeat("n", 70)
	own := []string{long + "1", long + "2", "a.b", "a/b", "a_b", "c.d", "m" + long}
	// offered returns the listed name of each of the plugin's own, which a call of it tells.
	offered := func() map[string]string {
		p := newPerson(t)
		p.pluginWithTools(own...)
		g, listedAs := p.serve("--bridges", "plugins"), map[string]string{}
		tools := g.Listed()
		delete(tools, "get_plugin_result")
		for listed := range tools {
			listedAs[g.OK(listed, nil)] = listed
			if len(listed) > 64 {
				t.Errorf("%s is over 64 characters", listed)
			}
		}
		return listedAs
	}
	first := offered()
	testkit.Equal(t, slices.Sorted(maps.Keys(first)), slices.Sorted(slices.Values(own)))
	testkit.Equal(t, first["a_b"], "own_a_b")
	testkit.Equal(t, first["c.d"], "own_c_d")
	testkit.Equal(t, first["m"+long], ("own_m" + long)[:64])
	slices.Reverse(own)
	testkit.Equal(t, offered(), first)
}
