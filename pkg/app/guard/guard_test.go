package guard

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestAddresses(t *testing.T) {
	w := testkit.NewWorld(t)
	p := policy.New(policy.Settings{Home: w.State(), AllowedPaths: []string{w.Dir}})
	browser := Guard{Policy: p, Target: Target{Browser: &url.URL{Host: "127.0.0.1:9222"}}}
	app := Guard{Policy: p, AppPath: w.Outside}
	file := func(folder string) string {
		return "file:///" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(folder, "page.html")), "/")
	}
	type verdicts struct{ open, readInApp, frame bool }
	all := verdicts{open: true, readInApp: true, frame: true}
	for address, want := range map[string]verdicts{
		"https://example.invalid/100%":                    all,
		"https://notclaude.ai.invalid":                    all,
		file(w.Dir) + "?a=1#b":                            all,
		file(w.Outside):                                   {readInApp: true},
		file(w.Home):                                      {},
		"https://CLAUDE.ai./new":                          {},
		"https://a.claudeusercontent.com":                 {},
		"http://127.0.0.1:80/#" + strings.Repeat("A", 26): {},
		"http://localhost:9222/json":                      {readInApp: true},
		"notes://main":                                    {readInApp: true, frame: true},
		"chrome://settings":                               {frame: true},
	} {
		got := verdicts{
			open:      browser.CheckOpen(address) == nil,
			readInApp: app.CheckRead(address) == nil,
			frame:     browser.Admits(address, false),
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", address, got, want)
		}
	}
}

func TestDebuggerAddresses(t *testing.T) {
	for typed, want := range map[string]string{
		"9222":                  "http://127.0.0.1:9222",
		"localhost:9229":        "http://localhost:9229",
		"ws://127.0.0.1:9229/x": "ws://127.0.0.1:9229/x",
	} {
		got, err := parseLoopback(typed)
		testkit.Check(t, err)
		testkit.Equal(t, got.String(), want)
	}
	for _, typed := range []string{"localhost", "https://localhost:1", "browser.invalid:9222"} {
		_, err := parseLoopback(typed)
		testkit.Fails(t, err, "loopback")
	}
}
