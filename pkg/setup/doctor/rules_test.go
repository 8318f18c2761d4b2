package doctor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// findings returns "level code" for each item, with "repairable" after one that Repair would fix.
func findings(items []Item) string {
	var lines []string
	for _, item := range items {
		line := item.Level + " " + item.Code
		if item.Repairable {
			line += " repairable"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

// check returns what is found in a client's config with this content, without starting a server.
func check(w *testkit.World, client clients.Client, content string) string {
	w.T.Helper()
	machine := clients.Machine{System: "other", Home: w.Home}
	f := readFile(machine, clients.PlaceAt(client, w.Write("config.json", content)))
	items := f.items
	for _, s := range f.servers {
		items = append(items, s.items...)
	}
	return findings(items)
}

// A rule is some JSON for a client, and what doctor is to find in it.
type rule struct {
	client     clients.Client
	json, want string
}

func TestRulesForFiles(t *testing.T) {
	w := testkit.NewWorld(t)
	for _, r := range []rule{
		{client: clients.Desktop, json: `{}`, want: "note no-servers"},
		{client: clients.Desktop, json: `[]`, want: "fault unreadable"},
		{client: clients.Desktop, json: `{"mcpServers": {},}`, want: "fault syntax repairable"},
		{client: clients.Desktop, json: `{/* mine */}`, want: "fault syntax"},
		{client: clients.Cursor, json: `{/* mine */}`, want: "note no-servers"},
		{client: clients.Desktop, json: `{"a": 1, "a": 2}`, want: "fault syntax"},
		{client: clients.Desktop, json: "\uFEFF{}", want: "fault encoding repairable"},
		{client: clients.Cursor, json: "\uFEFF{}", want: "note no-servers"},
		{client: clients.Desktop, json: `{"MCP_servers": {"a": {}}}`, want: "fault wrong-key"},
		{client: clients.Desktop, json: `{"a": {"command": "x"}}`, want: "fault wrong-key"},
		{client: clients.Desktop, json: `{"features": {"isLocalDevMcpEnabled": false}}`, want: "fault servers-off"},
	} {
		t.Run(r.client.Name+" "+r.json, func(t *testing.T) { testkit.Equal(t, check(w, r.client, r.json), r.want) })
	}
}

func TestRulesForEntries(t *testing.T) {
	w := testkit.NewWorld(t)
	for _, r := range []rule{
		{client: clients.Desktop, json: `"x"`, want: "fault wrong-type"},
		{client: clients.Desktop, json: `{"command": "x", "env": {"PORT": 1}}`, want: "fault wrong-type repairable"},
		{client: clients.Desktop, json: `{"command": "x", "env": {"A": {}}}`, want: "fault wrong-type"},
		{client: clients.Desktop, json: `{"Command": "x"}`, want: "fault no-command"},
		{client: clients.Desktop, json: `{"inner": {"command": "x"}}`, want: "fault no-command"},
		{client: clients.Desktop, json: `{"command": "C:\tools\x"}`, want: "fault syntax"},
		{client: clients.Desktop, json: `{"command": "C:\tools\node"}`, want: "fault backslash"},
		{client: clients.Desktop, json: `{"url": "https://example.com"}`, want: "fault remote-entry"},
		{client: clients.Code, json: `{"url": "https://example.com"}`, want: "fault remote-entry"},
		{client: clients.Code, json: `{"type": "http", "url": "https://example.com"}`, want: "note not-started"},
		{client: clients.Cursor, json: `{"command": "x", "disabled": true}`, want: "note disabled"},
		{client: clients.Code, json: `{"command": "${DOCTOR_NEVER_SET}"}`, want: "warning unset-variable"},
		{client: clients.Cursor, json: `{"command": "${DOCTOR_NEVER_SET}"}`, want: "note not-started"},
		{client: clients.Desktop, json: `{"command": "npx -y server"}`, want: "fault arguments-in-command"},
		{client: clients.Desktop, json: `{"command": "A=b server"}`, want: "fault arguments-in-command"},
		{client: clients.Desktop, json: `{"command": "never-installed"}`, want: "fault missing-command"},
		{client: clients.Desktop, json: `{"command": "./server"}`, want: "fault relative-path"},
		{client: clients.Desktop, json: `{"command": "~/never-installed"}`, want: "fault unexpanded"},
	} {
		t.Run(r.client.Name+" "+r.json, func(t *testing.T) {
			testkit.Equal(t, check(w, r.client, `{"mcpServers": {"a": `+r.json+`}}`), r.want)
		})
	}
}

func TestRulesForScriptsAndTheirArguments(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := testkit.NewWorld(t)
	w.Enter()
	for name, firstLine := range map[string]string{
		"python": "#!/bin/sh\n",
		"crlf":   "#!/bin/sh\r\n",
		"orphan": "#!/gone/python\n",
		"lost":   "#!/usr/bin/env never-installed\n",
		"near":   "#!/usr/bin/env crlf\n",
	} {
		testkit.Check(t, os.Chmod(w.Write(name, firstLine), 0o755))
	}
	w.Write("server.py", "")
	w.Write(filepath.Join(w.Home, "notes"), "")
	for fields, want := range map[string]string{
		`"DIR/python"`:                        "",
		`"DIR"`:                               "fault not-executable",
		`"DIR/server.py"`:                     "fault not-executable",
		`"DIR/gone"`:                          "fault missing-command",
		`"'DIR/python'"`:                      "fault missing-command repairable",
		`"./python", "cwd": "DIR"`:            "fault relative-path repairable, note cwd",
		`"DIR/crlf"`:                          "fault interpreter",
		`"DIR/orphan"`:                        "fault interpreter",
		`"DIR/lost"`:                          "fault interpreter",
		`"DIR/near"`:                          "fault interpreter repairable",
		`"DIR/python", "args": ["server.py"]`: "fault relative-path",
		`"DIR/python", "args": ["-C", "x", "server.py"]`:    "",
		`"DIR/python", "args": ["server.py"], "cwd": "DIR"`: "fault cwd repairable",
		`"DIR/python", "args": ["-m", "a"], "cwd": "DIR"`:   "fault cwd, note cwd",
		`"DIR/python", "args": ["DIR/server.py --fast"]`:    "fault joined-arguments",
		`"DIR/python", "args": ["~/notes"]`:                 "warning unexpanded repairable",
		`"DIR/python", "args": ["$HOME/gone"]`:              "warning unexpanded",
		`"DIR/python", "env": {"KEY": "your_key_here"}`:     "warning placeholder",
		`"DIR/python", "env": {"LIBS": "$LIBS:/opt"}`:       "warning unexpanded",
	} {
		content := `{"mcpServers": {"a": {"command": ` + strings.ReplaceAll(fields, "DIR", w.Dir) + `}}}`
		t.Run(fields, func(t *testing.T) { testkit.Equal(t, check(w, clients.Desktop, content), want) })
	}
}

func TestRulesForTools(t *testing.T) {
	const object = `"inputSchema": {"type": "object"`
	for _, r := range []rule{
		{client: clients.Desktop, json: `{"name": "a", ` + object + `}}`},
		{client: clients.Desktop, json: `{"name": "a.b", ` + object + `}}`, want: "fault tool-name"},
		{client: clients.Code, json: `{"name": "a.b", ` + object + `}}`},
		{client: clients.Code, json: `{` + object + `}}, {` + object + `}}`, want: "fault tool-name"},
		{client: clients.Code, json: `{"name": "a"}`, want: "fault tool-schema"},
		{client: clients.Desktop, json: `{"name": "a", ` + object + `, "anyOf": [{}]}}`, want: "fault tool-schema"},
		{client: clients.Code, json: `{"name": "a", ` + object + `, "anyOf": [{}]}}`},
		{client: clients.Code, json: `{` + object + `, "properties": {"$a": {}}}}`, want: "fault tool-schema"},
		{
			client: clients.Desktop,
			json:   `{"name": "a", ` + object + `, "properties": {"a": {"type": ["string", "null"]}}}}`,
			want:   "warning tool-schema",
		},
	} {
		t.Run(r.client.Name+" "+r.json, func(t *testing.T) {
			s := &server{client: r.client, tools: gjson.Parse("[" + r.json + "]").Array()}
			s.checkTools()
			testkit.Equal(t, findings(s.items), r.want)
		})
	}
}

func TestStandardErrorPointsToAFix(t *testing.T) {
	for stderr, want := range map[string]string{
		"ModuleNotFoundError: No module named 'mcp'":         "lacks a package",
		"Error: Cannot find module '/srv/index.js'":          "not at that path",
		"Error: Cannot find module 'zod'":                    "npm install",
		"npm error code E404":                                "no package of that name",
		"listen EADDRINUSE":                                  "fixed port",
		"TypeError: fetch failed":                            "cannot reach",
		"sh: uvx: not found":                                 "not on its PATH",
		"KeyError: 'API_KEY'":                                "need a variable",
		"Uvicorn running on port 8000":                       "serves HTTP",
		"EPERM: operation not permitted, '/Users/a/Desktop'": "Full Disk Access",
	} {
		testkit.Contains(t, fixForStderr("darwin", stderr), want)
	}
	testkit.Equal(t, fixForStderr("linux", "EPERM: operation not permitted, '/home/a/Desktop'"), "")
}

func TestABridgesReachWarnsOfAMissingFence(t *testing.T) {
	for mechanism, want := range map[string]string{
		"bubblewrap": "ok reach",
		"off":        "warning unfenced-shell",
		"none":       "warning unfenced-shell",
	} {
		s := &server{entry: clients.Entry{Command: "shell-bridge"}, reach: &policy.Reach{}, sandbox: mechanism}
		testkit.Equal(t, findings(s.bridgeReach("linux")), want)
	}
}

func TestAnExtensionsEntryHasItsSettings(t *testing.T) {
	e := extension{
		folder: "bundle",
		host:   clients.Machine{System: "windows"},
		manifest: gjson.Parse(`{
			"user_config": {"folders": {}, "mode": {"default": "quiet"}},
			"server": {"mcp_config": {
				"command": "unix",
				"args": ["${user_config.folders}", "--mode=${user_config.mode}"],
				"env": {"BUNDLE": "${__dirname}"},
				"platform_overrides": {"win32": {"command": "server.exe"}}}}}`),
		settings: gjson.Parse(`{"userConfig": {"folders": ["a", "b"]}}`),
	}
	entry, isComplete := e.entry()
	testkit.Equal(t, entry.Argv(), []string{"server.exe", "a", "b", "--mode=quiet"})
	testkit.Equal(t, entry.Env, map[string]string{"BUNDLE": "bundle"})
	testkit.Equal(t, isComplete, true)

	e.settings = gjson.Parse(`{"userConfig": {"folders": [], "mode": "__encrypted__:abc"}}`)
	_, isComplete = e.entry()
	testkit.Equal(t, isComplete, false)
}
