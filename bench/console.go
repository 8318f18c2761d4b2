package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const chainEntries, diffLines = 1_000_000, 10_000

// timeConsole times the console in Chromium, on a long chain. No peer has one.
func timeConsole(scratch string) error {
	s, err := newSubject(filesystemBridge, scratch, scratch)
	if err != nil {
		return err
	}
	defer s.stop()
	if err := fillChain(s); err != nil {
		return err
	}
	long := code(1, func(lines, _ int) bool { return lines >= diffLines })
	if _, err := s.do(writeFile(filepath.Join(s.work, "long.txt"), long), "change"); err != nil {
		return err
	}
	tab, err := openTab(s)
	if err != nil {
		return err
	}
	defer tab.Close()
	fmt.Print("\n| The console, with a million entries | ms | Target |\n|---|--:|--:|\n")
	var paints []float64
	var console *exec.Cmd
	for range rounds {
		if console != nil {
			_ = console.Process.Kill() // The subject waits for it.
		}
		var address string
		if console, address, err = startConsole(s); err != nil {
			return err
		}
		tab.call("Page.navigate", cdp.Params{"url": address})
		paints = append(
			paints,
			tab.time(`await until(() => document.querySelector(".call")); return performance.now()`),
		)
	}
	fmt.Printf("| From opening the address to the first rows, with a new server | %s | 300 |\n", figure(median(paints)))
	fmt.Printf("| A search that reads all of the chain, at once | %s | |\n", figure(tab.search("absent")))
	for _, query := range []string{"file-4242.go", "file-1001.go edit", "go test", "nowhere", "qq", "npm file-"} {
		times := make([]float64, rounds)
		for i := range times {
			times[i] = tab.search(query)
		}
		fmt.Printf("| Search for `%s` | %s | 200 |\n", query, figure(median(times)))
	}
	tab.search("long.txt")
	fmt.Printf("| Open a diff of 10,000 lines | %s | |\n", figure(tab.time(`const began = performance.now();
		document.querySelector(".call").open = true;
		await until(() => document.querySelector(".diff"));
		return performance.now() - began`)))
	fmt.Printf("| A frame while it scrolls, the slowest in twenty | %s | 17 |\n", figure(tab.time(`const frames = [];
		for (let last = await frame(); frames.length < 300; ) {
			document.querySelector(".diff").scrollTop += 400;
			const now = await frame();
			frames.push(now - last);
			last = now;
		}
		return frames.sort((a, b) => a - b)[284]`)))
	return tab.err
}

// fillChain writes reads, edits and commands, among 100,000 files of 20 projects.
func fillChain(s *subject) (err error) {
	log, random := audit.Open(filepath.Join(s.home, ".drawbridge")), rand.New(rand.NewPCG(1, 1))
	add := func(kind, tool string, data object) (seq int64) {
		data["bridge"], data["client"] = "filesystem", "claude-ai"
		if err == nil {
			seq, err = log.Append(kind, tool, data)
		}
		return seq
	}
	for seq := int64(0); seq < chainEntries && err == nil; {
		path := fmt.Sprintf("project-%d/src/part%d/file-%d.go", random.IntN(20), random.IntN(50), random.IntN(100_000))
		switch random.IntN(4) {
		case 0:
			arguments := object{"path": path, "content": audit.DigestOf([]byte(path))}
			seq = add(audit.KindStart, "edit_file", object{"base": s.work, "args": arguments})
			change := object{"id": seq, "files": []object{{"op": "rewrite", "path": filepath.Join(s.work, path)}}}
			seq = add(audit.KindEnd, "edit_file", object{"start": seq, "outcome": "ok", "change": change})
		case 1:
			line := []string{"go test ./...", "git status", "npm run build"}[random.IntN(3)]
			seq = add(audit.KindStart, "run_command", object{"base": s.work, "args": object{"command": line}})
			seq = add(audit.KindEnd, "run_command", object{"start": seq, "outcome": "ok", "exit": 0, "cwd": s.work})
		default:
			seq = add(
				audit.KindCall,
				"read_file",
				object{"base": s.work, "args": object{"path": path}, "outcome": "ok"},
			)
		}
	}
	return errors.Join(err, log.Sync())
}

func startConsole(s *subject) (_ *exec.Cmd, address string, err error) {
	cmd := exec.Command("drawbridge", "console", "--open=false")
	cmd.Env = []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH")}
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, "", err
	}
	s.others = append(s.others, cmd)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if address = strings.TrimSpace(lines.Text()); strings.HasPrefix(address, "http") {
			return cmd, address, nil
		}
	}
	return nil, "", errors.New("the console printed no address")
}

// A browserTab keeps its first error, and does nothing after that.
type browserTab struct {
	*cdp.Conn
	session string
	err     error
}

func openTab(s *subject) (*browserTab, error) {
	debugger, err := startBrowser(s)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(debugger[0])
	if err != nil {
		return nil, err
	}
	transport, err := cdp.DialBrowser(context.Background(), address)
	if err != nil {
		return nil, err
	}
	t := &browserTab{Conn: cdp.Open(transport, func(cdp.Event) {})}
	target := t.call("Target.createTarget", cdp.Params{"url": "about:blank"}).Get("targetId").Str
	t.session = t.call("Target.attachToTarget", cdp.Params{"targetId": target, "flatten": true}).Get("sessionId").Str
	return t, t.err
}

func (t *browserTab) call(method string, params cdp.Params) (result gjson.Result) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if t.err == nil {
		result, t.err = t.Call(ctx, t.session, method, params)
	}
	return result
}

// time runs the body of a function in the page, and returns the number that it gives.
func (t *browserTab) time(body string) float64 {
	const helpers = `const frame = () => new Promise(requestAnimationFrame);
		const until = async (holds) => { while (!holds()) await frame(); await frame() };`
	script := "(async () => {" + helpers + body + "})()"
	result := t.call("Runtime.evaluate", cdp.Params{"expression": script, "awaitPromise": true})
	if problem := result.Get("exceptionDetails"); problem.Exists() {
		t.err = errors.New(problem.Raw)
	}
	return result.Get("result.value").Float()
}

// search returns how long the page takes to show all that it will for a query.
func (t *browserTab) search(query string) float64 {
	return t.time(fmt.Sprintf(`const began = performance.now();
		section.text.value = %q;
		await section.search();
		await frame();
		return performance.now() - began`, query))
}
