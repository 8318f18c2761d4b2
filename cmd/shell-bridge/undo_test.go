package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// A mode is a way in which the bridge learns what a command changed.
type mode struct {
	name, sandbox string
	listens       bool
	// wrapper, if set, returns what the bridge runs under.
	wrapper func(testing.TB) []string
}

func asOrdinaryUser(t testing.TB) []string {
	t.Helper()
	return testkit.Unshare(t, "--map-user=1000", "--map-group=1000")
}

var (
	listeningModes = []mode{
		{name: "bwrap", sandbox: "bwrap", listens: true},
		{name: "landlock", sandbox: "landlock", listens: true, wrapper: asOrdinaryUser},
	}
	underListener = mode{name: "under another listener", sandbox: "bwrap", wrapper: testkit.UnderListener}
	sandboxOff    = mode{name: "off", sandbox: "off"}
	allModes      = append(
		slices.Clone(listeningModes),
		underListener,
		sandboxOff,
		mode{name: "seatbelt", sandbox: "seatbelt"},
	)
)

// A desk is a shell-bridge in one mode, beside a filesystem-bridge that undoes its changes.
type desk struct {
	session
	mode
	files *bridgetest.Bridge
}

// inModes runs a test in each of these modes that this system has.
func inModes(t *testing.T, modes []mode, test func(t *testing.T, w *testkit.World, m mode)) {
	t.Helper()
	t.Parallel()
	systems := map[string]string{"bwrap": "linux", "landlock": "linux", "seatbelt": "darwin", "off": runtime.GOOS}
	for _, m := range modes {
		if systems[m.sandbox] == runtime.GOOS {
			t.Run(m.name, func(t *testing.T) {
				t.Parallel()
				test(t, testkit.NewWorld(t), m)
			})
		}
	}
}

// open starts the two bridges. person, which may be nil, answers their questions.
func (m mode) open(w *testkit.World, person bridgetest.Person, env ...string) desk {
	w.T.Helper()
	var wrapper []string
	if m.wrapper != nil {
		wrapper = m.wrapper(w.T)
	}
	env = append([]string{"PASS_ENV=GORACE", "SANDBOX=" + m.sandbox}, env...)
	connect := func(cmd *exec.Cmd) *bridgetest.Bridge {
		if person == nil {
			return bridgetest.Connect(w, cmd, "")
		}
		return bridgetest.Connect(w, cmd, "2025-06-18", person.Option())
	}
	d := desk{session: session{connect(bridgetest.Command(w, wrapper, env...))}, mode: m}
	if result := d.Try("get_current_directory", nil); result.IsError {
		testkit.Unavailable(w.T, m.name+": "+result.Text())
	}
	argv := append(slices.Clone(wrapper), filepath.Join(bridgetest.Helpers, "filesystem-bridge"))
	filesystem := exec.Command(argv[0], argv[1:]...)
	filesystem.Env = bridgetest.Command(w, nil, env...).Env
	d.files = connect(filesystem)
	return d
}

// change runs a command that must change something, and returns the change's id.
func (d desk) change(command string) int {
	d.T.Helper()
	return d.number(changeLine.String(), d.run(command))
}

// undo takes a change back, and returns the id of the undo.
func (d desk) undo(id int) int {
	d.T.Helper()
	return d.number(`\[change (\d+)\]`, d.files.OK("undo_change", args{"changeId": id}))
}

func TestRandomCommandsAreUndoneAndRedone(t *testing.T) {
	inModes(t, allModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		self, err := os.Executable()
		testkit.Check(t, err)
		for _, name := range []string{"f", "g", "a/f", "a/g", "a/b/f", "a/b/g", "b/f", "b/a/g"} {
			w.Write(name, "the text of "+name)
		}
		testkit.Check(t, os.Link(w.Path("a/g"), w.Path("b/g")))
		d := m.open(w, nil)
		for seed := range uint64(testkit.Rounds(12, 400)) {
			maker := lineMaker{Rand: rand.New(rand.NewPCG(seed, 18)), self: self}
			states, lines := []testkit.Snapshot{w.Snapshot(".")}, []string{}
			var ids []int
			expect := func(what string, step int) {
				t.Helper()
				if differences := w.Snapshot(".").Diff(states[step]); differences != "" {
					t.Fatalf("seed %d, %s step %d of\n%s\n%s", seed, what, step, strings.Join(lines, "\n"), differences)
				}
			}
			for range 3 {
				lines = append(lines, maker.line())
				if output := d.run(lines[len(lines)-1]); changeLine.MatchString(output) {
					ids, states = append(ids, d.number(changeLine.String(), output)), append(states, w.Snapshot("."))
				}
				expect("with no change on record after", len(ids))
			}
			undos := make([]int, len(ids))
			for step, id := range slices.Backward(ids) {
				undos[step] = d.undo(id)
				expect("undoing", step)
			}
			// Every other round is redone, so that the next starts from another tree.
			for step := 0; seed%2 == 0 && step < len(undos); step++ {
				d.undo(undos[step])
				expect("redoing", step+1)
			}
		}
	})
}

// commitAll makes the folder a repository if need be, and commits all that is in it.
func commitAll(w *testkit.World, folder, message string) {
	w.T.Helper()
	w.Write(
		w.Home+"/.gitconfig",
		"[user]\nname = Test Author\nemail = author@example.com\n[init]\ndefaultBranch = main\n",
	)
	git(w, "-C", folder, "init", "-q")
	git(w, "-C", folder, "add", "-A")
	git(w, "-C", folder, "commit", "-qm", message)
}

// workInProgress makes a repository with uncommitted work, and returns its snapshot.
func workInProgress(w *testkit.World, folder string) testkit.Snapshot {
	w.T.Helper()
	for name, content := range map[string]string{
		".gitignore": ".env\ndata/\n", "src/main.c": "committed\n", "src/util.c": "committed\n",
		".vscode/tasks.json": "{}",
	} {
		w.Write(folder+"/"+name, content)
	}
	commitAll(w, folder, "first")
	w.Write(folder+"/src/util.c", "staged\n")
	git(w, "-C", folder, "add", "-A")
	for name, content := range map[string]string{
		"src/main.c": "uncommitted\n", "src/new.c": "untracked\n", ".env": "KEY=1\n", "data/a.bin": "\x00\xff",
		".git/hooks/pre-commit": "#!/bin/sh\n", "not \xff UTF-8": "",
	} {
		w.Write(folder+"/"+name, content)
	}
	w.Link(folder+"/src/link", "main.c")
	return w.Snapshot(folder)
}

func TestTheCommonDisastersComeBackByteForByte(t *testing.T) {
	inModes(t, allModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.OnlyOn(t, "linux")
		before := workInProgress(w, "app")
		d := m.open(w, nil)
		for _, disaster := range []string{
			"rm -rf app", "cd app && git reset -q --hard && git clean -qfdx", "find app -name '*.c' -delete",
			"cd app/src && sed -i s/o/0/ *.c", "mv app gone; mkdir app", "cd app && git stash -qu && git gc -q",
		} {
			output := d.run(disaster)
			if m.listens || m.sandbox == "off" {
				testkit.Contains(t, output, "[exit 0]")
			}
			d.undo(d.number(changeLine.String(), output))
			after := w.Snapshot("app")
			// An undo leaves the objects that a command has added, and an index that stages the same.
			maps.DeleteFunc(after, func(path, _ string) bool {
				return strings.HasPrefix(path, "/.git/objects/") && before[path] == ""
			})
			if !strings.Contains(disaster, "git ") {
				testkit.Equal(t, after["/.git/index"], before["/.git/index"])
			}
			after["/.git/index"] = before["/.git/index"]
			if differences := after.Diff(before); differences != "" {
				t.Fatalf("after %s:%s", disaster, differences)
			}
			git(w, "-C", "app", "fsck", "--strict")
			testkit.Equal(t, git(w, "--no-optional-locks", "-C", "app", "status", "--short", "src"),
				" M src/main.c\nM  src/util.c\n?? src/link\n?? src/new.c\n")
			before = w.Snapshot("app")
		}
	})
}

func TestTheReplyCountsWhatChanged(t *testing.T) {
	inModes(t, allModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.OnlyOn(t, "linux", "darwin")
		for _, name := range []string{
			"a", "b", "old/1", "old/2", "node_modules/x/index.js", "cache/CACHEDIR.TAG",
			"env/pyvenv.cfg", "env/lib/y.py",
		} {
			w.Write(name, "text\n")
		}
		d := m.open(w, nil)
		testkit.Equal(
			t,
			d.run("cat a >> b; rm -r old; echo > c; chmod 700 a"),
			"[change 1: 2 changed, 1 added, 2 removed]\n[exit 0]",
		)
		testkit.Equal(
			t,
			d.run("touch a; cp b d; mv d b; mkdir x; rmdir x; echo > $TMPDIR/own; rm $TMPDIR/own"),
			"[exit 0]",
		)
		testkit.Equal(t, d.run("rm -r node_modules/x cache env/lib/y.py"),
			"[not kept, as a tool makes it again: cache, env/lib, node_modules]\n[exit 0]")
		// A tag that the command itself has made exempts nothing.
		w.Write("src/main.c", "code")
		d.undo(d.change("touch src/CACHEDIR.TAG; rm -r src"))
		w.Holds("src/main.c", "code")

		diff := d.files.OK("list_changes", args{"changeId": 1})
		testkit.Contains(
			t,
			diff,
			"changed "+w.Path("b")+"\n@@ -1,1 +1,2 @@\n text\n+text\n",
			"removed "+w.Path("old/1"),
			"-text\n",
			"from -rw-r--r-- to -rwx------",
		)
		testkit.Omits(
			t,
			m.open(w, nil, "DENIED_PATHS=1").files.OK("list_changes", args{"changeId": 1}),
			"old/1",
			"cat a",
		)
		testkit.Contains(t, d.files.OK("list_changes", nil), `"command":"cat a >> b;`, `"summary":"2 changed`)
	})
}

func TestAnUndoOverwritesNothingThatHasChangedSince(t *testing.T) {
	inModes(t, allModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		for _, name := range []string{"a", "b", "src/c"} {
			w.Write(name, "first")
		}
		self, err := os.Executable()
		testkit.Check(t, err)
		d := m.open(w, nil)
		id := d.change("'" + self + "' --act write a second write b second remove src - mkdir new - write new/d second")
		w.Write("b", "theirs")
		w.Write("new/mine", "theirs")
		d.files.Fails("undo_change", args{"changeId": id}, strconv.Quote(w.Path("b"))+" has changed since")
		w.Holds("a", "second")

		testkit.Contains(t, d.files.OK("undo_change", args{"changeId": id, "path": "src/c"}), "at "+w.Path("src/c"))
		w.Holds("src/c", "first")
		w.Holds("a", "second")
		d.files.Fails("undo_change", args{"changeId": id, "path": "src"}, "nothing left to undo")

		w.Write("b", "second")
		remarks := d.files.OK("undo_change", args{"changeId": id})
		testkit.Contains(t, remarks, "something else is in it: new")
		testkit.Equal(t, strings.Contains(remarks, "may have been the person's own work"), !m.listens)
		w.Holds("a", "first")
		w.Holds("new/mine", "theirs")
		w.Lacks("new/d")
	})
}

func TestGitsRecordsGoBackTogetherAndItsObjectsStay(t *testing.T) {
	inModes(t, allModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.OnlyOn(t, "linux", "darwin")
		w.Write("a", "first")
		commitAll(w, ".", "first")
		d := m.open(w, nil)
		w.Write("a", "second")
		id := d.change("git commit -qam second")
		second := strings.TrimSpace(git(w, "rev-parse", "HEAD"))
		testkit.Equal(t, d.run("touch a; git status -s"), "[exit 0]") // That only notes a new time in the index.
		d.files.OK("undo_change", args{"changeId": id, "path": ".git/index"})
		testkit.Equal(t, git(w, "log", "--format=%s")+git(w, "status", "-s"), "first\n M a\n")
		git(w, "cat-file", "-e", second)

		id = d.change("git commit -qam third")
		git(w, "commit", "-q", "--allow-empty", "-m", "theirs")
		d.files.Fails("undo_change", args{"changeId": id}, "changed since")
		testkit.Equal(t, git(w, "log", "--format=%s"), "theirs\nthird\nfirst\n")
	})
}

func TestAKilledBridgeLeavesAChangeThatCanBeUndone(t *testing.T) {
	inModes(t, allModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		for i := range 20 {
			w.Write(fmt.Sprint("src/", i), fmt.Sprint("file ", i))
		}
		w.Write("notes", "mine")
		before := w.Snapshot(".")
		self, err := os.Executable()
		testkit.Check(t, err)
		d := m.open(w, nil)
		d.background(line("'" + self + "' --act rename src lib remove lib/3 - append notes ! write done - wait - -"))
		testkit.Eventually(t, "the command is under way", func() bool { return ondisk.Exists(w.Path("done")) })
		d.Kill()
		testkit.Eventually(t, "the change is listed", func() bool {
			return strings.Contains(d.files.OK("list_changes", nil), `"tool":"run_background"`)
		})
		d.files.OK("undo_change", nil)
		w.Matches(".", before)
	})
}

func TestWhatThePersonDoesBesideAJobIsNotTheJobs(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write("a", "first")
		d := m.open(w, nil)
		job := d.background(line("echo job > a; echo job > b; echo ready; read"))
		d.waitFor(job, "ready")
		time.Sleep(2 * time.Second) // The job has been quiet for a while.
		w.Write("a", "theirs")
		w.Write("c", "theirs")
		testkit.Contains(t, d.OK("stop_job", args{"jobId": job}), "[change 1: 1 changed, 1 added]")
		d.files.Fails("undo_change", nil, "has changed since")
		d.files.OK("undo_change", args{"path": "b"})
		w.Holds("a", "theirs")

		// The line and what it leaves running are two changes.
		output := d.run("exec 3>> c; echo line >&3; { until [ -e go ]; do sleep 0.02; done; echo later >&3; } &")
		lineID := d.number(changeLine.String(), output)
		w.Write("go", "")
		output = d.OK("read_job", args{"jobId": d.number(`as job (\d+)`, output), "wait": 20_000})
		testkit.Contains(t, output, fmt.Sprintf("[change %d: 1 changed]\n[exit 0]", lineID+1))
		d.undo(lineID + 1)
		w.Holds("c", "theirsline\n")
		d.undo(lineID)
		w.Holds("c", "theirs")
	})
}

func TestARemovalThatCannotBeKeptAsksFirst(t *testing.T) {
	inModes(t, allModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.OnlyOn(t, "linux", "darwin")
		large := strings.Repeat("x", 3<<20)
		w.Write("data/large", large)
		w.Write("data/a-small", "small")
		p := &person{}
		d := m.open(w, p.answer, "UNDO_MAX_SIZE=2MB")
		testkit.Contains(t, d.Try("run_command", line("rm data/a-small data/large")).Text(), "declined")
		testkit.Contains(t, p.last(), "data/large")
		w.Holds("data/large", large)
		w.Holds("data/a-small", "small")

		p.agrees.Store(true)
		testkit.Contains(t, d.run("rm -r data/"), "could not be kept: large]")
		testkit.Contains(t, d.files.OK("undo_change", nil), "could not be kept: large]")
		w.Holds("data/a-small", "small")
	})
}

func TestBuildsDoNotCrowdOutThePersonsFiles(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		notes := strings.Repeat("n", 1<<20)
		w.Write("notes", notes)
		w.Write("photo", notes)
		d := m.open(w, nil, "UNDO_MAX_SIZE=5MB")
		first := d.change("rm notes")
		for i := range 12 {
			d.change(fmt.Sprintf("rm -rf dist; mkdir dist; head -c 900000 /dev/urandom > dist/bundle-%d.js", i))
		}
		d.files.OK("delete_file", args{"path": "photo"})
		d.undo(first)
		w.Holds("notes", notes)
	})
}

func TestAFolderOnAnotherDriveIsUndoneToo(t *testing.T) {
	// The other drive is /dev/shm, of which bubblewrap gives commands their own.
	inModes(t, []mode{listeningModes[1], sandboxOff}, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		drive := testkit.OtherDrive(t)
		w.Write(drive+"/src/a", "first")
		w.Write(drive+"/b", "first")
		before := w.Snapshot(drive)
		d := m.open(w, nil, "ALLOWED_PATHS="+drive)
		d.undo(d.change("rm -r src; sed -i s/f/F/ b"))
		w.Matches(drive, before)
	})
}

func TestAnUnfencedLineNeedsThePersonEachTime(t *testing.T) {
	inModes(t, listeningModes[:1], func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write(w.Outside+"/notes", "outside\n")
		w.Write("a", "first")
		p := &person{}
		d := m.open(w, p.answer, "APPROVALS=client")
		d.Fails("run_command", args{"command": "touch refused", "unfenced": true}, "declined")
		w.Lacks("refused")
		testkit.Contains(t, p.last(), "It can do all that you can, and only its changes to the project can be undone")
		testkit.Omits(t, p.last(), "Always")

		p.agrees.Store(true)
		for range 2 {
			output := d.OK("run_command", args{"command": "cp ../project-next-door/notes a", "unfenced": true})
			w.Holds("a", "outside\n")
			d.undo(d.number(changeLine.String(), output))
			w.Holds("a", "first")
		}
		testkit.Equal(t, p.count(), 3)
		d.fails("cat ../project-next-door/notes")
	})
}

func TestAChangeGoesBackAndForthWithAllThatIsNotKept(t *testing.T) {
	inModes(t, allModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		for _, name := range []string{"app/node_modules/x/index.js", "app/source", "small", "other", "a"} {
			w.Write(name, name)
		}
		commitAll(w, "app", "first")
		w.Write("data/large", strings.Repeat("x", 3<<20))
		d := m.open(w, nil, "UNDO_MAX_SIZE=2MB")
		moves := []string{
			"mv data data2",
			"mv data/large other",
			"mv app app2",
			"mv app/node_modules app/old",
			"mv a b; mkdir a; mv b a/a",
			"mkdir t; touch t/CACHEDIR.TAG; mv t target; mkdir target/debug; echo a > target/debug/program",
			"mkdir -p env/lib/x; touch env/pyvenv.cfg env/lib/x/a.py",
		}
		if m.listens {
			moves = append(moves, "mv small app/node_modules/x/", "cp -a app/.git small.git; rm -rf app/.git")
		}
		for _, move := range moves {
			before := w.Snapshot(".")
			change := d.change(move)
			after := w.Snapshot(".")
			change = d.undo(change)
			w.Matches(".", before)
			change = d.undo(change)
			w.Matches(".", after)
			d.undo(change)
			w.Matches(".", before)
		}
	})
}

func TestCallsThatAreBoundToFailGiveTheirUsualErrors(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		d := m.open(w, nil)
		d.fails("touch file; touch file/../other", "Not a directory")
		// Each loop finds a folder missing that the other is just making.
		loop := "for i in $(seq 300); do echo > d$i/$BASHPID; mkdir d$i; done 2>&1 | grep denied"
		testkit.Equal(t, d.works(loop+" & "+loop+" & wait"), "")
	})
}
