package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// These tests act as another program at an exact point of a change, where those of the bridge depend on chance.

// atPoints runs each action the first time that its point is reached, and fails the test if one never is.
func atPoints(t *testing.T, s *Store, actions map[string]func()) {
	t.Helper()
	s.reached = func(point string) {
		if action := actions[point]; action != nil {
			delete(actions, point)
			action()
		}
	}
	t.Cleanup(func() {
		for point := range actions {
			t.Errorf("the change never reached %q", point)
		}
	})
}

func replacing(path, old, replacement string) func(*Tx) error {
	return func(tx *Tx) error {
		file, err := tx.Open(path)
		if err != nil {
			return err
		}
		return tx.Rewrite(file, []byte(strings.Replace(string(file.Data), old, replacement, 1)))
	}
}

func appendTo(w *testkit.World, path, line string) {
	w.T.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	testkit.Check(w.T, err)
	_, err = file.WriteString(line)
	testkit.Check(w.T, errors.Join(err, file.Close()))
}

func TestWhatIsSavedAroundTheExchangeIsKept(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	savers := map[string]func(w *testkit.World, path, content string){
		"by rename": func(w *testkit.World, path, content string) {
			testkit.Check(w.T, os.Rename(w.Write("draft", content), path))
		},
		"in place": func(w *testkit.World, path, content string) { w.Write(path, content) },
	}
	points := []string{"about to exchange", "exchanged", "swapped back"}
	for name, save := range savers {
		for saves := 1; saves <= len(points); saves++ {
			t.Run(fmt.Sprint(name, saves), func(t *testing.T) {
				w, s := newStore(t)
				path, actions := w.Write("a", "old 0"), map[string]func(){}
				for i, point := range points[:saves] {
					actions[point] = func() { save(w, path, fmt.Sprint("old ", i+1)) }
				}
				atPoints(t, s, actions)
				testkit.Check(t, do(s, replacing(path, "old", "new")))
				w.Holds(path, fmt.Sprint("new ", saves))
				testkit.Equal(t, len(w.Snapshot(".")), 2)
			})
		}
	}
}

func TestLinesAppendedOnBothSidesOfTheExchangeAreKept(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w, s := newStore(t)
	path := w.Write("a", "old\n")
	atPoints(t, s, map[string]func(){
		"about to exchange": func() { appendTo(w, path, "1\n") },
		"exchanged":         func() { appendTo(w, path, "2\n") },
	})
	testkit.Check(t, do(s, replacing(path, "old", "new")))
	w.Holds(path, "new\n1\n2\n")
}

func TestASaveThatPutsTheSizeAndTimeBackIsSeen(t *testing.T) {
	w, s := newStore(t)
	path := w.Write("a", "old 0")
	info, err := os.Stat(path)
	testkit.Check(t, err)
	atPoints(t, s, map[string]func(){"staged": func() {
		testkit.Check(t, os.Chtimes(w.Write(path, "old 1"), info.ModTime(), info.ModTime()))
	}})
	testkit.Check(t, do(s, replacing(path, "old", "new")))
	w.Holds(path, "new 1")
}

func TestALineAppendedDuringAWriteInPlaceIsKept(t *testing.T) {
	for _, replacement := range []string{"o", "new", "much longer"} {
		for _, point := range []string{"about to write in place", "written in place"} {
			w, s := newStore(t)
			path := w.Write("a", "old\n")
			log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
			testkit.Check(t, err)
			info, err := nofollow.Stat(path)
			testkit.Check(t, err)
			s.noExchange.Store(info.Device, true) // macOS does not see the open log.
			atPoints(t, s, map[string]func(){point: func() { fmt.Fprintln(log, "late") }})
			testkit.Check(t, errors.Join(do(s, replacing(path, "old", replacement)), log.Close()))
			w.Holds(path, replacement+"\nlate\n")
		}
	}
}

func TestAnEditThatCannotBeTakenBackIsNotMadeTwice(t *testing.T) {
	w, s := newStore(t)
	a, b := w.Write("a", "x\n"), w.Write("b", "x\n")
	atPoints(t, s, map[string]func(){"applied": func() {
		appendTo(w, a, "1\n")
		appendTo(w, b, "1\n")
	}})
	testkit.Fails(t, do(s, replacing(a, "x", "xx"), replacing(b, "x", "xx")), "that edit stays")
	w.Holds(a, "xx\n1\n")
	w.Holds(b, "x\n1\n")
}

// crash stands for a kill, which the test survives.
func crash(change func()) {
	defer func() { _ = recover() }()
	change()
}

// keptBeside returns the one thing that was given a visible name beside path.
func keptBeside(t *testing.T, path string) string {
	t.Helper()
	found, err := filepath.Glob(path + ".kept-*")
	testkit.Check(t, err)
	testkit.Equal(t, len(found), 1)
	return found[0]
}

func TestRecoveryKeepsASaveThatTheExchangeDisplaced(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w, s := newStore(t)
	path := w.Write("a", "old")
	atPoints(t, s, map[string]func(){
		"about to exchange": func() { w.Write(path, "saved") },
		"exchanged":         func() { panic("killed") },
	})
	crash(func() { _ = do(s, rewriting(path, "new content")) })
	testkit.Check(t, errors.Join(s.Recover(t.Context()), s.audit.Sync()))
	w.Holds(keptBeside(t, path), "saved")
}

// newMove lays out a folder on another drive, and returns a function that moves it to "tree".
func newMove(t *testing.T) (w *testkit.World, s *Store, source string, move func() error) {
	t.Helper()
	w, far := testkit.NewWorld(t), testkit.OtherDrive(t)
	s, source = openStore(w.State(), w.Dir, far), far+"/tree"
	w.Write(source+"/a", "old")
	w.Write(source+"/b", "old")
	return w, s, source, func() error { return do(s, func(tx *Tx) error { return tx.Move(source, w.Path("tree")) }) }
}

func TestAMoveIsRefusedIfTheOriginalChangesDuringTheCopy(t *testing.T) {
	for _, name := range []string{"a", "new", "deep/new"} {
		w, s, source, move := newMove(t)
		atPoints(t, s, map[string]func(){"copied across": func() { w.Write(source+"/"+name, "NEW") }})
		testkit.Fails(t, move(), source, "another program changed", "nothing was changed")
		w.Holds(source+"/"+name, "NEW")
		testkit.Equal(t, len(w.Snapshot(".")), 1)
	}
}

func TestWhatIsSavedAfterTheCheckStaysWhereItWasSaved(t *testing.T) {
	w, s, source, move := newMove(t)
	working, err := os.OpenRoot(source)
	testkit.Check(t, err)
	defer working.Close()
	atPoints(t, s, map[string]func(){"arrived": func() {
		testkit.Check(t, working.WriteFile("a", []byte("NEW"), 0o644))
	}})
	testkit.Check(t, move())
	w.Holds(source+"/a", "NEW")
	w.Lacks(source + "/b")
	w.Holds("tree/b", "old")
}

func TestRecoveryOfAMoveErasesOnlyWhatWasCopied(t *testing.T) {
	w, s, source, move := newMove(t)
	working, err := os.OpenRoot(source)
	testkit.Check(t, err)
	defer working.Close()
	atPoints(t, s, map[string]func(){"arrived": func() { panic("killed") }})
	crash(func() { _ = move() })
	testkit.Check(t, working.WriteFile("a", []byte("NEW"), 0o644))
	testkit.Check(t, working.Rename("b", ".drawbridge-erasing-1"))
	testkit.Check(t, errors.Join(s.Recover(t.Context()), s.audit.Sync()))
	kept := keptBeside(t, source)
	w.Holds(kept+"/a", "NEW")
	testkit.Equal(t, len(w.Snapshot(kept)), 2)
}

func TestACancelStopsAMoveBetweenDrives(t *testing.T) {
	w, s, source, _ := newMove(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	atPoints(t, s, map[string]func(){"copied across": func() {
		cancel()
		time.Sleep(200 * time.Millisecond) // Another goroutine passes the cancel on.
	}})
	_, err := s.Do(ctx, "test", func(tx *Tx) error { return tx.Move(source, w.Path("tree")) })
	testkit.Fails(t, err, "canceled", "nothing was changed")
	w.Holds(source+"/a", "old")
	w.Lacks("tree")
}

func TestAChangeIsRefusedIfTheStoreIsDeletedUnderIt(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	for _, point := range []string{"recorded", "staged"} {
		w, s := newStore(t)
		path := w.Write("a", "old")
		remove := func(tx *Tx) error { return tx.Remove(path) }
		for _, plan := range []func(*Tx) error{rewriting(path, "new"), remove} {
			atPoints(t, s, map[string]func(){point: func() { testkit.Check(t, os.RemoveAll(w.State())) }})
			testkit.Fails(t, do(s, plan), "the undo store was deleted", "nothing was changed")
			w.Holds(path, "old")
		}
	}
}

func TestARedoOfAVersion1UndoChecksTheKeptCopy(t *testing.T) {
	w, s := newStore(t)
	testkit.Check(t, do(s, func(tx *Tx) error { return tx.Create(w.Path("a"), []byte("content")) }))
	_, _, err := s.Undo(t.Context(), "")
	testkit.Check(t, err)
	segment := segmentAt(s.dir, 1)
	w.Write(segment.journal(), regexp.MustCompile(`,"arrivals":\[.*]`).ReplaceAllString(w.Read(segment.journal()), ""))
	w.Write(filepath.Join(segment.path, "2-0.removed"), "cont")
	_, _, err = s.Undo(t.Context(), "2")
	testkit.Fails(t, err, "damaged")
}

func TestWhatKilledCopiesLeftIsErasedByTheNextCopy(t *testing.T) {
	w, s := newStore(t)
	w.Write(filepath.Join(s.stagingDir(), ".drawbridge-left.path"), w.Write(".drawbridge-left", "half a copy"))
	longAgo := time.Now().Add(-time.Hour)
	testkit.Check(t, os.Chtimes(w.Write(filepath.Join(s.stagingDir(), ".drawbridge-lone.lock"), ""), longAgo, longAgo))
	staged, err := s.StageCopy(t.Context(), w.Write("a", "a"), w.Path("b"), nil)
	testkit.Check(t, err)
	testkit.Check(t, staged.Discard())
	w.Lacks(".drawbridge-left")
	testkit.Equal(t, len(w.Snapshot(s.stagingDir())), 1)
}
