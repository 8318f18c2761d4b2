package audit

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestTheChainGoesOnOnceSyncsWorkAgain(t *testing.T) {
	c := newChain(t, 0)
	var isFailing atomic.Bool
	c.log.syncFile = func(file *os.File) error {
		if isFailing.Load() {
			return errors.New("bad disk")
		}
		return file.Sync()
	}
	isFailing.Store(true)
	c.append(2)
	testkit.Fails(t, c.log.Sync(), "bad disk")
	_, err := c.log.Append(KindStart, "write_file", map[string]int{"n": 1})
	testkit.Fails(t, err, "bad disk")
	_, err = c.log.Append(KindJob, "shell", map[string]int{"n": 2})
	testkit.Fails(t, err, "bad disk")

	isFailing.Store(false)
	c.append(1)
	report := c.verify()
	testkit.Equal(t, report.Status, Pass)
	notes := strings.Join(report.Notes, "\n")
	testkit.Contains(t, notes, "reached the disk late", "1 entries before entry 3", "bad disk")
	entries, _, err := Latest(c.log.dir, 10, func(Entry) bool { return true })
	testkit.Check(t, err)
	var kinds []string
	for _, entry := range entries {
		kinds = append(kinds, entry.Kind)
	}
	testkit.Equal(t, kinds, []string{KindCall, KindCall, kindRepair, KindJob, KindCall})
}

func TestTheBacklogIsBoundedAndHoldsNoApproval(t *testing.T) {
	c := newChain(t, 0)
	obstacle := c.Write(c.log.dir, "a file in the folder's place")
	for _, kind := range []string{KindApproval, KindEvidence, KindEnd, KindEnd} {
		_, err := c.log.Append(kind, "", map[string]string{"text": strings.Repeat("x", maxBacklog*2/3)})
		testkit.Fails(t, err, "cannot be written")
	}
	testkit.Check(t, os.Remove(obstacle))
	testkit.Check(t, c.log.Sync())
	report := c.verify()
	testkit.Equal(t, report.Entries, 2)
	testkit.Contains(t, strings.Join(report.Notes, "\n"), "3 entries before entry 1 could not be written")
}

func TestAnInterruptedArchivingCanBeRunAgain(t *testing.T) {
	c := newChain(t, 0)
	c.log.fileSize = 1
	c.append(4)
	second := c.Read(fileName(c.log.dir, 2))
	third := c.Read(fileName(c.log.dir, 3))
	_, err := c.log.Archive(t.Context(), c.Outside, 1)
	testkit.Check(t, err)
	// This is how it stands after a crash that followed the first removal.
	c.Write(fileName(c.log.dir, 2), second)
	c.Write(fileName(c.log.dir, 3), third)
	testkit.Equal(t, c.verify().Status, Pass)

	_, err = c.log.Archive(t.Context(), c.Outside, 1)
	testkit.Check(t, err)
	testkit.Equal(t, c.verify().Status, Pass)
	testkit.Equal(t, VerifyCopy(t.Context(), c.Outside).Entries, 4)
}

func TestRaceOfWritersWithTheChainGoing(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin") // Windows moves no folder in which a file is open.
	c := newChain(t, 1)
	logs := []*Log{c.log, Open(c.State()), Open(c.State())}
	for range testkit.Rounds(100, 3000) {
		var all sync.WaitGroup
		for _, log := range logs {
			all.Go(func() {
				for range 5 {
					if _, err := log.Append(KindCall, "read_file", nil); err != nil {
						t.Error(err)
					}
				}
			})
		}
		moved := filepath.Join(c.Home, "moved")
		testkit.Check(t, os.Rename(c.log.dir, moved))
		all.Wait()
		c.append(1)
		testkit.Equal(t, c.verify().Problem, "")
		testkit.Check(t, os.RemoveAll(moved))
	}
	for _, log := range logs {
		testkit.Check(t, log.Sync())
	}
}
