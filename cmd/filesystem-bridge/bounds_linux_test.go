package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func peakMemory(b *bridgetest.Bridge) (bytes int) {
	b.T.Helper()
	_, figure, _ := strings.Cut(b.Read(fmt.Sprintf("/proc/%d/status", b.Process.Pid)), "VmHWM:")
	_, err := fmt.Sscan(figure, &bytes)
	testkit.Check(b.T, err)
	return bytes << 10
}

func TestMillionsOfReplacementsTakeAFewTimesTheFilesSize(t *testing.T) {
	built, err := testkit.Build("filesystem-bridge") // The race detector would multiply the figure.
	testkit.Check(t, err)
	defer os.RemoveAll(built)
	matches := testkit.Rounds(5_000_000, 20_000_000)
	for name, unit := range map[string]string{"LF": "ab\n", "CRLF": "a\r\n", "one line": "ab "} {
		t.Run(name, func(t *testing.T) {
			w := testkit.NewWorld(t)
			cmd := exec.Command(filepath.Join(built, "filesystem-bridge"), "--read-only=false", w.Dir)
			cmd.Env = w.Env()
			b := bridgetest.Connect(w, cmd, "")
			content := strings.Repeat(unit, matches)
			idle := peakMemory(b)
			edits := []args{{"oldText": "a", "newText": "x", "replaceAll": true}}
			answer := b.OK("edit_file", args{"path": b.Write("a.txt", content), "edits": edits})
			testkit.Contains(t, answer, fmt.Sprint(matches, " replacements"))
			b.Holds("a.txt", strings.ReplaceAll(content, "a", "x"))
			if used := peakMemory(b) - idle; used > 7*len(content) {
				t.Fatalf("the edit of %d MB took %d MB", len(content)>>20, used>>20)
			}
		})
	}
}

// withReader starts a bridge whose drawbridge-reader is a shell script, as if a document had taken the reader over.
// What the script prints is its answer to the first request.
func withReader(w *testkit.World, script string, env ...string) *bridgetest.Bridge {
	w.T.Helper()
	fence := sandbox.NewSealed(policy.New(policy.Settings{Home: w.State(), Sandbox: "auto"}), 0)
	defer fence.Close()
	if status, err := fence.Status(w.T.Context()); err != nil || !status.Fenced() {
		testkit.Unavailable(w.T, "bubblewrap or Landlock")
	}
	self, err := os.Executable()
	testkit.Check(w.T, err)
	// The reader is also its fence's worker, and the script leaves that part to the test's own program.
	program := w.Write(w.Home+"/programs/drawbridge-reader", `#!/bin/sh
[ "$1" = --fence-worker ] && exec '`+self+`' "$@"
PATH=/usr/bin:/bin
[ -z "$1" ] || { echo sound > "${1#-compile=}/code"; exit; }
read -r request && read -r document
text=$(exec 2>&1; `+script+`)
printf '%d\n%s0\n{}\n' "$(printf %s "$text" | wc -c)" "$text"`)
	testkit.Check(w.T, os.Chmod(program, 0o755))
	w.Write("a.pdf", "%PDF-1.4\n")
	return bridgetest.Start(w, append(env, pathWithReader(w))...)
}

func pathWithReader(w *testkit.World) string {
	return "PATH=" + w.Home + "/programs:" + os.Getenv("PATH")
}

func TestTheDocumentReaderReachesNoFileOfThePersons(t *testing.T) {
	for _, mechanism := range []string{"auto", "landlock"} {
		t.Run(mechanism, func(t *testing.T) {
			w := testkit.NewWorld(t)
			inside, outside := w.Write("notes.txt", "private"), w.Write(w.Outside+"/notes.txt", "private")
			script := fmt.Sprintf("cat '%s' '%s'\necho x > '%s'\necho ran\n",
				inside, outside, w.Path("planted"))
			result := withReader(w, script, "SANDBOX="+mechanism).Try("read_file", at("a.pdf"))
			if strings.Contains(result.Text(), "SANDBOX=landlock does not work") {
				t.Skip("this kernel has no Landlock")
			}
			testkit.Contains(t, result.Text(), "ran")
			testkit.Omits(t, result.Text(), "private")
			w.Lacks("planted")
		})
	}
}

func TestTheDocumentReaderHasAMemoryLimit(t *testing.T) {
	const script = "held=$(head -c 80000000 /dev/zero | tr '\\0' x)\nsleep 3\necho ran\n"
	withReader(testkit.NewWorld(t), script, "MAX_MEMORY=64MB").Fails("read_file", at("a.pdf"), "64MiB of memory")
}

func TestADocumentCannotAlterTheCachedEngineAndOldEnginesGo(t *testing.T) {
	const script = "cat engine/code; echo altered > engine/code"
	w := testkit.NewWorld(t)
	for _, old := range []string{"pdf-engine-1", "pdf-engine-2", "wazero-v1"} {
		w.Write(filepath.Join(w.State(), "cache", old, "code"), "old")
	}
	b := withReader(w, script)
	b.OK("read_file", at("a.pdf"))
	other := at(b.Write("b.pdf", "%PDF-1.5\n"))
	testkit.Contains(t, bridgetest.Start(w, pathWithReader(w)).OK("read_file", other), "sound")
	engines, err := filepath.Glob(filepath.Join(w.State(), "cache", "[pw]*"))
	testkit.Check(t, err)
	testkit.Equal(t, len(engines), 2)
}
