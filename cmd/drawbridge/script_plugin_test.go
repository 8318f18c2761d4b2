package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func helloPlugin(t *testing.T) string {
	t.Helper()
	code, err := os.ReadFile("../../examples/plugins/hello-plugin.js")
	testkit.Check(t, err)
	return string(code)
}

func TestAScriptIsAPluginThatRunsOnceItIsApproved(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	example := helloPlugin(t)
	p.plugin("hello-plugin.js", example)
	p.serve("--bridges", "plugins").Fails("hello", object{"name": "you"}, "approve")

	asked := make(chan string, 5)
	person := bridgetest.Person(func(message string) (string, object) {
		asked <- message
		return "accept", object{"allow": "always"}
	})
	g := bridgetest.Connect(p.World, p.own(nil, "serve", "--bridges", "plugins"), "", person.Option())
	g.Fails("hello", object{"name": 7}, "do not fit")
	for range 2 {
		testkit.Equal(t, g.OK("hello", object{"name": "you"}), "Hello, you!")
	}
	testkit.Equal(t, len(asked), 1)
	testkit.Contains(t, <-asked, "hello-plugin.js")

	p.plugin("hello-plugin.js", strings.Replace(example, "Hello,", "Bye,", 1))
	testkit.Eventually(
		t,
		"the new code",
		func() bool { return g.Try("hello", object{"name": "you"}).Text() == "Bye, you!" },
	)
	testkit.Equal(t, len(asked), 1)
}

func TestAScriptHasTheLimitsOfACodeSkill(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.plugin("typed.TS", "\uFEFFexport default {tools: {\r\n"+
		"  add: {handler: ({a, b}: {a: number, b: number}) => a + b},\r\n"+
		"  leave: {handler: () => fetch('https://a.site.test')},\r\n}}\r\n")
	p.plugin("empty.js", "export const other = 1")
	p.plugin("broken.js", "export const tools = [")
	testkit.Contains(t, p.fails("plugins", "list"), "add, leave", "it must export tools", "end of file")
	person := bridgetest.Person(func(string) (string, object) { return "accept", object{"allow": "always"} })
	g := bridgetest.Connect(p.World, p.own(nil, "serve", "--bridges", "plugins"), "", person.Option())
	testkit.Equal(t, g.OK("add", object{"a": 1, "b": 2}), "3")
	g.Fails("leave", nil, "allowed_domains")
}

func TestAScriptThatMinisignHasSignedNeedsNoApproval(t *testing.T) {
	minisign := testkit.HeavyProgram(t, "minisign", "minisign")
	p := newPerson(t)
	p.Write(p.State()+"/config.yaml", "scriptedApprovals: true\n")
	p.plugin("hello-plugin.js", helloPlugin(t))
	script := filepath.Join(p.State(), "plugins", "hello-plugin.js")
	testkit.Check(t, p.command(minisign, "-GW", "-p", "key.pub", "-s", "key").Run())
	testkit.Check(t, p.command(minisign, "-Sm", script, "-s", "key").Run())
	p.runs("skills", "trust", "key.pub")
	testkit.Equal(t, p.serve("--bridges", "plugins").OK("hello", object{"name": "you"}), "Hello, you!")
	testkit.Check(t, os.WriteFile(script, fmt.Appendln([]byte(p.Read(script)), "// changed"), 0o600))
	p.serve("--bridges", "plugins").Fails("hello", object{"name": "you"}, "approve")
}
