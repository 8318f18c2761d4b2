package shell

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/pkg/termtext"
)

func TestWhichLinesNeedNoShell(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	testkit.Equal(t, directArgv(`git commit -m "two words"`), []string{"git", "commit", "-m", "two words"})
	for _, line := range []string{"ls | wc", "ls *", "ls ~", "A=1 ls", "! ls", "cd a", "ls\nls", "(ls)", "''", "ls '"} {
		if argv := directArgv(line); argv != nil {
			t.Errorf("%q would run as %q", line, argv)
		}
	}
}

func TestParseJobID(t *testing.T) {
	for typed, want := range map[string]int{"7": 7, "Job 7": 7, "job7": 7, "seven": 0, "": 0} {
		testkit.Equal(t, parseJobID(typed), want)
	}
}

func TestThePathsInAMessage(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	for message, want := range map[string][]string{
		"cat: ../x: No such file or directory":                    {"/x"},
		"touch: cannot touch 'a b': Permission denied":            {"/p/a b"},
		"/bin/sh: 1: cannot create /etc/x: Read-only file system": {"/etc/x"},
		"no such file at https://example.com/a":                   nil,
	} {
		if got := pathsIn(message, "/p", true); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
	testkit.Equal(t, foldersOf("cd app && make -C /lib", "/p"), []string{"/p", "/p/app", "/lib"})
}

func TestNotesThatDoNotFitAreCounted(t *testing.T) {
	testkit.Equal(t, noteLines([]string{"", "[a]", "[b]"}), "[a]\n[b]\n")
	long := strings.Repeat("x", 1500)
	testkit.Equal(t, noteLines(slices.Repeat([]string{long}, 5)), long+"\n"+long+"\n[and 3 more such notes]\n")
}

func TestPiecesOfAnOutputAddUpToTheWhole(t *testing.T) {
	units := []string{"a", "é", "€", "\n", "\x1b[31m", "\x1b[0m"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var printed []byte
		for range 200 {
			printed = append(printed, units[random.IntN(len(units))]...)
		}
		e := excerpt{job: &job{output: &jobs.Output{}}, size: int64(len(printed))}
		e.job.output.Append(printed)
		var whole string
		for e.reached < e.size {
			piece, _, err := e.forward(e.reached, 10+random.IntN(50))
			testkit.Check(t, err)
			whole += piece
		}
		testkit.Equal(t, whole, termtext.Plain(printed, false))
	}
}
