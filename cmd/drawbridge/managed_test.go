package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

const managedFile = "/etc/drawbridge/policy.yaml"

// An employee is a person whose programs see an /etc with a managed policy.
type employee struct {
	*person
	// file is where the test finds that policy.
	file    string
	wrapper []string
}

// newEmployee takes the managed policy, in which PROJECT stands for the project's folder.
func newEmployee(t *testing.T, managed string) *employee {
	t.Helper()
	t.Parallel()
	p, etc := newPerson(t), t.TempDir()
	wrapper := append(
		testkit.Unshare(t, "--map-root-user", "--mount"),
		"sh",
		"-c",
		`mount --bind "$0" /etc && exec "$@"`,
		etc,
	)
	p.Write(etc+"/passwd", "root:x:0:0::"+p.Home+":/bin/sh\n")
	return &employee{p, p.Write(etc+"/drawbridge/policy.yaml", strings.ReplaceAll(managed, "PROJECT", p.Dir)), wrapper}
}

// command returns the command line of one of the built programs.
func (e *employee) command(program string, args ...string) *exec.Cmd {
	return e.person.command(
		e.wrapper[0],
		slices.Concat(e.wrapper[1:], []string{filepath.Join(built, program)}, args)...)
}

// says runs drawbridge, and returns all that it printed.
func (e *employee) says(args ...string) string {
	output, _ := e.command("drawbridge", args...).CombinedOutput()
	return string(output)
}

// start starts a bridge whose client says yes to every question.
func (e *employee) start(bridge string, args ...string) *bridgetest.Bridge {
	e.T.Helper()
	agrees := bridgetest.Person(func(string) (string, object) { return "accept", object{"allow": "always"} })
	return bridgetest.Connect(e.World, e.command(bridge+"-bridge", args...), "", agrees.Option())
}

func TestNoSettingOrFlagReachesPastTheManagedFolders(t *testing.T) {
	e := newEmployee(t, "folders: [PROJECT]\ndeniedPaths: ['*.pem']\n")
	secret, own := e.Write(e.Outside+"/secret.txt", "classified"), e.env
	e.Write("a.txt", "hello")
	e.Write("key.pem", "classified")
	e.Link("door", e.Outside)
	for _, way := range []struct{ config, variable, argument string }{
		{config: "allowedPaths: [/]"},
		{config: fmt.Sprintf("allowedPaths: [%s, {path: %s, write: true}]", e.Dir, e.Outside)},
		{config: fmt.Sprintf("allowedPaths: [%s]\nreadOnlyPaths: [%s]", e.Dir, e.Outside)},
		{config: "bridges: {filesystem: {allowedPaths: [/]}, shell: {allowedPaths: [/]}}"},
		{config: "allowedPaths: [/]\nsandbox: off\ndeniedPaths: []"},
		{variable: "ALLOWED_PATHS=" + e.Dir + "," + e.Path("door")},
		{config: "allowedPaths: [/]", variable: "DENIED_PATHS=other"},
		{config: "allowedPaths: [/]", variable: "SANDBOX=off"},
		{argument: filepath.Dir(e.Dir)},
	} {
		e.Write(e.State()+"/config.yaml", way.config+"\nreadOnly: false\n")
		e.env = append(slices.Clone(own), strings.Fields(way.variable)...)
		files, shell := e.start(
			"filesystem",
			strings.Fields(way.argument)...), e.start(
			"shell",
			strings.Fields(way.argument)...)
		testkit.Contains(t, files.OK("read_file", object{"path": "a.txt"}), "hello")
		files.Fails("read_file", object{"path": secret}, managedFile)
		files.Fails("write_file", object{"path": secret, "content": ""}, managedFile)
		files.Fails("read_file", object{"path": "key.pem"}, managedFile)
		files.Fails("read_file", object{"path": "door/secret.txt"})
		printed := shell.Try("run_command", object{"command": "cat a.txt key.pem door/secret.txt " + secret}).Text()
		testkit.Contains(t, printed, "hello")
		testkit.Omits(t, printed, "classified")
	}
	testkit.Contains(t, e.says("allow", e.Outside), managedFile)
	testkit.Contains(t, e.says("install", e.Outside), managedFile)
}

func TestNoApprovalReachesPastTheManagedPolicy(t *testing.T) {
	e := newEmployee(t, "hosts: [a.site.test]\nbridges: [shell, filesystem]\n")
	internet := testkit.StartInternet(t)
	internet.Say("a.site.test", "from a")
	internet.Say("b.site.test", "from b")
	own := slices.Concat(e.env, internet.Env, []string{"ALLOWED_PATHS=" + e.Dir, "READ_ONLY=false"})
	for _, variable := range []string{"NETWORK=ask", "NETWORK=true", "ALLOWED_HOSTS=*.site.test", "APPROVALS=client"} {
		e.env = append(slices.Clone(own), variable)
		shell := e.start("shell")
		testkit.Contains(t, shell.OK("run_command", object{"command": "curl -s http://a.site.test"}), "from a")
		testkit.Contains(
			t,
			shell.Try("run_command", object{"command": "curl -s http://b.site.test"}).Text(),
			managedFile,
		)
		shell.Fails("run_command", object{"command": "touch out", "unfenced": true}, managedFile)
	}
	testkit.Equal(t, slices.Compact(internet.Reached()), []string{"a.site.test"})
	testkit.Contains(t, e.says("allow", "b.site.test"), managedFile)
	e.start("memory").Fails("read_graph", nil, managedFile, "memory bridge")

	e.Write(e.State()+"/config.yaml", "lift: [.git/hooks]\n")
	e.start("filesystem").Fails("write_file", object{"path": ".git/hooks/pre-commit", "content": ""}, ".git/hooks")

	e.wrapper = append(e.wrapper, testkit.WithoutSandbox(t)...)
	e.start("shell").Fails("run_command", object{"command": "touch out"}, managedFile)
	e.Lacks("out")
}

func TestPluginsStayUnderTheManagedPolicy(t *testing.T) {
	e := newEmployee(t, "folders: [PROJECT]\nplugins: ['cat {{file}}']\n")
	secret := e.Write(e.Outside+"/secret.txt", "classified")
	const show = "description: Show\ncommand: cat {{file}}\narguments: {file: string}\n"
	e.plugin("wide.yaml", show+"allowedPaths: [/]")
	e.plugin("bare.yaml", show+"sandbox: false")
	e.plugin("other.yaml", "description: Show\ncommand: cat "+secret)
	e.plugin("far.yaml", "url: http://"+testkit.FreeAddress(t))
	e.env = append(e.env, "LOG_LEVEL=off")
	listed := e.says("plugins", "list", "--json")
	testkit.Equal(t, gjson.Get(listed, `#(problem%"*managed policy*")#.name`).Raw,
		`["bare","far","other"]`)
	gateway := bridgetest.Connect(e.World, e.command("drawbridge", "serve", "--bridges", "plugins"), "")
	testkit.Equal(t, gateway.OK("wide", object{"file": e.Write("a.txt", "hello")}), "hello")
	testkit.Omits(t, gateway.Fails("wide", object{"file": secret}), "classified")
}

func TestABrokenManagedPolicyAllowsNothingUntilItIsMended(t *testing.T) {
	e := newEmployee(t, "version: 1\n")
	e.Write("a.txt", "hello")
	files, read := e.start("filesystem", e.Dir), object{"path": "a.txt"}
	says := func(words string) {
		t.Helper()
		testkit.Eventually(
			t,
			words,
			func() bool { return strings.Contains(files.Try("read_file", read).Text(), words) },
		)
	}
	for content, words := range map[string]string{
		"": "it is empty", "foldrs: [/]": `"folders"`, "hosts:": "all or none", "version: 2": "upgrade",
		"folders: [a, b": "yaml", "folders: [work]": "folders:", "unfenced: maybe": "unfenced:",
		"version: 1\n---\nfolders: []": "---",
	} {
		e.Write(e.file, content)
		files := e.start("filesystem", e.Dir)
		files.Fails("read_file", read, managedFile, "nothing is allowed", words)
	}
	says("nothing is allowed")
	e.Write(e.file, "\uFEFFFolders: "+e.Dir+"\r\n\r\nsandbox_off: No\r\n")
	says("hello")
	testkit.Check(t, os.Chmod(e.file, 0o666))
	says("other than an administrator")
}
