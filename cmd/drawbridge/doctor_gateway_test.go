package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestDoctorNamesEachPluginThatAGatewayCannotStart(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	p := newPatient(t)
	p.Write(p.desktopConfig(), "{}")
	p.runs("install", ".", "--bridges", "filesystem", "--gateway")
	p.ownPlugin("")
	report := p.runs("doctor")
	testkit.Contains(t, report, "its plugin own offers", "under Drawbridge's policy", "0 faults, 0 warnings")
	testkit.Omits(t, report, "does not bind")

	onlyHere := p.Write(p.Home+"/terminal/bin/only-here", "#!/bin/sh\n")
	testkit.Check(t, os.Chmod(onlyHere, 0o755))
	p.env = append(p.env, "PATH="+filepath.Dir(onlyHere)+":"+os.Getenv("PATH"))
	p.plugin("missing.yaml", "command: no-such-program")
	p.plugin("crashes.yaml", "command: /bin/sh -c 'echo sorry >&2; exit 3'")
	p.plugin("elsewhere.yaml", "command: only-here")
	found, _ := p.diagnosis(1)
	testkit.Contains(t, fmt.Sprint(found), "plugin missing does not work", "no-such-program is not installed",
		"plugin crashes does not work", "sorry", "on this terminal's PATH and not on the client's", onlyHere)
}

func TestDoctorNamesAFieldThatWasMeantAsAnother(t *testing.T) {
	p := newPatient(t)
	p.Write(
		p.desktopConfig(),
		config(object{"a": object{"command": p.node, "arguments": []string{p.Path("server.mjs")}}}),
	)
	found, _ := p.diagnosis(1, "--timeout", "2s")
	testkit.Contains(t, fmt.Sprint(found), `ignores its "arguments"`, `rename that to "args"`)
}

func TestDoctorOffersOneEntrysFoldersToTheOtherBridges(t *testing.T) {
	p := newPatient(t)
	env := object{"ALLOWED_PATHS": p.Dir, "DENIED_PATHS": "**/private"}
	p.Write(p.desktopConfig(), config(object{
		"files":  with(entry(filepath.Join(built, "filesystem-bridge")), "env", env),
		"search": entry(filepath.Join(built, "search-bridge")),
		"tasks":  entry(filepath.Join(built, "task-bridge")),
	}))
	found, _ := p.diagnosis(1)
	testkit.Contains(t, fmt.Sprint(found), "no-folders", "give it those of files")
	p.runs("doctor", "--fix")
	servers := gjson.Get(p.Read(p.desktopConfig()), "mcpServers")
	testkit.Equal(t, servers.Get("search.env").Value(), any(env))
	testkit.Equal(t, servers.Get("tasks.env").Exists(), false)
	p.diagnosis(0)
}
