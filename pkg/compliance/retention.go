package compliance

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// The limits on the state folder's compliance/. The output of a read-only repository is there, and may be the person's
// only copy of their evidence. So a packet is never dropped, and a full folder refuses more.
const (
	// keptScans is twice the longest period that a SOC 2 report covers.
	keptScans = 2 * 366 * statefile.Day
	// keptJournals is far beyond the day for which a journal counts.
	keptJournals = 30 * statefile.Day
	maxStateGB   = 5

	trackersName = "trackers"
)

// stateFolder returns the folder under DRAWBRIDGE_HOME that holds the state of all repositories and trackers.
func (s *Service) stateFolder() string { return filepath.Join(s.policy.Home, "compliance") }

// prune removes the runs, journals and locks that are past their limits, for all repositories. It does so at most once
// an hour.
func (s *Service) prune() {
	stamp := filepath.Join(s.stateFolder(), "pruned")
	if !statefile.IsDue(stamp) || statefile.Stamp(stamp) != nil {
		return
	}
	entries, _ := os.ReadDir(s.stateFolder())
	for _, entry := range entries {
		folder := filepath.Join(s.stateFolder(), entry.Name())
		if entry.Name() == trackersName {
			statefile.Prune(folder, "*.json", keptJournals)
			removeOldLocks(folder, "*.lock", keptJournals)
		} else if entry.IsDir() {
			pruneRepository(folder)
		}
	}
}

// pruneRepository removes old runs that have no packet or export, and old plan locks, from one repository's state
// folder. It touches nothing in the repository itself.
func pruneRepository(state string) {
	output := filepath.Join(state, "output")
	droppedAny := false
	for _, marker := range statefile.Older(filepath.Join(state, "runs"), "*", keptScans) {
		id := filepath.Base(marker)
		run := filepath.Join(output, runFolder(id))
		if exists(filepath.Join(run, packetName)) || exists(filepath.Join(output, "exports", id)) {
			continue
		}
		// The marker goes last, so that a run which could not be removed is tried again.
		if os.RemoveAll(run) == nil && statefile.RemoveLock(marker) {
			droppedAny = true
		}
	}
	removeOldLocks(filepath.Join(state, "plans"), "*", keptScans)
	if droppedAny {
		for _, folder := range []string{"output/runs", "output", "runs", "plans", "."} {
			_ = os.Remove(filepath.Join(state, folder)) // It stays unless it is empty.
		}
	}
}

// removeOldLocks removes the matching lock files that are older than age, unless they are held.
func removeOldLocks(folder, pattern string, age time.Duration) {
	for _, lock := range statefile.Older(folder, pattern, age) {
		statefile.RemoveLock(lock)
	}
}

// exists reports whether a path is there, or may be: an error other than its absence counts as yes.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// checkRoom fails while the state folder is over its limit. Once the folder is found to be within the limit, it is not
// measured again for an hour.
func (s *Service) checkRoom() error {
	stamp := filepath.Join(s.stateFolder(), "measured")
	if !statefile.IsDue(stamp) {
		return nil
	}
	if statefile.Size(s.stateFolder()) > maxStateGB*1e9 {
		return fmt.Errorf("nothing was saved, because %s holds over %d GB of earlier results, which are kept as "+
			"evidence; the person can move old runs and exports from the output folders there to another place",
			s.stateFolder(), maxStateGB)
	}
	_ = statefile.Stamp(stamp) // Without it, the folder is measured again.
	return nil
}
