package snapshot

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// An identity stays the same when a file or a folder is renamed. An inode alone would not do, since a new file often
// gets that of one which has just been removed.
type identity struct {
	inode          uint64
	mode           fs.FileMode
	size, modified int64
}

func (e *entry) identity() identity {
	id := identity{inode: e.Inode, mode: e.Mode, modified: e.Modified}
	if e.Mode.IsRegular() {
		id.size = e.Size
	}
	return id
}

// isUnkept reports whether a snapshot could not bring back what the entry describes.
func (e *entry) isUnkept() bool { return e.Closed != 0 || (e.Mode.IsRegular() && e.Digest == "") }

// WithMoves returns the differences with each unkept thing that has only been renamed as one move. As a removal and an
// addition, its undo would remove the only copy.
func WithMoves(differences []Difference) (joined []Difference) {
	gone := map[identity]Difference{}
	for _, d := range differences {
		if d.after == nil && d.before.isUnkept() {
			gone[d.before.identity()] = d
		}
	}
	if len(gone) == 0 {
		return differences
	}
	sources, movedFolder := map[string]bool{}, ""
	for _, d := range differences {
		if movedFolder != "" && strings.HasPrefix(d.Path, movedFolder) && d.before == nil {
			continue
		}
		if d.after == nil {
			joined = append(joined, d)
			continue
		}
		source, isMoved := gone[d.after.identity()]
		if !isMoved || sources[source.Path] || (d.before != nil && d.before.Mode.IsDir()) {
			joined = append(joined, d)
			continue
		}
		if d.before != nil { // What it has replaced is gone.
			joined = append(joined, Difference{Path: d.Path, Before: d.Before})
		}
		joined = append(joined, Difference{Path: d.Path, From: source.Path, Before: source.Before, IsThere: true})
		sources[source.Path], movedFolder = true, d.Path+string(filepath.Separator)
	}
	return slices.DeleteFunc(joined, func(d Difference) bool { return sources[d.Path] })
}
