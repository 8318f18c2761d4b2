package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func openStore(home string, folders ...string) *Store {
	settings := policy.Settings{
		Home:         home,
		AllowedPaths: folders,
		MaxFileSize:  64 << 20,
		UndoMaxSize:  1 << 30,
		UndoDays:     30,
	}
	return Open(policy.New(settings), audit.Open(home))
}

func newStore(t *testing.T) (*testkit.World, *Store) {
	t.Helper()
	w := testkit.NewWorld(t)
	return w, openStore(w.State(), w.Dir)
}

func rewriting(path, content string) func(*Tx) error {
	return func(tx *Tx) error {
		file, err := tx.Open(path)
		if err != nil {
			return err
		}
		return tx.Rewrite(file, []byte(content))
	}
}

func do(s *Store, plans ...func(*Tx) error) error {
	_, err := s.Do(context.Background(), "test", func(tx *Tx) (err error) {
		for _, plan := range plans {
			err = errors.Join(err, plan(tx))
		}
		return err
	})
	return err
}

func ids(t *testing.T, s *Store) (found []string) {
	t.Helper()
	for e, err := range History(s.policy.Home) {
		testkit.Check(t, err)
		found = append(found, e.ID)
	}
	return found
}

// scenarios are changes to the files of crashWorld. far is a folder on another drive.
var scenarios = map[string]func(s *Store, dir, far string) error{
	"edit of several files": func(s *Store, dir, _ string) error {
		return do(s, rewriting(dir+"/a", "new a"), rewriting(dir+"/linked", "short"), rewriting(dir+"/large", "small"),
			rewriting(dir+"/b", "same, and more"))
	},
	"edit in place": func(s *Store, dir, _ string) error { return do(s, rewriting(dir+"/linked", "short")) },
	"new file in new folders": func(s *Store, dir, _ string) error {
		return do(s, func(tx *Tx) error { return tx.Create(dir+"/x/y/z", []byte("new")) })
	},
	"delete": func(s *Store, dir, _ string) error {
		return do(s, func(tx *Tx) error { return tx.Remove(dir + "/tree") })
	},
	"delete on another drive": func(s *Store, _, far string) error {
		return do(s, func(tx *Tx) error { return tx.Remove(far + "/tree") })
	},
	"move over a twin": func(s *Store, dir, _ string) error {
		return do(s, func(tx *Tx) error { return errors.Join(tx.Remove(dir+"/b"), tx.Move(dir+"/a", dir+"/b")) })
	},
	"move over a twin on another drive": func(s *Store, dir, far string) error {
		return do(
			s,
			func(tx *Tx) error { return errors.Join(tx.Remove(far+"/tree"), tx.Move(dir+"/tree", far+"/tree")) },
		)
	},
	"copy over a file": func(s *Store, dir, _ string) error {
		staged, err := s.StageCopy(context.Background(), dir+"/tree", dir+"/a", nil)
		if err != nil {
			return err
		}
		return errors.Join(
			do(s, func(tx *Tx) error { return errors.Join(tx.Remove(dir+"/a"), tx.Adopt(staged)) }),
			staged.Discard(),
		)
	},
	"undo": func(s *Store, _, _ string) error {
		_, _, err := s.Undo(context.Background(), "")
		return err
	},
	"recover": func(s *Store, _, _ string) error { return s.Recover(context.Background()) },
}

// TestMain lets the test binary play a process that is killed at the nth point of a scenario.
func TestMain(m *testing.M) {
	if len(os.Args) != 7 || os.Args[1] != "crash" {
		m.Run()
		return
	}
	home, dir, far := os.Args[4], os.Args[5], os.Args[6]
	remaining, _ := strconv.Atoi(os.Args[3])
	s := openStore(home, dir, far)
	s.reached = func(string) {
		if remaining--; remaining == 0 {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
	}
	if err := scenarios[os.Args[2]](s, dir, far); err != nil {
		fmt.Println(err)
	}
}

type crashWorld struct {
	*testkit.World
	far string
}

func newCrashWorld(t *testing.T) crashWorld {
	t.Helper()
	w := crashWorld{testkit.NewWorld(t), testkit.OtherDrive(t)}
	w.Write("a", "same")
	w.Write("b", "same")
	w.Write("large", strings.Repeat("more than fits in the journal\n", 5000))
	testkit.Check(t, os.Link(w.Write("linked", "one file with two names"), w.Path("second name")))
	for _, top := range []string{w.Dir, w.far} {
		w.Write(top+"/tree/deep/f", "f")
		w.Link(top+"/tree/link", "deep/f")
	}
	return w
}

func (w crashWorld) snapshot() testkit.Snapshot {
	all := w.Snapshot(w.Dir)
	for path, content := range w.Snapshot(w.far) {
		all["far"+path] = content
	}
	return all
}

func (w crashWorld) run(scenario string) {
	w.T.Helper()
	s := openStore(w.State(), w.Dir, w.far)
	testkit.Check(w.T, errors.Join(scenarios[scenario](s, w.Dir, w.far), s.audit.Sync()))
}

func (w crashWorld) killedAt(point int, scenario string) bool {
	w.T.Helper()
	cmd := exec.Command(os.Args[0], "crash", scenario, strconv.Itoa(point), w.State(), w.Dir, w.far)
	cmd.Env = w.Env()
	output, err := cmd.CombinedOutput()
	testkit.Equal(w.T, string(output), "")
	return err != nil
}

func TestAKillAtAnyPointLeavesAllOrNothing(t *testing.T) {
	for name := range scenarios {
		if name == "undo" || name == "recover" {
			continue
		}
		for _, undoing := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " undoing ", undoing), func(t *testing.T) {
				t.Parallel()
				killAtEachPoint(t, name, undoing)
			})
		}
	}
}

func killAtEachPoint(t *testing.T, name string, undoing bool) {
	t.Helper()
	model := newCrashWorld(t)
	original := model.snapshot()
	model.run(name)
	changed := model.snapshot()

	for point := 1; ; point++ {
		w, victim := newCrashWorld(t), name
		if undoing {
			w.run(name)
			victim = "undo"
		}
		if !w.killedAt(point, victim) {
			if point < 3 {
				t.Fatalf("only %d points", point)
			}
			return
		}
		// The recovery is killed too, a step later each time, until it gets through.
		for again := 1; w.killedAt(again, "recover"); again++ {
			continue
		}
		if w.snapshot().Diff(changed) == "" {
			w.run("undo") // what has landed can be undone
		}
		if differences := w.snapshot().Diff(original); differences != "" {
			t.Fatalf("killed at point %d:%s", point, differences)
		}
		w.run(name)
		testkit.Equal(t, w.snapshot().Diff(changed), "")
		testkit.Equal(t, audit.Verify(t.Context(), audit.Dir(w.State())).Status, audit.Pass)
	}
}

func TestRecoveryLeavesWhatThePersonHasChangedSince(t *testing.T) {
	const afterTheWriteInPlace = 4
	w := newCrashWorld(t)
	testkit.Equal(t, w.killedAt(afterTheWriteInPlace, "edit in place"), true)
	w.Holds("linked", "shortile with two names")
	w.Write("linked", "mended by hand, with care")
	w.run("recover")
	w.Holds("linked", "mended by hand, with care")
}

func TestAChangeWhoseEndWasLostStaysDone(t *testing.T) {
	w, s := newStore(t)
	testkit.Check(t, do(s, rewriting(w.Write("a", "old"), "new"), rewriting(w.Write("b", "old"), "new")))
	journal := segmentAt(s.dir, 1).journal()
	w.Write(journal, strings.SplitAfter(w.Read(journal), "\n")[0]+"{\"v\":1,\x00\x00")
	w.Write("b", "the person's")
	testkit.Check(t, errors.Join(s.Recover(t.Context()), s.audit.Sync()))
	w.Holds("a", "new")
	w.Holds("b", "the person's")
	testkit.Equal(t, ids(t, s), []string{"1"})
}

func TestAnotherProgramsWriteIsNotLost(t *testing.T) {
	w, s := newStore(t)
	a, b := w.Write("a", "one\n"), w.Write("b", "one\n")
	s.reached = func(point string) {
		if point == "applied" && w.Read(b) == "one\n" {
			w.Write(b, "one\ntwo\n")
		}
	}
	upper := func(path string) func(*Tx) error {
		return func(tx *Tx) error { return rewriting(path, "ONE"+strings.TrimPrefix(w.Read(path), "one"))(tx) }
	}
	testkit.Check(t, do(s, upper(a), upper(b)))
	w.Holds(a, "ONE\n")
	w.Holds(b, "ONE\ntwo\n")
	testkit.Equal(t, len(w.Snapshot(".")), 3)
}

func TestTheStoreKeepsAWeekWhateverItCosts(t *testing.T) {
	w, s := newStore(t)
	s.policy.UndoMaxSize = 250_000
	start := time.Now()
	deleteOn := func(dayNumber int, size int) error {
		s.now = func() time.Time { return start.Add(time.Duration(dayNumber) * day) }
		path := w.Write("f", strings.Repeat("x", size))
		return do(s, func(tx *Tx) error { return tx.Remove(path) })
	}
	testkit.Check(t, errors.Join(deleteOn(0, 100_000), deleteOn(2, 100_000)))
	testkit.Fails(t, deleteOn(6, 100_000), "could not be undone", "UNDO_MAX_SIZE")
	testkit.Equal(t, len(w.Read("f")), 100_000)
	testkit.Fails(t, deleteOn(8, 300_000), "could not be undone")
	testkit.Equal(t, ids(t, s), []string{"2", "1"})

	testkit.Check(t, deleteOn(8, 100_000))
	testkit.Equal(t, ids(t, s), []string{"3", "2"})
	testkit.Check(t, deleteOn(31, 1))
	testkit.Equal(t, ids(t, s), []string{"4", "3", "2"})
	testkit.Check(t, deleteOn(33, 1))
	testkit.Equal(t, ids(t, s), []string{"5", "4", "3"})
}

func TestUndoWorksInAFullStoreAndFreesIt(t *testing.T) {
	w, s := newStore(t)
	s.policy.UndoMaxSize = 150_000
	path := w.Write("f", strings.Repeat("x", 140_000))
	for range 3 {
		testkit.Check(t, do(s, func(tx *Tx) error { return tx.Remove(path) }))
		_, _, err := s.Undo(t.Context(), "")
		testkit.Check(t, err)
	}
}

func TestAVersion1StoreOpens(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w, s := newStore(t)
	stored, err := os.ReadFile("testdata/journal-v1.jsonl")
	testkit.Check(t, err)
	w.Write(segmentAt(s.dir, 1).journal(), strings.ReplaceAll(string(stored), "/project", w.Dir))
	w.Write(filepath.Join(s.dir, "0000000001", "3-0.removed"), "gone\n")
	w.Write("moved/a.txt", "one\n2\n")
	for range 4 {
		_, _, err := s.Undo(t.Context(), "")
		testkit.Check(t, err)
	}
	w.Holds("gone.txt", "gone\n")
	w.Lacks("moved")
	w.Lacks("a.txt")
}

func TestANewerStoreIsLeftAlone(t *testing.T) {
	w, s := newStore(t)
	w.Write(segmentAt(s.dir, 1).journal(), `{"v":3,"id":1}`+"\n")
	testkit.Fails(t, do(s, rewriting(w.Write("a", "old"), "new")), "upgrade Drawbridge")
	w.Holds("a", "old")
	testkit.Equal(
		t,
		slices.Collect(strings.Lines(w.Read(segmentAt(s.dir, 1).journal()))),
		[]string{`{"v":3,"id":1}` + "\n"},
	)
}
