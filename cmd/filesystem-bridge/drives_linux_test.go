package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// onTwoDrives starts a bridge that may also write to far, which is on another drive than Dir and the undo store.
func onTwoDrives(t *testing.T) (b *bridgetest.Bridge, far string) {
	t.Helper()
	w, far := testkit.NewWorld(t), testkit.OtherDrive(t)
	return bridgetest.Start(w, "ALLOWED_PATHS="+w.Dir+","+far), far
}

func deleteAll(path string) args { return with(at(path), "recursive", true) }

// saveNewFiles writes one new file after another into a folder, as a program does that has it as its working folder.
// The function that it returns stops it, and returns the names that were saved.
func saveNewFiles(t *testing.T, folder string, delay time.Duration) (stop func() []string) {
	t.Helper()
	root, err := os.OpenRoot(folder)
	testkit.Check(t, err)
	var saved []string
	stopSaving := repeat(func(n int) {
		time.Sleep(delay)
		name := fmt.Sprint("saved-", n)
		if root.WriteFile("draft", []byte(name), 0o644) == nil && root.Rename("draft", name) == nil {
			saved = append(saved, name)
		}
	})
	return func() []string {
		stopSaving()
		root.Close()
		return saved
	}
}

func TestRaceASaveDuringAMoveBetweenDrivesIsNeverLost(t *testing.T) {
	b, far := onTwoDrives(t)
	for round := range testkit.Rounds(60, 2100) {
		source, destination := fmt.Sprint(far, "/from", round), b.Path(fmt.Sprint("to", round))
		for i := range 8 {
			b.Write(fmt.Sprint(source, "/file", i), "content")
		}
		tool, arguments, watched := "move_file", transfer(source, destination), source
		switch round % 3 {
		case 1:
			tool, arguments = "delete_file", deleteAll(source)
		case 2:
			b.OK(tool, arguments)
			tool, arguments, watched = "undo_change", nil, destination
		}
		stop := saveNewFiles(t, watched, time.Duration(round%20)*300*time.Microsecond)
		result := b.Try(tool, arguments)
		places := []string{source, destination}
		if id := changeID.FindStringSubmatch(result.Text()); id != nil {
			places = append(places, filepath.Join(b.State(), "undo", "*", id[1]+"-0.removed"))
		}
		for _, name := range append(stop(), "file0", "file7") {
			if !isInAny(places, name) {
				t.Fatalf("in round %d, %s is nowhere after %s answered: %s", round, name, tool, result.Text())
			}
		}
	}
}

func isInAny(folderPatterns []string, name string) bool {
	for _, pattern := range folderPatterns {
		if found, _ := filepath.Glob(filepath.Join(pattern, name)); len(found) > 0 {
			return true
		}
	}
	return false
}

func TestAFileThatIsOpenForWritingStaysOnItsDrive(t *testing.T) {
	b, far := onTwoDrives(t)
	path := b.Write(far+"/logs/a.log", "first\n")
	log := openToAppend(t, path)
	b.Fails("move_file", transfer(path, "a.log"), "open for writing", "nothing was changed")
	b.Fails("move_file", transfer(far+"/logs", "logs"), `"a.log"`, "open for writing")
	b.Fails("delete_file", deleteAll(far+"/logs"), "open for writing")
	b.Fails("copy_file", with(transfer(b.Write("b.txt", "b"), path), "overwrite", true), "open for writing")
	fmt.Fprintln(log, "second")
	b.Holds(path, "first\nsecond\n")
	b.Lacks("logs")

	testkit.Check(t, log.Close())
	b.OK("move_file", transfer(path, "a.log"))
	openToAppend(t, b.Path("a.log"))
	b.Fails("undo_change", nil, "open for writing")
	b.Lacks(path)
}

func TestADeletedFileThatIsStillWrittenComesBackWithItsLaterLines(t *testing.T) {
	b := bridgetest.New(t)
	log := openToAppend(t, b.Write("logs/a.log", "first\n"))
	b.OK("delete_file", deleteAll("logs"))
	fmt.Fprintln(log, "second")
	b.OK("undo_change", nil)
	b.Holds("logs/a.log", "first\nsecond\n")
}

func statOf(t *testing.T, path string) (stat syscall.Stat_t) {
	t.Helper()
	testkit.Check(t, syscall.Lstat(path, &stat))
	return stat
}

func TestHardLinksAndHolesSurviveAnotherDrive(t *testing.T) {
	const size, middle = 64 << 20, 5 << 20
	b, far := onTwoDrives(t)
	testkit.Check(t, os.Link(b.Write(far+"/tree/deep/a", "one file"), far+"/tree/b"))
	sparse, err := os.Create(far + "/tree/sparse")
	testkit.Check(t, err)
	_, err = sparse.WriteAt([]byte("data"), middle)
	testkit.Check(t, err)
	testkit.Check(t, sparse.Truncate(size))
	testkit.Check(t, sparse.Close())
	check := func(tree string) {
		t.Helper()
		testkit.Equal(t, statOf(t, tree+"/b").Ino, statOf(t, tree+"/deep/a").Ino)
		if blocks := statOf(t, tree+"/sparse").Blocks; blocks > 8192 {
			t.Fatalf("the sparse file in %s takes %d blocks", tree, blocks)
		}
		content := b.Read(tree + "/sparse")
		testkit.Equal(t, len(content), size)
		testkit.Equal(t, content[middle-1:middle+5], "\x00data\x00")
	}
	b.OK("delete_file", deleteAll(far+"/tree"))
	b.OK("undo_change", nil)
	check(far + "/tree")
	b.OK("move_file", transfer(far+"/tree", "tree"))
	check(b.Path("tree"))
	b.OK("undo_change", nil)
	check(far + "/tree")
}

func TestAnUndoJoinsAFileToItsOtherNameAgain(t *testing.T) {
	b, far := onTwoDrives(t)
	name, other := b.Write(far+"/deep/a", "one file"), far+"/b"
	testkit.Check(t, os.Link(name, other))
	for tool, arguments := range map[string]args{"delete_file": at(name), "move_file": transfer(name, "a")} {
		answer := b.OK(tool, arguments)
		b.OK("undo_change", nil)
		testkit.Equal(t, statOf(t, name).Ino, statOf(t, other).Ino)
		testkit.Contains(t, answer, "hard link")
	}
	b.OK("delete_file", at(name))
	b.Write(other, "changed!")
	b.OK("undo_change", nil)
	b.Holds(name, "one file")
	b.Holds(other, "changed!")
}
