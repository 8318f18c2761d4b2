package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// exchange returns the headers and bodies of the listed request whose line has some words.
func (s session) exchange(words string) gjson.Result {
	s.T.Helper()
	var seq int64
	testkit.Eventually(s.T, "the request "+words, func() bool {
		seq = s.json("app_get_events", args{"kind": "request"}).Get(`events.#(text%"*` + words + `*").seq`).Int()
		return seq != 0
	})
	return s.json("app_get_events", args{"request": seq})
}

func TestChromiumListsRequestsAndShowsTheirBodiesMasked(t *testing.T) {
	s := visit(t)
	s.show(`<form method=post action=/moved><input name=user[password] value=hunter2><input name=town value=Oslo>
		<button>Send</button></form>`)
	s.eval(`const post = (name, body, headers) =>
			fetch("/echo?" + name, {method: "POST", body, headers}).then((response) => response.arrayBuffer());
		await post("json", '{"id":12345678901234567890,"user":{"password":"hunter2"}}',
			{Authorization: "Basic hunter2"});
		await post("form", new FormData(document.forms[0]));
		await post("long", JSON.stringify({token: "hunter2", words: "é\n".repeat(1e5)}));
		await post("bytes", new Uint8Array([0, 255, 1]));
		await fetch("/save?password=hunter2")`)

	sent := s.exchange("echo?json")
	testkit.Contains(t, sent.Get("summary").Str, "POST "+s.url+"/echo?json → 200 (Fetch, ")
	testkit.Equal(t, sent.Get("request.headers.authorization").Str, "[REDACTED]")
	for _, side := range []string{"request", "response"} {
		testkit.Equal(t, sent.Get(side+".body").Raw, `{"id":12345678901234567890,"user":{"password":"[REDACTED]"}}`)
		testkit.Equal(t, s.exchange("echo?form").Get(side+".body").Raw, `{"town":"Oslo","user[password]":"[REDACTED]"}`)
		testkit.Contains(t, s.exchange("echo?long").Get(side+".body").Str, `"token":"[REDACTED]"`, "[cut: the body has")
		testkit.Equal(t, s.exchange("echo?bytes").Get(side+".body").Str, "[3 bytes that are not text]")
	}
	failed := s.json("app_get_events", args{"kind": "request", "errorsOnly": true})
	testkit.Equal(t, failed.Get("events.#").Int(), 1)
	testkit.Contains(t, failed.Get("events.0.text").Str, "/save?password=[REDACTED]", "→ 500")
	testkit.Omits(t, s.exchange("/save?password").Get("summary").Str, "hunter2")
	testkit.Equal(t, s.json("app_get_events", nil).Get(`events.#(kind=="request")#`).Raw, "[]")
	later := args{"kind": "request", "after": failed.Get("next").Int()}
	testkit.Equal(t, s.json("app_get_events", later).Get("events.#").Int(), 0)

	s.click(`button "Send"`)
	testkit.Equal(t, s.exchange("moved → 303").Get("request.body").Raw, `{"town":"Oslo","user[password]":"[REDACTED]"}`)
	testkit.Equal(t, s.exchange("page?arrived").Get("response.body").Str, "arrived")
	s.Fails("app_get_events", args{"request": failed.Get("events.0.seq").Int()}, "since it last navigated")
}

func TestChromiumShowsNoRequestThatIsOffLimits(t *testing.T) {
	s := visit(t)
	secret := s.Write(filepath.Join(s.Outside, "secret.js"), "// private words")
	s.Write("own.js", "// our words")
	s.navigate(
		s.Write("page.html", fmt.Sprintf(`<script src="file://%s"></script><script src=own.js></script>`, secret)),
	)
	testkit.Equal(t, s.exchange("own.js").Get("response.body").Str, "// our words")
	testkit.Omits(t, s.OK("app_get_events", args{"kind": "request"}), "secret.js")

	s.show("<p>Soon ours</p>")
	page := s.json("app_get_events", args{"kind": "request"}).Get("events.0.seq").Int()
	s.Try("app_eval_renderer", args{"expression": `document.body.id = "drawbridge-own-page"`})
	s.Fails("app_get_events", args{"kind": "request"}, "off limits")
	s.Fails("app_get_events", args{"request": page}, "off limits")
}

func TestChromiumNamesTheScriptThatStallsAPage(t *testing.T) {
	s := visit(t)
	s.show(`<button id=go>Go</button><script>
		go.onclick = function grind() { for (const end = Date.now() + 400; Date.now() < end; ); }</script>`)
	s.click(`button "Go"`)
	testkit.Eventually(t, "the stall", func() bool {
		stalls := s.json("app_get_diagnostics", nil).Get("windows.0.eventLoopStalls")
		return strings.Contains(stalls.Get("#(ms>=400)#.script").Raw, "BUTTON#go.onclick grind")
	})
}
