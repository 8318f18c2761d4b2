package recording

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// Sums are taken of so many files and bytes at once, and of no file that is larger. The others are known by their size
// and time alone.
const maxSummedFiles, maxSummedBytes, maxSummedFile = 4096, 128 << 20, 32 << 20

// A Result is all that a command changed.
type Result struct {
	// Files are in the order of their paths.
	Files []File
	// LeftOut has the folders that a tool makes again, and in which something changed.
	LeftOut []string
	// StillOpen has the touched files that a program may still have open.
	StillOpen []string
	// Unsynced has the files, below the recording's folder, that have been written and not synced.
	Unsynced []string
}

// Settle notes how the command has left the paths that it has touched so far. Call it when the command is quiet, so
// that what the person does to those paths later is not taken for the command's work.
func (r *Recording) Settle() {
	for _, v := range r.look(true) {
		if v.after != nil {
			r.write(event{Kind: settled, Path: v.path, State: v.after})
		}
	}
}

// look fills in the state of each touched node that has none, and returns those nodes. A node stays without one if
// nothing is there or, with sparesOpen, if it may be open.
func (r *Recording) look(sparesOpen bool) (unsettled []visit) {
	r.walk(func(v visit) {
		if v.after == nil && (v.isMade || v.before != nil) {
			unsettled = append(unsettled, v)
		}
	})
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for share := range slices.Chunk(unsettled, max(len(unsettled)/workers+1, 64)) {
		group.Go(func() {
			l := looker{sparesOpen: sparesOpen, files: maxSummedFiles / workers, bytes: maxSummedBytes / int64(workers)}
			defer l.close()
			for _, v := range share {
				v.after = l.stateAt(v.path)
			}
		})
	}
	group.Wait()
	return unsettled
}

// A looker describes many paths, and keeps the folder of the last one open.
type looker struct {
	sparesOpen bool
	// files and bytes are what is left of its allowance for sums.
	files int
	bytes int64
	dir   *nofollow.Dir
}

// stateAt returns the state of a path, or nil.
func (l *looker) stateAt(path string) *State {
	at := nofollow.Located{Dir: l.dir, Name: filepath.Base(path), Path: path}
	var err error
	if l.dir != nil && l.dir.Join(at.Name) == path {
		at.Info, err = l.dir.Stat(at.Name)
	} else {
		l.close()
		at, err = nofollow.Locate(path)
		l.dir = at.Dir
		if err == nil && !at.Exists {
			return nil
		}
	}
	if err != nil || (l.sparesOpen && mayBeOpen(at)) {
		return nil
	}
	state := stateOf(at)
	isAffordable := l.files > 0 && at.Size <= min(l.bytes, maxSummedFile)
	if at.Mode.IsRegular() && (isAffordable || isGitIndex(path)) {
		l.files, l.bytes = l.files-1, l.bytes-at.Size
		state.Sum = sumOf(at.Dir, at.Name, path)
	}
	return state
}

func (l *looker) close() {
	if l.dir != nil {
		l.dir.Close()
	}
}

// mayBeOpen reports whether a program may have a file open or mapped, as it may wherever the system does not tell.
func mayBeOpen(at nofollow.Located) bool {
	if !at.Mode.IsRegular() {
		return false
	}
	file, _, err := at.Dir.Open(at.Name, os.O_RDONLY)
	if err != nil {
		return true
	}
	defer file.Close() // This also ends the exclusion.
	return nofollow.Exclude(file) != nil
}

// Close compares what the command has touched with what it was, saves the list of the differences in the folder, and
// erases the copies that are of no use. goesOn says that the command still runs.
func (r *Recording) Close(goesOn bool) (result Result, err error) {
	result.LeftOut = r.leftOut
	if r.folder == nil {
		return result, r.logErr
	}
	defer r.folder.Close()
	if r.log != nil {
		r.log.Close()
	}
	if goesOn {
		for _, v := range r.look(true) {
			if v.after == nil {
				result.StillOpen = append(result.StillOpen, v.path)
			}
		}
	}
	r.look(false)
	result.Files = r.differences()
	if len(result.Files) == 0 {
		return result, nil
	}
	r.setBuiltAside(result.Files)
	result.Unsynced = append(r.eraseUnused(result.Files), listName)
	return result, writeFiles(r.folder.Path(), result.Files)
}

// differences returns a File for each touched path that is no longer as it was.
func (r *Recording) differences() (files []File) {
	r.walk(func(v visit) {
		if earlier := r.removed[v.place]; v.isMade && v.after != nil && earlier != nil {
			// What is made in the place of something removed is a new version of that.
			v.origin, v.before, v.isMade = v.place, earlier, false
			delete(r.removed, v.place)
		}
		switch {
		case v.after == nil && v.before != nil && (v.before.Slot != "" || v.before.Lost):
			files = append(files, File{From: Text(v.origin), Before: v.before})
		case v.after == nil:
		case v.isMade:
			v.after.Whole = v.isWhole
			files = append(files, File{To: Text(v.path), After: v.after})
		default:
			f := File{From: Text(v.origin), To: Text(v.path), Before: v.before, After: v.after}
			f.Moved = v.origin != v.place
			if r.hasSameContent(f) {
				same := *f.Before
				same.Slot, same.Lost = "", false
				f.Before = &same
			}
			if f.Moved || f.IsReplaced() || f.Before.Mode != f.After.Mode {
				files = append(files, f)
			}
		}
	})
	for origin, before := range r.removed {
		// A socket or a pipe is of use only to the program that made it.
		if (!before.Whole || before.Slot != "") && before.Mode&fs.ModeIrregular == 0 {
			files = append(files, File{From: Text(origin), Before: before})
		}
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path(), b.Path()) })
	return files
}

// hasSameContent reports whether a file has the content that it had before, though it was opened or replaced.
func (r *Recording) hasSameContent(f File) bool {
	before, after := f.Before, f.After
	switch {
	case !before.Mode.IsRegular() || !after.Mode.IsRegular():
		return false
	case before.Lost:
		return before.Size == after.Size && before.Modified == after.Modified
	case before.Slot == "":
		return true
	case isGitIndex(string(f.To)):
		return after.Sum != "" && sumAt(r.slotPath(before.Slot), string(f.To)) == after.Sum
	case before.Size != after.Size:
		return false
	}
	now, err := nofollow.Stat(string(f.To))
	return err == nil && now.ModTime.UnixNano() == after.Modified && areEqual(r.slotPath(before.Slot), string(f.To))
}

// areEqual reports whether two files can be read and have the same content.
func areEqual(pathA, pathB string) bool {
	a, _, err := nofollow.Open(pathA, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer a.Close()
	b, _, err := nofollow.Open(pathB, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer b.Close()
	same, err := fstree.SameContent(context.Background(), a, b)
	return err == nil && same
}

// eraseUnused erases the slots that no File needs, and returns the copies that are left.
func (r *Recording) eraseUnused(files []File) (copies []string) {
	isUsed := map[string]bool{}
	for _, f := range files {
		if f.Before != nil && f.Before.Slot != "" {
			isUsed[path.Base(f.Before.Slot)] = true
			if r.isCopy[f.Before.Slot] {
				copies = append(copies, f.Before.Slot)
			}
		}
	}
	for number := 1; number <= r.lastSlot && len(isUsed) < r.lastSlot; number++ {
		if slot := slotName(number); !isUsed[path.Base(slot)] {
			if info, err := r.folder.Stat(slot); err == nil && r.folder.Remove(slot) == nil {
				r.storage.Reserve(info.Holes - info.Size)
			}
		}
	}
	return copies
}

// RemoveLog removes the log from the folder of a recording that has become a change.
func RemoveLog(folder string) { _ = os.Remove(filepath.Join(folder, logName)) }
