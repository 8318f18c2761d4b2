package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// keptFile returns the one file in the undo store's segments that matches a pattern.
func keptFile(b *bridgetest.Bridge, pattern string) string {
	b.T.Helper()
	found, err := filepath.Glob(filepath.Join(b.State(), "undo", "*", pattern))
	testkit.Check(b.T, err)
	testkit.Equal(b.T, len(found), 1)
	return found[0]
}

func TestADamagedKeptCopyIsNotRestored(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"cut short": func(path string) error { return os.Truncate(path, 3) },
		"altered":   func(path string) error { return os.WriteFile(path, []byte("CONTENT"), 0o644) },
		"gone":      os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			b := bridgetest.New(t)
			b.Write("folder/a.txt", "content")
			b.OK("delete_file", with(at("folder"), "recursive", true))
			testkit.Check(t, damage(keptFile(b, "1-0.removed/a.txt")))
			b.Fails("undo_change", nil, "damaged", "1-0.removed")
			b.Lacks("folder")
		})
	}
}

func TestADamagedCopyOfWhatWasOverwrittenOrUndoneIsNotRestored(t *testing.T) {
	b := bridgetest.New(t)
	b.OK("move_file", with(transfer(b.Write("new.txt", "new"), b.Write("old.txt", "old")), "overwrite", true))
	testkit.Check(t, os.Truncate(keptFile(b, "1-0.removed"), 1))
	b.Fails("undo_change", nil, "damaged")
	b.Holds("old.txt", "new")

	b.OK("write_file", write(b.Write("large.txt", strings.Repeat("x", 100_000)), "small"))
	testkit.Check(t, os.Truncate(keptFile(b, "2-0.old"), 1))
	b.Fails("undo_change", nil, "damaged")
	b.Holds("large.txt", "small")

	b.OK("write_file", write("made.txt", "content"))
	b.OK("undo_change", nil)
	testkit.Check(t, os.Truncate(keptFile(b, "4-0.removed"), 1))
	b.Fails("undo_change", args{"changeId": "4"}, "damaged")
}

func TestUndoAndRedoInTurnCannotGrowTheStoreWithoutBound(t *testing.T) {
	b := bridgetest.New(t, "UNDO_MAX_SIZE=1MB")
	b.Write("a.txt", strings.Repeat("x", 200_000))
	answer := b.OK("write_file", write("a.txt", strings.Repeat("y", 200_000)))
	for range 20 {
		result := b.Try("undo_change", args{"changeId": changeID.FindStringSubmatch(answer)[1]})
		answer = result.Text()
		if result.IsError {
			break
		}
	}
	testkit.Contains(t, answer, "UNDO_MAX_SIZE")
}

func TestADeletedStateFolderNeverMakesAnOldIDUndoANewChange(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	b := bridgetest.New(t)
	first := changeID.FindStringSubmatch(b.OK("write_file", write("first.txt", "first")))[1]
	testkit.Check(t, os.RemoveAll(b.State()))
	b.OK("write_file", write("second.txt", "second"))
	b.Fails("undo_change", args{"changeId": first}, "the undo store was deleted")
	b.Holds("second.txt", "second")
	b.OK("undo_change", nil)
	b.Lacks("second.txt")
}
