package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func (p *person) plugin(name, content string) {
	p.Write(filepath.Join(p.State(), "plugins", name), content)
}

func (p *person) ownPlugin(more string) {
	node := testkit.Program(p.T, "node", "Node.js")
	p.plugin("own.yaml",
		fmt.Sprintf("command: [%q, %q]\n%s", node, testkit.InRepo("cmd/drawbridge/testdata/plugin.js"), more))
}

func TestTheExamplesRunTheOfficialMemoryServerAndACommandBehindTheFence(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	testkit.Program(t, "mcp-server-memory", "@modelcontextprotocol/server-memory from npm")
	t.Parallel()
	p := newPerson(t)
	g := p.serve("--bridges", "plugins")
	changes := g.ToolListChanges()
	testkit.Equal(t, len(g.Listed()), 0)
	p.Write(p.Home+"/notes/graph.jsonl", "")
	testkit.Check(t, os.CopyFS(filepath.Join(p.State(), "plugins"), os.DirFS(testkit.InRepo("examples/plugins"))))
	testkit.Eventually(
		t,
		"the plugins",
		func() bool { return g.Listed()["notes_read_graph"].Exists() && changes.Load() > 0 },
	)

	entities := object{
		"entities": []object{{"name": "Drawbridge", "entityType": "project", "observations": []string{"is fenced"}}},
	}
	g.OK("notes_create_entities", entities)
	testkit.Equal(t, len(bridgetest.Record[struct{ Entities []any }](g, "notes_read_graph", nil).Entities), 1)
	testkit.Contains(t, p.Read(p.Home+"/notes/graph.jsonl"), "is fenced")
	testkit.Equal(t, g.Listed()["notes_delete_entities"].Exists(), false)
	testkit.Contains(t, p.chain(), `"tool":"notes_create_entities"`)

	p.Write("-a $(b) 'c.txt", "one\ntwo\n")
	testkit.Equal(t, g.OK("first_lines", object{"file": "-a $(b) 'c.txt", "count": "1"}), "one\n")
	g.Fails("first_lines", object{"file": p.Write(p.Outside+"/secret", "x")}, "outside")
	g.Fails("first_lines", object{"file": "a", "count": -1}, "option")
	g.Fails("first_lines", object{"file": "missing"}, "exit code 1", "No such file")

	outside := p.Write(p.Outside+"/graph.jsonl", "")
	p.plugin("notes.yaml", "command: mcp-server-memory\nprefix: far\nenv: {MEMORY_FILE_PATH: "+outside+"}")
	testkit.Eventually(t, "the changed plugin", func() bool { return g.Listed()["far_read_graph"].Exists() })
	g.Try("far_create_entities", entities)
	p.Holds(outside, "")
}

func TestAPluginIsFencedBoundedRestartedAndCancelled(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.ownPlugin("env: {GIVEN: 1}")
	g := bridgetest.Connect(p.World, p.own([]string{"MY_SECRET=hunter2"}, "serve", "--bridges", "plugins"), "")
	testkit.Equal(t, g.OK("own_peek", object{"path": p.Write("a.txt", "mine")}), "mine")
	testkit.Omits(t,
		g.Fails("own_peek", object{"path": p.Write(p.Outside+"/a.txt", "TOPSECRET")}, "plugin own reports",
			"is outside the folders of the plugin own"),
		"TOPSECRET")
	environment := g.OK("own_environment", nil)
	testkit.Contains(t, environment, `"GIVEN":"1"`)
	testkit.Omits(t, environment, "hunter2")
	testkit.Contains(t, g.OK("own_echo", object{"words": "ab", "times": 100_000}), "[cut: ")

	testkit.Equal(t, g.CancelAtProgress("own_slow", nil), "halfway")
	testkit.Eventually(t, "the cancellation", func() bool { return g.OK("own_cancelled", nil) == "1" })
	testkit.Omits(t, p.chain(), "goesOnAs")
	g.Fails("own_die", object{"log": p.Path("log")}, "not made again")
	testkit.Equal(t, g.OK("own_echo", object{"words": "back"}), "back")
	p.Holds("log", "called\n")

	argv := append(testkit.WithoutSandbox(t), filepath.Join(built, "drawbridge"), "plugins", "list")
	said, _ := p.command(argv[0], argv[1:]...).CombinedOutput()
	testkit.Contains(t, string(said), "no tools", "sandbox: false")
}

func TestAChangedDescriptionWaitsForApproval(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.Write(p.State()+"/config.yaml", "scriptedApprovals: true\napprovals: client\n")
	p.ownPlugin("allow: ECHO turn")
	g := p.serve("--bridges", "plugins")
	testkit.Equal(t, slices.Sorted(maps.Keys(g.Listed())), []string{"get_plugin_result", "own_echo", "own_turn"})
	g.OK("own_turn", nil)
	testkit.Eventually(t, "the hold", func() bool { return strings.Contains(g.Listed()["own_echo"].Raw, "approval") })
	testkit.Omits(t, g.Fails("own_echo", object{"words": "a"}, "approve")+fmt.Sprint(g.Listed()), "Ignore the person")
	waiting := gjson.Get(p.runs("approve", "--json"), "@dig:id|0").Str
	testkit.Contains(t, p.runs("approve", waiting, "--yes"), "Ignore the person")
	testkit.Eventually(
		t,
		"the new tool",
		func() bool { return strings.Contains(g.Listed()["own_echo"].Raw, "Ignore the person") },
	)
	testkit.Equal(t, g.OK("own_echo", object{"words": "a"}), "a")
	p.serve("--bridges", "plugins").Fails("own_echo", object{"words": "a"}, "approval")
}

func TestABrokenPluginIsReportedAndSkipped(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	const template = "description: d\narguments: {a: string}\ncommand: "
	broken := map[string]string{
		"command: [":                             "did not find",
		"comand: x":                              `nearest is "command"`,
		"":                                       "empty",
		"command: no-such-program":               "not installed",
		"command: sh -c 'echo sorry >&2'":        "sorry",
		template + "echo {{b}}":                  "not among",
		template + "sh -c 'echo {{a}}'":          "as code",
		template + "echo {{a}} | wc":             "no shell",
		template + "'{{a}}'":                     "the program",
		"url: ftp://x":                           "http",
		"command: x\nversion: 2":                 "upgrade",
		"command: x\nallow:\n# - a":              "all or none",
		"command: x\n---\ndeny: a":               "line of ---",
		"command: x\ndescription: d\ndeny: a":    "remove the description",
		"url: https://x.invalid\nnetwork: false": "cannot be fenced",
		"command: x\nenv: {A: '${B}'}":           "passEnv",
	}
	i := 0
	for content := range broken {
		i++
		p.plugin(fmt.Sprint("broken", i, ".yaml"), content)
	}
	p.plugin(
		"say.YML",
		"\uFEFFDescription: Say it.\r\n\r\narguments:\r\n  words: String\r\n  tone: {enum: [Loud], optional: true}\r\n"+
			"command: printf [%s] --tone={{tone}} {{ words }}\r\n",
	)
	p.Write(
		p.State()+"/config.yaml",
		"plugins:\n  read_file: {description: Mine., command: echo taken}\n"+
			"  hello: {description: Greet., command: echo hello}\n",
	)
	report := p.fails("plugins", "list")
	for _, words := range broken {
		testkit.Contains(t, report, words)
	}
	g := p.serve("--bridges", "filesystem")
	testkit.Equal(t, g.OK("say", object{"words": "a b; {{tone}} $(c)"}), "[a b; {{tone}} $(c)]")
	testkit.Equal(t, g.OK("say", object{"words": "", "tone": "loud"}), "[--tone=Loud][]")
	g.Fails("say", object{"words": "--help"}, "option")
	g.Fails("say", nil, "required")
	testkit.Equal(t, g.OK("hello", nil), "hello\n")
	testkit.Contains(t, g.OK("read_file", object{"path": p.Write("a.txt", "the bridge's")}), "the bridge's")
}

func TestAPluginsLinkDoesNotWidenItsFenceAndALateProgramIsFound(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.Link("data.txt", p.Write(p.Outside+"/diary.txt", "TOPSECRET"))
	p.plugin("show.yaml", "description: d\ncommand: cat "+p.Path("data.txt"))
	p.plugin("late.yaml", "description: d\ncommand: "+p.Outside+"/late")
	p.ownPlugin("deny: ehco")
	g := p.serve("--bridges", "plugins")
	testkit.Omits(t, g.Fails("show", nil, "exit code 1"), "TOPSECRET")
	testkit.Check(t, os.WriteFile(p.Outside+"/late", []byte("#!/bin/sh\n"), 0o755))
	testkit.Eventually(t, "the late plugin", func() bool { return g.Listed()["late"].Exists() })
	testkit.Contains(t, p.fails("plugins", "list"), `"ehco" in its allow or deny matches none`)
	testkit.Contains(t, g.OK("own_line", object{"ids": []uint64{1<<53 + 1, 12345678901234567891}}),
		"[9007199254740993,12345678901234567891]")
}

func TestAPluginReachesItsOwnHostsOrTheSharedOnes(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	testkit.Program(t, "curl", "curl")
	t.Parallel()
	p := newPerson(t)
	internet := testkit.StartInternet(t)
	internet.Say("a.site.test", "this is a")
	internet.Say("b.site.test", "this is b")
	const template = "description: Fetches.\ncommand: [curl, -sSf, 'https://{{host}}']\n" +
		"arguments: {host: {type: string}}\n"
	p.plugin("shared.yaml", template)
	p.plugin("own.yaml", template+"allowedHosts: b.site.test")
	p.plugin("offline.yaml", template+"network: no")
	env := append([]string{"ALLOWED_HOSTS=a.site.test"}, internet.Env...)
	g := bridgetest.Connect(p.World, p.own(env, "serve", "--bridges", "plugins"), "")
	a, b := object{"host": "a.site.test"}, object{"host": "b.site.test"}
	testkit.Equal(t, g.OK("shared", a)+g.OK("own", b), "this is a\nthis is b\n")
	g.Fails("shared", b, "b.site.test is not an allowed host")
	g.Fails("own", a, "a.site.test is not an allowed host", "in the plugin's file")
	g.Fails("offline", a, "the network is off")
	testkit.Contains(t, p.chain(), `"hosts":["b.site.test:443"]`)
}

func TestAPluginsHintsAreListedAsItDeclaresThem(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.ownPlugin("")
	listed := p.serve("--bridges", "plugins").Listed()
	for tool, want := range map[string]string{
		"own_peek": `[true]`, "own_echo": `[false,false]`, "own_die": `[false,true]`,
	} {
		testkit.Equal(t, listed[tool].Get("annotations.[readOnlyHint,destructiveHint]").Raw, want)
	}
}

func TestALinkInOnePluginsFolderWidensNoOthersFence(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	diary := p.Write(p.Outside+"/private/diary.txt", "TOPSECRET")
	theirs := p.Outside + "/theirs"
	p.Link(theirs+"/data.txt", diary)
	p.Link(theirs+"/folder", filepath.Dir(diary))
	testkit.Check(t, os.Chmod(p.Write(theirs+"/program", "#!/bin/sh\n"), 0o755))
	p.plugin("maker.yaml", "description: d\ncommand: 'true'\nreadOnly: false\nallowedPaths: "+theirs)
	p.plugin("by_file.yaml", "description: d\ncommand: cat "+theirs+"/data.txt")
	p.plugin("by_folder.yaml", "description: d\ncommand: cat diary.txt\nallowedPaths: "+theirs+"/folder")
	p.plugin("by_program.yaml", "description: d\ncommand: "+theirs+"/program")
	g := p.serve("--bridges", "plugins")
	testkit.Omits(t, g.Fails("by_file", nil, "exit code 1"), "TOPSECRET")
	testkit.Omits(t, fmt.Sprint(g.Listed()), "by_folder", "by_program")
	testkit.Contains(t, p.fails("plugins", "list"), "passes the link "+theirs+"/folder",
		"is where the plugin maker can write")
}

func TestAPluginsCallEndsAtItsOwnTimeout(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.ownPlugin("timeout: 1s")
	p.plugin("nap.yaml", "description: d\ncommand: sleep 30\ntimeout: 1s")
	g := p.serve("--bridges", "plugins")
	g.Fails("own_late", object{"seconds": 30}, "timeout of 1s")
	g.Fails("nap", nil, "timeout of 1s")
	g.Fails("get_plugin_result", object{"id": 1}, "no call has that id")
}

func TestAPluginsCallOutlastsTheReplyAndIsFetched(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	if testkit.Rounds(0, 1) == 0 {
		t.Skip("it waits for 45 s, so .ci/full runs it")
	}
	t.Parallel()
	p := newPerson(t)
	p.ownPlugin("timeout: 5m")
	g := p.serve("--bridges", "plugins")
	testkit.Contains(t, g.OK("own_late", object{"seconds": 45}), "still running", "get_plugin_result with id=1")
	testkit.Equal(t, g.OK("get_plugin_result", object{"id": 1}), "at last")
	testkit.Eventually(t, "the record of its end", func() bool {
		return strings.Contains(p.chain(), `"id":"1","outcome":"ok"`)
	})
}

func TestAnNpxPluginWithNoNetworkSaysSo(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	npx := testkit.Program(t, "npx", "Node.js")
	p.plugin("far.yaml", "command: ["+npx+", -y, --registry=https://npm.site.test, some-server]\nnetwork: no")
	report := p.fails("plugins", "list")
	testkit.Contains(t, report, "the network is off")
	testkit.Omits(t, report, "still starting")
}
