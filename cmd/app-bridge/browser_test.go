package main

import (
	"fmt"
	"image"
	"image/color"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/bench/controls"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

const form = `<!doctype html><title>Sign up</title><body style="margin: 0; background: #fff">
<div style="width: 100px; height: 50px; background: #c80a1e"></div>
<form onsubmit="event.preventDefault(); save(new FormData(this))">
<label>Name <input name="name" value="old"></label> <label>Password <input name="password"></label>
<label>Plan <select name="plan"><option>Free<option>Team<option>Team plus</select></label>
<label><input type="checkbox" name="terms"> Terms</label>
<button>Save</button></form>
<button onclick="this.textContent = confirm('Delete all?') ? 'Deleted' : 'Kept'">Delete</button>
<button onclick="this.textContent = prompt('Who?')">Ask</button>
<button onclick="fetch('/slow'); null.x">Break</button>
<button onclick="window.open('/page?<button onclick=window.close()>Close</button>')">Open</button>
<script>
async function save(fields) {
  const response = await fetch("/save?" + new URLSearchParams(fields), {method: "POST"});
  if (!response.ok) console.error("saving failed", {status: response.status});
}
console.log("loaded");
</script>`

type site struct {
	session
	browser *testkit.Browser
	url     string
	saved   chan string
}

// visit opens the form. /page?HTML shows any other.
func visit(t *testing.T) site {
	t.Helper()
	saved := make(chan string, 9)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		switch r.URL.Path {
		case "/save":
			saved <- r.URL.Query().Encode()
			w.WriteHeader(http.StatusInternalServerError)
		case "/slow":
			time.Sleep(1100 * time.Millisecond)
		case "/controls":
			_, _ = io.WriteString(w, controls.Page)
		case "/report.csv":
			w.Header().Set("Content-Type", "text/csv")
			w.Header().Set("Content-Disposition", "attachment")
			_, _ = io.WriteString(w, "a,b")
		case "/echo":
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
			_, _ = w.Write(body)
		case "/moved":
			http.Redirect(w, r, "/page?arrived", http.StatusSeeOther)
		case "/show":
			_, _ = io.WriteString(w, "<!doctype html>"+r.URL.Query().Get("html"))
		case "/page":
			for markup := range r.URL.Query() {
				_, _ = io.WriteString(w, strings.TrimSuffix(markup+"="+r.URL.Query().Get(markup), "="))
			}
		default:
			_, _ = io.WriteString(w, form)
		}
	}))
	t.Cleanup(server.Close)
	browser := testkit.StartBrowser(t, server.URL)
	s := site{
		start(testkit.NewWorld(t), "DRAWBRIDGE_CDP="+browser.URL, "DENIED_PATHS=**/.env"),
		browser,
		server.URL,
		saved,
	}
	s.ref(`button "Open"`)
	return s
}

func (s session) navigate(address string) {
	s.T.Helper()
	s.OK("app_interact", args{"action": "navigate", "url": address})
}

// addressOf returns the address of a page with some HTML.
func (s site) addressOf(html string) string { return s.url + "/show?html=" + url.QueryEscape(html) }

// show takes the window to a page with some HTML.
func (s site) show(html string) {
	s.T.Helper()
	s.navigate(s.addressOf(html))
}

// snapshot returns a snapshot's lines without their references, and without the first, which has the address.
func (s session) snapshot(with args) string {
	s.T.Helper()
	_, lines, _ := strings.Cut(s.OK("app_snapshot", with), "\n")
	return regexp.MustCompile(` \[e\d+\]`).ReplaceAllString(lines, "")
}

func (s session) screenshot(with args) image.Image {
	s.T.Helper()
	return s.Picture("app_capture_screenshot", with)
}

func colourAt(picture image.Image, x, y int) string {
	c := color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA)
	return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
}

func TestChromiumFillsAFormAndSeesWhatFailed(t *testing.T) {
	s := visit(t)
	s.fill(`textbox "Name"`, "Zoë 😀 <b>")
	s.fill(`textbox "Password"`, "hunter2-hunter2")
	s.fill(`combobox "Plan"`, "Team plus")
	s.fill(`combobox "Plan"`, "Team")
	s.Fails(
		"app_interact",
		args{"action": "type", "ref": s.ref(`combobox "Plan"`), "text": "Gold"},
		"has no option",
		"Free",
	)
	s.Fails("app_interact", args{"action": "click", "ref": s.ref(`option "Free"`)}, "type its name")
	s.click(`checkbox "Terms"`)
	snapshot := s.OK("app_snapshot", nil)
	testkit.Contains(t, snapshot, `"Sign up"`, `= "Zoë 😀 <b>"`, `checkbox "Terms" checked`)

	s.click(`button "Save"`)
	testkit.Equal(t, <-s.saved, "name=Zo%C3%AB+%F0%9F%98%80+%3Cb%3E&password=hunter2-hunter2&plan=Team&terms=on")
	s.click(`button "Break"`)
	testkit.Eventually(
		t,
		"the slow request",
		func() bool { return s.json("app_get_events", args{"kind": "slow_request"}).Get("events.#").Int() > 0 },
	)
	events := s.json("app_get_events", nil)
	testkit.Contains(t, events.Get(`events.#(kind=="failed_request")#.text`).Raw, "POST "+s.url+"/save", "→ 500")
	testkit.Equal(t, events.Get(`events.#(kind=="console")#.text`).Raw, `["loaded","saving failed {status: 500}"]`)
	testkit.Contains(t, events.Get(`events.#(kind=="exception").text`).Str, "TypeError")
	testkit.Omits(t, events.Raw+snapshot+fmt.Sprint(s.Chain()), "hunter2")
	testkit.Equal(t, s.json("app_get_events", args{"after": events.Get("next").Int()}).Get("events.#").Int(), 0)

	s.OK("app_interact", args{"action": "press", "key": "Control+A", "ref": s.ref(`textbox "Name"`)})
	s.OK("app_interact", args{"action": "press", "key": "y"})
	s.OK("app_interact", args{"action": "press", "key": "Cmd+A"})
	s.OK("app_interact", args{"action": "press", "key": "x"})
	s.OK("app_interact", args{"action": "press", "key": "enter"})
	testkit.Contains(t, <-s.saved, "name=x&")
	testkit.Equal(t, s.json("app_get_diagnostics", nil).Get("windows.0.domNodes").Num > 10, true)
}

func TestChromiumGivesTheRightPixels(t *testing.T) {
	s := visit(t)
	whole := s.screenshot(nil)
	testkit.Equal(t, colourAt(whole, 99, 49)+colourAt(whole, 100, 49), "#c80a1e#ffffff")
	s.eval("document.body.style.height = '3000px'; scrollTo(0, 30)")
	part := s.screenshot(args{"rect": args{"x": 90, "y": 5, "width": 20, "height": 10}})
	testkit.Equal(t, part.Bounds().Size(), image.Pt(20, 10))
	testkit.Equal(t, colourAt(part, 9, 9)+colourAt(part, 10, 9), "#c80a1e#ffffff")
	s.Fails("app_capture_screenshot", args{"rect": args{"x": 5000, "y": 0, "width": 9, "height": 9}}, "not in view")

	s.browser.Open(s.url + "/page?in-front")
	testkit.Equal(t, colourAt(s.screenshot(args{"windowId": 1}), 9, 9), "#c80a1e")
	s.click(`checkbox "Terms"`)
	s.ref(`checkbox "Terms" checked`)
}

func TestChromiumReportsADialogWhichCanThenBeAnswered(t *testing.T) {
	s := visit(t)
	testkit.Contains(t, s.click(`button "Delete"`), "a confirm dialog is open", "Delete all?")
	testkit.Equal(t, s.json("app_list_windows", nil).Get("windows.0.dialog").Str, "confirm: Delete all?")
	s.Fails("app_snapshot", nil, "dialog is open")
	s.OK("app_interact", args{"action": "dialog", "accept": false})
	s.click(`button "Kept"`)
	s.OK("app_interact", args{"action": "dialog", "accept": true})
	s.ref(`button "Deleted"`)
	s.click(`button "Ask"`)
	s.OK("app_interact", args{"action": "dialog", "accept": true, "text": "Me"})
	s.ref(`button "Me"`)
	s.Fails("app_interact", args{"action": "dialog", "accept": true}, "no dialog is open")
}

func TestChromiumSendsNoClickToAnotherWindowOrElement(t *testing.T) {
	s := visit(t)
	s.click(`button "Open"`)
	testkit.Eventually(t, "the new tab", func() bool { return !s.Try("app_snapshot", args{"windowId": 2}).IsError })
	closes := s.ref(`button "Close"`)
	s.OK("app_interact", args{"action": "click", "ref": closes})
	testkit.Eventually(
		t,
		"the tab's end",
		func() bool { return s.json("app_list_windows", nil).Get("windows.#").Int() == 1 },
	)
	s.Fails("app_interact", args{"action": "click", "ref": closes}, "window 2, which was last used, has closed")

	s.OK("app_snapshot", args{"windowId": 1})
	save := s.ref(`button "Save"`)
	s.eval(`document.body.insertAdjacentHTML("beforeend", "<aside style='position: fixed; inset: 0'></aside>")`)
	s.Fails("app_interact", args{"action": "click", "ref": save}, "covered by a <aside>")
	s.navigate(s.url + "/again")
	s.Fails("app_interact", args{"action": "click", "ref": save}, "app_snapshot gives new references")
	testkit.Equal(t, len(s.saved), 0)
}

func TestChromiumEvaluatesAsAConsoleDoes(t *testing.T) {
	s := visit(t)
	for expression, want := range map[string]string{
		"let a = await Promise.resolve(2); a * 2": "4",
		"let a = 'x'; a":                  `"x"`,
		"undefined":                       `"[undefined]"`,
		"null":                            "null",
		"Promise.resolve([1])":            "[1]",
		"document.querySelector('title')": `"<title>Sign up</title>"`,
		"var o = {}; o.o = o":             `{"o":"[circular]"}`,
		`"a\ud83d"`:                       "\"a\ufffd\"",
	} {
		testkit.Equal(t, s.eval(expression).Raw, want)
	}
	testkit.Contains(t, s.eval("'x'.repeat(5e6)").Str, "more characters]")
	testkit.Contains(t, s.eval("window").Raw, "[circular]")
	s.Fails("app_eval_renderer", args{"expression": "null.x"}, "threw", "TypeError")
	s.Fails("app_eval_renderer", args{"expression": "for (;;);", "timeout": 100}, "did not finish within 100ms")
	s.Fails(
		"app_eval_renderer",
		args{"expression": "new Promise(() => {})", "timeout": 100},
		"did not finish within 100ms",
	)
	s.eval(`console.log("half \ud83d"); document.body.innerHTML = "<p>row \ud83d</p>".repeat(5000); 1`)
	testkit.Contains(t, s.OK("app_snapshot", nil), "go on with offset")
	testkit.Contains(t, s.OK("app_get_events", nil), "half")
}

func TestChromiumShowsNothingThatIsOffLimits(t *testing.T) {
	s := visit(t)
	secret := s.Write(
		filepath.Join(s.Outside, "secret.html"),
		"<title>Private</title>private words<script>console.log('private words')</script>",
	)
	picture := s.Write(
		filepath.Join(s.Outside, "secret.svg"),
		`<svg xmlns="http://www.w3.org/2000/svg" width="50" height="50"><rect width="50" height="50"/></svg>`,
	)
	s.Link("link.html", secret)
	for _, address := range []string{
		secret, "file://" + secret, "FILE://" + s.Dir + "/../project-next-door/secret.html",
		"file://" + s.Dir + "/%2e%2e/project-next-door/secret.html", s.Path("link.html"), s.Write(".env", "A=1"),
		"view-source:file://" + secret, "chrome://settings", "javascript:alert(1)", "data:text/html,x",
		"https://claude.ai/new", "CLAUDE.AI", s.browser.URL + "/json",
	} {
		s.Fails("app_interact", args{"action": "navigate", "url": address})
	}
	testkit.Equal(t, s.json("app_list_windows", nil).Get("windows.0.title").Str, "Sign up")

	s.navigate(
		s.Write(
			"page.html",
			`<body style="margin: 0"><img src="file://`+picture+`"><a href="file://`+secret+`">Leave</a>`,
		),
	)
	testkit.Equal(t, s.eval("document.images[0].naturalWidth").Int(), 0)
	testkit.Contains(t, s.click(`link "Leave"`), "off limits")
	for tool, with := range map[string]args{
		"app_snapshot": nil, "app_capture_screenshot": nil, "app_eval_renderer": {"expression": "1"},
	} {
		s.Fails(tool, with, "window 1 is off limits")
	}

	s.browser.Open("file://" + s.Write("frame.html", `<iframe src="file://`+secret+`"></iframe>`))
	s.browser.Open(s.url + "/page?<div%20id=drawbridge-own-page>")
	s.browser.Open("https://claude.ai/")
	for window := 2; window <= 4; window++ {
		testkit.Eventually(t, fmt.Sprint("the refusal of window ", window), func() bool {
			reply := s.Try("app_snapshot", args{"windowId": window}).Text()
			testkit.Omits(t, reply, "private words")
			return strings.Contains(reply, "off limits")
		})
	}
	testkit.Omits(t, s.OK("app_list_windows", nil)+s.OK("app_get_events", nil), "Private", "private words", "claude.ai")
}

func TestChromiumTakesANewTabSomewhereAndMayEnd(t *testing.T) {
	browser := testkit.StartBrowser(t, "about:blank")
	s := start(testkit.NewWorld(t), "DRAWBRIDGE_CDP="+browser.URL)
	testkit.Eventually(t, "the tab", func() bool { return s.json("app_list_windows", nil).Get("windows.#").Int() == 1 })
	s.navigate(s.Write("a b#.html", "<h1>Here</h1>"))
	s.ref(`heading "Here"`)
	testkit.Equal(t, s.json("app_list_windows", nil).Get("windows.0.bounds.width").Int(), 800)
	browser.Stop()
	testkit.Eventually(
		t,
		"the browser's end",
		func() bool { return strings.Contains(s.Try("app_snapshot", nil).Text(), "no browser answers") },
	)
}

func TestChromiumAsAnAppsWindow(t *testing.T) {
	webSocket := testkit.NodeWebSocket(t)
	browser := "STAND_IN_BROWSER=" + testkit.StartBrowser(t, "about:blank").URL
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, _ := attach(t, notesApp, browser, webSocket)
		s.fill(`textbox "Title"`, "Plan")
		s.click(`button "Save"`)
		s.ref(`text "Saved"`)
		testkit.Equal(t, s.json("note_on_disk", args{"title": "Plan"}).Get("result.exists").Raw, "false")
		testkit.Equal(
			t,
			s.json("app_get_diagnostics", nil).Get("mainProcess.ipcLatency.0.[channel,calls]").Raw,
			`["notes:save",1]`,
		)
		testkit.Equal(t, s.eval("document.title").Str, "Notes")
		s.screenshot(nil)
		s.Fails(
			"app_interact",
			args{"action": "navigate", "url": "file://" + s.Write(filepath.Join(s.Outside, "a.html"), "")},
			"off limits",
		)

		s, _ = attach(t, testApp, browser, webSocket, `OPTIONS={"blockedChannels": ["db:drop"]}`)
		s.click(`button "Press"`)
		s.ref(`button "Pressed"`)
		s.Fails("app_eval_renderer", args{"expression": "1"}, "could get round the channel lists", "allowDestructive")

		s, _ = attach(t, testApp, browser, webSocket, `OPTIONS={"allowActions": false}`)
		s.Fails("app_interact", args{"action": "click", "ref": s.ref(`button "Press"`)}, "allowActions off")
		s.failsToType(`button "Press"`, "a", "allowActions off") // The page script acts no more than the mouse does.
	})
}
