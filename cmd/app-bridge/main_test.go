package main

import (
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestMain(m *testing.M) { bridgetest.Main(m, main) }

type args = bridgetest.Args

var (
	testApp  = testkit.InRepo("cmd/app-bridge/testdata/app.js")
	notesApp = testkit.InRepo("examples/notes-app/main.js")
)

type session struct{ *bridgetest.Bridge }

func start(w *testkit.World, env ...string) session { return session{bridgetest.Start(w, env...)} }

// ways are Node's flags for each way in.
var ways = map[string][]string{"socket": nil, "inspect": {"--inspect=127.0.0.1:0"}}

// eachWay runs a test over the socket and over the debugger.
func eachWay(t *testing.T, test func(*testing.T)) {
	t.Helper()
	for way := range ways {
		t.Run(way, test)
	}
}

// attach starts an app and a bridge for it, in the way that the test is named after. Both get the environment.
func attach(t *testing.T, script string, env ...string) (session, *testkit.App) {
	t.Helper()
	w := testkit.NewWorld(t)
	app := w.StartApp(append(ways[path.Base(t.Name())], script), env...)
	return start(w, append(env, "DRAWBRIDGE_INSPECT="+app.Inspector)...), app
}

func (s session) json(tool string, with args) gjson.Result {
	s.T.Helper()
	return gjson.Parse(s.OK(tool, with))
}

func (s session) invoke(channel string, with ...any) gjson.Result {
	s.T.Helper()
	return s.json("app_invoke_ipc", args{"channel": channel, "args": with}).Get("result")
}

func (s session) eval(expression string) gjson.Result {
	s.T.Helper()
	return s.json("app_eval_renderer", args{"expression": expression}).Get("result")
}

// oracles gives the names of the listed tools that are the app's own.
func (s session) oracles() string {
	s.T.Helper()
	tools, err := s.Tools(s.T.Context())
	testkit.Check(s.T, err)
	var names []string
	for _, tool := range tools {
		if !strings.HasPrefix(tool.Name, "app_") {
			names = append(names, tool.Name)
		}
	}
	return strings.Join(names, " ")
}

// ref waits for a snapshot with a line that has these words, and gives its reference.
func (s session) ref(words string) (ref string) {
	s.T.Helper()
	line, last := regexp.MustCompile(regexp.QuoteMeta(words)+`.*\[(e\d+)\]`), ""
	defer func() {
		if ref == "" {
			s.T.Log(last)
		}
	}()
	testkit.Eventually(s.T, words, func() bool {
		last = s.Try("app_snapshot", nil).Text()
		return line.MatchString(last)
	})
	return line.FindStringSubmatch(last)[1]
}

func (s session) click(words string) string {
	s.T.Helper()
	return s.OK("app_interact", args{"action": "click", "ref": s.ref(words)})
}

func (s session) fill(words, text string) {
	s.T.Helper()
	s.OK("app_interact", args{"action": "type", "ref": s.ref(words), "text": text})
}

func TestReference(t *testing.T) { bridgetest.New(t).CheckReference("app") }
