package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// own runs the test's binary as drawbridge. The project is writable, unless env says otherwise.
func (p *person) own(env []string, args ...string) *exec.Cmd {
	cmd := bridgetest.Command(
		p.World,
		nil,
		append([]string{"PATH=" + built + string(filepath.ListSeparator) + os.Getenv("PATH")}, env...)...)
	cmd.Args = append(cmd.Args, args...)
	return cmd
}

func (p *person) serve(args ...string) *bridgetest.Bridge {
	p.T.Helper()
	return bridgetest.Connect(p.World, p.own(nil, append([]string{"serve"}, args...)...), "")
}

func (p *person) chain() string { return fmt.Sprint(p.Snapshot(filepath.Join(p.State(), "audit"))) }

func TestTheGatewayOffersAllThatTheBridgesDo(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	g, want := p.serve(), map[string]any{}
	for _, name := range catalog.Names() {
		for tool, definition := range p.connect(name).Listed() {
			testkit.Equal(t, want[tool], nil)
			want[tool] = definition.Value()
		}
	}
	listed := g.Listed()
	testkit.Equal(t, slices.Sorted(maps.Keys(listed)), slices.Sorted(maps.Keys(want)))
	for tool, definition := range listed {
		testkit.Equal(t, definition.Value(), want[tool])
	}
	g.OK("write.file", object{"path": "a.txt", "content": "é <b>\n"})
	testkit.Contains(t, g.OK("read_file", object{"path": "a.txt", "limit": "5"}), "1\té <b>")
	testkit.Equal(t, bridgetest.Record[policy.Summary](g, "list_allowed_directories", nil).Folders[0].Path, p.Dir)
	g.Fails("read_file", object{"path": p.Outside}, "outside")
	prompts := g.Prompts()
	testkit.Equal(t, prompts, p.connect("skills").Prompts())
	testkit.Contains(t, g.Prompt(slices.Sorted(maps.Keys(prompts))[0], map[string]string{"request": "my own words"}),
		"my own words")
	page, err := g.Page(listed["compliance_open_dashboard"].Get("_meta.ui.resourceUri").Str)
	testkit.Check(t, err)
	testkit.Contains(t, page, "<html")
	_, err = g.Call(t.Context(), "no_such_tool", nil)
	testkit.Fails(t, err, "not found")
	testkit.Contains(t, p.chain(), "no_such_tool", `"client":"drawbridge"`)

	readOnly := p.serve("--bridges", "filesystem", "--", "--read-only")
	testkit.Equal(t, readOnly.Listed()["write_file"].Exists(), false)
	readOnly.Fails("write_file", object{"path": "a.txt", "content": ""}, "READ_ONLY=false")
}

func TestAQuestionForThePersonPassesThroughInEachProtocol(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		p := newPerson(t)
		asked := make(chan string, 5)
		person := bridgetest.Person(func(message string) (string, object) {
			asked <- message
			return "accept", object{"allow": "once"}
		})
		config := p.Write(p.desktopConfig(), "{}")
		g := bridgetest.Connect(p.World, p.own(nil, "serve", "--bridges", "relay"), version, person.Option())
		g.OK("update_mcp_config", object{"name": "notes", "command": "notes-server"})
		testkit.Contains(t, <-asked, "notes-server")
		testkit.Contains(t, p.Read(config), "notes-server")
	}
}

func TestAChildThatDiesIsStartedAgainAndItsCallIsNot(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	g := p.serve("--bridges", "shell")
	failure := make(chan string)
	go func() {
		result, _ := g.Call(t.Context(), "run_command", object{"command": "echo once >> log; sleep 30"})
		failure <- result.Text()
	}()
	testkit.Eventually(t, "the command", func() bool { return len(p.Snapshot(".")) > 1 && p.Read("log") != "" })
	children, err := (&process.Process{Pid: int32(g.Process.Pid)}).Children()
	testkit.Check(t, err)
	for _, child := range children {
		testkit.Check(t, child.Kill())
	}
	testkit.Contains(t, <-failure, "shell ended during the call", "not made again")
	testkit.Contains(t, g.OK("run_command", object{"command": "echo back"}), "back")
	p.Holds("log", "once\n")
}

func TestTheLazyGateway(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write("a.txt", "hello\n")
	g := p.serve("--lazy")
	listed := g.Listed()
	testkit.Equal(t, len(listed), 2)
	if size := len(listed["find_tools"].Raw + listed["call_tool"].Raw); size >= 950 {
		t.Fatalf("the two tools take %d bytes, want under 950", size)
	}
	for query, want := range map[string]string{
		"read a file":         "read_file",
		"run a shell command": "run_command",
		"get_task":            "get_task",
	} {
		testkit.Equal(t, gjson.Get(g.OK("find_tools", object{"query": query}), "name").Str, want)
	}
	testkit.Contains(t, g.OK("find_tools", nil), "create_task, ")
	testkit.Contains(t, g.OK("call_tool", object{"name": "read_file", "arguments": `{"path": "a.txt"}`}), "hello")
	g.Fails("call_tool", object{"name": "read_file", "path": "a.txt"}, "only name and arguments")
	g.Fails("call_tool", object{"name": "nothing"}, "find_tools")

	unfenced := slices.Concat(testkit.WithoutSandbox(t),
		[]string{filepath.Join(built, "drawbridge"), "serve", p.Dir, "--bridges=shell"})
	for _, lazy := range []bool{false, true} {
		cmd := p.command(
			unfenced[0],
			append(unfenced[1:], fmt.Sprint("--lazy=", lazy), "--", "--approvals=client", "--read-only=false")...)
		if g, call := bridgetest.Connect(p.World, cmd, ""), (object{"command": "touch made"}); lazy {
			g.Fails("call_tool", object{"name": "run_command", "arguments": call}, "approval")
		} else {
			testkit.Omits(t, strings.ToLower(g.OK("run_command", call)), "approval")
		}
	}
}

func TestAChildRestsUntilItsFirstCallOrAChangeOfItsSettings(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write("a.txt", "hello")
	p.runs("allow", ".")
	start := func() *bridgetest.Bridge {
		return bridgetest.Connect(p.World, p.command(filepath.Join(built, "drawbridge"), "serve"), "")
	}
	running := func(g *bridgetest.Bridge) int {
		children, _ := (&process.Process{Pid: int32(g.Process.Pid)}).Children()
		return len(children)
	}
	first := start()
	g := start()
	testkit.Equal(t, fmt.Sprint(g.Listed()), fmt.Sprint(first.Listed()))
	testkit.Contains(t, fmt.Sprint(g.Resources()), "ui://")
	if runtime.GOOS != "windows" { // There a console has a process too.
		testkit.Equal(t, running(first)+running(g), 0)
		testkit.Contains(t, g.OK("read_file", object{"path": "a.txt"}), "hello")
		testkit.Equal(t, running(g), 1)
	}

	changes := first.ToolListChanges()
	testkit.Equal(t, first.Listed()["write_file"].Exists(), false)
	p.runs("allow", ".", "--write")
	testkit.Eventually(t, "the tools that write", func() bool {
		return changes.Load() > 0 && first.Listed()["write_file"].Exists()
	})
	testkit.Equal(t, start().Listed()["write_file"].Exists(), true)

	offers, _ := filepath.Glob(filepath.Join(p.State(), "cache", "offers", "*.json"))
	for _, offer := range offers {
		p.Write(offer, `{"v": 1, "tools": [`)
	}
	start().OK("write_file", object{"path": "a.txt", "content": "new"})
}
