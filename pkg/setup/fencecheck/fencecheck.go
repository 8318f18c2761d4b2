// Package fencecheck tries the fence on this machine: what it must refuse, and what must work in it.
//
// Start with Run. It uses a real shell-bridge, with folders, ports and a state folder of its own, so it touches nothing
// of the person's.
package fencecheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A Report is all that Run found. It holds no secret, and no path in the person's home folder.
type Report struct {
	// System names the versions of Drawbridge and of the system.
	System string
	// Mechanism is the one that commands get, and Note says why that is no better one.
	Mechanism, Note string
	// Refusals are empty where there is no fence.
	Refusals, Work []Result
}

// A Result is one thing that was tried.
type Result struct {
	What string
	// Problem is what went wrong, or "".
	Problem string
}

// A check is one run of the fence's check.
type check struct {
	session *client.Session
	// program is shell-bridge's path, and top holds the project and the state folder.
	program, top string
	// port is free, and listed in ALLOWED_HOSTS.
	port    string
	ceiling *policy.Ceiling
}

// Run tries the fence that commands get under a value of SANDBOX. A program that calls it must call sandbox.Serve first
// in its main.
func Run(ctx context.Context, setting string) (Report, error) {
	report := Report{
		System: fmt.Sprintf("Drawbridge %s on %s (%s)", version.Version, sandbox.SystemVersion(), runtime.GOARCH),
	}
	shell, err := programs.FindBridge("shell")
	if err != nil {
		return report, err
	}
	ceiling, err := policy.LoadCeiling()
	if err != nil {
		return report, err
	}
	var parent string // The bridge can be given no folder outside the managed policy's.
	if folders, _ := ceiling.Folders(); slices.ContainsFunc(folders, ondisk.Exists) {
		parent = folders[slices.IndexFunc(folders, ondisk.Exists)]
	}
	top, err := os.MkdirTemp(parent, "drawbridge-check")
	if err != nil {
		return report, err
	}
	defer os.RemoveAll(top)
	c := &check{program: policy.RealPath(shell.Path), top: policy.RealPath(top), ceiling: ceiling}
	if report.Mechanism, report.Note, err = c.start(ctx, setting); err != nil {
		return report, err
	}
	if report.Mechanism == sandbox.None { // Each line would need the person's yes.
		c.session.Close()
		if _, _, err := c.start(ctx, sandbox.Off); err != nil {
			return report, err
		}
	} else if report.Mechanism != sandbox.Off {
		report.Refusals = refusals(ctx, report.Mechanism)
	}
	defer c.session.Close()
	report.Work = c.work(ctx)
	report.Note = c.anonymous(report.Note)
	for _, results := range [][]Result{report.Refusals, report.Work} {
		for i := range results {
			results[i].Problem = c.anonymous(results[i].Problem)
		}
	}
	return report, nil
}

func (c *check) project() string { return filepath.Join(c.top, "project") }
func (c *check) state() string   { return filepath.Join(c.top, "state") }

// start starts the bridge, and returns what it says of its fence.
func (c *check) start(ctx context.Context, setting string) (mechanism, note string, err error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", "", err
	}
	_, c.port, _ = net.SplitHostPort(free.Addr().String())
	free.Close()
	if err := os.MkdirAll(c.project(), 0o700); err != nil {
		return "", "", err
	}
	// Options override whatever settings the terminal's environment has.
	cmd := exec.Command(c.program, "--read-only=false", "--sandbox="+setting, "--network=ask",
		"--allowed-hosts=localhost:"+c.port, c.project())
	cmd.Env = append(os.Environ(), "DRAWBRIDGE_HOME="+c.state(), "ALLOWED_COMMANDS=", "BLOCKED_COMMANDS=")
	if c.session, err = client.Start(ctx, cmd, ""); err != nil {
		return "", "", err
	}
	var situation struct {
		Sandbox string `json:"sandbox"`
		Note    string `json:"note"`
	}
	result, err := c.session.Call(ctx, "get_current_directory", nil)
	if err == nil && result.IsError {
		err = errors.New(result.Text())
	}
	if err = cmp.Or(err, result.Record(&situation)); err != nil {
		c.session.Close()
	}
	return situation.Sandbox, situation.Note, err
}

func refusals(ctx context.Context, mechanism string) (results []Result) {
	attempts, err := sandbox.TryRefusals(ctx, mechanism)
	if err != nil {
		return []Result{{What: "be tried", Problem: err.Error()}}
	}
	for _, attempt := range attempts {
		result := Result{What: attempt.What}
		if attempt.GotThrough {
			result.Problem = "it got through"
		}
		results = append(results, result)
	}
	return results
}

// call returns the text of a tool's reply, or of its failure.
func (c *check) call(ctx context.Context, tool string, arguments map[string]any) string {
	result, err := c.session.Call(ctx, tool, arguments)
	if err != nil {
		return err.Error()
	}
	return result.Text()
}

// work tries all that must work, side by side. It leaves out what needs a program that the person does not have, or
// that fails outside the fence too, as a stub for one that is not installed does.
func (c *check) work(ctx context.Context) (results []Result) {
	finder := sandbox.New(policy.New(policy.Settings{Home: c.state()}))
	defer finder.Close()
	var tasks []task
	for _, t := range everydayTasks {
		if _, err := finder.FindProgram(t.needs); err == nil || t.needs == "" {
			tasks = append(tasks, t)
		}
	}
	results = make([]Result, len(tasks))
	var running sync.WaitGroup
	for i, t := range tasks {
		running.Go(func() {
			if problem := c.try(ctx, strconv.Itoa(i), t); problem == "" || !c.failsUnfenced(ctx, finder, t) {
				results[i] = Result{What: t.what, Problem: problem}
			}
		})
	}
	running.Wait()
	results = slices.DeleteFunc(results, func(r Result) bool { return r.What == "" })
	if c.ceiling.CheckHost("localhost:"+c.port) == nil {
		results = append(results, Result{What: "a local server", Problem: c.tryServer(ctx)})
	}
	return append(results, Result{What: "undo", Problem: c.tryUndo(ctx)})
}

// failsUnfenced reports whether a task that needs a program also fails with the person's own rights.
func (c *check) failsUnfenced(ctx context.Context, finder *sandbox.Fence, t task) bool {
	cmd, err := finder.PersonsCommand(ctx, []string{"sh", "-c", t.line})
	if err == nil {
		cmd.Dir, err = os.MkdirTemp(c.top, "unfenced")
	}
	return t.needs != "" && err == nil && cmd.Run() != nil
}

// try runs a task in a new folder, and returns the reply if that shows a problem.
func (c *check) try(ctx context.Context, folder string, t task) (problem string) {
	const timeout = 30_000
	if err := os.Mkdir(filepath.Join(c.project(), folder), 0o700); err != nil {
		return err.Error()
	}
	text := c.call(ctx, "run_command", map[string]any{"command": t.line, "cwd": folder, "timeout": timeout})
	if strings.HasSuffix(text, "[exit 0]") && !strings.Contains(text, "[fence") {
		return ""
	}
	return text
}

// tryServer starts a server in the fence, and connects to it from outside.
func (c *check) tryServer(ctx context.Context) (problem string) {
	const timeout = 10 * time.Second
	line := "'" + strings.ReplaceAll(c.program, "'", `'\''`) + "' " + sandbox.ServerVerb + " " + c.port
	started := c.call(ctx, "run_background", map[string]any{"command": line})
	job := regexp.MustCompile(`\[job (\d+) running\]`).FindStringSubmatch(started)
	if job == nil {
		return started
	}
	defer c.call(ctx, "stop_job", map[string]any{"jobId": job[1]})
	text := c.call(
		ctx,
		"read_job",
		map[string]any{"jobId": job[1], "waitFor": sandbox.Greeting, "wait": timeout.Milliseconds()},
	)
	conn, err := net.DialTimeout("tcp", "127.0.0.1:"+c.port, timeout)
	if err != nil {
		return text + "\n" + err.Error()
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if greeting, _ := io.ReadAll(conn); string(greeting) != sandbox.Greeting {
		return text + "\nit does not answer"
	}
	return ""
}

// tryUndo has a command overwrite a file, and takes that back.
func (c *check) tryUndo(ctx context.Context) (problem string) {
	const content = "before"
	file := filepath.Join(c.project(), "kept.txt")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		return err.Error()
	}
	text := c.call(ctx, "run_command", map[string]any{"command": "echo after > kept.txt"})
	change := regexp.MustCompile(`\[change (\d+)`).FindStringSubmatch(text)
	if change == nil {
		return text
	}
	const maxSize = 1 << 30
	p := policy.New(
		policy.Settings{Home: c.state(), AllowedPaths: []string{c.project()}, UndoMaxSize: maxSize, UndoDays: 7},
	)
	if _, _, err := undo.Open(p, audit.Open(c.state())).Undo(ctx, change[1]); err != nil {
		return err.Error()
	}
	if now, _ := os.ReadFile(file); string(now) != content {
		return "the file did not come back"
	}
	return ""
}

// anonymous returns the end of a text, without secrets and without the paths that would name the person.
func (c *check) anonymous(text string) string {
	const maxLength = 1500
	home, _ := os.UserHomeDir()
	text = strings.NewReplacer(c.top, "CHECK", cmp.Or(home, "~"), "~").Replace(redact.String(text))
	return reply.Clip(text, maxLength)
}
