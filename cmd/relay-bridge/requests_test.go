package main

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
)

func request(action string, parameters args) args {
	return args{"action": action, "parameters": parameters}
}

func TestDesktopCarriesOutARequestToSwitchTheModel(t *testing.T) {
	w := world(t)
	sampler := bridgetest.Model(func(string) (string, error) { return "Done.", nil })
	c, d := code(w), side{bridgetest.Connect(w, bridgetest.Command(w, nil), "", sampler.Option())}
	c.Fails("execute_from_code", request("switch_model", args{}), "give the model")
	d.Fails("switch_model", nil, "give the model")
	id := c.post("execute_from_code", request("switch_model", args{"model": "Haiku"}))
	c.ends(c.post("execute_from_code", request("ask", args{"question": "A later one?"})), mailbox.Completed)
	testkit.Contains(t, d.OK("check_inbox", nil), id, `"model":"Haiku"`, "with only the triggerId")
	w.Lacks(w.State() + "/relay/model.json")

	d.Fails("switch_model", args{"triggerId": id, "model": "opus"}, "no other argument")
	d.Fails("save_conversation", args{"triggerId": id}, "no open request")
	d.OK("switch_model", args{"triggerId": id})
	c.ends(id, mailbox.Completed, "jobs use haiku")
	testkit.Contains(t, w.Read(w.State()+"/relay/model.json"), "haiku")
	d.Fails("switch_model", args{"triggerId": id}, "no open request")
}

func TestARequestedConversationIsSavedOnlyWhereBothSidesMayWrite(t *testing.T) {
	w := world(t)
	saving := func(path string) args {
		return request("save_conversation", args{"path": path, "messages": []args{{"role": "user", "text": "Hi"}}})
	}
	c := code(w, "DENIED_PATHS=**/code-denies")
	d := desktop(w, "DENIED_PATHS=**/desktop-denies")
	c.Fails("execute_from_code", saving("code-denies/a.md"), "DENIED_PATHS")
	code(w, "READ_ONLY=true").Fails("execute_from_code", saving("a.md"), "READ_ONLY")
	c.Fails("execute_from_code", request("save_conversation", args{"path": "a.md"}), "messages")

	refused := c.post("execute_from_code", saving("desktop-denies/a.md"))
	d.Fails("save_conversation", args{"triggerId": refused}, "DENIED_PATHS")
	d.OK("cancel_trigger", args{"triggerId": refused, "result": "Not there."})
	c.ends(refused, mailbox.Cancelled, "Not there.")

	id := c.post("execute_from_code", saving("a.md"))
	d.OK("save_conversation", args{"triggerId": id})
	w.Holds("a.md", "# Conversation\n\n## user\n\nHi\n")
	c.ends(id, mailbox.Completed, "a.md")
}

func TestARequestedConfigChangeNeedsThePersonsApproval(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	w := world(t)
	const original = `{"mcpServers": {"notes": {"command": "notes", "args": ["--old"]}}}`
	config := w.Write(w.Home+"/.config/Claude/claude_desktop_config.json", original)
	change := request("update_mcp_config", args{"name": "notes", "args": []string{}, "env": args{"LOGIN": "hunter2"}})
	code(w, "READ_ONLY=true").Fails("execute_from_code", change, "READ_ONLY")
	c := code(w)
	trigger := args{"triggerId": c.post("execute_from_code", change)}
	testkit.Omits(t, desktop(w).OK("check_inbox", nil), "hunter2")
	desktop(w, "READ_ONLY=true").Fails("update_mcp_config", trigger, "READ_ONLY")
	desktop(w, "APPROVALS=client").Fails("update_mcp_config", trigger, "drawbridge approve")
	w.Holds(config, original)

	asked := make(chan string, 10)
	person := bridgetest.Person(func(message string) (string, args) {
		asked <- message
		return "accept", args{"allow": "once"}
	})
	bridgetest.Connect(w, bridgetest.Command(w, nil), "", person.Option()).OK("update_mcp_config", trigger)
	testkit.Contains(t, <-asked, "hunter2")
	testkit.Equal(t, gjson.Get(w.Read(config), "mcpServers.notes.[args.0,env.LOGIN]").Raw, `["hunter2"]`)
	c.ends(trigger["triggerId"].(string), mailbox.Completed, "full quit")
	testkit.Omits(t, fmt.Sprint(w.Snapshot(w.State()+"/audit")), "hunter2")
}
