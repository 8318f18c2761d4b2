package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/bench/controls"
)

// A driver is a browser server's words for each job.
type driver struct {
	snapshot, screenshot  call
	navigate, click, eval func(string) call
	// button finds the reference of the page's button in a snapshot.
	button string
}

var drivers = map[string]driver{
	"Drawbridge": {
		snapshot:   call{"app_snapshot", object{}},
		screenshot: call{"app_capture_screenshot", object{}},
		navigate:   func(url string) call { return call{"app_interact", object{"action": "navigate", "url": url}} },
		click:      func(ref string) call { return call{"app_interact", object{"action": "click", "ref": ref}} },
		eval:       func(code string) call { return call{"app_eval_renderer", object{"expression": code}} },
		button:     `button "Save".*?\[(e\d+)\]`,
	},
	"Playwright MCP": {
		snapshot:   call{"browser_snapshot", object{}},
		screenshot: call{"browser_take_screenshot", object{}},
		navigate:   func(url string) call { return call{"browser_navigate", object{"url": url}} },
		click:      func(ref string) call { return call{"browser_click", object{"target": ref}} },
		eval:       func(code string) call { return call{"browser_evaluate", object{"function": "() => " + code}} },
		button:     `button "Save".*?\[ref=(\w+)\]`,
	},
	"Chrome DevTools MCP": {
		snapshot:   call{"take_snapshot", object{}},
		screenshot: call{"take_screenshot", object{}},
		navigate:   func(url string) call { return call{"navigate_page", object{"url": url}} },
		click:      func(ref string) call { return call{"click", object{"uid": ref}} },
		eval:       func(code string) call { return call{"evaluate_script", object{"function": "() => " + code}} },
		button:     `uid=(\w+) button "Save"`,
	},
}

func appSuites() []suite {
	inBrowser := func(name string, argv ...string) server {
		return server{
			name:    name,
			command: func([]string) []string { return argv },
			env:     []string{"READ_ONLY=false"},
			beside:  startBrowser,
		}
	}
	onPage := func(name string, rows, samples int, job func(*subject, driver) (call, string)) row {
		return row{
			name: name, unit: "ms", target: 2, samples: samples,
			prepare: func(s *subject) (sampler, error) {
				d := drivers[s.name]
				_, err := s.do(d.navigate(pageOf(rows)), "")
				c, wanted := job(s, d)
				return func() (float64, error) { return millis(s.do(c, wanted)) }, err
			},
		}
	}
	snapshot := func(_ *subject, d driver) (call, string) { return d.snapshot, "Row 7" }
	click := func(s *subject, d driver) (call, string) {
		snapshot, _, _ := s.text(d.snapshot)
		var ref string // Without one, the click fails and says so.
		if found := regexp.MustCompile(d.button).FindStringSubmatch(snapshot); found != nil {
			ref = found[1]
		}
		return d.click(ref), ""
	}
	inApp := storeServer("Drawbridge", "app-bridge", 0)
	inApp.env, inApp.beside = []string{"READ_ONLY=false"}, startNotes
	ours := inBrowser("Drawbridge", "app-bridge")
	ours.command = func(folders []string) []string { return []string{"app-bridge", folders[0], "--cdp"} }
	playwright := inBrowser("Playwright MCP", "playwright-mcp", "--cdp-endpoint")
	return []suite{
		{name: "app-bridge", servers: []server{
			ours,
			playwright,
			inBrowser("Chrome DevTools MCP", "chrome-devtools-mcp", "--no-usage-statistics", "--no-performance-crux",
				"--no-page-id-routing", "--browserUrl"),
		}, rows: append(startRows(),
			onPage("Snapshot, 20 rows", 20, 10, snapshot),
			onPage("Snapshot, 2,000 rows", 2000, 1, snapshot),
			onPage("Click", 20, 3, click),
			onPage("Evaluate", 20, 3, func(_ *subject, d driver) (call, string) { return d.eval("4700 + 11"), "4711" }),
			onPage("Screenshot", 20, 3, func(_ *subject, d driver) (call, string) { return d.screenshot, "image" }),
		)},
		{name: "app-bridge, form controls", servers: []server{ours, playwright}, rows: formRows()},
		{name: "app-bridge, socket", servers: []server{inApp, {name: "Without Drawbridge"}}, rows: []row{
			{
				name: "An IPC call, from the client and back", unit: "ms", samples: 200,
				prepare: func(s *subject) (sampler, error) {
					if s.client == nil {
						return nil, nil
					}
					save := call{"app_invoke_ipc", object{"channel": "notes:save", "args": []string{"a", "b"}}}
					return func() (float64, error) { return millis(s.do(save, "saved")) }, nil
				},
			},
			{name: "An unattached app: setting up", unit: "ms", samples: 5, prepare: unattached(0)},
			{name: "An unattached app: 200,000 IPC calls", unit: "ms", samples: 5, prepare: unattached(1)},
		}},
	}
}

// startOther starts a program that ends with the subject, and waits until a file matches the glob readySign.
func (s *subject) startOther(cmd *exec.Cmd, readySign string) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	s.others = append(s.others, cmd)
	for range 600 {
		time.Sleep(50 * time.Millisecond)
		if found, _ := filepath.Glob(readySign); found != nil {
			return nil
		}
	}
	return errors.New(cmd.Path + " did not start")
}

func startBrowser(s *subject) ([]string, error) {
	cmd := exec.Command("chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--remote-debugging-port=0", "--user-data-dir="+s.home, "about:blank")
	if os.Geteuid() == 0 { // as which it does not start otherwise
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	err := s.startOther(cmd, filepath.Join(s.home, "DevToolsActivePort"))
	time.Sleep(2 * time.Second) // it is busy for a while
	written, _ := os.ReadFile(filepath.Join(s.home, "DevToolsActivePort"))
	port, _, _ := strings.Cut(string(written), "\n")
	return []string{"http://127.0.0.1:" + port}, err
}

var pages = sync.OnceValue(func() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/controls" {
			fmt.Fprint(w, controls.Page)
			return
		}
		rows, _ := strconv.Atoi(r.URL.Query().Get("rows"))
		fmt.Fprint(w, `<!doctype html><title>Orders</title><label>Name <input></label>`)
		fmt.Fprint(w, `<button onclick="document.title += '.'">Save</button><table>`)
		for i, writer := 0, newWriter(1); i < rows; i++ {
			fmt.Fprintf(w, `<tr><td>Row %d<td>%s<td><a href="#%[1]d">Open</a>`, i, writer.words(4))
		}
	}))
})

func pageOf(rows int) string { return fmt.Sprint(pages().URL, "/?rows=", rows) }

// node returns the command that runs Node with the stand-in for Electron.
func (s *subject) node(arguments ...string) *exec.Cmd {
	here, _ := os.Getwd()
	_ = os.Symlink(filepath.Join(here, "pkg/app/electron"), filepath.Join(s.work, "drawbridge-electron"))
	cmd := exec.Command("node", arguments...)
	cmd.Env = []string{
		"HOME=" + s.home,
		"NODE_PATH=" + s.work + string(os.PathListSeparator) + filepath.Join(here, "examples/notes-app/stand-in"),
	}
	return cmd
}

func startNotes(s *subject) ([]string, error) {
	cmd := s.node("examples/notes-app/main.js")
	_, err := cmd.StdinPipe() // it quits at the end of its input
	return nil, errors.Join(err, s.startOther(cmd, filepath.Join(s.home, ".drawbridge/apps/*.json")))
}

// unattached takes the nth of the times that testdata/unattached.js prints, in an app to which no bridge attaches.
func unattached(nth int) preparer {
	return func(s *subject) (sampler, error) {
		return func() (float64, error) {
			cmd := s.node("bench/testdata/unattached.js", strconv.FormatBool(s.client != nil))
			cmd.Env[0] = "HOME=" + s.work // where no bridge looks
			var times [2]float64
			printed, err := cmd.Output()
			err = errors.Join(err, json.Unmarshal(printed, &times))
			return times[nth], err
		}, nil
	}
}
