package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestTheSweepRemovesOnlyWhatIsAbandonedOldOrTooLarge(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := testkit.NewWorld(t)
	setAge := func(path string, age time.Duration) {
		then := time.Now().Add(-age)
		testkit.Check(t, os.Chtimes(w.Path(path), then, then))
	}
	for name, age := range map[string]time.Duration{"tmp-dead": time.Hour, "tmp-held": time.Hour, "tmp-new": 0} {
		w.Write(name+"/file", "x")
		setAge(w.Write(name+".lock", ""), age)
	}
	held := flock.New(w.Path("tmp-held.lock"))
	testkit.Check(t, held.Lock())
	defer held.Close()
	for name, days := range map[string]time.Duration{"cache-latest": 1, "cache-earlier": 2, "cache-old": 31} {
		w.Write(name+"/file", "six by")
		setAge(name, days*statefile.Day)
	}
	testkit.Check(t, os.Chmod(w.Path("tmp-dead"), 0o500))

	sweep(w.Dir, 10)
	for _, gone := range []string{"tmp-dead", "tmp-dead.lock", "cache-old", "cache-earlier"} {
		w.Lacks(gone)
	}
	w.Holds("tmp-held/file", "x")
	w.Holds("tmp-new/file", "x")
	w.Holds("cache-latest/file", "six by")
}

func TestTheLargerFolderOverflows(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	for _, c := range []struct {
		inTemp, inCache int
		folder, cause   string
	}{
		{inTemp: 500, inCache: 500},
		{inTemp: 900, inCache: 200, folder: "temp", cause: "(MAX_SCRATCH), so $TMPDIR was emptied"},
		{inTemp: 200, inCache: 900, folder: "cache", cause: "(MAX_SCRATCH), so the cache was emptied"},
	} {
		w := testkit.NewWorld(t)
		s := &scratch{
			policy:   policy.New(policy.Settings{Home: w.State(), MaxScratch: 1000}),
			temp:     filepath.Dir(w.Write("temp/file", strings.Repeat("x", c.inTemp))),
			cache:    filepath.Dir(w.Write("cache/file", strings.Repeat("x", c.inCache))),
			estimate: 2000,
		}
		folder, cause := s.overflow()
		testkit.Equal(t, strings.TrimPrefix(folder, w.Dir+"/"), c.folder)
		testkit.Contains(t, cause, c.cause)
	}
}
