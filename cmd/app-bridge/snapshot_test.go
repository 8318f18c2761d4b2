package main

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestChromiumShowsWhatAPersonWouldFind(t *testing.T) {
	s := visit(t)
	const closedRoot = `<script>const root = document.querySelector("x-a").attachShadow({mode: "closed"});
		root.innerHTML = "<button><slot></slot></button><x-b></x-b>";
		root.lastChild.attachShadow({mode: "closed"}).innerHTML = "<h3>Deep</h3>"</script>`
	for _, page := range []struct{ html, want string }{
		{`<h2>A <b>b</b></h2><p>One  two<br>three`, `heading "A b" level=2|text "One two"|text "three"`},
		{"<pre>a\n b</pre>", `text "a\n b"`},
		{`<p hidden>a<p aria-hidden=true>b<p inert>c<p style="visibility: hidden">d<i style="visibility: visible">e`,
			`text "e"`},
		{`<div style="display: contents">a</div><details><summary>More</summary>b<p>c</details>`,
			`text "a"|button "More"`},
		{`<a href=#><img alt=Home width=9 height=9></a><a>b</a>`, `link "Home"| image "Home"|text "b"`},
		{`<p id=l hidden>Age</p><input aria-labelledby=l required><input placeholder=Town value=Oslo readonly>`,
			`textbox "Age" required|textbox "Town" = "Oslo" readonly`},
		{`<input type=password title=PIN value=1234><input type=hidden value=x><input type=submit>`,
			`textbox "PIN" = "••••"|button "Submit"`},
		{`<fieldset disabled><legend>Pay</legend><input type=radio checked title=Card></fieldset>`,
			`group "Pay"| radio "Card" checked disabled`},
		{`<select><optgroup label=G><option>a<option label=B selected>b</select>`,
			`combobox = "B"| group "G"|  option "a"|  option "B" selected`},
		{`<table><tr><th>H<tr><td>a <a href=#>b</a></table>`,
			`table| row|  columnheader "H"| row|  cell|   text "a"|   link "b"`},
		{`<div role=tab aria-selected=true>T</div><progress value=0.5></progress>`,
			`tab "T" selected|progressbar = "0.5"`},
		{`<p>behind</p><dialog id=d><p>front</p></dialog><script>d.showModal()</script>`,
			`dialog focused| text "front"`},
		{`<form><input name=role><input name=title><input name=children></form>`, `form| textbox| textbox| textbox`},
		{`<p role=?>a<p role=iframe>b<p role="Alert status">c`, `text "a"|text "b"|alert| text "c"`},
		{`<iframe sandbox srcdoc="<p style='height: 9px'></p>a"></iframe>`, `iframe| text "a"`},
		{`<x-a>Go</x-a>` + closedRoot, `button "Go"|heading "Deep" level=3`},
		{`<p>kept</p><script>JSON.stringify = Array.prototype.push = Element.prototype.getAttribute = null</script>`,
			`text "kept"`},
	} {
		s.show(page.html)
		testkit.Equal(t, strings.ReplaceAll(strings.TrimSpace(s.snapshot(nil)), "\n", "|"), page.want)
	}
}

func TestChromiumListsWhatCanBeClickedAndHasNoText(t *testing.T) {
	s := visit(t)
	s.show(`<style>div, svg { width: 20px; height: 20px }</style>
		<div id=attribute onclick="note(id)"></div> <div id=property></div> <div id=listener><i></i></div>
		<div class=delegated style="cursor: pointer"><svg></svg></div> <svg id=icon></svg> <div id=decoration></div>
		<div id=muted aria-hidden=true onclick="note(id)"></div> <div id=ligature><i aria-hidden=true>x</i></div>
		<div id=unseen hidden onclick="note(id)"></div> <script>
		clicked = [];
		note = (name) => clicked.push(name);
		property.onclick = () => note("property");
		listener.addEventListener("click", () => note("listener"));
		ligature.addEventListener("click", () => note("ligature"));
		icon.addEventListener("pointerdown", () => note("icon"));
		addEventListener("click", (event) => event.target.closest(".delegated") && note("delegated"));
		</script>`)
	names := []string{"attribute", "property", "listener", "delegated", "icon", "muted", "ligature"}
	testkit.Equal(t, strings.Count(s.snapshot(nil), "\n"), len(names))
	testkit.Equal(t, strings.Count(s.snapshot(nil), "generic clickable "), len(names))
	for _, name := range names {
		s.click(`="` + name + `"`)
	}
	testkit.Equal(t, s.eval("clicked.join()").Str, strings.Join(names, ","))
}

func TestChromiumWaitsForTextAndFindsIt(t *testing.T) {
	s := visit(t)
	token := "ghp_" + strings.Repeat("aB3", 12)
	s.show(`<p id=state>Loading</p><input aria-label=Password value=hunter2-hunter2><p>` + token + `</p>
		<p>-----BEGIN PRIVATE` + ` KEY-----<p>MIIEvQIBADAN<p>-----END PRIVATE KEY-----</p><table id=t></table>
		<script>for (let i = 0; i < 2000; i++)
			t.insertRow().innerHTML = "<td>Row " + i + ".<td><a href=#>Open</a>"</script>`)
	testkit.Equal(t, s.snapshot(args{"containing": "ROW 1500."}),
		"The text is in 1 line.\ntable\n row\n  cell \"Row 1500.\"\n  cell\n   link \"Open\"\n")
	testkit.Contains(t, s.snapshot(args{"containing": "link"}), "in 2000 lines", "go on with offset")
	for _, guess := range []string{"absent", "hunter2", "ghp_aB3", "MIIE"} {
		testkit.Equal(t, s.snapshot(args{"containing": guess}), "The text is in 0 lines.\n")
		s.Fails("app_snapshot", args{"waitFor": guess, "timeout": 1}, "has not shown the text")
	}
	s.Fails("app_snapshot", args{"waitFor": "Loading", "gone": true, "timeout": 1}, "still shows the text")
	s.eval(`t.remove(); setTimeout(() => state.innerHTML = "All <b>done</b>", 300)`)
	testkit.Contains(t, s.snapshot(args{"waitFor": "all done"}), `text "done"`)
	s.eval(`setTimeout(() => location = "/page?Elsewhere", 300)`)
	testkit.Omits(t, s.snapshot(args{"waitFor": "all done", "gone": true}), "done")
}

// iframe returns the HTML of a frame that shows an address.
func iframe(title, address string) string {
	return fmt.Sprintf(`<iframe title=%s src="%s" style="padding: 9px"></iframe>`, title, html.EscapeString(address))
}

// onOtherSite returns an address on 127.0.0.1 as one on localhost, which to a browser is another site.
func onOtherSite(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }

const cardForm = `<input aria-label=Card> <input type=file aria-label=Proof>
	<button onclick="textContent = 'Paid'; console.error('declined'); fetch('/page?receipt').then((r) => r.text())"
	>Pay</button>`

func TestChromiumWorksFramesFromOtherSites(t *testing.T) {
	s := visit(t)
	nested := s.addressOf(`<button onclick="textContent = 'Reached'">Nested</button>`)
	s.show(
		`<p style="height: 1500px">Top</p>` + iframe(
			"Other",
			onOtherSite(s.addressOf(cardForm+iframe("Back", nested))),
		) +
			`<iframe srcdoc="<button onclick='textContent = 1 + 1'>Same</button>"></iframe>`,
	)
	s.fill(`textbox "Card"`, "4242")
	s.click(`button "Pay"`)
	s.click(`button "Nested"`)
	s.click(`button "Same"`)
	s.click(`file "Proof"`)
	s.OK("app_interact", args{"action": "upload", "paths": []string{s.Write("proof.txt", "x")}})
	testkit.Contains(t, s.snapshot(nil), "iframe \"Other\"", ` textbox "Card" = "4242"`, `= "proof.txt"`,
		` button "Paid"`, `  button "Reached"`, ` button "2"`)
	testkit.Contains(t, s.OK("app_get_events", nil), "declined")
	receipt := s.json("app_get_events", args{"kind": "request"}).Get(`events.#(text%"*/page?receipt →*").seq`).Int()
	testkit.Equal(t, s.json("app_get_events", args{"request": receipt}).Get("response.body").Str, "receipt")

	paid := s.ref(`button "Paid"`)
	s.eval(`document.querySelector("iframe").remove()`)
	s.Fails("app_interact", args{"action": "click", "ref": paid}, "app_snapshot")
	s.click(`button "2"`)
}

func TestChromiumNeitherShowsNorWorksAFrameThatIsOffLimits(t *testing.T) {
	s := visit(t)
	const approval = `<button autofocus>Approve</button><script>console.log("private" + "words")</script>`
	marked := s.addressOf(`<p id=drawbridge-own-page></p><button>Approve</button>`)
	signingIn := s.addressOf(approval) + "#" + strings.Repeat("A", 26)
	s.navigate(
		onOtherSite(s.addressOf(`<div onclick="" style="width: fit-content">` + iframe("Marked", marked) + `</div>` +
			iframe("SigningIn", signingIn))),
	)
	testkit.Eventually(t, "the refusal of both frames", func() bool {
		snapshot := s.snapshot(nil)
		testkit.Omits(t, snapshot, "Approve")
		return strings.Count(snapshot, "(not shown: it is a page of Drawbridge's own") == 2
	})
	s.Fails("app_interact", args{"action": "click", "ref": s.ref("generic clickable")}, "covered by a <iframe>")
	s.eval(`document.querySelector("iframe").focus()`)
	s.Fails("app_interact", args{"action": "press", "key": "Enter"}, "the focus is in a frame that is off limits")
	testkit.Omits(t, s.OK("app_get_events", nil), "privatewords")
	s.Fails("app_capture_screenshot", nil, "the page has a frame that is off limits")
}

func TestChromiumInAGuardedAppTakesEveryAction(t *testing.T) {
	webSocket := testkit.NodeWebSocket(t)
	served := visit(t)
	eachWay(t, func(t *testing.T) {
		t.Helper()
		s, app := attach(
			t,
			testApp,
			"STAND_IN_BROWSER="+served.browser.URL,
			webSocket,
			`OPTIONS={"blockedChannels": ["x"]}`,
		)
		s.ref(`button "Press"`)
		s.navigate(served.addressOf(`<input type=date aria-label=Born><p id=icon style="height: 9px"></p>
			<script>icon.onclick = () => {}</script>` + iframe("Other", onOtherSite(served.addressOf(cardForm)))))
		s.fill(`date "Born"`, "1990-05-17")
		s.click(`generic clickable id="icon"`)
		s.click(`button "Pay"`)
		s.click(`file "Proof"`)
		s.OK("app_interact", args{"action": "upload", "paths": []string{s.Write("proof.txt", "x")}})
		testkit.Contains(t, s.snapshot(nil), `= "1990-05-17"`, `button "Paid"`, `= "proof.txt"`)
		page := s.json("app_get_events", args{"kind": "request"}).Get("events.0.seq").Int()
		testkit.Contains(t, s.json("app_get_events", args{"request": page}).Get("response.body").Str, "type=date")
		start(
			s.World,
			"DRAWBRIDGE_INSPECT="+app.Inspector,
		).click(
			`button "Paid"`,
		) // A second bridge sees the frame too.
	})
}
