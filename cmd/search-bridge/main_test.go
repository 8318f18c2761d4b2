package main

import (
	"os"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func TestMain(m *testing.M) {
	testkit.ServeWithoutSandbox()
	bridgetest.Main(m, main)
}

type args = bridgetest.Args

func newWorld(t *testing.T, files map[string]string) *testkit.World {
	t.Helper()
	t.Parallel()
	w := testkit.NewWorld(t)
	for name, content := range files {
		w.Write(name, content)
	}
	return w
}

func start(t *testing.T, files map[string]string) *bridgetest.Bridge {
	t.Helper()
	return bridgetest.Start(newWorld(t, files))
}

// results gives a reply's lines without its notes.
func results(reply string) (lines []string) {
	for line := range strings.SplitSeq(reply, "\n") {
		if !strings.HasPrefix(line, "[") && !strings.HasPrefix(line, "No matches") {
			lines = append(lines, line)
		}
	}
	return lines
}

func undoLast(w *testkit.World) {
	w.T.Helper()
	settings := policy.Settings{
		Home:         w.State(),
		AllowedPaths: []string{w.Dir},
		MaxFileSize:  1 << 20,
		UndoMaxSize:  1 << 30,
		UndoDays:     30,
	}
	_, _, err := undo.Open(policy.New(settings), audit.Open(w.State())).Undo(w.T.Context(), "")
	testkit.Check(w.T, err)
}

func remove(w *testkit.World, path string) { testkit.Check(w.T, os.RemoveAll(w.Path(path))) }

func TestReference(t *testing.T) { start(t, nil).CheckReference("search") }
