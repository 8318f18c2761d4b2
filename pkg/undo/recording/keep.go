package recording

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/remade"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// MaxCopy is the size of the largest file that is copied only because a command might change it. A database is opened
// for writing by every command that reads it.
const MaxCopy = 256 << 20

var errNoRoom = errors.New("the undo store has no room for it (UNDO_MAX_SIZE)")

// A CannotKeepError says that a change was not made, because the file that it would lose cannot be kept.
type CannotKeepError struct {
	Path string
	Size int64
	Err  error
}

func (e *CannotKeepError) Error() string {
	return fmt.Sprintf("%s (%s) cannot be kept: %v", e.Path, units.BytesSize(float64(e.Size)), e.Err)
}

// slotsPerFolder keeps the folders of slots small. Moving a file into a large folder takes twice as long.
const slotsPerFolder = 32

// slotName returns the path of the slot with a number. A folder of slots has the number of its first.
func slotName(number int) string {
	if number < slotsPerFolder {
		return strconv.Itoa(number)
	}
	return strconv.Itoa(number-number%slotsPerFolder) + "/" + strconv.Itoa(number)
}

// newSlot returns the path of a free slot. The recording's folder must be open.
func (r *Recording) newSlot() string {
	r.lastSlot++
	if r.lastSlot%slotsPerFolder == 0 {
		_ = r.folder.Mkdir(strconv.Itoa(r.lastSlot), statefile.FolderMode) // Without it, filling the slot fails.
	}
	return slotName(r.lastSlot)
}

// takeSlot gives a file a slot that it can be moved to as it is, and reports whether it could. A file with other names
// cannot, since it could be changed through them.
func (r *Recording) takeSlot(at nofollow.Located, before *State) bool {
	if at.Links > 1 || r.open() != nil || !r.storage.Reserve(at.Size-at.Holes) {
		return false
	}
	before.Slot = r.newSlot()
	return true
}

// freeSlot takes back a takeSlot that was of no use, as for a file on another drive.
func (r *Recording) freeSlot(at nofollow.Located, before *State) {
	r.storage.Reserve(at.Holes - at.Size)
	before.Slot = ""
}

// keepCopy copies a file into a slot, or marks it as lost. It fails instead if the change erases the file and the loss
// has not been accepted.
func (r *Recording) keepCopy(at nofollow.Located, before *State, erases bool) error {
	err := errNoRoom
	if erases || at.Size-at.Holes <= MaxCopy {
		err = r.copyToSlot(at, before)
	}
	if err != nil && erases && !r.acceptsLoss && at.Size > 0 {
		return &CannotKeepError{Path: at.Path, Size: at.Size, Err: err}
	}
	before.Lost = err != nil
	if err == nil && !erases && at.Size >= minDatabase {
		r.isDatabase[before.Slot] = true
	}
	return nil
}

// copyToSlot copies a file, and gives the copy the time that its state has. All names of one file share one copy.
func (r *Recording) copyToSlot(at nofollow.Located, before *State) error {
	if first := r.links.kept[at.ID()]; first != nil && at.Links > 1 {
		*before = *first
		return nil
	}
	if err := r.open(); err != nil {
		return err
	}
	source, info, err := at.Dir.Open(at.Name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()
	if !r.storage.Reserve(info.Size - info.Holes) {
		return errNoRoom
	}
	slot := r.newSlot()
	if err := fstree.CopyFile(source, info, r.folder, slot); err != nil {
		r.storage.Reserve(info.Holes - info.Size)
		return err
	}
	before.Slot, before.Size = slot, info.Size
	r.isCopy[slot] = true
	r.links.keep(at, before)
	return r.folder.SetModTime(slot, time.Unix(0, before.Modified))
}

// keepReplaced keeps a file that a rename is about to replace. The name must not be empty meanwhile, so the store gets
// a hard link.
func (r *Recording) keepReplaced(at nofollow.Located, before *State) error {
	if r.takeSlot(at, before) {
		if at.Dir.Link(at.Name, r.folder, before.Slot) == nil {
			return nil
		}
		r.freeSlot(at, before)
	}
	return r.keepCopy(at, before, true)
}

// separateIfStillThere turns the hard link of keepReplaced into a copy, if the file was not replaced after all.
func (r *Recording) separateIfStillThere(at nofollow.Located, before *State) {
	if before.Slot == "" {
		return
	}
	if kept, err := r.folder.Stat(before.Slot); err != nil || kept.Links < 2 || kept.ID() != at.ID() {
		return
	}
	_ = r.folder.Remove(before.Slot)
	r.freeSlot(at, before)
	_ = r.keepCopy(at, before, false) // It marks a failure in the state.
	r.write(event{Kind: touched, Path: at.Path, State: before})
}

// hardLinks knows the files with several names, since a change through one name changes them all.
type hardLinks struct {
	names    map[nofollow.ID][]string
	kept     map[nofollow.ID]*State
	searched []string // the folders whose files are all in names
}

func (h *hardLinks) add(id nofollow.ID, paths ...string) {
	if h.names == nil {
		h.names = map[nofollow.ID][]string{}
	}
	for _, path := range paths {
		if !slices.Contains(h.names[id], path) {
			h.names[id] = append(h.names[id], path)
		}
	}
}

// keep notes the copy of a file for its other names. A file that is down to one name may be followed by a new file with
// its inode.
func (h *hardLinks) keep(at nofollow.Located, before *State) {
	if h.kept == nil {
		h.kept = map[nofollow.ID]*State{}
	}
	if at.Links > 1 {
		h.kept[at.ID()] = before
	} else {
		delete(h.kept, at.ID())
	}
}

// renamed follows a rename. The names in a moved folder are found by searching again.
func (h *hardLinks) renamed(from nofollow.Located, to string) {
	if from.Mode.IsDir() {
		h.searched = nil
	} else if from.Links > 1 {
		h.add(from.ID(), to)
	}
}

// search finds the files with several names in a folder, unless it has done so before.
func (h *hardLinks) search(folder string) {
	const maxVisited = 100_000
	if slices.Contains(h.searched, folder) {
		return
	}
	h.searched = append(h.searched, folder)
	visited := 0
	// A name that is not found is changed without being kept, so no error can be mended here.
	_ = fstree.Visit(context.Background(), folder, func(n fstree.Node) error {
		visited++
		switch {
		case visited > maxVisited:
			return filepath.SkipAll
		case n.Mode.IsDir() && (remade.IsNamed(n.Name) || n.Name == ".git"):
			return filepath.SkipDir
		case n.Mode.IsRegular() && n.Links > 1:
			h.add(n.ID(), n.Dir.Join(n.Name))
		}
		return nil
	})
}

// forOtherNames calls do for the other names that a file has in its project.
func (r *Recording) forOtherNames(at nofollow.Located, do func(*node, nofollow.Located)) {
	if !at.Mode.IsRegular() || at.Links < 2 {
		return
	}
	r.links.search(ProjectAbove(at.Path, r.roots))
	for _, path := range r.links.names[at.ID()] {
		_ = nofollow.At(path, func(other nofollow.Located) error { // A name that is gone needs no keeping.
			if path != at.Path && other.ID() == at.ID() {
				if n, leftOut := r.find(other); leftOut == "" {
					do(n, other)
				}
			}
			return nil
		})
	}
}

// ProjectAbove returns the outermost repository that holds a path, as far as the allowed folders go, or else the
// allowed folder. It returns "" for a path outside them.
func ProjectAbove(path string, roots []string) (project string) {
	root := ""
	for _, candidate := range roots {
		if policy.Within(candidate, path) && len(candidate) > len(root) {
			root = candidate
		}
	}
	project = root
	for folder := path; root != "" && len(folder) > len(root); folder = filepath.Dir(folder) {
		if ondisk.Exists(filepath.Join(folder, ".git")) {
			project = folder
		}
	}
	return project
}

// slotPath returns the full path of a slot.
func (r *Recording) slotPath(slot string) string { return r.folder.Join(filepath.FromSlash(slot)) }
