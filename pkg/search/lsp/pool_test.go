package lsp

import (
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Serve()
	m.Run()
}

func TestAServerIsFencedAndStopsWhenIdle(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := testkit.NewWorld(t)
	w.Enter()
	// It tries to write and to leave, answers the handshake, and then waits.
	const script = `touch made; cat ../project-next-door/notes >&2; head -c 1 > /dev/null
printf 'Content-Length: 20\r\n\r\n{"id":1,"result":{}}'; sleep 900`
	w.Write(w.Outside+"/notes", "classified")
	server := LanguageServer{Command: []string{"sh", "-c", script}, Extensions: []string{".x"}}
	settings := policy.Settings{Home: w.State(), AllowedPaths: []string{w.Dir}, Sandbox: "auto"}
	serversSetting.Set(&settings, []LanguageServer{server})
	p := policy.New(settings)
	pool := NewPool(p, audit.Open(p.Home))
	defer pool.Close()
	pool.idleTimeout = 500 * time.Millisecond
	var session *Session
	testkit.Check(t, pool.Use(t.Context(), policy.Place{Path: w.Write("a.x", ""), Root: w.Dir}, func(s *Session) error {
		session = s
		return nil
	}))
	select {
	case <-session.ended:
	case <-time.After(time.Minute):
		t.Fatal("it still runs")
	}
	w.Lacks("made")
	testkit.Contains(t, session.stderrTail(), "notes")
	testkit.Omits(t, session.stderrTail(), "classified")
}
