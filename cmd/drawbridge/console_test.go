package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/web"
)

// A tab is a page of the console that has signed in.
type tab struct {
	t           testing.TB
	origin, key string
}

// serveConsole returns a function that gives the next address which the console prints.
func (p *person) serveConsole(flags ...string) func() string {
	line := p.follow(append([]string{"console"}, flags...)...)
	return func() string { return strings.TrimSpace(line("http://127.0.0.1:")) }
}

func (p *person) signIn(address string) tab {
	p.T.Helper()
	parsed, err := url.Parse(address)
	testkit.Check(p.T, err)
	key, err := web.SignIn(p.T.Context(), parsed)
	testkit.Check(p.T, err)
	return tab{t: p.T, origin: "http://" + parsed.Host, key: key}
}

// send returns the status and the text of the answer to a request, which change may alter first.
func (c tab) send(path string, body object, change func(*http.Request)) (status int, text string) {
	c.t.Helper()
	encoded, err := json.Marshal(body)
	testkit.Check(c.t, err)
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.origin+path,
		strings.NewReader(string(encoded)))
	testkit.Check(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.key)
	if change != nil {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	testkit.Check(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	testkit.Check(c.t, err)
	return response.StatusCode, string(answer)
}

func (c tab) post(path string, body object) gjson.Result {
	c.t.Helper()
	status, text := c.send(path, body, nil)
	if status != http.StatusOK {
		c.t.Fatalf("%s answered %d: %s", path, status, text)
	}
	return gjson.Parse(text)
}

func (c tab) refuses(path string, body object, words ...string) {
	c.t.Helper()
	status, text := c.send(path, body, nil)
	testkit.Equal(c.t, status, http.StatusUnprocessableEntity)
	testkit.Contains(c.t, text, words...)
}

// firstRequest waits for a request for approval.
func (c tab) firstRequest() (request gjson.Result) {
	testkit.Eventually(c.t, "a request", func() bool {
		request = c.post("/requests", nil).Get(`#(answer=="waiting")`)
		return request.Exists()
	})
	return request
}

func TestOnlyThePersonGetsIntoTheConsole(t *testing.T) {
	t.Parallel()
	testkit.OnlyOn(t, "linux")
	p := newPerson(t)
	p.runs("allow", ".", "--write")
	p.inFront("xdg-open", `echo "$@" > "$HOME/opening" && mv "$HOME/opening" "$HOME/opened"`)
	nextAddress := p.serveConsole()
	address := nextAddress()
	_, token, _ := strings.Cut(address, "#")

	// The browser is given a private file, and no secret.
	p.awaitFile(p.Home + "/opened")
	file := strings.TrimPrefix(strings.TrimSpace(p.Read(p.Home+"/opened")), "file://")
	testkit.Omits(t, file, token)
	testkit.Contains(t, p.Read(file), address)
	p.fromConfig("filesystem").Fails("read_file", readOf(file))
	shell := p.fromConfig("shell", "NETWORK=true")
	origin, _, _ := strings.Cut(address, "/#")
	tried := shell.OK("run_command", object{"command": fmt.Sprintf("cat %q; curl -si -d {} %s/requests", file, origin)})
	testkit.Omits(t, tried, token)
	testkit.Contains(t, tried, "401 Unauthorized")

	c := p.signIn(address)
	p.Lacks(file)
	spent, _ := url.Parse(address)
	_, err := web.SignIn(t.Context(), spent)
	testkit.Fails(t, err, "has been used")
	for want, change := range map[int]func(*http.Request){
		http.StatusUnauthorized: func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) },
		http.StatusForbidden:    func(r *http.Request) { r.Host = "example.com" },
	} {
		for _, path := range []string{"/requests", "/access/change", "/changes/undo", "/compliance/board"} {
			status, _ := c.send(path, nil, change)
			testkit.Equal(t, status, want)
		}
	}
	status, _ := c.send("/pulse", nil, func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") })
	testkit.Equal(t, status, http.StatusForbidden)
	c.refuses("/stores/call", object{"tool": "run_command"}, "cannot call")
	c.refuses("/compliance/board?repoPath="+url.QueryEscape(p.Outside), nil, "not an allowed one")

	// A tab with no key can have another opened, and learns nothing by that.
	stranger := tab{t: t, origin: c.origin}
	testkit.Equal(t, stranger.post("/reopen", nil).Raw, "{}")
	testkit.Contains(t, p.Read(file), nextAddress())
	status, _ = stranger.send("/reopen", nil, nil)
	testkit.Equal(t, status, http.StatusTooManyRequests)
	testkit.Omits(t, p.chain(), token, c.key)
}

func TestTheConsoleShowsUndoesAndRewindsChanges(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	files := p.fromConfig("filesystem", "ALLOWED_PATHS="+p.Dir, "READ_ONLY=false")
	files.OK("write_file", object{"path": "plan.docx", "content": "# Plan\n\nShip in May."})
	files.OK("edit_file", object{"path": "plan.docx", "edits": []object{{"oldText": "May", "newText": "June"}}})
	files.OK("write_file", writeOf("a.txt"))
	testkit.Contains(t, files.OK("list_changes", object{"changeId": 2}), "-Ship in May.\n+Ship in June.")

	c := p.signIn(p.serveConsole("--open=false")())
	found := c.post("/activity", object{"text": "PLAN.docx", "only": "changes", "project": p.Dir})
	testkit.Equal(t, found.Get("calls.#.changeId").Raw, `["2","1"]`)
	testkit.Contains(t, c.post("/changes/diff", object{"id": "2"}).Get("files.0.hunks").Str, "+Ship in June.")

	p.Write("a.txt", "the person's")
	testkit.Equal(t, c.post("/changes/diff", object{"id": "3"}).Get("files.0.isOverwritten").Bool(), true)
	testkit.Contains(t, c.post("/changes/undo", object{"id": "3"}).Get("problem").Str, "has changed since")
	p.Write("a.txt", "changed")
	c.refuses("/changes/undo", nil, "no change was named")

	testkit.Equal(t, c.post("/changes/since", object{"id": "1"}).Get("#.changeId").Raw, `["3","2"]`)
	files.OK("write_file", writeOf("unseen.txt"))
	c.refuses("/changes/undo", object{"id": "1", "later": []string{"3", "2"}}, "more has changed")
	testkit.Equal(
		t,
		c.post("/changes/undo", object{"id": "1", "later": []string{"4", "3", "2"}}).Get("problem").Str,
		"",
	)
	p.Lacks("a.txt")
	testkit.Contains(t, files.OK("read_file", readOf("plan.docx")), "Ship in May.")
	testkit.Equal(t, c.post("/activity", object{"client": "console"}).Get("calls.#").Int(), 4)
}

// The dialog and the browser are stand-ins. The first presses the console's button, and the second notes its file.
func TestADialogThatIsTooShortLeadsToTheConsoleAndTheCallGoesOn(t *testing.T) {
	t.Parallel()
	testkit.OnlyOn(t, "linux")
	p := newPerson(t)
	p.runs("allow", ".", "--write")
	p.inFront("zenity", `case "$*" in *"too long"*) echo Open the console;; esac`)
	p.inFront("xdg-open", `cp "${1#file://}" "$HOME/opening" && mv "$HOME/opening" "$HOME/opened"`)
	shell := p.fromConfig("shell", "DISPLAY=none", p.env[len(p.env)-1])
	command := "echo first" + strings.Repeat("\n", 40) + "echo \u202elast"
	replied := make(chan string)
	go func() { replied <- shell.Try("run_command", object{"command": command, "unfenced": true}).Text() }()

	p.awaitFile(p.Home + "/opened")
	consoles, _ := filepath.Glob(filepath.Join(p.State(), "console", "*.html"))
	t.Cleanup(func() { _ = p.command("kill", strings.TrimSuffix(filepath.Base(consoles[0]), ".html")).Run() })
	address := regexp.MustCompile(`http://[^"]+`).FindString(p.Read(p.Home + "/opened"))
	testkit.Contains(t, address, "?page=requests#")
	c := p.signIn(address)
	request := c.firstRequest()
	testkit.Contains(t, request.Get("subject").Str, "echo first", `echo \u202elast`)
	c.refuses("/requests/answer", object{"hash": request.Get("id").Str, "answer": "once"}, "no longer waits")
	c.refuses("/requests/answer", object{"hash": request.Get("hash").Str, "answer": "always"}, "only be approved once")
	c.post("/requests/answer", object{"hash": request.Get("hash").Str, "answer": "once"})
	testkit.Contains(t, <-replied, "first\n", "[exit 0")
	testkit.Contains(t, p.runs("audit", "show", "--json"), `"way": "console"`)
}

func TestTheConsoleOpensWithABrokenConfigAndSaysWhy(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write(p.configFile(), "allowedPaths: [")
	c := p.signIn(p.serveConsole("--open=false")())
	testkit.Contains(t, c.post("/access", nil).Get("problem").Str, "config.yaml")
	testkit.Equal(t, c.post("/activity", nil).Get("calls").Raw, "[]")
}

func TestForgettingOneObservationLeavesThoseThatContainIt(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	memory := p.fromConfig("memory")
	memory.OK("create_entities", object{"entities": []object{
		{"name": "--deleted", "entityType": "flag", "observations": []string{"Likes tea", "Likes tea with milk"}},
	}})
	c := p.signIn(p.serveConsole("--open=false")())
	c.post("/stores/forget", object{"entity": "--deleted", "observation": "Likes tea"})
	testkit.Contains(t, memory.OK("read_graph", nil), `"observations":["Likes tea with milk"]`)
	c.refuses("/stores/forget", object{"entity": "nobody"}, "nothing matches")
	_, err := os.Stat(filepath.Join(p.State(), "console"))
	testkit.Fails(t, err)
}
