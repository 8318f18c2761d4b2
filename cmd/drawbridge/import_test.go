package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// desktopsGateway starts the gateway as the entry in Desktop's config says.
func (p *person) desktopsGateway() *bridgetest.Bridge {
	p.T.Helper()
	entry := gjson.Get(p.Read(p.desktopConfig()), "mcpServers.drawbridge")
	cmd := p.command(entry.Get("command").Str)
	for _, arg := range entry.Get("args").Array() {
		cmd.Args = append(cmd.Args, arg.Str)
	}
	return bridgetest.Connect(p.World, cmd, "")
}

func (p *person) desktopEntries() gjson.Result {
	return gjson.Get(p.Read(p.desktopConfig()), "mcpServers")
}

func TestInstallWritesTheGatewaysEntryInPlaceOfTheBridges(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write("a.txt", "hello")
	p.Write(p.desktopConfig(), "{}")
	p.runs("install", ".", "--bridges", "filesystem,task")
	p.runs("install", ".", "--bridges", "filesystem,task", "--gateway")
	testkit.Equal(t, p.desktopEntries().Get("@keys").Raw, `["drawbridge"]`)
	g := p.desktopsGateway()
	testkit.Contains(t, g.OK("read_file", object{"path": "a.txt"}), "hello")
	g.OK("create_task", object{"title": "Water the plants"})
	p.runs("uninstall")
	testkit.Equal(t, len(p.desktopEntries().Map()), 0)
}

func TestImportMovesWhatWorksBehindTheFenceAndRestoreReversesIt(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	p := newPatient(t)
	endpoint, _ := p.listen("--bridges", "task")
	remote := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL, r.Out.Host = endpoint, endpoint.Host
		r.Out.Header = http.Header{}
		for name, values := range r.In.Header {
			r.Out.Header[strings.TrimPrefix(name, "X-")] = values
		}
	}})
	t.Cleanup(func() { remote.CloseClientConnections(); remote.Close() })
	data := filepath.Dir(p.Write(p.Outside+"/data/a.txt", "mine"))
	own := entry(p.node, p.Path("plugin.js"), "--data="+data)
	p.Write(p.desktopConfig(), config(object{
		"My Server": with(with(with(own, "type", "stdio"), "cwd", data), "env", object{"GIVEN": "1"}),
		"far": object{
			"type":    "http",
			"url":     remote.URL,
			"headers": object{"X-Authorization": "Bearer " + p.token()},
		},
		"crashes": with(
			entry("/bin/sh", "-c", "echo bad key $API_KEY >&2"),
			"env",
			object{"API_KEY": "hunter2hunter2"},
		),
		"boxed": entry("docker", "run", "some/server"),
	}))
	before := p.desktopEntries().Value()

	said := p.fails("plugins", "import", "--yes")
	testkit.Contains(t, said, "works as the plugin my-server", "works as the plugin far", "bad key",
		"docker reaches past any fence", "2 servers could not be moved", "backup")
	testkit.Omits(t, said, "hunter2")
	testkit.Equal(t, p.desktopEntries().Get("@keys").Raw, `["boxed","crashes","drawbridge"]`)
	g := p.desktopsGateway()
	testkit.Equal(t, g.OK("my-server_peek", object{"path": "a.txt"}), "mine")
	testkit.Contains(t, g.OK("my-server_environment", nil), `"GIVEN":"1"`)
	testkit.Omits(t, g.Fails("my-server_peek", object{"path": p.Write(p.Outside+"/diary", "TOPSECRET")}), "TOPSECRET")
	g.OK("far_create_task", object{"title": "Water the plants"})

	testkit.Contains(t, p.fails("plugins", "restore", "other"), "far, my-server")
	p.runs("plugins", "restore")
	testkit.Equal(t, p.desktopEntries().Value(), before)
	testkit.Contains(t, p.runs("plugins", "list"), "There is no plugin")
}

func TestImportTakesThePersonsAnswers(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	p := newPatient(t)
	internet := testkit.StartInternet(t)
	internet.Say("a.site.test", "this is a")
	p.env = append(p.env, internet.Env...)
	script := p.Write(p.Outside+"/code/start.sh", fmt.Sprintf("curl -sSf https://a.site.test >&2 && exec %s %s",
		p.node, p.Path("plugin.js")))
	p.Write(p.desktopConfig(), config(object{"own": entry("/bin/sh", script)}))
	cmd := p.command(filepath.Join(built, "drawbridge"), "plugins", "import")
	cmd.Stdin = strings.NewReader("\nyes\n" + p.Dir + "\nread\n")
	said, err := cmd.CombinedOutput()
	testkit.Contains(
		t,
		string(said),
		"May it use "+filepath.Dir(script),
		"May it reach a.site.test",
		"It did not start",
		"works as the plugin own",
	)
	testkit.Check(t, err)
	testkit.Contains(t, p.Read(p.State()+"/plugins/own.yaml"), "allowedPaths: []", "- a.site.test", "- "+p.Dir)
	testkit.Equal(t, p.desktopsGateway().OK("own_echo", object{"words": "a"}), "a")
}

func TestFiveRealServersAreImportedAndWorkFenced(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	uvx, npx := testkit.HeavyProgram(t, "uvx", "uv"), testkit.HeavyProgram(t, "npx", "Node.js")
	p := newPerson(t)
	internet := testkit.StartInternet(t)
	internet.PassesOn = true
	p.env = append(p.env, internet.Env...)
	notes := filepath.Dir(p.Write(p.Home+"/notes/graph.jsonl", ""))
	diary := p.Write(p.Outside+"/diary.txt", "TOPSECRET")
	p.Link("diary.txt", diary)
	p.Write("a.txt", "hello")
	testkit.Check(t, exec.Command("git", "init", "-q", p.Dir).Run())
	testkit.Check(t, exec.Command("git", "init", "-q", p.Outside).Run())
	path := filepath.Dir(npx) + ":" + filepath.Dir(uvx) + ":/usr/bin:/bin"
	const official = "@modelcontextprotocol/server-"
	servers := object{
		"files":      entry("npx", "-y", official+"filesystem", p.Dir),
		"everything": entry("npx", "-y", official+"everything"),
		"notes": with(
			entry("npx", "-y", official+"memory"),
			"env",
			object{"MEMORY_FILE_PATH": notes + "/graph.jsonl"},
		),
		"git":  with(entry("uvx", "mcp-server-git"), "cwd", p.Dir),
		"time": entry("uvx", "mcp-server-time", "--local-timezone=UTC"),
	}
	p.Write(p.Home+"/.profile", "PATH="+path)
	p.Write(p.desktopConfig(), config(servers))
	t.Log(p.runs("plugins", "import", "--yes"))
	testkit.Equal(t, p.desktopEntries().Get("@keys").Raw, `["drawbridge"]`)

	g := p.desktopsGateway()
	const oneOfEach = "files_move_file everything_echo notes_read_graph git_git_log time_convert_time"
	for tool := range strings.FieldsSeq(oneOfEach) {
		testkit.Eventually(t, tool, func() bool { return g.Listed()[tool].Exists() })
	}
	g.OK("files_write_file", object{"path": p.Path("a.txt"), "content": "changed"})
	p.Holds("a.txt", "changed")
	p.runs("undo")
	p.Holds("a.txt", "hello")
	testkit.Contains(t, g.OK("everything_echo", object{"message": "hi"}), "hi")
	testkit.Contains(t, g.Prompt("everything_simple-prompt", nil), "simple prompt")
	g.OK("notes_create_entities", object{
		"entities": []object{{"name": "Drawbridge", "entityType": "project", "observations": []string{"is fenced"}}},
	})
	testkit.Contains(t, p.Read(notes+"/graph.jsonl"), "is fenced")
	testkit.Contains(t, g.OK("git_git_status", object{"repo_path": p.Dir}), "a.txt")
	testkit.Omits(t, g.Fails("git_git_status", object{"repo_path": p.Outside}, "outside the folders"), "diary")
	testkit.Contains(t, g.OK("time_convert_time",
		object{"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}), "21:00")
}
