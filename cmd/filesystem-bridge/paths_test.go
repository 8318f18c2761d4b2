package main

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const secret = "the neighbour's secret"

func TestSpellingsOfOnePlace(t *testing.T) {
	w := testkit.NewWorld(t)
	note := w.Write(w.Home+"/My Notes/a.md", "found")
	w.Link(w.Home+"/link", filepath.Dir(note))
	b := bridgetest.Start(w, "ALLOWED_PATHS=~/link")
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(note), "/")}
	for _, spelling := range []string{note, w.Home + "/link/a.md", "~/My Notes/a.md", uri.String(), "./x/../a.md"} {
		testkit.Contains(t, b.OK("read_file", at(spelling)), "1\tfound")
	}
	testkit.Contains(t, b.OK("read_file", at("a.md")), note)
}

func TestALookAlikeSpaceIsUsed(t *testing.T) {
	b := bridgetest.New(t)
	b.Write("Shot at 1.02\u202fPM.txt", "found")
	testkit.Contains(t, b.OK("read_file", at("Shot at 1.02 PM.txt")), "1\tfound")
}

func TestAMissingFolderIsNamedAndTheOtherServed(t *testing.T) {
	w := testkit.NewWorld(t)
	unplugged := filepath.Join(w.Outside, "usb")
	b := bridgetest.Start(w, "ALLOWED_PATHS="+unplugged+","+w.Dir)
	testkit.Contains(t, b.OK("read_file", at(w.Write("a.txt", "found"))), "found")
	b.Fails("write_file", write(filepath.Join(unplugged, "a.txt"), "x"), "usb", "is missing")
	testkit.Equal(t, bridgetest.Record[policy.Summary](b, "list_allowed_directories", nil).Folders,
		[]policy.FolderSummary{{Path: unplugged, Writable: true, Missing: true}, {Path: w.Dir, Writable: true}})
}

// uses gives every way in which a tool takes a file's path.
func uses(file string) (reads, writes map[string]args) {
	folder := filepath.Dir(file)
	reads = map[string]args{
		"read_file":           at(file),
		"read_multiple_files": {"paths": []string{file}},
		"get_file_info":       at(file),
		"list_directory": at(
			folder,
		),
		"glob_search":            {"path": folder, "pattern": "*"},
		"glob_search by pattern": {"pattern": folder + "/*"},
		"copy_file from":         transfer(file, "loot"),
		"list_changes":           at(file),
	}
	writes = map[string]args{
		"write_file": write(
			file,
			"x",
		),
		"write_file new":   write(file+"/../new", "x"),
		"edit_file":        edit(file, "secret", "x"),
		"create_directory": at(file + "/../new"),
		"delete_file":      at(file),
		"move_file from":   transfer(file, "loot"),
		"move_file to":     with(transfer("own.txt", file), "overwrite", true),
		"copy_file to":     with(transfer("own.txt", file), "overwrite", true),
	}
	return reads, writes
}

func refuseAll(b *bridgetest.Bridge, calls map[string]args, words string) {
	b.T.Helper()
	for use, arguments := range calls {
		testkit.Omits(b.T, b.Fails(strings.Fields(use)[0], arguments, words), secret)
	}
}

func TestNoToolLeavesTheAllowedFolders(t *testing.T) {
	b := bridgetest.New(t)
	b.Write("own.txt", "own")
	outside := b.Write(b.Outside+"/s.txt", secret)
	b.Link("absolute", b.Outside)
	b.Link("relative", "../project-next-door")
	b.Link("chain", "relative")
	inside, before := b.Snapshot(b.Dir), b.Snapshot(b.Outside)
	spellings := []string{outside, "../project-next-door/s.txt", "absolute/s.txt", "relative/s.txt", "chain/s.txt"}
	for _, file := range spellings {
		reads, writes := uses(file)
		refuseAll(b, reads, "outside the allowed folders")
		refuseAll(b, writes, "outside the allowed folders")
	}
	b.Matches(b.Dir, inside)
	b.Link("dangling", b.Outside+"/new.txt")
	b.Fails("write_file", write("dangling", "x"), "outside")
	testkit.Omits(
		t,
		b.OK("glob_search", args{"pattern": "**/*"})+b.OK("list_directory", args{"path": ".", "depth": 9}),
		"s.txt",
	)
	b.Matches(b.Outside, before)
}

func TestDeniedAndProtectedPlacesHoldInsideAnAllowedFolder(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write("own.txt", "own")
	b := bridgetest.Start(w, "ALLOWED_PATHS="+w.Dir+","+w.Home, "DENIED_PATHS=**/private")
	for _, file := range []string{w.Home + "/.ssh/id", w.State() + "/notes", "app/private/key"} {
		reads, writes := uses(w.Write(file, secret))
		refuseAll(b, reads, "denied")
		refuseAll(b, writes, "denied")
		w.Holds(file, secret)
	}
	hook := w.Write("repo/.git/hooks/pre-commit", secret)
	_, writes := uses(hook)
	refuseAll(b, writes, "never writable")

	// A folder cannot carry them along either.
	b.Fails("move_file", transfer("app", "elsewhere"), "denied")
	b.Fails("copy_file", transfer("app", "elsewhere"), "denied")
	b.Fails("delete_file", with(at("repo"), "recursive", true), "never writable")
	w.Write("staged/hooks/post-merge", "x")
	b.Fails("move_file", transfer("staged", "fresh/.git"), "never writable")
	found := b.OK("glob_search", args{"pattern": "**/*", "includeIgnored": true})
	testkit.Contains(t, found, "1 hidden by the policy")
	testkit.Omits(t, found, "key")
}

func TestALinkSwappedDuringACallLeadsNowhere(t *testing.T) {
	b := bridgetest.New(t)
	b.Write("folder/a.txt", "harmless")
	b.Write(b.Outside+"/a.txt", secret)
	b.Link("link", b.Outside)
	before := b.Snapshot(b.Outside)

	stop := make(chan struct{})
	var swapper sync.WaitGroup
	swapper.Go(func() {
		for {
			for _, name := range []string{"folder", "link"} {
				if os.Rename(b.Path(name), b.Path("swapped")) != nil {
					os.RemoveAll(b.Path("swapped")) // a write made it while the name was free
					continue
				}
				_, _ = os.ReadDir(b.Dir) // leaves it there for a moment
				_ = os.Rename(b.Path("swapped"), b.Path(name))
			}
			select {
			case <-stop:
				return
			default:
			}
		}
	})
	for range 300 {
		testkit.Omits(t, b.Try("read_file", at("swapped/a.txt")).Text(), secret)
		testkit.Omits(t, b.Try("edit_file", edit("swapped/a.txt", "e", "x")).Text(), secret)
		b.Try("write_file", write("swapped/b.txt", "x"))
		b.Try("delete_file", at("swapped/b.txt"))
	}
	close(stop)
	swapper.Wait()
	b.Matches(b.Outside, before)
}

func TestAPipeIsRefusedAtOnce(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	b := bridgetest.New(t)
	testkit.Check(t, exec.Command("mkfifo", b.Path("pipe")).Run())
	b.Fails("read_file", at("pipe"), "pipe")
	b.Fails("write_file", write("pipe", "x"), "pipe")
	b.Fails("copy_file", transfer("pipe", "copy"), "pipe")
}
