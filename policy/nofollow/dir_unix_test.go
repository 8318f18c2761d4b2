//go:build unix

package nofollow

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// openIn opens a file in dir until the end of the test.
func openIn(t *testing.T, dir *Dir, name string, flag int) (*os.File, Info) {
	t.Helper()
	file, info, err := dir.Open(name, flag)
	testkit.Check(t, err)
	t.Cleanup(func() { file.Close() })
	return file, info
}

func TestAPathOpensOnlyIfNoPartOfItIsALink(t *testing.T) {
	w := testkit.NewWorld(t)
	for _, folder := range []string{"", "d/", "d/d/"} {
		w.Link(folder+"link", "d")
		w.Write(folder+"d/file", "")
		w.Link(folder+"d/filelink", "file")
	}
	random := rand.New(rand.NewPCG(1, 7))
	for range 100 {
		var names []string
		for range 1 + random.IntN(3) {
			names = append(names, []string{"d", "d", "link"}[random.IntN(3)])
		}
		names = append(names, []string{"file", "filelink"}[random.IntN(2)])
		path := w.Path(strings.Join(names, "/"))
		_, err := os.Stat(path)
		testkit.Check(t, err)

		file, _, err := Open(path, os.O_RDONLY)
		if err == nil {
			file.Close()
		}
		hasLink := slices.Contains(names, "link") || slices.Contains(names, "filelink")
		if (err != nil) != hasLink {
			t.Fatalf("opening %v returned the error %v", names, err)
		}
	}
}

func TestALinkIsDescribedAndNeverFollowed(t *testing.T) {
	w, dir := newFolder(t)
	target := w.Write(w.Outside+"/a", "outside")
	testkit.Check(t, errors.Join(dir.Symlink(target, "link"), dir.Symlink(w.Outside, "folder")))
	_, _, err := dir.Open("link", os.O_RDONLY)
	wantError(t, err, ErrLink)
	_, err = dir.Create("link", 0o644)
	wantError(t, err, fs.ErrExist)
	_, err = dir.Sub("folder")
	testkit.Fails(t, err, "folder")

	info, err := dir.Stat("link")
	testkit.Check(t, err)
	testkit.Equal(t, info.IsLink(), true)
	info, err = StatTarget(dir.Join("link"))
	testkit.Check(t, err)
	testkit.Equal(t, info.Size, int64(len("outside")))
	read, err := dir.Readlink("link")
	testkit.Check(t, err)
	testkit.Equal(t, read, target)
	testkit.Check(t, dir.Remove("link"))
	w.Holds(target, "outside")
	_, err = dir.Readlink("link")
	wantError(t, err, fs.ErrNotExist)
}

func TestADirStaysWithItsFolderWhenALinkTakesThePath(t *testing.T) {
	w, dir := newFolder(t)
	w.Write("a", "inside")
	w.Write(w.Outside+"/a", "outside")
	testkit.Check(t, os.Rename(w.Dir, w.Dir+"-moved"))
	w.Link(w.Dir, w.Outside)
	_, info := openIn(t, dir, "a", os.O_RDONLY)
	testkit.Equal(t, info.Size, int64(len("inside")))
}

func TestAPipeIsRefusedWithoutWaiting(t *testing.T) {
	w, dir := newFolder(t)
	testkit.Check(t, unix.Mkfifo(w.Path("pipe"), 0o600))
	_, _, err := dir.Open("pipe", os.O_RDONLY)
	wantError(t, err, ErrSpecial)
}

func TestExchangeSwapsTwoNames(t *testing.T) {
	w, dir := newFolder(t)
	w.Write("a", "a")
	w.Write("b", "b")
	testkit.Check(t, dir.Exchange("a", "b"))
	w.Holds("a", "b")
	w.Holds("b", "a")
}

func TestAFileWithAnotherNameIsNotReplaceable(t *testing.T) {
	w, dir := newFolder(t)
	w.Write("a", "")
	testkit.Equal(t, dir.Replaceable(openIn(t, dir, "a", os.O_RDONLY)), true)
	testkit.Check(t, dir.Link("a", dir, "twin"))
	testkit.Equal(t, dir.Replaceable(openIn(t, dir, "a", os.O_RDONLY)), false)
}

func TestModesAndAttributesAreCopied(t *testing.T) {
	w, dir := newFolder(t)
	const mode = fs.ModeSetuid | 0o751
	testkit.Check(t, os.Chmod(w.Write("old", ""), mode))
	hasAttributes := unix.Setxattr(w.Path("old"), "user.colour", []byte("red"), 0) == nil
	w.Write("new", "")
	from, info := openIn(t, dir, "old", os.O_RDONLY)
	to, _ := openIn(t, dir, "new", os.O_WRONLY)
	testkit.Check(t, errors.Join(CopyOwner(to, info), CopyAttributes(to, from, info)))
	copied, err := Describe(to)
	testkit.Check(t, err)
	testkit.Equal(t, copied.Mode, mode)
	if hasAttributes { // Some file systems have none.
		value, err := readSized(func(into []byte) (int, error) { return unix.Getxattr(to.Name(), "user.colour", into) })
		testkit.Check(t, err)
		testkit.Equal(t, string(value), "red")
	}

	testkit.Check(t, dir.Chmod(fs.ModeSticky|0o700))
	folder, err := dir.Describe()
	testkit.Check(t, err)
	testkit.Equal(t, folder.Mode, fs.ModeDir|fs.ModeSticky|0o700)
}

func TestNextDataNeverSkipsData(t *testing.T) {
	const at, size = 1 << 20, 4 << 20
	w, dir := newFolder(t)
	w.Write("sparse", "")
	file, _ := openIn(t, dir, "sparse", os.O_RDWR)
	_, err := file.WriteAt([]byte("x"), at)
	testkit.Check(t, errors.Join(err, file.Truncate(size)))
	start, end := NextData(file, 0, size)
	if start > at || end <= at {
		t.Fatalf("the first data is from %d to %d, want it to include %d", start, end, at)
	}
	start, end = NextData(file, size, size)
	testkit.Equal(t, []int64{start, end}, []int64{size, size})
}

func TestAWriterIsSeenAndPreventsExclude(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	w, dir := newFolder(t)
	w.Write("a", "")
	reader, _ := openIn(t, dir, "a", os.O_RDONLY)
	testkit.Equal(t, OpenForWriting(reader), false)
	writer, _ := openIn(t, dir, "a", os.O_RDWR)
	testkit.Equal(t, OpenForWriting(reader), true)
	wantError(t, Exclude(writer), unix.EAGAIN)
	testkit.Check(t, reader.Close())
	testkit.Check(t, Exclude(writer))
	Admit(writer)
}
