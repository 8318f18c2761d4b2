package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// asForUsers turns off what a bridge spares its tests.
const asForUsers = policy.TestVariable + "="

func TestAMechanismIsTriedOnceBeforeItIsTrusted(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		startIn(w, sandbox, asForUsers).works("true")
		passed, _ := filepath.Glob(w.State() + "/trials/*")
		testkit.Equal(t, len(passed), 1)
		// With no temporary folder there can be no trial.
		const noTrial = "TMPDIR=/nonexistent"
		startIn(w, sandbox, asForUsers, noTrial).works("/bin/echo")
		testkit.Check(t, os.Remove(passed[0]))
		startIn(
			w,
			sandbox,
			asForUsers,
			noTrial,
		).Fails(
			"run_command",
			line("/bin/echo"),
			"approval",
			"could not be tried",
		)
	})
}

func TestAMechanismThatLetsSomethingThroughIsNotTrusted(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	if ondisk.Exists("/usr/bin/bwrap") {
		t.Skip("the system's own bubblewrap would be used, and not this test's")
	}
	w, genuine := newWorld(t), testkit.Program(t, "bwrap", "bubblewrap")
	leaky := "#!/bin/sh\nfor word; do shift; [ \"$word\" = --unshare-net ] || set -- \"$@\" \"$word\"; done\n" +
		"exec " + genuine + " \"$@\"\n"
	testkit.Check(t, os.Chmod(w.Write(w.Outside+"/bwrap", leaky), 0o755))
	path := "PATH=" + w.Outside + ":" + os.Getenv("PATH")

	s := startIn(w, asForUsers, path, "SANDBOX=bwrap")
	s.Fails("run_command", line("touch made"), "needs the person's approval", "a command could connect to a port")
	w.Lacks("made")
	next := startIn(w, asForUsers, path).situation()
	testkit.Equal(t, next.Sandbox, "landlock")
	testkit.Contains(t, next.Note, "in a trial on this machine")
}

func TestAClientThatDeclinesUnseenIsPassedOverForADialog(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t)
			testkit.Check(t, os.Chmod(w.Write(w.Outside+"/zenity", "#!/bin/sh\necho Allow\n"), 0o755))
			client := bridgetest.Person(func(message string) (string, args) {
				if strings.Contains(message, "considered") {
					time.Sleep(1100 * time.Millisecond)
				}
				return "decline", nil
			})
			cmd := bridgetest.Command(
				w,
				testkit.WithoutSandbox(t),
				asForUsers,
				"DISPLAY=none",
				"PATH="+w.Outside+":"+os.Getenv("PATH"),
			)
			s := session{bridgetest.Connect(w, cmd, version, client.Option())}
			s.works("touch unseen")
			s.Fails("run_command", line("touch considered"), "the person declined")
		})
	}
}

func TestAlwaysHoldsForOneProject(t *testing.T) {
	w := newWorld(t)
	w.Write("a/.git/HEAD", "")
	w.Write("a/sub/file", "")
	w.Write("b/.git/HEAD", "")
	isAgreeing := true
	var asked []string
	person := bridgetest.Person(func(message string) (string, args) {
		if asked = append(asked, message); isAgreeing {
			return "accept", args{"allow": "always"}
		}
		return "decline", nil
	})
	s := session{bridgetest.Connect(w, bridgetest.Command(w, testkit.WithoutSandbox(t)), "", person.Option())}
	testkit.Contains(t, s.OK("run_command", args{"command": "touch one", "cwd": "a"}), "[change 1: 1 added]")
	testkit.Contains(t, asked[0], "from now on: touch, in "+w.Path("a"))

	isAgreeing = false
	s.OK("run_command", args{"command": "touch two", "cwd": "a/sub"})
	s.works("cd a && touch three")
	s.Fails("run_command", args{"command": "touch four", "cwd": "b"}, "declined")
	s.Fails("run_command", args{"command": "cd ../b && touch four", "cwd": "a"}, "declined")
	s.Try("run_command", args{"command": "other=../b; cd $other; touch four", "cwd": "a"})
	w.Lacks("b/four")
}

func TestALineOfPowerShellRunsAndCanBeUndone(t *testing.T) {
	inModes(
		t,
		[]mode{proxiedModes[0], proxiedModes[1], proxiedModes[3], sandboxOff},
		func(t *testing.T, w *testkit.World, m mode) {
			t.Helper()
			testkit.HeavyProgram(t, "pwsh", "PowerShell")
			inPowerShell := func(command string) args { return args{"command": command, "shell": "powershell"} }
			w.Write("größe.txt", "kept")
			d := m.open(w, nil)
			output := d.OK(
				"run_command",
				inPowerShell("Get-ChildItem | % { \"found $($_.Name)\" }\nRemove-Item größe.txt # done"),
			)
			testkit.Contains(t, output, "found größe.txt", "1 removed]\n[exit 0]")
			d.undo(d.number(changeLine.String(), output))
			w.Holds("größe.txt", "kept")
			for command, want := range map[string]string{
				"Get-Item missing": "[exit 1]", "exit 3": "[exit 3]", "git no-such-verb": "[exit 1]",
			} {
				testkit.Contains(t, d.OK("run_command", inPowerShell(command)), want)
			}
			m.open(
				w,
				nil,
				"BLOCKED_COMMANDS=rm",
			).Fails(
				"run_command",
				inPowerShell("rm größe.txt"),
				"only judge a line of bash",
			)
		},
	)
}

func TestABridgeInADeniedFolderStillRunsItsOwnProgram(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		for _, allowed := range []string{w.Dir, w.Home} {
			cmd := bridgetest.Command(
				w,
				nil,
				sandbox,
				"PASS_ENV=GORACE",
				"ALLOWED_PATHS="+allowed,
				"ALLOWED_COMMANDS=echo,cat",
			)
			program, err := os.ReadFile(cmd.Path)
			testkit.Check(t, err)
			cmd.Path = w.Write(
				w.Home+"/.config/Claude/Claude Extensions/"+filepath.Base(allowed)+"/shell-bridge",
				string(program),
			)
			testkit.Check(t, os.Chmod(cmd.Path, 0o755))
			testkit.Eventually(t, "a start", func() bool { // Another test's child may still have the new file open.
				return exec.Command(cmd.Path, "--version").Run() == nil
			})
			s := session{bridgetest.Connect(w, cmd, "")}
			testkit.Equal(t, s.situation().Sandbox, strings.TrimPrefix(sandbox, "SANDBOX="))
			testkit.Equal(t, s.works("echo hi"), "hi\n")
			s.fails("cat " + w.Write(w.Home+"/.config/Claude/config.json", "classified"))
		}
	})
}
