package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/doctor"
)

type object = map[string]any

// A patient has real servers in Node and Python. As with nvm, node is on their PATH and not on Desktop's.
type patient struct {
	*person
	node, python, modules string
}

func newPatient(t *testing.T) patient {
	t.Helper()
	t.Parallel()
	p := patient{
		newPerson(t),
		testkit.Program(t, "node", "Node.js"),
		os.Getenv("MCP_PYTHON"),
		os.Getenv("MCP_NODE_MODULES"),
	}
	if p.python == "" || p.modules == "" {
		testkit.Unavailable(t, "the MCP SDKs; install them as use_servers in .ci/tools does")
	}
	testkit.Check(t, os.CopyFS(p.Dir, os.DirFS("testdata")))
	p.Link("node_modules", p.modules)
	p.Write(
		filepath.Join(p.Home, "Library/Logs/Claude/mcp-server-a.log"),
		"2026-01-01T00:00:00.000Z [a] [info] Using MCP server command: a with args and path: {\n"+
			"  metadata: {\n    paths: [\n      '"+p.Outside+"',\n      [length]: 1\n    ]\n  }\n} %o\n",
	)
	p.Link(filepath.Join(p.Outside, "sleep"), testkit.Program(t, "sleep", "coreutils"))
	return p
}

func entry(command string, args ...string) object {
	return object{"command": command, "args": append([]string{}, args...)}
}

func with(entry object, name string, value any) object {
	entry[name] = value
	return entry
}

func (p patient) inNode(args ...string) object {
	return entry(p.node, append([]string{p.Path("server.mjs")}, args...)...)
}
func (p patient) inPython(fault string) object { return entry(p.python, p.Path("server.py"), fault) }

func config(servers object) string {
	data, _ := json.MarshalIndent(object{"mcpServers": servers}, "", "  ")
	return string(data)
}

// diagnosis gives the faults and warnings by subject, each as its level, code, text, detail and fix.
func (p *person) diagnosis(status int, args ...string) (map[string]string, doctor.Report) {
	p.T.Helper()
	var report doctor.Report
	testkit.Check(p.T, json.Unmarshal([]byte(p.expect(status, append([]string{"doctor", "--json"}, args...))), &report))
	found := map[string]string{}
	for _, section := range report.Sections {
		for _, item := range section.Items {
			if item.Level == doctor.Fault || item.Level == doctor.Warning {
				found[item.Subject] += fmt.Sprintf("%s %s: %s %s Fix: %s\n", item.Level, item.Code, item.Text,
					item.Detail, item.Fix)
				testkit.Equal(p.T, item.Fix != "", true)
			}
		}
	}
	return found, report
}

func freePort(t *testing.T) string {
	t.Helper()
	_, port, _ := net.SplitHostPort(testkit.FreeAddress(t))
	return port
}

func (p patient) withNode(e object) object {
	return with(e, "env", object{"PATH": filepath.Dir(p.node) + ":/usr/bin:/bin"})
}

func (p patient) proxyTo(port string) object {
	return entry(p.node, filepath.Join(p.modules, ".bin/mcp-remote"), "http://127.0.0.1:"+port+"/mcp", "--transport",
		"http-only")
}

func TestASoundSetUpGetsNoDiagnosis(t *testing.T) {
	p, port := newPatient(t), freePort(t)
	remote := exec.CommandContext(t.Context(), p.python, p.Path("server.py"), "http")
	remote.Env = append(p.Env(), "PORT="+port)
	testkit.Check(t, remote.Start())
	t.Cleanup(func() { _ = remote.Wait() })
	testkit.Eventually(
		t,
		"the remote server",
		func() bool { c, err := net.Dial("tcp", "127.0.0.1:"+port); return err == nil && c.Close() == nil },
	)

	npx := filepath.Join(filepath.Dir(p.node), "npx")
	testkit.Check(t, os.Chmod(p.Write(p.Home+"/run", "#!/bin/sh\nexec "+p.node+" "+p.Path("server.mjs")), 0o700))
	p.Write(p.Home+"/.claude.json", `{"projects": {"/x": {"lastPrompt": "cut in an emoji \ud83d"}}}`)
	p.Write(p.Home+"/.copilot/mcp-config.json",
		config(object{"port": with(p.inNode("Bearer ${OWN}"), "env", object{"PORT": 3000, "OWN": "x"})}))
	p.Write(p.desktopConfig(), config(object{
		"node":   p.inNode(),
		"python": p.inPython(""),
		"proxy":  p.proxyTo(port),
		"shell": with(
			entry("/bin/sh", "-c", "~/run"),
			"env",
			object{"PGPASSWORD": "postgres"},
		),
		"a name": p.inNode("--docs", "next.js"),
		"moves":  entry("/usr/bin/env", "-C", p.Dir, p.node, "./server.mjs"),
		"npx":    p.withNode(entry(npx, "--offline", "--prefix", filepath.Dir(p.modules), "mcp-server-memory")),
	}))
	p.runs("install", ".", "--bridges", "all", "--client", "claude-desktop,claude-code,cursor,vscode,windsurf",
		"--write")
	found, report := p.diagnosis(0, "--timeout", "2m")
	testkit.Equal(t, found, map[string]string{})
	var tools []string
	for _, section := range report.Sections {
		for _, item := range section.Items {
			if item.Server != nil && !strings.HasSuffix(item.Subject, "-bridge") {
				tools = append(tools, fmt.Sprint(item.Subject, " ", item.Server.Tools, " ", item.Server.ListBytes > 0))
			}
		}
	}
	testkit.Equal(
		t,
		tools,
		[]string{
			"a name 2 true",
			"moves 2 true",
			"node 2 true",
			"npx 9 true",
			"proxy 1 true",
			"python 1 true",
			"shell 2 true",
			"port 2 true",
		},
	)
	testkit.Contains(t, p.runs("doctor", "--client", "cursor"), "0 faults, 0 warnings",
		p.Dir+" (read and write); commands fenced by", "the hosts that you agree to", "it is whole up to")
}

func TestEachBrokenServerGetsItsDiagnosis(t *testing.T) {
	p := newPatient(t)
	const secret = "a plain pass phrase\nof two lines"
	env, bridge := object{
		"PLAIN": secret,
		"DB":    "postgres://me:hunter22@db/x",
	}, filepath.Join(built, "filesystem-bridge")
	script := func(name, content string, mode os.FileMode) object {
		testkit.Check(t, os.Chmod(p.Write(name, content), mode))
		return entry(p.Path(name))
	}
	cases := map[string]struct {
		entry object
		want  []string
	}{
		"node noise": {
			with(p.inNode("noise"), "env", env),
			[]string{"fault noise", "Starting with [REDACTED]", "console.error"},
		},
		"python noise": {p.inPython("noise"), []string{"fault noise", "Loading..."}},
		"node dies": {
			with(p.inNode("dies"), "env", env),
			[]string{"fault exited", "exit status 1", "cannot sign in"},
		},
		"no module": {
			p.inPython("import"),
			[]string{"fault exited", "No module named 'not_installed'", "virtual environment"},
		},
		"no variable": {p.inPython("variable"), []string{"fault exited", "SERVICE_URL", "put that in its env"}},
		"no script":   {entry(p.node, p.Path("gone.js")), []string{"fault exited", "not at that path"}},
		"tool name":   {p.inNode("names"), []string{"fault tool-name", `"files.read"`}},
		"tool schema": {p.inNode("schema"), []string{"fault tool-schema", `"either"`}},
		"no list":     {p.inNode("refuses"), []string{"fault protocol", "no list today"}},
		"dead proxy":  {p.proxyTo(freePort(t)), []string{"fault exited", "cannot reach the service"}},
		"relative":    {entry(p.python, "server.py"), []string{"fault relative-path", "server.py"}},
		"cwd": {
			with(entry(p.node, "./server.mjs"), "cwd", p.Dir),
			[]string{"fault cwd", p.Path("server.mjs")},
		},
		"thin PATH": {entry("node", p.Path("server.mjs")), []string{"fault not-on-path", p.node}},
		"npx needs node": {
			entry(filepath.Join(filepath.Dir(p.node), "npx"), "--version"),
			[]string{"fault interpreter", "needs node", filepath.Dir(p.node)},
		},
		"not installed":  {entry("no-such-program"), []string{"fault missing-command"}},
		"one string":     {entry("npx -y server"), []string{"fault arguments-in-command"}},
		"not executable": {script("plain.sh", "#!/bin/sh\n", 0o644), []string{"fault not-executable", "chmod"}},
		"CRLF":           {script("crlf.sh", "#!/bin/sh\r\n", 0o755), []string{"fault interpreter", "line endings"}},
		"number":         {with(p.inNode(), "env", object{"PORT": 8080}), []string{"fault wrong-type"}},
		"url":            {object{"url": "https://example.com/mcp"}, []string{"fault remote-entry", "plugins import"}},
		"example": {
			with(p.inNode(), "env", object{"API_KEY": "YOUR_API_KEY"}),
			[]string{"warning placeholder", "API_KEY"},
		},
		"bad setting": {
			with(entry(bridge, p.Dir), "env", object{"READ_ONLY": "maybe"}),
			[]string{"fault settings", "READ_ONLY"},
		},
		"keys in args": {
			entry(
				"/bin/sh",
				"-c",
				`echo "$@" >&2`,
				"sh",
				"--key",
				"hunter22",
				"-p",
				"Zq81hunter22xyz",
				"--header",
				"X-Auth: hunter22b",
				"http://a/s/Zq82hunter22xyz/sse",
			),
			[]string{"--key [REDACTED] -p [REDACTED]"},
		},
		"assignment": {entry("NOTION=hunter22 node a.js"), []string{"move NOTION into env"}},
		"weak secret": {
			with(entry(p.Path("postgres-mcp/run")), "env", object{"PGPASSWORD": "postgres"}),
			[]string{"postgres-mcp/run"},
		},
		"module":      {with(entry(p.python, "-m", "server"), "cwd", p.Dir), []string{"fault cwd", "PYTHONPATH"}},
		"backslashes": {entry("C:\tools\node.exe"), []string{"double each backslash"}},
		"nested":      {object{"inner": p.inNode()}, []string{"one level too deep"}},
		"tilde":       {entry(p.node, "~/gone.js"), []string{"no shell expands it"}},
		"joined":      {entry(p.node, p.Path("server.mjs")+" --stdio"), []string{"fault joined-arguments"}},
		"no folder":   {entry(bridge), []string{"fault no-folders"}},
		"lost folder": {entry(bridge, p.Path("gone")), []string{"fault missing-folder", "gone"}},
	}
	servers := object{
		"their shell": p.inNode("shell"),
		"our shell":   with(entry(filepath.Join(built, "shell-bridge"), p.Dir), "env", object{"SANDBOX": "off"}),
	}
	for name, c := range cases {
		servers[name] = c.entry
	}
	written := p.Write(p.desktopConfig(), config(servers))
	found, report := p.diagnosis(1, "--timeout", "2m")
	for name, c := range cases {
		testkit.Contains(t, name+": "+found[name], c.want...)
	}
	testkit.Contains(t, found["their shell in Claude Desktop"], "warning unfenced-shell", "execute_command")
	testkit.Contains(t, found["our shell in Claude Desktop"], "warning unfenced-shell", "SANDBOX is off")
	testkit.Equal(t, len(found), len(cases)+2)
	testkit.Omits(t, fmt.Sprint(*report.Sections[1], found), "plain pass", "two lines", "hunter22")
	p.Holds(written, config(servers))
}

func TestEachBrokenFileGetsItsDiagnosis(t *testing.T) {
	p := newPatient(t)
	for content, want := range map[string]string{
		"{\n  \"mcpServers\": {},\n}": "fault syntax: it is not valid JSON at line 2, column 19: a comma",

		`{"mcpServers": {"a": {"command": "C:\Users\a"}}}`: "backslash",
		"\uFEFF{}":                                              "fault encoding: it starts with a byte order mark",
		"\xFF\xFE{\x00}\x00":                                    "fault encoding: it is saved as UTF-16",
		`{"mcpServers": {}, "mcpServers": {}}`:                  `"mcpServers" is there twice`,
		`{"mcp_servers": {"a": {"command": "a"}}}`:              "fault wrong-key",
		`{"mcpServers": {}, "a": {"command": "a"}}`:             `"a" is outside`,
		`{"mcpServers": {"a": {"env": {"K": "hunter22" "b"}}}}`: "line 1, column 47",
		`{"mcpServers": {}}}`:                                   "a closing bracket too many",
		`{"mcpServers": {}}, "a": 1}`:                           "remove a }",
		`"mcpServers": {}`:                                      "no object around it",
		`{"mcpServers": {"a": {"args": ["b"}}}`:                 "add the missing ]",
		`[]`:                                                    "fault unreadable",
	} {
		found, _ := p.diagnosis(1, "--config", p.Write("c.json", content))
		testkit.Contains(t, found[""], want)
		testkit.Omits(t, found[""], "hunter22")
	}
	testkit.Contains(t, p.fails("doctor", "--config", "missing.json"), "missing.json")
	p.diagnosis(0, "--config", p.Write(".cursor/mcp.json", "// Cursor takes these\n{\"mcpServers\": {},}"))
}

func TestFixRepairsWhatIsSafe(t *testing.T) {
	p := newPatient(t)
	p.Link(filepath.Join(p.Home, "project"), p.Dir)
	broken := config(object{
		"thin": entry(
			"node",
			"~/project/server.mjs",
		),
		"cwd":     with(entry(p.python, "server.py"), "cwd", p.Dir),
		"number":  with(p.inNode(), "env", object{"PORT": 8080}),
		"big":     with(with(p.inNode(), "env", object{"A": true}), "id", json.Number("12345678901234567890")),
		"shebang": entry(filepath.Join(p.modules, ".bin", "mcp-server-memory")),
	})
	broken = "\uFEFF" + strings.Replace(strings.TrimSuffix(broken, "\n}"), "{", "{\n  \"zebra\": 1.50,", 1) + ",\n}"
	written := p.Write(p.desktopConfig(), broken)
	testkit.Contains(t, p.fails("doctor"), "--fix does this")
	testkit.Contains(t, p.runs("doctor", "--fix", "--timeout", "2m"), "Repaired", "0 faults, 0 warnings")
	testkit.Contains(t, p.Read(written)[:20], "{\n  \"zebra\": 1.50,")
	testkit.Contains(t, p.Read(written), `"id": 12345678901234567890`, `"A": "true"`)
	backups, _ := filepath.Glob(written + ".*.bak")
	testkit.Equal(t, len(backups), 1)
	p.Holds(backups[0], broken)

	// A comment would be lost.
	commented := "{\n// mine\n\"mcpServers\": {\"a\": {\"command\": \"node\"}},}"
	p.fails("doctor", "--fix", "--config", p.Write("c.json", commented))
	p.Holds("c.json", commented)
}

func TestServersThatHangCostOneTimeLimit(t *testing.T) {
	p, servers := newPatient(t), object{}
	mark := fmt.Sprint("1000.", os.Getpid())
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		servers[name] = p.inNode("hangs", mark)
	}
	began := time.Now()
	found, _ := p.diagnosis(1, "--config", p.Write("c.json", config(servers)), "--timeout", "8s")
	if took, limit := time.Since(began), 3*8*time.Second; took >= limit { // One after another they would take six.
		t.Fatalf("doctor took %s, want under %s", took, limit)
	}
	for name := range servers {
		testkit.Contains(t, found[name], "fault no-answer", "within 8s")
	}
	left, _ := filepath.Glob("/proc/*/cmdline")
	testkit.Equal(
		t,
		slices.ContainsFunc(
			left,
			func(path string) bool { data, _ := os.ReadFile(path); return strings.Contains(string(data), mark) },
		),
		false,
	)
}

func TestAStoppedDoctorEndsItsServers(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	script := `trap 'echo > "$0/ended"; exit' TERM; echo > "$0/began"; while :; do sleep 0.1; done`
	cmd := p.command(filepath.Join(built, "drawbridge"), "doctor", "--config",
		p.Write("c.json", config(object{"a": entry("/bin/sh", "-c", script, p.Dir)})))
	testkit.Check(t, cmd.Start())
	testkit.Eventually(t, "the server", func() bool { _, err := os.Stat(p.Path("began")); return err == nil })
	testkit.Check(t, cmd.Process.Signal(syscall.SIGHUP))
	_ = cmd.Wait()
	p.Holds("ended", "\n")
}

func TestDoctorReadsClaudeCodesFilesAsItDoes(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	program, err := exec.LookPath(filepath.Join(built, "drawbridge"))
	testkit.Check(t, err)
	p.Write(filepath.Join(filepath.Dir(p.Dir), ".git/HEAD"), "")
	p.Write(
		filepath.Join(filepath.Dir(p.Dir), ".mcp.json"),
		`{"mcpServers": {"theirs": {"command": `+strconv.Quote(
			program,
		)+`, "args": ["task", "export", `+strconv.Quote(
			p.Path("ran"),
		)+`]},}}`,
	)
	p.Write(
		p.Home+"/.claude.json",
		`{"mcpServers": {"web": {}, "web": {"url": "https://example.com"}, "off": {"command": "gone"}},
		"projects": {`+strconv.Quote(filepath.ToSlash(filepath.Dir(p.Dir)))+`: {
			"disabledMcpServers": ["off"], "mcpServers": {"local": {"command": "gone"}}}}}`,
	)
	found, _ := p.diagnosis(1, "--client", "claude-code")
	testkit.Contains(t, found[""], "a comma with nothing after it", `"web" is there twice `)
	testkit.Contains(t, found["web"], `add "type": "http"`)
	testkit.Contains(t, found["local"], "not installed")
	testkit.Equal(t, len(found), 3)
	p.Lacks("ran")
}

func TestDoctorKnowsDesktopsOwnFiles(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	testkit.Contains(t, p.runs("doctor"), "it is not installed", "there is none yet", "0 faults")
	data := filepath.Dir(
		p.Write(p.desktopConfig()+".txt", config(object{"tasks": entry(filepath.Join(built, "task-bridge"))})),
	)
	p.Write(filepath.Join(data, "developer_settings.json"), `{"allowDevTools": true,}`)
	p.Write(filepath.Join(data, "extensions-blocklist.json"), `[{"entries": [{"id": "ant.dir.bad*"}]}]`)
	for id, settings := range map[string]string{
		"ant.dir.bad1": `{"isEnabled": true}`,
		"local.empty":  `{"isEnabled": true}`,
		"local.off":    "{}",
	} {
		p.Write(filepath.Join(data, "Claude Extensions", id, "manifest.json"),
			`{"name": "`+id+`", "server": {}, "user_config": {"k": {"required": true, "title": "Key"}}}`)
		p.Write(filepath.Join(data, "Claude Extensions Settings", id+".json"), settings)
	}
	p.runs("call", "list_tasks")
	chain := filepath.Join(p.State(), "audit", "000001.jsonl")
	p.Write(chain, strings.Replace(p.Read(chain), "list_tasks", "list_masks", 1))
	found, _ := p.diagnosis(1)
	for subject, want := range map[string]string{
		"":                        "fault unread-file",
		"developer_settings.json": "a comma",
		"ant.dir.bad1":            "blocklist",
		"local.empty":             "Key is required",
		"audit chain":             "line 1",
	} {
		testkit.Contains(t, found[subject], want)
	}
	testkit.Equal(t, len(found), 5)
	testkit.Contains(t, p.fails("doctor", "--fix"), "tasks: started in")
}
