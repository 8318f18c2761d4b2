package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// onSmallDisk starts the bridge with a disk of 256 KB at folder. The function seen turns a path into one by
// which the test reaches the file that the bridge sees there.
func onSmallDisk(w *testkit.World, folder string) (b *bridgetest.Bridge, seen func(string) string) {
	w.T.Helper()
	testkit.Check(w.T, os.MkdirAll(folder, 0o700))
	wrapper := append(
		testkit.Unshare(w.T, "--map-root-user", "--mount"),
		"sh",
		"-c",
		`mount -t tmpfs -o size=256k small "$0" && exec "$1"`,
		folder,
	)
	b = bridgetest.Connect(w, bridgetest.Command(w, wrapper), "")
	return b, func(path string) string { return fmt.Sprintf("/proc/%d/root%s", b.Process.Pid, w.Path(path)) }
}

func TestAFullDiskLeavesEveryFileAsItWas(t *testing.T) {
	w := testkit.NewWorld(t)
	b, seen := onSmallDisk(w, w.Dir)
	w.Write(seen("a.txt"), "one")
	w.Write(seen("half.txt"), strings.Repeat("x", 150_000))
	testkit.Check(t, os.Link(w.Write(seen("linked.txt"), "two"), seen("twin.txt")))
	before, large := w.Snapshot(seen(".")), strings.Repeat("y", 300_000)
	for use, arguments := range map[string]args{
		"write_file":          write("a.txt", large),
		"write_file new":      write("new/b.txt", large),
		"write_file in place": write("linked.txt", large),
		"write_file append":   with(write("a.txt", large), "append", true),
		"copy_file":           transfer("half.txt", "copy.txt"),
		"edit_file": {"edits": []args{
			{"path": "a.txt", "oldText": "one", "newText": "1"},
			{"path": "linked.txt", "oldText": "two", "newText": large},
		}},
	} {
		b.Fails(strings.Fields(use)[0], arguments, "no space left")
		w.Matches(seen("."), before)
	}
	b.OK("write_file", write("a.txt", "fits"))
}

func TestAFullStateDiskLeavesEveryFileAsItWas(t *testing.T) {
	w := testkit.NewWorld(t)
	b, _ := onSmallDisk(w, w.State())
	w.Write("big.txt", strings.Repeat("x", 300_000))
	before := w.Snapshot(".")
	b.Fails("write_file", write("big.txt", "small"), "no space left")
	b.Fails("delete_file", at("big.txt"), "no space left")
	w.Matches(".", before)
	b.OK("write_file", write("a.txt", "fits"))
}

func TestAnUnwritableFolderOrFileIsLeftAsItWas(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write("locked/a.txt", "a")
	testkit.Check(t, os.Chmod(w.Write("kept.txt", "a"), 0o444))
	testkit.Check(t, os.Chmod(w.Path("locked"), 0o555))
	t.Cleanup(func() { _ = os.Chmod(w.Path("locked"), 0o755) })
	before := w.Snapshot(".")
	notRoot := testkit.Unshare(t, "--map-user=1000")
	b := bridgetest.Connect(w, bridgetest.Command(w, notRoot), "")
	b.Fails("write_file", write("locked/new.txt", "x"), "permission denied")
	b.Fails("delete_file", at("locked/a.txt"), "permission denied")
	b.Fails("move_file", transfer("kept.txt", "locked/b.txt"), "permission denied")
	b.Fails("edit_file", edit("kept.txt", "a", "b"), "kept.txt", "read-only")
	w.Matches(".", before)
}
