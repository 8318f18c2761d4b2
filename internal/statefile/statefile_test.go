package statefile

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestReplaceWritesThroughALink(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := testkit.NewWorld(t)
	w.Write("existing", "old")
	for _, target := range []string{"existing", "relative", w.Path("absolute")} {
		link := w.Path("to-" + filepath.Base(target))
		testkit.Check(t, os.Symlink(target, link))
		testkit.Check(t, Replace(link, []byte("new")))
		w.Holds(target, "new")
	}
}

func TestPruneRemovesOnlyOldMatches(t *testing.T) {
	w := testkit.NewWorld(t)
	old := time.Now().Add(-2 * Day)
	for _, name := range []string{"logs/old.log", "logs/old.txt"} {
		testkit.Check(t, os.Chtimes(w.Write(name, "12"), old, old))
	}
	w.Write("logs/new.log", "123")
	Prune(w.Path("logs"), "*.log", Day)
	w.Lacks("logs/old.log")
	testkit.Equal(t, Size(w.Path("logs")), 5)
}

func TestWorkIsDueAnHourAfterItsStamp(t *testing.T) {
	stamp := filepath.Join(t.TempDir(), "stamp")
	testkit.Equal(t, IsDue(stamp), true)
	testkit.Check(t, Stamp(stamp))
	testkit.Equal(t, IsDue(stamp), false)
	for _, shift := range []time.Duration{-2 * time.Hour, 2 * time.Hour} { // The clock may have been set back.
		testkit.Check(t, os.Chtimes(stamp, time.Time{}, time.Now().Add(shift)))
		testkit.Equal(t, IsDue(stamp), true)
	}
}

func TestAHeldErrorSaysWhatToDo(t *testing.T) {
	for want, holder := range map[string]Holder{
		"another program has kept x locked": {},
		"shell (pid 7) has kept x locked":   {PID: 7, Program: "shell"},
		"resume it with `kill -CONT 7`":     {PID: 7, Program: "shell", Suspended: true},
	} {
		testkit.Fails(t, &HeldError{Path: "x", Holder: holder}, want)
	}
}
