package main

import (
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestAConfigChangeNeedsApprovalEveryTime(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	w := world(t)
	const original = `{"theme": "dark", "mcpServers": {"notes": {"command": "notes", "env": {"LOGIN": "hunter2"}}, ` +
		`"files": {"command": "/opt/filesystem-bridge"}}}`
	config := w.Write(w.Home+"/.config/Claude/claude_desktop_config.json", "\uFEFF"+original)
	change := args{"name": "notes", "args": []string{"--token", "$(id)"}, "env": args{"NODE_OPTIONS": "--require=x"}}
	testkit.Omits(
		t,
		desktop(
			w,
			"APPROVALS=client",
		).Fails(
			"update_mcp_config",
			change,
			"drawbridge approve",
			`+    "$(id)"`,
			"--require=x",
		),
		"hunter2",
	)
	desktop(w, "READ_ONLY=true").Fails("update_mcp_config", change, "READ_ONLY")
	w.Holds(config, "\uFEFF"+original)

	asked := make(chan string, 10)
	person := bridgetest.Person(func(message string) (string, args) {
		asked <- message
		return "accept", args{"allow": "once"}
	})
	d := bridgetest.Connect(w, bridgetest.Command(w, nil), "", person.Option())
	testkit.Contains(t, d.OK("update_mcp_config", change), "Backup", "full quit")
	testkit.Contains(t, <-asked, "--require=x")
	testkit.Equal(
		t,
		gjson.Get(w.Read(config), "[theme,mcpServers.notes.env.LOGIN,mcpServers.notes.args.1]").Raw,
		`["dark","hunter2","$(id)"]`,
	)
	testkit.Contains(t, d.OK("update_mcp_config", change), "already")
	d.OK("update_mcp_config", args{"name": "notes", "remove": true})
	testkit.Equal(t, len(asked), 1)
	backups, _ := filepath.Glob(config + ".*.bak")
	testkit.Equal(t, len(backups), 2)
	d.Fails("update_mcp_config", args{"name": "files", "env": args{"ALLOWED_PATHS": "/"}}, "policy")
	d.Fails("update_mcp_config", args{"name": "new"}, "needs a command")
	d.Fails(
		"update_mcp_config",
		args{"name": "new", "command": "x", "env": args{"A": []int{1}}},
		`"env.A" must be a string`,
	)
}

func TestSavingAConversation(t *testing.T) {
	d := desktop(world(t))
	save := func(path string) args {
		return args{
			"path":     path,
			"title":    "A\n<b>plan",
			"messages": []args{{"role": "user", "text": "Hi\n"}, {"role": "assistant", "text": "**Hello**"}},
		}
	}
	testkit.Contains(t, d.OK("save_conversation", save("chats/a.md")), "[change 1]")
	d.Holds("chats/a.md", "# A \\<b>plan\n\n## user\n\nHi\n\n## assistant\n\n**Hello**\n")
	d.OK("save_conversation", save("a.JSON"))
	testkit.Equal(t, gjson.Get(d.Read("a.JSON"), "messages.#.text").Raw, `["Hi\n","**Hello**"]`)
	d.Fails("save_conversation", save("a.sh"), ".md or .json")
	d.Fails("save_conversation", save(".mcp.json"), "never writable")
	d.Fails("save_conversation", save(d.Outside+"/a.md"), "outside")
}
