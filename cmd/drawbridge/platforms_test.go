package main

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestDoctorTriesTheFence(t *testing.T) {
	t.Parallel()
	settings := map[string][]string{"linux": {"bwrap", "landlock"}, "darwin": {"seatbelt"}, "windows": {"auto"}}
	for _, setting := range settings[runtime.GOOS] {
		p := newPerson(t)
		home, _ := os.UserHomeDir()
		p.env = append(p.env, "SANDBOX="+setting, "RUSTUP_HOME="+filepath.Join(home, ".rustup"))
		report := p.runs("doctor", "--fence")
		testkit.Contains(t, report, "Drawbridge 0.", "here-documents", "a local server", "undo", "0 faults")
		if runtime.GOOS != "windows" {
			testkit.Contains(
				t,
				report,
				"sandbox: "+setting,
				"read outside",
				"environment",
				"a port",
				"git hook",
				" git\n",
			)
		}
		testkit.Omits(t, report, p.Home)
		p.Lacks(p.State())
	}
}

func TestDoctorShowsWhatDoesNotWorkInTheFence(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.inFront(
		"ruby",
		"touch "+p.Home+"/gems && exit\n"+
			"echo 'cannot load "+p.Home+"/gems with GH_TOKEN=ghp_0123456789abcdefghijABCDEFGHIJ012345'; exit 1",
	)
	p.inFront("java", "echo 'No Java runtime is present'; exit 1")
	p.Write(p.Home+"/.profile", "PATH="+p.Outside+"/front:$PATH\n")
	report := p.fails("doctor", "--fence")
	testkit.Contains(t, report, "fault   Ruby", "cannot load ~/gems")
	testkit.Omits(t, report, p.Home, "ghp_0123", "Java")
	testkit.Contains(t, p.runs("install", ".", "--bridges", "shell"), "check FAILED for: ", "Ruby")
}

func TestCodexKeepsEveryOtherLineOfItsConfig(t *testing.T) {
	t.Parallel()
	const theirs = "model = \"a\" # Mine.\r\n\r\n" +
		"[mcp_servers.other]\r\ncommand = \"b\"\r\nargs = [\r\n  \"[c]\",\r\n]\r\n\r\n" +
		"# About the project.\r\n[projects.\"/a\"]\r\ntrust_level = \"trusted\"\r\n"
	p := newPerson(t)
	config := p.Write(p.Home+"/.codex/config.toml", theirs)
	p.runs("install", ".", "--client", "codex")
	testkit.Contains(t, p.Read(config), theirs+"\r\n[mcp_servers.filesystem-bridge]\r\ncommand = ")
	testkit.Contains(t, p.runs("install", "--client", "codex"), "up to date")
	p.runs("uninstall")
	p.Holds(config, theirs)

	// What the person has added to an entry stays.
	p.Write(
		config,
		"[mcp_servers.\"filesystem-bridge\"]\ncommand = \"/old/filesystem-bridge\"\ntool_timeout_sec = 90\n"+
			"[mcp_servers.filesystem-bridge.env]\nLOG_LEVEL = \"debug\"\n[features]\na = true\n",
	)
	p.runs("install", "--config", config)
	testkit.Contains(t, p.Read(config), "tool_timeout_sec = 90\n", "LOG_LEVEL = ", "[features]\na = true\n")
	testkit.Contains(t, p.runs("doctor", "--client", "codex"), "filesystem-bridge: started in")

	for content, words := range map[string]string{
		"mcp_servers = { other = { command = \"b\" } }\n": "not each a table",
		"token = secret\n": "not valid TOML at line 1",
	} {
		p.Write(config, content)
		refusal := p.fails("install", "--client", "codex")
		testkit.Contains(t, refusal, words)
		testkit.Omits(t, refusal, "secret")
		p.Holds(config, content)
	}
}

func TestTheRealCodexAndGeminiFindTheBridges(t *testing.T) {
	codex := testkit.HeavyProgram(t, "codex", "@openai/codex from npm")
	gemini := testkit.HeavyProgram(t, "gemini", "@google/gemini-cli from npm")
	p := newPerson(t)
	p.Write(p.Home+"/.gemini/settings.json", "// Mine.\n{\"security\": {\"folderTrust\": {\"enabled\": false}}}\n")
	p.runs("install", ".", "--client", "Gemini CLI,codex")
	listed, err := p.command(codex, "mcp", "list", "--json").Output()
	testkit.Check(t, err)
	testkit.Equal(t, gjson.GetBytes(listed, "0.transport.command").Str, filepath.Join(built, "filesystem-bridge"))
	listed, err = p.command(gemini, "mcp", "list").CombinedOutput()
	testkit.Check(t, err)
	testkit.Contains(t, string(listed), "filesystem-bridge", " Connected")
}

func TestWindsurfIsFoundUnderItsNewName(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	p := newPerson(t)
	p.Write(p.Home+"/.config/devin/config.json", "{}")
	testkit.Contains(t, p.runs("install", ".", "--client", "devin"), ".config/devin/mcp_config.json")
}

func TestEveryToolHasATitle(t *testing.T) {
	t.Parallel()
	newPerson(t).everyTool(func(g *bridgetest.Bridge, tool string, _ gjson.Result) {
		title := g.Listed()[tool].Get("annotations.title").Str
		if want, isPinned := map[string]string{"app_invoke_ipc": "App invoke IPC"}[tool]; title == "" ||
			(isPinned && title != want) {
			t.Errorf("%s has the title %q", tool, title)
		}
	})
}
