package survey

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// restore makes what is there now match a snapshot, and reports whether it could.
func (g *Guard) restore(want, now snapshot) (restored bool) {
	var failure error
	var touched, aside []string
	all := maps.Clone(now)
	maps.Copy(all, want)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		wanted, isWanted := want[path]
		have, exists := now[path]
		if exists && isWanted &&
			(have.equals(wanted) || (have.mode().IsDir() && wanted.mode().IsDir() && !have.partial)) {
			continue
		}
		if len(touched) == 0 || !policy.Within(touched[len(touched)-1], path) {
			touched = append(touched, path)
		}
		if exists {
			kept, err := g.setAside(path)
			failure = errors.Join(failure, err)
			if kept != "" {
				aside = append(aside, kept)
			}
		}
		if isWanted {
			failure = errors.Join(failure, g.put(path, wanted))
		}
	}
	switch {
	case failure != nil:
		g.note(
			"%s is never writable, and was changed while a command ran. "+
				"It could NOT be restored, so the person must check it: %v",
			touched[0],
			failure,
		)
	case len(aside) > 0:
		g.note(
			"restored %s, which is never writable; the changed version is kept as %s",
			strings.Join(touched, ", "),
			strings.Join(aside, ", "),
		)
	case len(touched) > 0:
		g.note("restored %s, which is never writable", strings.Join(touched, ", "))
	}
	return failure == nil
}

// remove takes away what should not be there, and reports whether it could.
func (g *Guard) remove(path string) bool {
	kept, err := g.setAside(path)
	if err != nil {
		g.note(
			"%s is never writable, and appeared while a command ran. "+
				"It could NOT be removed, so the person must check it: %v",
			path,
			err,
		)
	} else if kept != "" {
		g.note("removed %s, which is never writable; it is kept as %s", path, kept)
	}
	return err == nil
}

// setAside moves a path into the set-aside folder, and returns its new path, or "" if nothing is there. It destroys
// nothing, because the change may have been the person's own.
func (g *Guard) setAside(path string) (kept string, err error) {
	from, name, err := g.openParent(path, false)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoFolder) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer from.Close()
	store := filepath.Join(policy.RealPath(g.survey.policy.Home), "set-aside")
	if err := os.MkdirAll(store, statefile.FolderMode); err != nil {
		return "", err
	}
	to, err := nofollow.OpenDir(store)
	if err != nil {
		return "", err
	}
	defer to.Close()
	newName := name + "." + time.Now().Format("20060102-150405.000000") + ".aside"
	kept, err = to.Join(newName), errSetAsideFull
	if hasRoom(store, path) {
		err = from.Move(name, to, newName)
	}
	if err != nil { // as on another drive
		kept, err = from.Join(newName), from.Move(name, from, newName)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return kept, err
}

var errSetAsideFull = errors.New("the set-aside folder is full")

// hasRoom reports whether the set-aside folder can take a path. Nothing in it is ever dropped, so it has a limit.
func hasRoom(store, path string) bool {
	const maxSize = 1 << 30
	return statefile.Size(store)+statefile.Size(path) <= maxSize
}

var errNoFolder = errors.New("a file or a link is where a folder was")

// openParent opens a path's folder, and makes it writable for its owner again if need be. With create, it also makes
// the folders of a project that are gone.
func (g *Guard) openParent(path string, create bool) (*nofollow.Dir, string, error) {
	const ownerAll = 0o700
	parent := filepath.Dir(path)
	info, err := nofollow.Stat(parent)
	if create && !info.Mode.IsDir() && policy.ProjectOf(parent) != "" {
		if _, err := g.setAside(parent); err != nil {
			return nil, "", err
		}
		if err := g.put(parent, item{stamp: stamp{info: nofollow.Info{Mode: fs.ModeDir | 0o755}}}); err != nil {
			return nil, "", err
		}
	} else if err == nil && !info.Mode.IsDir() {
		return nil, "", errNoFolder
	}
	dir, name, err := nofollow.OpenParent(path)
	if err == nil && info.Mode.IsDir() && info.Mode&ownerAll != ownerAll {
		_ = dir.Chmod(info.Mode.Perm() | ownerAll) // if it fails, so does what comes next
	}
	return dir, name, err
}

// put makes a file, link or folder again as it was.
func (g *Guard) put(path string, it item) error {
	dir, name, err := g.openParent(path, true)
	if err != nil {
		return err
	}
	defer dir.Close()
	switch {
	case it.partial:
		return errors.New("it was too large, or could not be read")
	case it.info.IsLink():
		return dir.Symlink(string(it.content), name)
	case it.mode().IsDir():
		return dir.Mkdir(name, it.mode())
	}
	file, err := dir.Create(name, it.mode())
	if err != nil {
		return err
	}
	return errors.Join(file.Chmod(it.mode()), statefile.Fill(file, it.content))
}
