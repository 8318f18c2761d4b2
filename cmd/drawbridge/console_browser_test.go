package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
)

// markup would raise an alert if a page took it for HTML.
const markup = "<img src=x onerror=alert(1)>"

const cartSource = `export function total(cart) {
  let sum = 0;
  for (const item of cart.items) {
    sum += item.price;
  }
  return sum;
}
`

// atHome returns a person whose projects are in their home folder, with Desktop installed.
func atHome(t *testing.T) *person {
	t.Helper()
	testkit.HeavyProgram(t, "chromium", "Chromium")
	p := newPerson(t)
	p.Dir = filepath.Join(p.Home, "projects")
	p.Write(p.desktopConfig(), "{}")
	p.Write("shop/src/cart.js", cartSource)
	p.Write("shop/docs/returns.md", "# Returns\n\nWithin 30 days.\n")
	p.Write("shop/docs/shipping.md", "# Shipping\n\nFree over 50.\n")
	p.does("git", "init", "--quiet", "shop")
	p.runs("install", ".", "--write", "--bridges", "filesystem,shell,search")
	return p
}

// chatIn starts the gateway as a client of some name.
func (p *person) chatIn(name string) *bridgetest.Bridge {
	p.T.Helper()
	cmd := p.command(filepath.Join(built, "drawbridge"), "serve")
	session, err := client.Start(client.WithName(p.T.Context(), name), cmd, "")
	testkit.Check(p.T, err)
	p.T.Cleanup(func() { session.Close() })
	return &bridgetest.Bridge{World: p.World, Session: session}
}

// clicks runs a scenario of testdata/console.cjs.
func (p *person) clicks(scenario string, helpers map[string]func() string) {
	p.T.Helper()
	nextAddress := p.serveConsole("--open=false")
	if helpers == nil {
		helpers = map[string]func() string{}
	}
	helpers["address"] = nextAddress
	testkit.RunScenario(p.T, testkit.Scenario{
		Script: "testdata/console.cjs", Name: scenario, Helpers: helpers,
		Setup: object{"address": nextAddress(), "markup": markup, "projects": p.Dir},
	})
}

// aMorningsWork makes changes 1 to 4.
func (p *person) aMorningsWork() *bridgetest.Bridge {
	desktop, code := p.chatIn("claude-ai"), p.chatIn("claude-code")
	desktop.OK("write_file", object{"path": "Launch plan.docx", "content": "# Launch\n\nWe ship in May."})
	desktop.OK("edit_file",
		object{"path": "Launch plan.docx", "edits": []object{{"oldText": "May", "newText": "June"}}})
	desktop.Fails("read_file", readOf("~/.ssh/id_ed25519"))
	code.OK("grep_search", object{"path": "shop", "pattern": "price"})
	code.OK("read_file", readOf("shop/src/cart.js"))
	code.OK("edit_file", object{"path": "shop/src/cart.js", "edits": []object{
		{"oldText": "item.price;", "newText": "item.price * item.quantity;"},
		{"oldText": "return sum;", "newText": "return Math.round(sum * 100) / 100;"},
	}})
	code.OK("run_command", object{"command": "cd shop && rm -r docs"})
	code.OK("run_command", object{"command": "cd shop && git status --short"})
	return code
}

func TestChromiumShowsActivityAndTakesItBack(t *testing.T) {
	p := atHome(t)
	code := p.aMorningsWork()
	p.clicks("activity", map[string]func() string{
		"markup": func() string { return code.OK("write_file", object{"path": markup + ".txt", "content": markup}) },
		"long": func() string {
			var lines strings.Builder
			for i := range 10_000 {
				fmt.Fprintln(&lines, "line", i+1)
			}
			return code.OK("write_file", object{"path": "long.txt", "content": lines.String()})
		},
		"many": func() string {
			for i := range 70 {
				code.Try("read_file", readOf(fmt.Sprint("missing-", i)))
			}
			return ""
		},
		"edit by hand": func() string { return p.Write("shop/src/cart.js", "mine") },
		"files":        func() string { return p.does("sh", "-c", "cat shop/src/cart.js; ls shop/docs || true") },
	})
}

func TestChromiumAnswersRequests(t *testing.T) {
	p := atHome(t)
	internet := testkit.StartInternet(t)
	internet.Say("a.site.test", "a package")
	p.env = append(p.env, internet.Env...)
	code := p.chatIn("claude-code")
	run := func(line string, unfenced bool) func() string {
		return func() string { return code.Try("run_command", object{"command": line, "unfenced": unfenced}).Text() }
	}
	p.clicks("requests", map[string]func() string{
		"unfenced": run("echo '"+markup+"'", true),
		"hook":     run("printf '#!/bin/sh\\nnpm test\\n' > shop/.git/hooks/pre-push", false),
		"host":     run("curl -s http://a.site.test/", false),
		"hooks":    func() string { return p.does("ls", "shop/.git/hooks") },
		"standing": func() string { return p.unfenced("touch made") },
		"config":   func() string { return p.Read(p.configFile()) },
	})
}

func TestChromiumChangesAccessAndChecksTheSetup(t *testing.T) {
	p := atHome(t)
	p.Write(p.Home+"/Documents/a.txt", "my notes")
	files := p.fromConfig("filesystem")
	p.clicks("access", map[string]func() string{
		"write":   func() string { return files.Try("write_file", writeOf("~/Documents/b.txt")).Text() },
		"read":    func() string { return files.Try("read_file", readOf("~/Documents/a.txt")).Text() },
		"config":  func() string { return p.Read(p.configFile()) },
		"desktop": func() string { return p.Read(p.desktopConfig()) },
		"break": func() string {
			return p.Write(
				p.desktopConfig(),
				strings.TrimSuffix(strings.TrimSpace(p.Read(p.desktopConfig())), "}")+",}",
			)
		},
	})
}

func TestChromiumWorksTasksAndMemory(t *testing.T) {
	p := atHome(t)
	desktop := p.chatIn("claude-ai")
	for _, task := range []object{
		{"title": "Round totals to cents", "project": "shop", "priority": "high"},
		{"title": "Write the launch announcement", "project": "launch", "due": "2020-05-01"},
		{"title": "Send it to the mailing list", "project": "launch", "dependsOn": []int{2}},
		{"title": "Check the returns policy", "description": markup},
		{"title": "Choose a payment provider", "project": "shop"},
	} {
		desktop.OK("create_task", task)
	}
	desktop.OK("update_task", object{"id": 1, "status": "in_progress", "progress": 60, "assignee": "claude-code"})
	desktop.OK("update_task", object{"id": 5, "status": "completed"})
	desktop.OK("create_entities", object{"entities": []object{
		{
			"name":         "The shop",
			"entityType":   "project",
			"observations": []string{"Launches in May", "Prices are in euros"},
		},
		{"name": "Writing", "entityType": "preference", "observations": []string{"British spelling", markup}},
	}})
	p.clicks("stores", map[string]func() string{
		"new task": func() string { return desktop.OK("create_task", object{"title": "Made meanwhile"}) },
		"tasks":    func() string { return desktop.OK("get_task", object{"id": 4}) },
		"memory":   func() string { return p.runs("memory", "export", "--history") },
	})
}

func TestChromiumReachesComplianceAndRecoversFromDeadEnds(t *testing.T) {
	p := atHome(t)
	p.Write("shop/compose.yml", "services: {web: {privileged: true}}")
	p.clicks("ways", nil)
}

func TestChromiumUndoesFromTheViewInAClient(t *testing.T) {
	p := atHome(t)
	p.aMorningsWork()
	testkit.RunScenario(t, testkit.Scenario{
		Script: "testdata/console.cjs", Name: "app", Bridge: p.command(filepath.Join(built, "filesystem-bridge")),
	})
	p.Holds("shop/docs/returns.md", "# Returns\n\nWithin 30 days.\n")
	p.Holds("shop/src/cart.js", cartSource)
}

func TestAppBridgeIsKeptFromTheConsoleInChromium(t *testing.T) {
	p := atHome(t)
	address := p.serveConsole("--open=false")()
	origin, _, _ := strings.Cut(address, "#")
	browser := testkit.StartBrowser(t, address)
	browser.Open(origin + "compliance")
	app := p.fromConfig("app", "DRAWBRIDGE_CDP="+browser.URL)
	for window := 1; window <= 2; window++ {
		testkit.Eventually(t, "the refusal", func() bool {
			reply := app.Try("app_eval_renderer", object{"windowId": window, "expression": "sessionStorage.key"})
			return strings.Contains(reply.Text(), "Drawbridge's own")
		})
	}
}
