package recording

import (
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/remade"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const logName = "log"

// A Storage is where a Recording keeps things.
type Storage interface {
	// Folder returns a private folder, which it makes at the first call. Its path holds no link.
	Folder() (string, error)
	// Reserve reports whether there is room for so many more bytes, and counts them if there is.
	Reserve(bytes int64) bool
}

// A Recording follows the changes of one command. It touches no file until the first. It is not safe for concurrent
// use.
//
// Each method that takes do calls it to make the change, and returns its error. If something would be lost and cannot
// be kept, the method returns a *CannotKeepError first, unless AcceptLoss has been called.
type Recording struct {
	tree
	storage Storage
	roots   []string

	// folder and log are nil until the first change. logErr says why the log has ended, if it has.
	folder *nofollow.Dir
	log    *os.File
	events *gob.Encoder
	logErr error

	acceptsLoss bool
	// isOfUndo says that renames count also where they are otherwise left out, since an undo moves a file in two steps.
	isOfUndo bool
	lastSlot int
	// isCopy has the slots whose content was written, and so must be synced.
	isCopy map[string]bool
	// isDatabase has the slots of large files that were opened to be changed in place.
	isDatabase map[string]bool
	links      hardLinks
}

// New returns a Recording of changes in these allowed folders.
func New(storage Storage, roots []string) *Recording {
	return &Recording{storage: storage, roots: roots, isCopy: map[string]bool{}, isDatabase: map[string]bool{}}
}

// AcceptLoss lets changes go ahead from now on, even where what they remove cannot be kept.
func (r *Recording) AcceptLoss() { r.acceptsLoss = true }

// open makes the folder and the log, unless that has been tried.
func (r *Recording) open() error {
	if r.folder != nil || r.logErr != nil {
		return r.logErr
	}
	path, err := r.storage.Folder()
	if err == nil {
		r.folder, err = nofollow.OpenDir(path)
	}
	if err == nil {
		const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC | statefile.NoPolling
		r.log, err = os.OpenFile(filepath.Join(path, logName), flags, statefile.FileMode)
		r.events = gob.NewEncoder(r.log)
	}
	r.logErr = err
	return err
}

// write hands an event to the system, so that it outlasts this process. If the log fails, the tree in memory goes on.
func (r *Recording) write(e event) {
	if r.open() == nil {
		r.logErr = r.events.Encode(&e)
	}
}

// note records an event that needs no act.
func (r *Recording) note(e event) {
	r.write(e)
	r.apply(e)
}

// perform logs an event, and then makes it happen.
func (r *Recording) perform(e event, do func() error) error {
	r.write(e)
	if err := do(); err != nil {
		r.write(event{Kind: cancelled})
		return err
	}
	r.apply(e)
	return nil
}

// find returns the node of a path, or nil if the command has not come near it. If the path is left out, it also returns
// the folder for whose sake.
func (r *Recording) find(at nofollow.Located) (n *node, leftOut string) {
	n = &r.top
	for start := 0; start <= len(at.Path); {
		name, _, isFolder := strings.Cut(at.Path[start:], separator)
		path := at.Path[:start+len(name)]
		start += len(name) + 1
		isFolder = isFolder || at.Mode.IsDir()
		known := n.children[name]
		if known == nil {
			if leftOut != "" || !isFolder {
				return nil, leftOut
			}
			known = n.child(name, path)
		}
		n = known
		if isFolder && !n.isJudged {
			n.isJudged = true
			n.isRemade = n.isWhole || (!n.isMade && r.isBelowRoot(path) && remade.Is(path))
		}
		if n.isRemade && leftOut == "" {
			leftOut = path
		} else if !n.isRemade && (n.before != nil || n.isMade) {
			leftOut = "" // It has been moved here, and is kept as it would have been where it came from.
		}
	}
	return n, leftOut
}

// isBelowRoot reports whether a path lies in an allowed folder, and is not itself one.
func (r *Recording) isBelowRoot(path string) bool {
	return !slices.Contains(r.roots, path) &&
		slices.ContainsFunc(r.roots, func(root string) bool { return policy.Within(root, path) })
}

// skip makes a change in a folder that is left out, and notes the folder.
func (r *Recording) skip(folder string, do func() error) error {
	err := do()
	if err == nil && !slices.Contains(r.leftOut, folder) {
		r.note(event{Kind: skipped, Path: folder})
	}
	return err
}

// Create records that do puts something new at a free name.
func (r *Recording) Create(at nofollow.Located, isFolder bool, do func() error) error {
	if _, leftOut := r.find(at); leftOut != "" {
		return r.skip(leftOut, do)
	}
	if isFolder && remade.IsNamed(at.Name) {
		return r.perform(event{Kind: madeWhole, Path: at.Path}, do)
	}
	return r.perform(event{Kind: made, Path: at.Path}, do)
}

// Write records that do opens a file for writing, or changes its size. erases says that its content goes at once.
func (r *Recording) Write(at nofollow.Located, erases bool, do func() error) error {
	n, leftOut := r.find(at)
	if leftOut != "" {
		return r.skip(leftOut, do)
	}
	if err := r.touchContent(n, at, erases); err != nil {
		return err
	}
	r.forOtherNames(at, func(n *node, other nofollow.Located) { _ = r.touchContent(n, other, false) })
	return do()
}

// touchContent keeps a copy of a file, unless the command has made it or its content is kept already.
func (r *Recording) touchContent(n *node, at nofollow.Located, erases bool) error {
	before := r.toKeep(n, at, true)
	if before != nil {
		if err := r.keepCopy(at, before, erases); err != nil {
			return err
		}
	}
	r.touch(n, at, before)
	return nil
}

// touch notes that a path is about to change. before is nil if nothing new has been kept.
func (r *Recording) touch(n *node, at nofollow.Located, before *State) {
	if before != nil || n.after != nil {
		r.note(event{Kind: touched, Path: at.Path, State: before})
	}
}

// toKeep returns the state that has yet to be kept of what is at a node, or nil. The node may be nil.
func (r *Recording) toKeep(n *node, at nofollow.Located, withContent bool) *State {
	switch {
	case n == nil, n.before == nil && !n.isMade:
		return stateOf(at)
	case n.after != nil && !at.Mode.IsDir() && !n.after.looksLike(stateOf(at)):
		return stateOf(at) // Another program has changed it since the command did, and its version is the one to keep.
	case n.isMade, !withContent, !n.before.Mode.IsRegular(), n.before.Slot != "", n.before.Lost:
		return nil
	}
	state := stateOf(at) // Until now only its mode, its times or its name have changed.
	state.Mode = n.before.Mode
	return state
}

// ChangeMode records that do changes the mode of a file or a folder.
func (r *Recording) ChangeMode(at nofollow.Located, do func() error) error {
	n, leftOut := r.find(at)
	if leftOut != "" {
		return do()
	}
	r.touch(n, at, r.toKeep(n, at, false))
	r.forOtherNames(at, func(n *node, other nofollow.Located) { r.touch(n, other, r.toKeep(n, other, false)) })
	return do()
}

// Link records that do gives a file a further name.
func (r *Recording) Link(from, to nofollow.Located, do func() error) error {
	err := r.Create(to, false, do)
	if _, leftOut := r.find(to); err == nil && leftOut == "" {
		r.links.add(from.ID(), from.Path, to.Path)
	}
	return err
}

// Remove removes a file, a link or an empty folder. Where it can, it moves a file into the store.
func (r *Recording) Remove(at nofollow.Located) error {
	erase := func() error {
		if at.Mode.IsDir() {
			return at.Dir.Rmdir(at.Name)
		}
		return at.Dir.Remove(at.Name)
	}
	n, leftOut := r.find(at)
	if leftOut != "" {
		if n == nil {
			return r.skip(leftOut, erase)
		}
		e := event{Kind: removed, Path: at.Path}
		if n.before == nil && !n.isMade && at.Mode.IsDir() {
			e.State = &State{Mode: at.Mode, Whole: true} // A folder that takes its place is then not new.
		}
		return r.skip(leftOut, func() error { return r.perform(e, erase) })
	}
	e := event{Kind: removed, Path: at.Path, State: r.toKeep(n, at, true)}
	if e.State == nil || !at.Mode.IsRegular() {
		return r.perform(e, erase)
	}
	if r.takeSlot(at, e.State) {
		move := func() error { return at.Dir.Move(at.Name, r.folder, e.State.Slot) }
		if r.perform(e, move) == nil {
			return nil
		}
		r.freeSlot(at, e.State)
	}
	if err := r.keepCopy(at, e.State, true); err != nil {
		return err
	}
	return r.perform(e, erase)
}

// Rename records that do renames from to to, or with exchange swaps the two.
func (r *Recording) Rename(from, to nofollow.Located, exchange bool, do func() error) error {
	source, sourceLeftOut := r.find(from)
	target, targetLeftOut := r.find(to)
	if source == nil && target == nil && sourceLeftOut != "" && targetLeftOut != "" && !r.isOfUndo {
		return r.skip(targetLeftOut, do)
	}
	if to.Exists && (targetLeftOut == "" || exchange) {
		displaced := r.toKeep(target, to, !exchange)
		if displaced != nil && !exchange && to.Mode.IsRegular() {
			if err := r.keepReplaced(to, displaced); err != nil {
				return err
			}
			// If the rename fails, the file lives on, and the store must not hold it under a second name.
			defer r.separateIfStillThere(to, displaced)
		}
		r.touch(target, to, displaced)
	}
	e := event{Kind: renamed, Path: from.Path, To: to.Path, State: r.toKeep(source, from, false), Inode: from.Inode}
	if exchange {
		e.Kind = exchanged
	}
	if err := r.perform(e, do); err != nil {
		return err
	}
	r.links.renamed(from, to.Path)
	return nil
}

// ObserveNew records that a snapshot has found something new at a path. isWhole marks a folder that a tool makes again.
// With this and Observe, folders come before what is in them.
func (r *Recording) ObserveNew(path string, isWhole bool) {
	_ = r.open() // Without a folder, Close fails.
	if isWhole {
		r.apply(event{Kind: madeWhole, Path: path})
	} else {
		r.apply(event{Kind: made, Path: path})
	}
}

// Observe records that a snapshot has found a path changed or gone. fill, which may be nil, puts the earlier content of
// a file at a new path.
func (r *Recording) Observe(path string, before *State, isThere bool, fill func(slot string) error) {
	_ = r.open() // Without a folder, Close fails.
	if before.Mode.IsRegular() {
		if fill != nil && r.folder != nil && r.storage.Reserve(before.Size) {
			if slot := r.newSlot(); fill(r.slotPath(slot)) == nil {
				before.Slot = slot
			}
		}
		before.Lost = before.Slot == ""
	}
	if isThere {
		r.apply(event{Kind: touched, Path: path, State: before})
	} else {
		r.drop(&node{origin: path, before: before})
	}
}

// ObserveMove records that a snapshot has found something at another path, and otherwise as it was.
func (r *Recording) ObserveMove(from, to string, before *State) {
	_ = r.open() // Without a folder, Close fails.
	folder, name := r.split(to)
	folder.put(name, &node{origin: from, before: before})
}

// ObserveLeftOut records that a snapshot has found a change to a folder that it leaves out.
func (r *Recording) ObserveLeftOut(folder string) { r.apply(event{Kind: skipped, Path: folder}) }

// Resume returns the Recording that a killed process left in its storage, ready to be closed.
func Resume(storage Storage, roots []string) (*Recording, error) {
	r := New(storage, roots)
	path, err := storage.Folder()
	if err != nil {
		return nil, err
	}
	if r.folder, err = nofollow.OpenDir(path); err != nil {
		return nil, err
	}
	names, err := r.folder.List()
	if err != nil {
		return nil, err
	}
	for _, name := range names { // New slots must not clash with those that are there.
		slot, _ := strconv.Atoi(name.Name)
		r.lastSlot = max(r.lastSlot, slot|(slotsPerFolder-1))
	}
	r.logErr = os.ErrClosed // Nothing more is logged.
	log, err := os.Open(filepath.Join(path, logName))
	if errors.Is(err, os.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	defer log.Close()
	var last event
	for events := gob.NewDecoder(log); ; {
		var next event
		if events.Decode(&next) != nil { // The last event may be torn, and then has not begun.
			break
		}
		if last.Kind != 0 && last.Kind != cancelled && next.Kind != cancelled {
			r.apply(last)
		}
		last = next
	}
	if hasHappened(last) {
		r.apply(last)
	}
	return r, nil
}

// hasHappened reports whether the last event of a log was carried out before the process was killed.
func hasHappened(last event) bool {
	switch last.Kind {
	case 0, cancelled:
		return false
	case removed:
		now, err := nofollow.Stat(last.Path)
		return err != nil || (last.State != nil && now.Mode.Type() != last.State.Mode.Type())
	case renamed, exchanged:
		now, err := nofollow.Stat(last.To)
		return err == nil && now.Inode == last.Inode
	}
	return true
}
