package recording

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/fstree"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A Reversal is a checked plan to take back the Files of a closed recording, or some of them.
type Reversal struct {
	// Files are those that will be taken back.
	Files []File
	// Unkept has the paths that stay as they are, because their earlier content was not kept.
	Unkept []string

	folder string // of the recording
	// isPart says that the rest of the change stays, and so still needs all that is kept.
	isPart bool
	// leaving has the Files that leave the path which they have now, by that path.
	leaving map[string]File
	// movedFolders are those among Files.
	movedFolders []File
}

// A ChangedSinceError says that an undo would overwrite what is no longer as the command left it.
type ChangedSinceError struct{ Paths []string }

func (e *ChangedSinceError) Error() string {
	const maxNamed = 5
	named := fmt.Sprintf("%q", e.Paths[0])
	for _, path := range e.Paths[1:min(len(e.Paths), maxNamed)] {
		named += fmt.Sprintf(", %q", path)
	}
	if len(e.Paths) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(e.Paths)-maxNamed)
	}
	verb := "has"
	if len(e.Paths) > 1 {
		verb = "have"
	}
	return named + " " + verb + " changed since; undo the later changes first, or undo another part by its path"
}

// Plan returns the Reversal of the Files in a recording's folder. With only, it takes back just what is at or below
// that path. It passes over what is already as it was, and fails if anything else has changed since.
//
// It never takes objects from a repository that stays, and takes the rest of a .git folder back together or not at all.
// leavingRepositories are the .git folders that do not stay, although this recording did not add them.
func Plan(
	ctx context.Context, folder string, files []File, only string, leavingRepositories []string,
) (*Reversal, error) {
	v := &Reversal{folder: folder, isPart: only != "", leaving: map[string]File{}}
	chosen := v.withoutUnkept(withoutGitObjects(within(files, only), leavingRepositories))
	for _, f := range chosen {
		if f.Moved && f.Before.Mode.IsDir() {
			v.movedFolders = append(v.movedFolders, f)
		}
		if f.After != nil && (f.Before == nil || f.Moved || f.IsReplaced()) {
			v.leaving[string(f.To)] = f
		}
	}
	var conflicts []string
	for _, f := range chosen {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch standing, path := v.standingOf(f); {
		case standing == asLeft:
			if err := v.checkKept(f); err != nil {
				return nil, err
			}
			v.Files = append(v.Files, f)
		case standing == changedSince && !isGitNote(path):
			conflicts = append(conflicts, path)
		}
	}
	if conflicts != nil {
		return nil, &ChangedSinceError{Paths: slices.Compact(conflicts)}
	}
	return v, nil
}

// within returns the Files at or below a path, and the removed folders that held them. It returns all for no path.
func within(files []File, only string) []File {
	if only == "" {
		return slices.Clone(files)
	}
	if folder := GitFolderOf(only); folder != "" {
		only = folder
	}
	isBelow := func(f File) bool { return f.IsWithin(only) }
	if !slices.ContainsFunc(files, isBelow) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return !isBelow(f) && (f.After != nil || !f.IsFolder() || !policy.Within(string(f.From), only))
	})
}

// withoutGitObjects drops the objects that were added to a repository which was there before. Later commits may need
// them, and git removes in time those that none does.
func withoutGitObjects(files []File, leavingRepositories []string) []File {
	leaving := append(AddedRepositories(files), leavingRepositories...)
	return slices.DeleteFunc(files, func(f File) bool {
		to := string(f.To)
		return f.Before == nil && isGitObject(to) && !slices.Contains(leaving, GitFolderOf(to))
	})
}

// AddedRepositories returns the .git folders that are new among some Files.
func AddedRepositories(files []File) (folders []string) {
	for _, f := range files {
		if f.Before == nil && filepath.Base(string(f.To)) == ".git" {
			folders = append(folders, string(f.To))
		}
	}
	return folders
}

// withoutUnkept drops the Files whose earlier content is not there, and all of a .git folder that has such a File.
func (v *Reversal) withoutUnkept(files []File) []File {
	var brokenRepositories []string
	files = slices.DeleteFunc(files, func(f File) bool {
		if f.Before == nil {
			return false
		}
		isLost := f.Before.Lost
		if isBuilt(f.Before.Slot) {
			_, err := nofollow.Stat(v.slotPath(f.Before))
			isLost = err != nil
		}
		if folder := GitFolderOf(f.Path()); isLost && folder != "" && !isGitObject(f.Path()) {
			brokenRepositories = append(brokenRepositories, folder)
		} else if isLost {
			v.Unkept = append(v.Unkept, f.Path())
		}
		return isLost
	})
	v.Unkept = append(v.Unkept, slices.Compact(brokenRepositories)...)
	return slices.DeleteFunc(files, func(f File) bool {
		return slices.Contains(brokenRepositories, GitFolderOf(f.Path()))
	})
}

func (v *Reversal) slotPath(s *State) string {
	return filepath.Join(v.folder, filepath.FromSlash(s.Slot))
}

// A standing is how a File compares with what is on the disk now.
type standing int

const (
	asLeft standing = iota
	asBefore
	changedSince
)

// standingOf compares a File with the disk. For one that has changed since, it also returns the path at fault.
func (v *Reversal) standingOf(f File) (standing, string) {
	if f.After != nil {
		now, err := stateAt(string(f.To))
		switch {
		case errors.Is(err, fs.ErrPermission): // The command closed a folder above it, so nobody has been at it.
		case now == nil && f.Before == nil:
			return asBefore, ""
		case now == nil && f.Moved:
			if v.isAsBefore(f, string(f.From)) {
				return asBefore, ""
			}
			return changedSince, string(f.To)
		case now == nil:
			return changedSince, string(f.To)
		case isAsLeft(f, now):
			if f.After.Mode.IsDir() && mustBeEmptied(f) && !v.holdsOnlyLeaving(string(f.To)) {
				return changedSince, string(f.To)
			}
		case f.Before != nil && !f.Moved && v.isAsBefore(f, string(f.To)):
			return asBefore, ""
		default:
			return changedSince, string(f.To)
		}
	}
	if f.Before == nil || (f.After != nil && !f.Moved) {
		return asLeft, ""
	}
	return v.standingOfPlace(f)
}

// standingOfPlace says whether the path to which a File goes back is free for it.
func (v *Reversal) standingOfPlace(f File) (standing, string) {
	place := v.whereNow(string(f.From))
	for path := place; path != filepath.Dir(path); path = filepath.Dir(path) {
		leaver, isLeaving := v.leaving[path]
		if !isLeaving {
			continue
		}
		if path != place && leaver.Moved && leaver.After.Mode.IsDir() &&
			policy.Within(string(leaver.From), string(f.From)) {
			break // That folder takes the place along.
		}
		if leaver.After.Mode.IsDir() && !leaver.Moved && !v.holdsOnlyLeaving(path) {
			return changedSince, path
		}
		return asLeft, ""
	}
	now, err := stateAt(place)
	switch {
	case now == nil && (err == nil || errors.Is(err, fs.ErrPermission)):
		return asLeft, ""
	case now != nil && f.After == nil && v.isAsBefore(f, place):
		return asBefore, ""
	}
	return changedSince, place
}

// whereNow returns the present path of a place from before the command, which differs if a folder above it was moved.
func (v *Reversal) whereNow(place string) string {
	longest := File{}
	for _, folder := range v.movedFolders {
		if len(folder.From) > len(longest.From) && strings.HasPrefix(place, string(folder.From)+separator) {
			longest = folder
		}
	}
	return string(longest.To) + place[len(longest.From):]
}

// whereAfterwards returns the path that a present one will have once the moved folders are back.
func (v *Reversal) whereAfterwards(path string) string {
	longest := File{}
	for _, folder := range v.movedFolders {
		if len(folder.To) > len(longest.To) && policy.Within(string(folder.To), path) {
			longest = folder
		}
	}
	return string(longest.From) + path[len(longest.To):]
}

// stateAt returns the state of a path, or nil if nothing is there.
func stateAt(path string) (state *State, err error) {
	err = nofollow.At(path, func(at nofollow.Located) error {
		if at.Exists {
			state = stateOf(at)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return state, err
}

// isAsLeft reports whether what is at a File's path now is what the command left there. What is in a folder does not
// count, and neither does its mode.
func isAsLeft(f File, now *State) bool {
	left := f.After
	switch {
	case left.Mode.IsDir():
		return now.Mode.IsDir()
	case left.Mode != now.Mode:
		return false
	case left.Sum == "":
		return left.looksLike(now)
	}
	return sumAt(string(f.To), string(f.To)) == left.Sum
}

// isAsBefore reports whether a path holds what a File was before the command, as it does after a part was undone.
func (v *Reversal) isAsBefore(f File, path string) bool {
	now, _ := stateAt(path)
	switch before := f.Before; {
	case now == nil, now.Mode.Type() != before.Mode.Type():
		return false
	case before.Mode.IsDir():
		return true
	case before.Slot == "":
		return before.looksLike(now)
	default:
		return now.Mode == before.Mode && now.Size == before.Size && areEqual(v.slotPath(before), path)
	}
}

// mustBeEmptied reports whether a folder that the command made may not stay with a part of what is in it: a file takes
// its place, or it is a repository.
func mustBeEmptied(f File) bool {
	return f.IsReplaced() || (f.Before == nil && filepath.Base(string(f.To)) == ".git")
}

var errStays = errors.New("something stays")

// holdsOnlyLeaving reports whether a folder will be empty once the Files that leave have gone.
func (v *Reversal) holdsOnlyLeaving(folder string) bool {
	err := fstree.Visit(context.Background(), folder, func(n fstree.Node) error {
		f, isLeaving := v.leaving[n.Dir.Join(n.Name)]
		switch {
		case !isLeaving:
			return errStays
		case f.After.Whole, f.Moved:
			return fs.SkipDir
		}
		return nil
	})
	return !errors.Is(err, errStays)
}

// checkKept returns an error if the earlier content of a File is missing or damaged. A file that has only grown was
// still being written when it was removed.
func (v *Reversal) checkKept(f File) error {
	if f.Before == nil || f.Before.Slot == "" {
		return nil
	}
	slot := v.slotPath(f.Before)
	kept, err := nofollow.Stat(slot)
	switch {
	case err != nil || !filepath.IsLocal(f.Before.Slot):
		return fmt.Errorf("the undo store no longer has %q", f.From)
	case f.Before.Whole:
		return nil
	case f.Before.SHA256 != "":
		if digest, _ := DigestOf(slot); digest == f.Before.SHA256 {
			return nil
		}
	case kept.Size > f.Before.Size, kept.Size == f.Before.Size && kept.ModTime.UnixNano() == f.Before.Modified:
		return nil
	}
	return fmt.Errorf("the undo store's copy of %q is damaged: it has been cut short or altered since it was kept; "+
		"the person can look at what is left of it in %q", f.From, slot)
}

// DigestOf returns the SHA-256 of a file, in hexadecimal.
func DigestOf(path string) (string, error) {
	file, _, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// Leaves reports whether what is at a path now will be removed, replaced or moved by itself.
func (v *Reversal) Leaves(path string) bool {
	return slices.ContainsFunc(
		v.Files,
		func(f File) bool { return string(f.To) == path && v.leaving[path].After != nil },
	)
}

// Source returns where the content that a File gets back lies now, or "" if it has none.
func (v *Reversal) Source(f File) string {
	switch {
	case f.Before == nil:
		return ""
	case f.Before.Slot != "":
		return v.slotPath(f.Before)
	case f.Moved && !f.IsReplaced():
		return string(f.To)
	}
	return ""
}
