package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestInstallTwiceThenUninstall(t *testing.T) {
	const theirs = `{
  "theme": "dark",
  "mcpServers": {
    "other": {"command": "x", "odd": [1]}
  }
}
`
	p := newPerson(t)
	config := p.Write(p.desktopConfig(), "\uFEFF"+theirs)
	testkit.Contains(t, p.runs("install", "."), config, "backup: ", "filesystem-bridge answers", p.Dir+" (read-only")
	installed := p.Read(config)
	testkit.Equal(t, gjson.Get(installed, "mcpServers.@keys").Raw, `["other","filesystem-bridge"]`)
	testkit.Equal(t, filepath.Dir(gjson.Get(installed, "mcpServers.filesystem-bridge.command").Str), built)

	testkit.Contains(t, p.runs("install", "--write"), "is up to date", p.Dir+" (read and write)")
	p.Holds(config, installed)
	backups, _ := filepath.Glob(config + ".*.bak")
	testkit.Equal(t, len(backups), 1)
	p.Holds(backups[0], "\uFEFF"+theirs)

	p.runs("uninstall")
	p.Holds(config, theirs)
}

func TestInstallWritesNothingOnBadInputOrADryRun(t *testing.T) {
	p := newPerson(t)
	p.Write(p.desktopConfig(), `{"mcpServers": {},}`)
	before := p.Snapshot(p.Home)
	testkit.Contains(t, p.fails("install", "."), "was left as it is", "line 1")
	testkit.Contains(t, p.fails("install", "missing", "--config", "c.json"), "is not a folder")
	testkit.Contains(t, p.fails("install", "--config", "c.json"), "name the folders")
	testkit.Contains(t, p.fails("install", ".", "--config", "c.json", "--bridges", "filesytem"),
		`did you mean "filesystem"`)
	testkit.Contains(t, p.runs("install", ".", "--config", "c.json", "--dry-run"), "readOnly: true",
		`"filesystem-bridge"`)
	p.Matches(p.Home, before)
	p.Lacks("c.json")
}

func TestWithNoDesktopInstallProvesTheBridgeAndPrintsItsEntry(t *testing.T) {
	p := newPerson(t)
	testkit.Contains(t, p.runs("install", "."), "Claude Desktop was not found", "filesystem-bridge answers",
		`"mcpServers"`)
	p.Lacks(p.desktopConfig())
}

func TestInstallOverridesWhatAHandWrittenEntrySaid(t *testing.T) {
	p := newPerson(t)
	p.Write(
		"c.json",
		`{"mcpServers": {"filesystem-bridge": {"command": "filesystem-bridge", `+
			`"env": {"ALLOWED_PATHS": "/", "LOG_LEVEL": "debug"}}}}`,
	)
	p.runs("install", ".", "--config", "c.json")
	testkit.Equal(t, gjson.Get(p.Read("c.json"), "mcpServers.filesystem-bridge.env|@ugly").Raw, `{"LOG_LEVEL":"debug"}`)
}

func TestInstallNoticesARunningDesktop(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	p := newPerson(t)
	p.Write(p.desktopConfig(), "{}")
	// Any program that waits for input stands in, once it is in Desktop's folder.
	standIn := p.Write("claude-desktop/electron", p.Read(filepath.Join(built, "filesystem-bridge")))
	testkit.Check(t, os.Chmod(standIn, 0o755))
	desktop := p.command(standIn)
	input, err := desktop.StdinPipe()
	testkit.Check(t, err)
	testkit.Check(t, desktop.Start())
	testkit.Contains(t, p.runs("install", "."), "needs a full quit", "system tray")
	input.Close()
	testkit.Check(t, desktop.Wait())
}

func TestEachClientGetsItsOwnFormat(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	p := newPerson(t)
	const commented = `{
  // mine
  "inputs": [],
  "servers": {
    "b": {"command": "b"} // last
  }
}
`
	vscode := p.Write(filepath.Join(p.Home, ".config/Code/User/mcp.json"), commented)
	testkit.Contains(t, p.fails("install", ".", "--client", "cursr"), `did you mean "cursor"`)
	p.runs("install", ".", "--client", "Claude Code,cursor,VS-Code,windsurf")
	for path, want := range map[string]string{
		".claude.json":                      "stdio",
		".cursor/mcp.json":                  "",
		".codeium/windsurf/mcp_config.json": "",
	} {
		ours := gjson.Get(p.Read(filepath.Join(p.Home, path)), "mcpServers.filesystem-bridge")
		testkit.Equal(t, []string{ours.Get("type").Str, filepath.Dir(ours.Get("command").Str)}, []string{want, built})
	}
	testkit.Contains(t, p.Read(vscode), "// mine",
		"\"b\"}, // last\n    \"filesystem-bridge\": {\n      \"type\": \"stdio\"")
	p.runs("uninstall")
	p.Holds(vscode, commented)
	testkit.Omits(t, p.Read(filepath.Join(p.Home, ".claude.json")), "bridge")

	p.Write(filepath.Join(p.Home, ".copilot", "config.json"), "{}")
	testkit.Contains(t, p.runs("install", "--client", "vscode"), ".copilot/mcp-config.json")
}

func TestClaudeCodeListsTheBridgesAsConnected(t *testing.T) {
	claude := testkit.Program(t, "claude", "@anthropic-ai/claude-code from npm")
	p := newPerson(t)
	p.env = append(p.env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	// It starts no server in a folder until its person has answered that they trust it.
	p.Write(filepath.Join(p.Home, ".claude.json"), `{"projects": {"`+p.Dir+`": {"hasTrustDialogAccepted": true}}}`)
	testkit.Check(t, p.command(claude, "mcp", "add", "here", "--", filepath.Join(built, "task-bridge")).Run())
	p.runs("install", ".", "--client", "claude-code", "--bridges", "all")
	output, err := p.command(claude, "mcp", "list").CombinedOutput()
	testkit.Check(t, err)
	bridges, _ := filepath.Glob(filepath.Join(built, "*-bridge"))
	for _, bridge := range append(bridges, "here") {
		testkit.Contains(t, regexp.MustCompile(`(?m)^`+filepath.Base(bridge)+`: .*`).FindString(string(output)),
			"Connected")
	}
	testkit.Contains(t, p.runs("doctor", "--client", "claude-code"), "(Claude Code) at "+claude, "here: started in")
}

func TestFromWSLItSetsUpWindowsDesktop(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	p := newPerson(t)
	// These stand in for Windows' programs.
	for name, script := range map[string]string{
		"cmd.exe": `printf 'APPDATA=C:\\Users\\Zoë\\Roaming\r\nLocalAppData=C:\\Users\\Zoë\\Local\r\n` +
			`USERPROFILE=C:\\Users\\Zoë\r\n' | iconv -f utf-8 -t utf-16le`,
		"wslpath": `printf '%s\n' "` + p.Outside + `${2#C:}" | tr '\\' /`,
		"wsl.exe": `[ "$1" = --list ] && printf 'Ubuntu\r\ndocker-desktop\r\n' | iconv -t utf-16le`,
	} {
		testkit.Check(t, os.Chmod(p.Write(filepath.Join(p.Outside, name), "#!/bin/sh\n"+script), 0o755))
	}
	p.env = append(p.env, "WSL_DISTRO_NAME=Ubuntu", "PATH="+p.Outside+":/usr/bin:/bin",
		"DRAWBRIDGE_HOME="+p.Home+"/state")
	theirs := config(object{"windows": entry(`C:\a.exe`)})
	read := p.Write(
		p.Outside+"/Users/Zoë/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json",
		theirs,
	)
	p.Write(p.Outside+"/Users/Zoë/Roaming/Claude/claude_desktop_config.json", config(object{"lost": entry("a")}))
	testkit.Contains(t, p.runs("install", "."), read, "filesystem-bridge answers", "full quit")
	testkit.Contains(t, p.runs("install", "--write"), "up to date")
	testkit.Equal(
		t,
		gjson.Get(p.Read(read), "mcpServers.filesystem-bridge|@ugly").Raw,
		`{"command":"wsl.exe","args":["-d","Ubuntu","--exec","`+built+`/filesystem-bridge"],`+
			`"env":{"DRAWBRIDGE_HOME":"`+p.Home+`/state","WSLENV":"DRAWBRIDGE_HOME"}}`,
	)
	report := p.runs("doctor")
	testkit.Contains(t, report, "filesystem-bridge: started in", "windows: it runs on Windows", "does not read",
		"which has lost", "WSL: Ubuntu: it has no Claude Code", "install.sh")
	testkit.Omits(t, report, "docker-desktop")
	p.runs("uninstall")
	p.Holds(read, theirs)
}

func TestOnATerminalInstallAsks(t *testing.T) {
	p := newPerson(t)
	memory := filepath.Join(p.Home, ".npm/_npx/1a2b/node_modules/@modelcontextprotocol/server-memory/dist/memory.jsonl")
	p.Write(memory, `{"type":"entity","name":"Kettle","entityType":"thing","observations":["needs descaling"]}`)
	p.Write("my notes/a", "")
	theirs := config(object{
		"files": entry(
			"npx",
			"-y",
			"@modelcontextprotocol/server-filesystem",
			p.Outside,
		),
		"kept":   with(entry("x"), "env", object{"A": "not-for-the-screen"}),
		"memory": entry("npx", "-y", "@modelcontextprotocol/server-memory@latest"),
	})
	p.Write(p.desktopConfig(), theirs)
	p.Write(p.Home+"/.cargo/config.toml",
		"# See https://example.com\n[source.near]\nregistry = \"sparse+http://127.0.0.1:4873/\"\n")
	ask := func() terminal {
		term := p.inTerminal("install")
		term.answer("Which clients? [claude-desktop", "Claude Desktop, cursor")
		term.answer("Allow its folders?", "")
		term.answer("Import what it remembers?", "YES")
		term.answer("Which bridges? [filesystem, memory]", "filesystem memory shell")
		term.answer("Another folder", "nowhere")
		term.answer("is not a folder", `my\ notes`)
		term.press("Enter")
		term.answer("change files there? [no]", "y")
		term.answer("yes or no? [ask]", "")
		term.answer("localhost:4873", "") // It is offered with the hosts of whatever else is installed.
		term.answer("Remove the entry files", "y")
		term.answer("Remove the entry memory", "")
		testkit.Omits(t,
			term.shows("Make these changes?", `+    "shell-bridge": {`, `-    "files": {`, "+readOnly: false"),
			"not-for-the-screen")
		return term
	}
	term := ask()
	term.press("n", "Enter")
	term.shows("nothing was changed", "ended with 1")
	p.Holds(p.desktopConfig(), theirs)
	p.Lacks(p.State())

	term = ask()
	term.press("Enter")
	term.answer("Fetch a model of 91 MB", "n")
	term.shows("New: 1 entities", p.Outside+" (read and write)", "my notes (read and write)", "ended with 0")
	testkit.Equal(t, gjson.Get(p.Read(p.desktopConfig()), "mcpServers.@keys").Raw,
		`["kept","memory","filesystem-bridge","memory-bridge","shell-bridge"]`)
	testkit.Contains(t, p.runs("call", "search_nodes", `{"query": "kettle"}`), "descaling")
	testkit.Contains(t, p.Read(p.configFile()), "network: ask", "- localhost:4873")
	testkit.Omits(t, p.Read(p.configFile()), "example.com")
}

func TestInstallCompilesThePDFEngine(t *testing.T) {
	p := newPerson(t)
	p.env = append(p.env, policy.TestVariable+"=")
	testkit.Contains(t, p.runs("install", ".", "--config", "c.json"), "The PDF engine is compiled")
	compiled, err := filepath.Glob(filepath.Join(p.State(), "cache", "pdf-engine-*", "*", "*"))
	testkit.Check(t, err)
	testkit.Equal(t, len(compiled), 1)
}
