package statefile

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAHeldLockIsNeitherTakenNorRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store", "lock")
	held := NewLock(path)
	testkit.Check(t, held.Acquire(t.Context()))
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	testkit.Fails(t, NewLock(path).Acquire(brief), path, "locked")
	testkit.Equal(t, RemoveLock(path), false)
	testkit.Check(t, held.Check())
	held.Release()
	testkit.Equal(t, RemoveLock(path), true)
}

func TestAWaiterFollowsAFolderThatIsMadeAgain(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin") // Windows moves no folder in which a file is open.
	path := filepath.Join(t.TempDir(), "store", "lock")
	held, waiting := NewLock(path), NewLock(path)
	testkit.Check(t, held.Acquire(t.Context()))
	defer held.Release()
	time.AfterFunc(20*time.Millisecond, func() { _ = os.Rename(filepath.Dir(path), filepath.Dir(path)+".old") })
	testkit.Check(t, waiting.Acquire(t.Context()))
	defer waiting.Release()
	testkit.Fails(t, held.Check(), "deleted or replaced")
	testkit.Check(t, waiting.Check())
}

func TestRaceOfHoldersWithTheRemovalOfTheirFile(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin") // Windows refuses to open a file at the moment of its removal.
	path := filepath.Join(t.TempDir(), "lock")
	var holders atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			lock := NewLock(path)
			for range testkit.Rounds(300, 10_000) {
				if err := lock.Acquire(t.Context()); err != nil {
					t.Error(err)
					return
				}
				if now := holders.Add(1); now > 1 {
					t.Errorf("%d hold the lock at once", now)
				}
				time.Sleep(10 * time.Microsecond)
				holders.Add(-1)
				lock.Release()
				RemoveLock(path)
			}
		})
	}
	all.Wait()
}
