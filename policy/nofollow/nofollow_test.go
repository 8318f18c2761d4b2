package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// newFolder returns a world with its project folder open.
func newFolder(t *testing.T) (*testkit.World, *Dir) {
	t.Helper()
	w := testkit.NewWorld(t)
	dir, err := OpenDir(w.Dir)
	testkit.Check(t, err)
	t.Cleanup(func() { dir.Close() })
	return w, dir
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func TestADirMakesListsAndRemovesNames(t *testing.T) {
	w, dir := newFolder(t)
	testkit.Equal(t, dir.Path(), w.Dir)
	testkit.Check(t, dir.Mkdir("sub", 0o755))
	sub, err := dir.Sub("sub")
	testkit.Check(t, err)
	file, err := sub.Create("a", 0o644)
	testkit.Check(t, err)
	_, err = file.WriteString("text")
	testkit.Check(t, errors.Join(err, Flush(file), file.Close(), sub.Sync()))
	w.Holds("sub/a", "text")
	_, err = sub.Create("a", 0o644)
	wantError(t, err, fs.ErrExist)
	for range 2 { // The second listing must start from the beginning again.
		entries, err := sub.List()
		testkit.Check(t, err)
		testkit.Equal(t, entries, []Entry{{Name: "a"}})
	}
	testkit.Fails(t, dir.Rmdir("sub"))
	testkit.Check(t, errors.Join(sub.Remove("a"), sub.Close(), dir.Rmdir("sub")))
	w.Lacks("sub")
}

func TestOnlyReplaceTakesANameThatIsInUse(t *testing.T) {
	w, dir := newFolder(t)
	w.Write("a", "a")
	w.Write("b", "b")
	wantError(t, dir.Move("a", dir, "b"), fs.ErrExist)
	w.Holds("b", "b")
	testkit.Check(t, dir.Move("a", dir, "c"))
	testkit.Check(t, dir.Replace("c", "b"))
	w.Holds("b", "a")
	err := dir.Move("a", dir, "d")
	wantError(t, err, fs.ErrNotExist)
	testkit.Equal(t, CrossesDevices(err), false)
}

func TestOpenAndStatDescribeAFile(t *testing.T) {
	w, dir := newFolder(t)
	path := w.Write("a", "text")
	modified := time.Unix(1_700_000_000, 0)
	testkit.Check(t, dir.SetModTime("a", modified))
	file, opened, err := Open(path, os.O_RDONLY)
	testkit.Check(t, err)
	defer file.Close()
	testkit.Equal(t, opened.Size, 4)
	testkit.Equal(t, opened.ModTime.Unix(), modified.Unix())
	described, err := Stat(path)
	testkit.Check(t, err)
	testkit.Equal(t, described.ID(), opened.ID())

	root, err := Stat(filepath.VolumeName(path) + string(filepath.Separator))
	testkit.Check(t, err)
	testkit.Equal(t, root.Mode.Type(), fs.ModeDir)
	for _, missing := range []string{w.Path("b"), w.Path("b/c")} {
		_, err = Stat(missing)
		wantError(t, err, fs.ErrNotExist)
		_, err = StatTarget(missing)
		wantError(t, err, fs.ErrNotExist)
	}
	testkit.Check(t, dir.Mkdir("sub", 0o755))
	for _, flag := range []int{os.O_RDONLY, os.O_WRONLY} {
		_, _, err = dir.Open("sub", flag)
		wantError(t, err, ErrFolder)
	}
}

// settledInfo describes a file that last changed long ago.
func settledInfo() Info {
	return Info{Size: 1, Inode: 2, ModTime: time.Unix(3, 0), Changed: 4}
}

func TestAStampSeesEachKindOfChange(t *testing.T) {
	stamp := settledInfo().Stamp()
	testkit.Equal(t, stamp.Holds(settledInfo()), true)
	for name, change := range map[string]func(*Info){
		"size":              func(i *Info) { i.Size++ },
		"inode":             func(i *Info) { i.Inode++ },
		"modification time": func(i *Info) { i.ModTime = i.ModTime.Add(1) },
		"change time":       func(i *Info) { i.Changed++ },
	} {
		t.Run(name, func(t *testing.T) {
			now := settledInfo()
			change(&now)
			testkit.Equal(t, stamp.Holds(now), false)
			testkit.Equal(t, stamp.Differs(now.Stamp()), true)
			testkit.Equal(t, stamp.HoldsAfterRename(now), name == "change time")
		})
	}
}

func TestAStampHoldsOnlyIfAChangeWouldShow(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour).UnixNano()
	for changed, holds := range map[int64]bool{4: true, 0: false, inAnHour: false} {
		info := settledInfo()
		info.Changed = changed
		stamp := info.Stamp()
		testkit.Equal(t, stamp.Recent(), changed == inAnHour)
		testkit.Equal(t, stamp.Holds(info), holds)
		testkit.Equal(t, stamp.Differs(info.Stamp()), false)

		data, err := stamp.MarshalBinary()
		testkit.Check(t, err)
		var cached Stamp
		testkit.Check(t, cached.UnmarshalBinary(data))
		testkit.Equal(t, cached.Holds(info), holds)
		testkit.Fails(t, cached.UnmarshalBinary(data[1:]))
	}
}

func TestAClockOfWholeSecondsHasALongerTick(t *testing.T) {
	later := time.Unix(102, 0)
	testkit.Equal(t, Info{Changed: time.Unix(100, 0).UnixNano()}.MayHaveChangedSince(later), true)
	testkit.Equal(t, Info{Changed: time.Unix(100, 1).UnixNano()}.MayHaveChangedSince(later), false)
}
