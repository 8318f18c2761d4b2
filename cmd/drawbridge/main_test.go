package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// built is the folder of the real binaries. It is not on PATH.
var built string

func TestMain(m *testing.M) {
	testkit.ServeWithoutSandbox()
	if bridgetest.IsBridge() { // as the gateway, so that the race detector watches that
		main()
	}
	var err error
	if built, err = testkit.Build("..."); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(built)
	m.Run()
}

// A person runs commands in a world's project folder.
type person struct {
	*testkit.World
	env []string
}

func newPerson(t *testing.T) *person {
	t.Helper()
	w := testkit.NewWorld(t)
	return &person{w, w.Env()}
}

func (p *person) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.Env = p.Dir, p.env
	return cmd
}

func (p *person) expect(status int, args []string) string {
	p.T.Helper()
	cmd := p.command(filepath.Join(built, "drawbridge"), args...)
	output, err := cmd.CombinedOutput()
	_, exited := errors.AsType[*exec.ExitError](err)
	if (err != nil && !exited) || cmd.ProcessState.ExitCode() != status {
		p.T.Fatalf("drawbridge %q ended with %v, want status %d:\n%s", args, err, status, output)
	}
	return string(output)
}

func (p *person) runs(args ...string) string {
	p.T.Helper()
	return p.expect(0, args)
}

func (p *person) fails(args ...string) string {
	p.T.Helper()
	return p.expect(1, args)
}

// unfenced runs a command through shell-bridge where no sandbox works, and returns the id of the request that stopped
// it, if any.
func (p *person) unfenced(command string) (id string) {
	p.T.Helper()
	argv := append(testkit.WithoutSandbox(p.T), filepath.Join(built, "drawbridge"), "call", "run_command",
		`{"command": "`+command+`"}`)
	output, _ := p.command(argv[0], argv[1:]...).CombinedOutput()
	request := regexp.MustCompile(`'` + regexp.QuoteMeta(built) + `/drawbridge' approve (\w+)`)
	if found := request.FindSubmatch(output); found != nil {
		return string(found[1])
	}
	testkit.Contains(p.T, string(output), "[exit ")
	return ""
}

func (p *person) desktopConfig() string {
	folder := map[string]string{"darwin": "Library/Application Support", "windows": "AppData/Roaming"}[runtime.GOOS]
	if folder == "" {
		folder = ".config"
	}
	return filepath.Join(p.Home, folder, "Claude", "claude_desktop_config.json")
}

func TestVersionAndCompletion(t *testing.T) {
	p := newPerson(t)
	testkit.Equal(t, p.runs("--version"), "drawbridge "+version.Version+"\n")
	testkit.Contains(t, p.runs("completion", "bash"), "__start_drawbridge")
	testkit.Contains(t, p.runs("__complete", "call", ""), "read_file\n")
	testkit.Contains(t, p.fails("instal"), "install")
}

func TestToolsAndCall(t *testing.T) {
	p := newPerson(t)
	p.Write("a.txt", "hello")
	p.runs("install", ".")
	testkit.Contains(t, p.runs("tools", "filesystem"), "read_file(path, ")
	testkit.Equal(t, gjson.Get(p.runs("tools", "--json"), "0.bridge").Str, "filesystem-bridge")
	testkit.Contains(t, p.runs("call", "read.file", `{"path": "a.txt"}`), "1\thello")
	testkit.Contains(t, p.fails("call", "write_file", `{"path": "a.txt", "content": ""}`), "--write")
	testkit.Contains(t, p.fails("call", "raed_file"), `did you mean "read_file"`)
	testkit.Contains(t, p.fails("call", "read_file", "a.txt"), "one JSON object")
}

func TestUndoReachesAChangeThatOnlyAnEntrysEnvAllowed(t *testing.T) {
	p := newPerson(t)
	p.Write("a.txt", "old")
	client := &person{p.World, append(p.Env(), "ALLOWED_PATHS="+p.Dir, "READ_ONLY=false")}
	client.runs("call", "write_file", `{"path": "a.txt", "content": "new"}`)
	testkit.Contains(t, p.runs("changes", "a.txt"), "write_file", p.Path("a.txt"))
	p.runs("undo")
	p.Holds("a.txt", "old")
	testkit.Equal(t, gjson.Get(p.runs("changes", "--json"), "#.tool").Raw, `["undo_change","write_file"]`)
	p.runs("undo", "2")
	p.Holds("a.txt", "new")
	testkit.Contains(t, p.fails("undo", "9"), "9")
}

func TestAuditVerifyNamesTheFirstBrokenLine(t *testing.T) {
	p := newPerson(t)
	p.runs("install", ".", "--write")
	for _, name := range []string{"a", "b"} {
		p.runs("call", "create_directory", `{"path": "`+name+`"}`)
	}
	testkit.Contains(t, p.runs("audit", "verify"), "PASS")
	testkit.Contains(t, p.runs("audit", "show", "--tool", "create_directory"), `{"path":"b"}`)

	file := filepath.Join(p.State(), "audit", "000001.jsonl")
	l := strings.SplitAfter(p.Read(file), "\n")
	for _, lines := range [][]string{
		{l[0], strings.Replace(l[1], `"a"`, `"c"`, 1), l[2], l[3], l[4]},
		{l[0], l[2], l[3], l[4]},
		{l[0], l[2], l[1], l[3], l[4]},
	} {
		p.Write(file, strings.Join(lines, ""))
		testkit.Contains(t, p.fails("audit", "verify"), "FAIL", "000001.jsonl line 2 ")
	}
}

func TestABridgesVerbsRunThroughDrawbridge(t *testing.T) {
	p := newPerson(t)
	p.runs("call", "create_task", `{"title": "Water the plants"}`)
	testkit.Contains(t, p.runs("task", "board"), "1 Water the plants")
	testkit.Contains(t, p.runs("memory"), "drawbridge memory forget")
	testkit.Contains(t, p.fails("task", "bored"), `no command "bored"`, "task board")
	testkit.Contains(t, p.fails("memory", "import"), "usage: drawbridge memory import FILE")
	testkit.Contains(t, p.runs("install", "--bridges", "task,memory"), "task-bridge answers", "memory-bridge answers")
	testkit.Contains(t, p.fails("install", "--bridges", "task,search"), "name the folders")
}
