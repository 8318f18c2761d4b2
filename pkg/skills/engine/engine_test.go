package engine

import (
	"os"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine/wire"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// converseWith returns the outcome of a run whose child writes this output and ends.
func converseWith(t *testing.T, output string) (Outcome, error) {
	t.Helper()
	w := testkit.NewWorld(t)
	fromChild, err := os.Open(w.Write("output", output))
	testkit.Check(t, err)
	defer fromChild.Close()
	toChild, err := os.Create(w.Path("input"))
	testkit.Check(t, err)
	defer toChild.Close()
	e := &Engine{bundles: map[string]string{}}
	return e.converse(t.Context(), "hash", wire.Job{}, &sandbox.Process{Input: toChild, Output: fromChild}, nil)
}

func TestAWarningFromTheChildIsNoCrash(t *testing.T) {
	outcome, err := converseWith(t, "warning: something\n"+`{"Done": true, "Result": "1"}`+"\n")
	testkit.Check(t, err)
	testkit.Equal(t, outcome.Result, "1")
}

func TestOutputThatBreaksOffIsACrash(t *testing.T) {
	_, err := converseWith(t, "fatal error: stack overflow\n\ngoroutine 1 [running]:\n")
	testkit.Equal(t, err, errCrashed)
}
