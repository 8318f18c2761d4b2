package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestInstallTwiceThenUninstall(t *testing.T) {
	const theirs = "{\n  \"theme\": \"dark\",\n  \"mcpServers\": {\n    \"other\": {\"command\": \"x\", \"odd\": [1]}\n  }\n}\n"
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
	testkit.Contains(t, p.fails("install", ".", "--config", "c.json", "--bridges", "filesytem"), `did you mean "filesystem"`)
	testkit.Contains(t, p.runs("install", ".", "--config", "c.json", "--dry-run"), "readOnly: true", `"filesystem-bridge"`)
	p.Matches(p.Home, before)
	p.Lacks("c.json")
}

func TestWithNoDesktopInstallProvesTheBridgeAndPrintsItsEntry(t *testing.T) {
	p := newPerson(t)
	testkit.Contains(t, p.runs("install", "."), "Claude Desktop was not found", "filesystem-bridge answers", `"mcpServers"`)
	p.Lacks(p.desktopConfig())
}

func TestInstallOverridesWhatAHandWrittenEntrySaid(t *testing.T) {
	p := newPerson(t)
	p.Write("c.json", `{"mcpServers": {"filesystem-bridge": {"command": "filesystem-bridge", "env": {"ALLOWED_PATHS": "/", "LOG_LEVEL": "debug"}}}}`)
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
