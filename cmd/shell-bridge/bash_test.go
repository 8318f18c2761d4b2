package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func fill(w *testkit.World, folder string) {
	for name, content := range map[string]string{
		"fruit.txt":      "banana\napple\ncherry\napple\n",
		"numbers.txt":    "3\n10\n2\n",
		"with space.txt": "spaced\n",
		"empty":          "",
		"table.csv":      "name,count\nbolt,12\nnut,7\n", "settings.rc": "COLOUR=red\n", ".hiddenrc": "",
		"src/main.go": "package main\n", "src/deep/util.go": "package deep\n",
		"script.sh": "#!/bin/sh\necho \"$# args: $*\"\n", "plain.sh": "echo no first line\n",
	} {
		if path := w.Write(folder+"/"+name, content); strings.HasSuffix(name, ".sh") {
			testkit.Check(w.T, os.Chmod(path, 0o755))
		}
	}
}

// compareWithBash runs each line in the bridge and in bash itself, each in its own copy of a folder.
// ⏎ stands for a newline.
func compareWithBash(t *testing.T, s session, bash, prefix string) {
	t.Helper()
	fill(s.World, s.Dir)
	fill(s.World, s.Outside)
	data, err := os.ReadFile("testdata/lines.txt")
	testkit.Check(t, err)
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	if len(lines) < 200 {
		t.Fatalf("there are only %d lines, want at least 200", len(lines))
	}
	lang := strings.TrimSpace(startIn(s.World).works("echo $LANG"))
	for _, command := range lines {
		command = strings.ReplaceAll(command, "⏎", "\n")
		cmd := exec.CommandContext(t.Context(), bash, "-c", command)
		cmd.Dir, cmd.Env = s.Outside, append(s.Env(), "LANG="+lang)
		output, _ := cmd.CombinedOutput()
		want := string(output)
		if want != "" && !strings.HasSuffix(want, "\n") {
			want += "\n"
		}
		want += fmt.Sprintf("[exit %d]", cmd.ProcessState.ExitCode())
		got := withoutCoverageWarning(s.Try("run_command", line(prefix+command)).Text())
		got = changeLine.ReplaceAllString(got, "")
		if got != want {
			t.Errorf("%s\n got %q\nwant %q", command, got, want)
		}
	}
}

func TestLinesBehaveAsInBash(t *testing.T) {
	eachFence(t, func(t *testing.T, w *testkit.World, sandbox string) {
		t.Helper()
		s := startIn(w, sandbox)
		compareWithBash(t, s, s.situation().Shell, "")
	})
}

func TestLinesBehaveAsInBashWhenInterpreted(t *testing.T) {
	s := start(t, "BLOCKED_COMMANDS=shutdown")
	if strings.HasPrefix(s.works("echo $BASH_VERSION"), "3.") {
		t.Skip("the built-in shell follows bash 5, and macOS's own is 3.2")
	}
	const unforeseeable = "eval :; "
	testkit.Equal(
		t,
		s.works(`echo "${BASH_VERSION:+bash}"`)+s.works(unforeseeable+`echo "${BASH_VERSION:+bash}"`),
		"bash\n\n",
	)
	compareWithBash(t, s, s.situation().Shell, unforeseeable)
}
