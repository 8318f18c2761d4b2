package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// failsToType types into a control, which must fail with some words.
func (s session) failsToType(control, text string, words ...string) string {
	s.T.Helper()
	return s.Fails("app_interact", args{"action": "type", "ref": s.ref(control), "text": text}, words...)
}

func TestChromiumGivesAControlTheValueAskedForOrAnError(t *testing.T) {
	s := visit(t)
	s.navigate(s.url + "/controls")
	for _, control := range []struct{ line, name, good, bad, advice string }{
		{`date "Born"`, "born", "1990-05-17", "05/17/1990", "such as 1990-05-17"},
		{`date "Born"`, "born", "2000-02-29", "1990-02-30", "such as 1990-05-17"},
		{`time "Alarm"`, "alarm", "13:45", "1:45 pm", "such as 13:45"},
		{`week "Week"`, "week", "1990-W20", "20", "such as 1990-W20"},
		{`color "Colour"`, "colour", "#00ff88", "sea", "such as #ff8800"},
		{`slider "Volume"`, "volume", "7", "11", "from 0 to 10"},
		{`slider "Volume"`, "volume", "3", "2.5", "steps of 1"},
		{`spinbutton "Count"`, "count", "-1.5", "many", "such as 12.5"},
		{`textbox "Name"`, "name", "\"');alert(1)//`${x}Ắ</script>", "a\nb", "only one line"},
		{`textbox "Name"`, "name", strings.Repeat("Long ", 60), "a\r", "only one line"},
		{`textbox "Name"`, "name", "", "\n", "only one line"},
		{`combobox "Plan"`, "plan", "Team", "Tea", "has no option"},
	} {
		s.fill(control.line, control.good)
		s.failsToType(control.line, control.bad, control.advice)
		testkit.Equal(t, s.eval("document.forms[0].elements."+control.name+".value").Str, control.good)
	}
	s.failsToType(`checkbox "Terms"`, "yes", "takes no text")
	s.OK(
		"app_interact",
		args{"action": "select", "ref": s.ref(`listbox "Toppings"`), "labels": []string{"leek", "Egg"}},
	)
	s.ref(`listbox "Toppings" = "Egg, Leek"`)
	s.OK("app_interact", args{"action": "click", "ref": s.ref(`option "Ham"`), "key": "Shift"})
	s.ref(`option "Ham" selected`)
	s.OK("app_interact", args{"action": "select", "ref": s.ref(`listbox "Toppings"`), "labels": []string{}})
	testkit.Equal(t, s.eval("document.forms[0].toppings.selectedOptions.length").Int(), 0)
	both := args{"action": "select", "ref": s.ref(`combobox "Plan"`), "labels": []string{"Free", "Team"}}
	s.Fails("app_interact", both, "exactly one option")

	s.show(`<input aria-label=Short maxlength=3> <input aria-label=Fixed readonly> <input aria-label=Off disabled>
		<input aria-label=Token oninput="value = value.toUpperCase()">
		<input aria-label=Stuck type=range oninput="value = 1">
		<input aria-label=Locked type=checkbox onclick="return false"> <button disabled>Send</button>
		<div role=slider aria-label=Own tabindex=0 aria-valuenow=4
			onkeydown="ariaValueNow = +ariaValueNow + (event.key == 'ArrowUp' ? 2 : -2)">o</div>`)
	s.failsToType(`textbox "Short"`, "abcdef", "does not hold what was asked for", `= "abc"`)
	s.failsToType(`textbox "Fixed"`, "a", "is read-only")
	s.failsToType(`textbox "Off"`, "a", "is disabled")
	testkit.Omits(t, s.failsToType(`textbox "Token"`, "hunter2", "[REDACTED]"), "HUNTER2")
	s.failsToType(`slider "Stuck"`, "7", `= "1"`)
	s.Fails("app_interact", args{"action": "click", "ref": s.ref(`checkbox "Locked"`)}, "has not changed")
	s.Fails("app_interact", args{"action": "click", "ref": s.ref(`button "Send"`)}, "is disabled")
	s.fill(`slider "Own"`, "10")
	s.ref(`slider "Own" = "10"`)
	s.failsToType(`slider "Own"`, "7", "does not hold what was asked for")
}

func TestChromiumSeesRealKeys(t *testing.T) {
	s := visit(t)
	s.show(`<textarea aria-label=Find onkeyup="found.textContent = value"></textarea><pre id=found></pre><script>
		seen = [];
		for (const type of ["keydown", "keypress", "keyup"])
			addEventListener(type, (e) => seen.push([type, e.key, e.code, e.shiftKey, e.isTrusted].join()));
		</script>`)
	s.fill(`textbox "Find"`, "A\né")
	testkit.Equal(t, s.eval("found.textContent").Str, "A\né")
	testkit.Equal(t, s.eval(`seen.join(" ")`).Str,
		"keydown,A,KeyA,true,true keypress,A,KeyA,true,true keyup,A,KeyA,true,true "+
			"keydown,é,,false,true keypress,é,,false,true keyup,é,,false,true")
	s.fill(`textbox "Find"`, "")
	testkit.Equal(t, s.eval("found.textContent").Str, "")
}

func TestChromiumSaysWhatAClickHasOpened(t *testing.T) {
	t.Setenv("HOME", t.TempDir()) // The browser downloads into a folder there.
	s := visit(t)
	s.show(`<a href="/page?other" target=_blank>Tab</a> <a href=/report.csv>Report</a>
		<a href="data:,x" download=made.txt>Made</a> <input type=file aria-label=Photo> <button>Plain</button>
		<a href="` + s.addressOf("") + `#` + strings.Repeat("A", 26) + `" target=_blank>Ours</a>`)
	testkit.Equal(t, s.click(`button "Plain"`), "Done in window 1.")
	testkit.Contains(t, s.click(`link "Report"`), `A download of "report.csv" has begun`)
	testkit.Contains(t, s.click(`link "Made"`), `A download of "made.txt" has begun`)
	testkit.Contains(t, s.OK("app_interact", args{"action": "navigate", "url": s.url + "/report.csv"}), "A download of")
	testkit.Contains(t, s.click(`file "Photo"`), "A file chooser has opened")
	testkit.Contains(t, s.click(`link "Tab"`), "Window 2 has opened at "+s.url+"/page?other")
	refused := s.click(`link "Ours"`)
	testkit.Contains(t, refused, "Window 3 has opened, and is off limits")
	testkit.Omits(t, refused, "AAAA")
}

func TestChromiumGetsFilesOnlyFromTheAllowedFolders(t *testing.T) {
	s := visit(t)
	s.show(`<label>Photo <input type=file multiple onchange="took(this)" style="display: none"></label>
		<button onclick="pick()">Attach</button> <button>Plain</button> <script>
		got = "";
		function took(input) {
			got = Promise.all([...input.files].map(async (f) => [f.name, f.type, await f.bytes()].join(" ")));
			input.value = "";
		}
		function pick() {
			const input = Object.assign(document.createElement("input"), {type: "file", onchange: () => took(input)});
			input.click();
		}</script>`)
	upload := func(ref string, paths ...string) args { return args{"action": "upload", "ref": ref, "paths": paths} }
	s.Write("a.png", "\x00\xff")
	s.Write("empty", "")
	photo := s.ref(`text "Photo"`)
	s.OK("app_interact", upload(photo, "a.png", "empty"))
	testkit.Equal(t, s.eval("await got").Raw, `["a.png image/png 0,255","empty  "]`)
	s.OK("app_interact", upload(s.ref(`button "Attach"`), "empty"))
	testkit.Equal(t, s.eval("await got").Raw, `["empty  "]`)

	s.Fails("app_interact", upload("", "a.png"), "no file chooser is open")
	s.click(`button "Attach"`)
	s.Fails("app_interact", upload("", "a.png", "empty"), "takes only one file")
	s.OK("app_interact", upload("", "a.png"))
	s.Fails("app_interact", upload(s.ref(`button "Plain"`), "a.png"), "no file chooser")

	secret := s.Write(filepath.Join(s.Outside, "secret.txt"), "private")
	s.Link("link.txt", secret)
	testkit.Check(t, os.Truncate(s.Write("large", ""), 26<<20))
	for path, reason := range map[string]string{
		secret: "outside", "link.txt": "outside", s.Write(".env", "A=1"): "DENIED_PATHS", "absent": "does not exist",
		"large": "limit of 25 MB", ".": "",
	} {
		s.Fails("app_interact", upload(photo, "empty", path), reason)
	}
	testkit.Equal(t, s.eval("await got").Raw, `["a.png image/png 0,255"]`)
}

func TestChromiumDragsAndScrolls(t *testing.T) {
	s := visit(t)
	s.show(`<p draggable=true ondragstart="event.dataTransfer.setData('text/plain', 'card')">Card</p> <p>Wall</p>
		<p onpointerdown="held = true">Knob</p>
		<p onpointerup="if (held) textContent = 'Turned'" ondblclick="textContent = 'Twice'">Dial</p>
		<div style="height: 100px; overflow: auto"><p style="height: 400px; margin: 0">Inner</p></div>
		<p style="margin-top: 2000px" ondragover="return false"
			ondrop="textContent = 'Got ' + event.dataTransfer.getData('text/plain')">Tray</p>`)
	drag := func(from, to string) args { return args{"action": "drag", "ref": s.ref(from), "to": s.ref(to)} }
	s.Fails("app_interact", drag(`"Card" draggable`, `"Wall"`), "did not accept the drop")
	s.OK("app_interact", drag(`"Card"`, `"Tray"`))
	s.ref(`"Got card"`)
	s.OK("app_interact", drag(`"Knob"`, `"Dial"`))
	s.OK("app_interact", args{"action": "double_click", "ref": s.ref(`"Turned"`)})
	s.ref(`"Twice"`)

	inner := args{"action": "scroll", "ref": s.ref(`"Inner"`), "deltaY": 120}
	testkit.Contains(t, s.OK("app_interact", inner), "Scrolled to 120 of 300 down")
	s.OK("app_interact", args{"action": "scroll", "ref": s.ref(`"Got card"`)})
	testkit.Equal(t, s.eval("scrollY > 1500").Bool(), true)
	testkit.Contains(t, s.OK("app_interact", args{"action": "scroll", "deltaY": -9000}), "Scrolled to 0 of")
	testkit.Contains(t, s.OK("app_interact", args{"action": "scroll", "deltaX": 50}), "Nothing around the mouse")
	s.Fails("app_interact", args{"action": "scroll"}, "needs ref, deltaX or deltaY")
}

func TestChromiumReachesWhatIsAwkwardToClick(t *testing.T) {
	s := visit(t)
	page := `<header style="position: fixed; top: 0; width: 100%; height: 80px; background: #fff"></header>
		<div id=tall>` + strings.Repeat("<br>", 200) + `Far down</div>
		<x-a id=host><template shadowrootmode=open><b><slot></slot></b></template>Slotted</x-a>
		<div style="height: 40px; overflow: auto"><p style="height: 300px"></p>
			<button onclick="note('box')">Boxed</button></div>
		<label><input type=checkbox style="position: absolute; left: -999px" onchange="note('aside')">Aside</label>
		<span style="position: relative"><input type=checkbox aria-label=Under onchange="note('under')">
			<i style="position: absolute; inset: 0" onclick="previousElementSibling.click()"></i></span>
		<input aria-label=Loud oninput="alert(1)">
		<script>clicked = []; note = (name) => clicked.push(name);
		tall.onclick = () => note("text"); host.onclick = () => note("slot")</script>`
	for range 3 { // A careless look at the listeners crashes the renderer only after a navigation.
		s.show(page)
		for _, line := range []string{`"Far down"`, `"Slotted"`, `"Boxed"`, `checkbox "Aside"`, `checkbox "Under"`} {
			s.eval("scrollTo(0, 0)")
			s.click(line)
		}
		testkit.Equal(t, s.eval("clicked.join()").Str, "text,slot,box,aside,under")
	}
	typed := s.OK("app_interact", args{"action": "type", "ref": s.ref(`textbox "Loud"`), "text": "a"})
	testkit.Contains(t, typed, "The value could not be read back", "dialog is open")
}
