package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestAPluginsPromptsAndResourcesPassThrough(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.ownPlugin("")
	g := p.serve("--bridges", "plugins")
	testkit.Equal(t, g.Prompts(), map[string]string{"own_greet": "Greets."})
	testkit.Equal(t, g.Prompt("own_greet", map[string]string{"who": "everyone"}), "Greet everyone.")
	testkit.Equal(t, g.Resources(), []string{"own://motto"})
	for _, uri := range []string{"own://motto", "own://notes/7"} {
		text, err := g.Page(uri)
		testkit.Check(t, err)
		testkit.Equal(t, text, "This is "+uri)
	}
	_, err := g.Page("ui://own/page")
	testkit.Fails(t, err, "not found")
	testkit.Contains(t, p.chain(), `"tool":"prompts/get"`, `"tool":"resources/read"`, "own://notes/7")

	p.ownPlugin("allow: echo")
	testkit.Eventually(t, "the prompt to go", func() bool { return len(g.Prompts()) == 0 })
	_, err = g.Page("own://motto")
	testkit.Equal(t, err != nil, true)
}

func TestTheRelayBehindTheGatewayUsesTheClientsModel(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	model := bridgetest.Model(func(prompt string) (string, error) { return "I read: " + prompt, nil })
	bridgetest.Connect(p.World, p.own(nil, "serve", "--bridges", "relay"), "", model.Option())
	code := bridgetest.Connect(p.World, p.own([]string{"RELAY_SIDE=code"}, "serve", "--bridges", "relay"), "")
	posted := code.OK("execute_from_code", object{"action": "ask", "parameters": object{"question": "Tabs?"}})
	testkit.Eventually(t, "the model's answer", func() bool {
		status := code.OK("check_trigger_status", object{"triggerId": gjson.Get(posted, "triggerId").Str})
		return strings.Contains(status, "I read: Tabs?")
	})
}

func TestATokenReachesOnlyItsPlugin(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.plugin("hello.yaml", "description: d\ncommand: echo hello")
	p.ownPlugin("")
	endpoint, _ := p.listen("--bridges", "filesystem")
	g := p.connectTo(endpoint, p.token("narrow", "--plugins", "Hello"))
	testkit.Equal(t, g.OK("hello", nil), "hello\n")
	testkit.Omits(t, fmt.Sprint(g.Listed(), g.Prompts()), "own_", "read_file")
	_, err := g.Call(t.Context(), "own_echo", object{"words": "a"})
	testkit.Fails(t, err, "not found")
	testkit.Contains(t, p.runs("token", "list"), "plugins:hello")
	testkit.Equal(t, p.connectTo(endpoint, p.token("wide")).OK("own_echo", object{"words": "a"}), "a")
}
