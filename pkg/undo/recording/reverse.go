package recording

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// ownerAll are the rights that the owner needs to work in a folder.
const ownerAll fs.FileMode = 0o700

// A reverser carries out a Reversal in two passes. The first goes by the paths as the command left them, deepest
// first: it removes what was added, puts back what was changed, and parks what was moved. The second goes by the paths
// from before, outermost first, and brings back what was moved or removed. So no step is ever in another's way.
type reverser struct {
	*Reversal
	record *Recording

	// parked has the temporary path of each moved File, by its earlier path.
	parked map[Text]string
	// restored has the path that each slot's content was first given.
	restored map[string]string
	// spent are the slots that now share their content with a file of the person's.
	spent []string
	// modes are to be given to folders at the end, by their final paths.
	modes map[string]fs.FileMode
	// isOpen has the folders that are known to let their owner in, in this pass.
	isOpen       map[string]bool
	isSecondPass bool
	stayed       []string
}

// Apply carries out the Reversal, and records in record what that changes. It returns the added folders that stay,
// because something else is in them.
func (v *Reversal) Apply(record *Recording) (stayed []string, err error) {
	r := &reverser{
		Reversal: v, record: record, parked: map[Text]string{}, restored: map[string]string{},
		modes: map[string]fs.FileMode{}, isOpen: map[string]bool{},
	}
	record.isOfUndo = true
	for _, f := range v.Files {
		// A folder that was recorded file by file goes the same way, though it may be tagged as a cache by now.
		if f.Before == nil && f.After.Mode.IsDir() && !f.After.Whole {
			folder, name := record.split(string(f.To))
			folder.child(name, string(f.To)).isJudged = true
		}
	}
	files := slices.Clone(v.Files)
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(b.To, a.To) })
	for _, f := range files {
		if f.After == nil {
			break
		}
		if err := r.at(string(f.To), func(at nofollow.Located) error { return r.takeOut(f, at) }); err != nil {
			return nil, fmt.Errorf("%q could not be changed: %w", f.To, err)
		}
	}
	r.isSecondPass, r.isOpen = true, map[string]bool{}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.From, b.From) })
	for _, f := range files {
		if f.Before == nil || (f.After != nil && !f.Moved) {
			continue
		}
		if err := r.at(string(f.From), func(at nofollow.Located) error { return r.bringBack(f, at) }); err != nil {
			return nil, fmt.Errorf("%q could not be put back: %w", f.From, err)
		}
	}
	if err := r.setFolderModes(); err != nil {
		return nil, err
	}
	for _, slot := range r.spent {
		_ = os.Remove(slot) // A slot that stays only takes room until its change expires.
	}
	return r.stayed, nil
}

// at calls do with a path, once the folders above it exist and let their owner in.
func (r *reverser) at(path string, do func(nofollow.Located) error) error {
	if err := r.openFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return nofollow.At(path, do)
}

// openFolder makes a folder if it is missing, and lets its owner in until the end if it is read-only.
func (r *reverser) openFolder(path string) error {
	const newFolderMode = 0o777
	if r.isOpen[path] || !r.record.isBelowRoot(path) {
		return nil
	}
	err := r.at(path, func(at nofollow.Located) error {
		if !at.Exists {
			return r.record.Create(at, true, func() error { return at.Dir.Mkdir(at.Name, newFolderMode) })
		}
		if at.Mode&ownerAll == ownerAll || !at.Mode.IsDir() {
			return nil
		}
		leaver, isLeaving := r.leaving[path]
		goes := isLeaving && !r.isSecondPass && (leaver.Before == nil || leaver.IsReplaced())
		if _, isSet := r.modes[r.finalPath(path)]; !isSet && !goes {
			r.modes[r.finalPath(path)] = at.Mode
		}
		// Another user's folder may be writable all the same, and if it is not, the next step says so.
		_ = r.setMode(at, at.Mode|ownerAll)
		return nil
	})
	r.isOpen[path] = err == nil
	return err
}

// finalPath returns the path that a present one will have at the end.
func (r *reverser) finalPath(path string) string {
	if r.isSecondPass {
		return path
	}
	return r.whereAfterwards(path)
}

func (r *reverser) setMode(at nofollow.Located, mode fs.FileMode) error {
	return r.record.ChangeMode(at, func() error { return at.Dir.SetMode(at.Name, mode) })
}

// takeOut does a File's part of the first pass.
func (r *reverser) takeOut(f File, at nofollow.Located) error {
	switch {
	case !at.Exists:
		return nil
	case f.Before == nil:
		return r.removeAdded(f, at)
	case !f.IsReplaced():
		return r.keepContent(f, at)
	case !f.Moved && f.Before.Shared != 0 && f.Before.Shared == at.Inode && f.Before.Slot != "":
		return r.writeInPlace(f, at)
	}
	if err := r.record.Remove(at); err != nil || f.Moved {
		return err
	}
	return nofollow.At(at.Path, func(free nofollow.Located) error { return r.remake(f, free, time.Now()) })
}

// removeAdded removes what the command added. A folder with something else in it stays.
func (r *reverser) removeAdded(f File, at nofollow.Located) error {
	var err error
	if f.After.Whole {
		err = r.record.removeWhole(at)
	} else {
		err = r.record.Remove(at)
	}
	if err != nil && at.Mode.IsDir() {
		isInner := func(inner string) bool { return strings.HasPrefix(inner, at.Path+separator) }
		if !slices.ContainsFunc(r.stayed, isInner) {
			r.stayed = append(r.stayed, at.Path)
		}
		return nil
	}
	return err
}

// keepContent takes back a change of mode, and parks what was moved.
func (r *reverser) keepContent(f File, at nofollow.Located) error {
	switch {
	case f.Before.Mode == f.After.Mode:
	case at.Mode.IsDir():
		r.modes[r.finalPath(at.Path)] = f.Before.Mode
	default:
		if err := r.setMode(at, f.Before.Mode); err != nil {
			return err
		}
	}
	if !f.Moved {
		return nil
	}
	if at.Mode.IsDir() { // A folder must be writable to get another parent.
		if err := r.openFolder(at.Path); err != nil {
			return err
		}
	}
	// It waits beside the outermost folder that leaves, whose own folder stays where it is.
	outermost := at.Path
	for path := at.Path; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, isLeaving := r.leaving[path]; isLeaving {
			outermost = path
		}
	}
	r.parked[f.From] = filepath.Join(filepath.Dir(outermost), ".drawbridge-"+strings.ToLower(rand.Text()[:12]))
	return r.at(r.parked[f.From], func(to nofollow.Located) error { return r.move(at, to) })
}

func (r *reverser) move(from, to nofollow.Located) error {
	return r.record.Rename(from, to, false, func() error { return from.Dir.Move(from.Name, to.Dir, to.Name) })
}

// writeInPlace gives a file with several names its earlier content, which all of them then have.
func (r *reverser) writeInPlace(f File, at nofollow.Located) error {
	const ownerWrite = 0o200
	source, _, err := nofollow.Open(r.slotPath(f.Before), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()
	return r.record.Write(at, true, func() error {
		if err := at.Dir.SetMode(at.Name, at.Mode|ownerWrite); err != nil {
			return err
		}
		target, _, err := at.Dir.Open(at.Name, os.O_WRONLY|os.O_TRUNC)
		if err != nil {
			return err
		}
		_, err = io.Copy(target, source)
		return errors.Join(err, target.Close(), at.Dir.SetMode(at.Name, f.Before.Mode))
	})
}

// bringBack does a File's part of the second pass.
func (r *reverser) bringBack(f File, at nofollow.Located) error {
	parked, isParked := r.parked[f.From]
	switch {
	case at.Exists && at.Mode.IsDir() && f.Before.Mode.IsDir() && !isParked:
		return nil
	case at.Exists:
		return fs.ErrExist
	case isParked:
		return nofollow.At(parked, func(from nofollow.Located) error { return r.move(from, at) })
	}
	return r.remake(f, at, time.Unix(0, f.Before.Modified))
}

// remake makes a File as it was, at a free name, and gives it a time. A file that takes the place of the command's
// version must be newer than that, or a build would go on using what it made of the command's version.
func (r *reverser) remake(f File, at nofollow.Located, modified time.Time) error {
	before := f.Before
	return r.record.Create(at, before.Mode.IsDir(), func() error {
		switch {
		case before.Whole && before.Slot != "":
			return nofollow.InParent(r.slotPath(before), func(dir *nofollow.Dir, name string) error {
				return dir.Move(name, at.Dir, at.Name)
			})
		case before.Mode.IsDir():
			r.modes[r.finalPath(at.Path)] = before.Mode
			return at.Dir.Mkdir(at.Name, ownerAll)
		case before.Mode&fs.ModeSymlink != 0:
			return at.Dir.Symlink(string(before.Target), at.Name)
		case !before.Mode.IsRegular():
			return nil // A pipe or a socket is of use only to the program that made it.
		}
		if err := r.restoreContent(before, at); err != nil {
			return err
		}
		return errors.Join(at.Dir.SetModTime(at.Name, modified), at.Dir.SetMode(at.Name, before.Mode))
	})
}

// restoreContent puts a slot's file at a free name. If nothing else needs the slot, that is the kept file itself.
func (r *reverser) restoreContent(before *State, to nofollow.Located) error {
	link := func(from nofollow.Located) error { return from.Dir.Link(from.Name, to.Dir, to.Name) }
	if first, isRestored := r.restored[before.Slot]; isRestored && nofollow.At(first, link) == nil {
		return nil
	}
	r.restored[before.Slot] = to.Path
	return nofollow.At(r.slotPath(before), func(slot nofollow.Located) error {
		if !r.isPart && slot.Links == 1 && link(slot) == nil {
			r.spent = append(r.spent, slot.Path)
			return nil
		}
		source, info, err := slot.Dir.Open(slot.Name, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer source.Close()
		return fstree.CopyFile(source, info, to.Dir, to.Name)
	})
}

// setFolderModes gives the folders their final modes, deepest first.
func (r *reverser) setFolderModes() error {
	const ownerSearch = 0o100
	if slices.ContainsFunc(
		slices.Collect(maps.Values(r.modes)),
		func(m fs.FileMode) bool { return m&ownerSearch == 0 },
	) {
		r.record.Settle() // What is in such a folder cannot be looked at later.
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(r.modes))) {
		err := nofollow.At(path, func(at nofollow.Located) error {
			if !at.Mode.IsDir() || at.Mode == r.modes[path] {
				return nil
			}
			return r.setMode(at, r.modes[path])
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	return nil
}

// removeWhole moves a folder that a tool makes again among the results of builds, where it stays as long as there is
// room.
func (r *Recording) removeWhole(at nofollow.Located) error {
	if err := r.open(); err != nil {
		return err
	}
	_ = r.folder.Mkdir(BuiltFolder, statefile.FolderMode) // It may be there already.
	built, err := r.folder.Sub(BuiltFolder)
	if err != nil {
		return err
	}
	defer built.Close()
	name := path.Base(r.newSlot())
	r.storage.Reserve(statefile.Size(at.Path))
	before := &State{Mode: at.Mode, Whole: true, Slot: BuiltFolder + "/" + name}
	return r.perform(event{Kind: removed, Path: at.Path, State: before}, func() error {
		return at.Dir.Move(at.Name, built, name)
	})
}
