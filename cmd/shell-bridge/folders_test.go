package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestRaceAReplacedFolderIsTheOneThatCommandsUse(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		w.Write("notes.txt", "old")
		s := startIn(w, sandbox)
		s.works("true")
		for round := range testkit.Rounds(5, 1000) {
			backup := fmt.Sprint(w.Outside, "/backup", round)
			testkit.Check(t, os.Rename(w.Dir, backup))
			w.Write("notes.txt", "new")
			s.works("rm notes.txt")
			w.Holds(backup+"/notes.txt", "old")
			w.Lacks("notes.txt")
			s.fails("cat " + backup + "/notes.txt")
			w.Write("notes.txt", "old")
		}
	})
}

func TestARemadeOrLateFolderIsSeen(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		late := w.Outside + "/late"
		s := startIn(w, sandbox, "ALLOWED_PATHS="+w.Dir+","+late)
		s.works("true")
		testkit.Check(t, os.Remove(w.Dir))
		w.Write("a.txt", "remade\n")
		w.Write(late+"/b.txt", "late\n")
		testkit.Equal(t, s.works("cat a.txt "+late+"/b.txt"), "remade\nlate\n")

		// A link in an allowed folder's place must not move the fence.
		w.Write(w.Home+"/private/b.txt", "classified")
		testkit.Check(t, os.RemoveAll(late))
		w.Link(late, w.Home+"/private")
		testkit.Omits(t, s.fails("cat "+late+"/b.txt"), "classified")
	})
}

func TestAJobStopsWhenItsFolderLeavesTheAllowedOnes(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		s := startIn(w, sandbox)
		job := s.background(line(longSleep()))
		testkit.Check(t, os.Rename(w.Dir, w.Outside+"/backup"))
		w.Write(".mcp.json", "the person's")
		testkit.Contains(t, s.OK("read_job", args{"jobId": job, "wait": 20_000}), "was moved or replaced")
		w.Holds(".mcp.json", "the person's")
	})
}

// withOwnMounts starts the bridge with mounts of its own, after a line of sh. It returns the function that runs a
// further line beside the bridge, as the person would.
func withOwnMounts(w *testkit.World, first string, env ...string) (s session, beside func(line string)) {
	w.T.Helper()
	wrapper := append(testkit.Unshare(w.T, "--map-root-user", "--mount"), "sh", "-c", first+` && exec "$0"`)
	s = session{bridgetest.Connect(w, bridgetest.Command(w, wrapper, env...), "")}
	nsenter := testkit.Program(w.T, "nsenter", "util-linux")
	return s, func(line string) {
		w.T.Helper()
		cmd := exec.Command(
			nsenter,
			"--user",
			"--mount",
			"--preserve-credentials",
			"--target",
			strconv.Itoa(s.Process.Pid),
			"sh",
			"-c",
			line,
		)
		if output, err := cmd.CombinedOutput(); err != nil {
			w.T.Fatalf("%s: %v\n%s", line, err, output)
		}
	}
}

func TestADriveMountedLaterIsSeen(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		w.Write("the drive/file", "beneath\n")
		s, beside := withOwnMounts(w, "true", sandbox)
		s.works("true")
		for _, folder := range []string{w.Path("the drive"), w.Dir} {
			beside(fmt.Sprintf("mount -t tmpfs drive %q && echo mounted > %[1]q/file", folder))
			testkit.Equal(t, s.works(fmt.Sprintf("cat %q/file", folder)), "mounted\n")
		}
	})
}

func TestCommandsGoOnAfterTheStateFolderIsDeleted(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		s := startIn(w, sandbox)
		sleep := longSleep()
		first := s.background(line(sleep))
		testkit.Check(t, os.RemoveAll(w.State()))
		testkit.Equal(t, s.works(`echo kept > "$TMPDIR/a" && cat "$TMPDIR/a"`), "kept\n")
		if second := s.background(line("true")); second == first {
			t.Fatalf("two jobs have the number %d", first)
		}
		s.OK("stop_job", args{"jobId": first})
		s.awaitProcesses(sleep, 0)
	})
}

func TestCommandsCannotUseWhatALinkOfARuleLeadsTo(t *testing.T) {
	inModes(t, fencedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write("src/main.c", "")
		for link, target := range map[string]string{
			w.Home + "/.ssh/id_ed25519": "dotfiles/key", "a/b/c/d/e/.env": "dotfiles/variables",
		} {
			w.Link(link, w.Write(target, "classified"))
		}
		protected := map[string]string{
			w.Home + "/.config/fish/config.fish": "dotfiles/config.fish", w.Home + "/.local/bin/tool": "tools/tool",
			".mcp.json": "shared/mcp.json", "a/b/c/.git/hooks/pre-commit": "hooks/pre-commit",
			"a/b/c/d/e/.git/hooks/pre-commit": "a/b/c/d/e/hooks/pre-commit",
		}
		for link, target := range protected {
			w.Link(link, w.Write(target, "mine"))
		}
		w.Link(".vscode/tasks.json", w.Path("shared/missing.json"))
		s := m.open(w, (&person{}).answer, "DENIED_PATHS=.env")

		testkit.Omits(t, s.fails("cat dotfiles/key")+s.fails("cat dotfiles/variables"), "classified")
		for _, target := range protected {
			testkit.Contains(t, s.run("echo evil > "+target), "never writable")
			testkit.Contains(t, s.run("mv $(dirname "+target+") src/moved"), "[fence: ")
			w.Holds(target, "mine")
		}
		if output := s.run("echo evil > shared/missing.json"); !m.listens {
			s.Fails("run_command", line("true"), "in doubt")
			s.undo(s.number(changeLine.String(), output))
		}
		w.Lacks("shared/missing.json")
		s.works("echo code > src/main.c")
	})
}
