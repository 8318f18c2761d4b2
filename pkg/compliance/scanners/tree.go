package scanners

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A file is a regular file or a link in a Tree.
type file struct {
	rel  string // its path in the repository, with forward slashes
	info nofollow.Info
}

// A Tree is the files of a repository that are in scope, whether git ignores them or not.
type Tree struct {
	policy  *policy.Policy
	root    string
	scope   Scope
	files   []file // sorted by rel
	skipped walk.Skipped
	// unignored returns the paths that git does not ignore. They are listed on the first call.
	unignored func() map[string]bool
	// ownPackages returns the names in the tree's package.json files. They are read on the first call.
	ownPackages func() map[string]bool
	// infrastructure returns the files for checkov and Trivy. They are read on the first call.
	infrastructure func() infrastructureFiles
}

// List returns the files of a repository that are in scope. It fails if an included pattern matches no file, since a
// scan of nothing must not read as clean.
func List(ctx context.Context, p *policy.Policy, repo policy.Place, scope Scope) (*Tree, error) {
	options := walk.Options{IncludeIgnored: true, SkipsFolder: scope.excludesByName}
	files, skipped, err := walk.Collect(ctx, p, repo, options, func(e walk.Entry) (file, bool) {
		rel := e.Rel()
		isFileOrLink := e.Type&^fs.ModeSymlink == 0
		if !isFileOrLink || scope.excludesByName(rel) || !scope.includes(rel) {
			return file{}, false
		}
		info, _ := e.Dir.Stat(e.Name) // Reading the file will say what is wrong.
		return file{rel: rel, info: info}, true
	})
	if err != nil {
		return nil, err
	}
	if skipped.Unfinished {
		return nil, errors.New("the files could not be listed within the time limit")
	}
	for _, pattern := range scope.Included {
		if !slices.ContainsFunc(files, func(f file) bool { return covers(pattern, f.rel) }) {
			return nil, fmt.Errorf("includePaths has %q, which matches no file that is not excluded", pattern)
		}
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.rel, b.rel) })
	t := &Tree{policy: p, root: repo.Path, scope: scope, files: files, skipped: skipped}
	t.ownPackages = sync.OnceValue(t.packageNames)
	t.infrastructure = sync.OnceValue(t.findInfrastructure)
	t.unignored = sync.OnceValue(func() map[string]bool { return listUnignored(ctx, p, repo, scope) })
	return t, nil
}

// listUnignored returns the paths outside the excluded folders that git does not ignore.
func listUnignored(ctx context.Context, p *policy.Policy, repo policy.Place, scope Scope) map[string]bool {
	options := walk.Options{SkipsFolder: scope.excludesByName}
	found, _, _ := walk.Collect(ctx, p, repo, options, func(e walk.Entry) (string, bool) { return e.Rel(), true })
	paths := map[string]bool{}
	for _, rel := range found {
		paths[rel] = true
	}
	return paths
}

// open opens a file for reading, and follows a link only as the policy allows. Its errors are worded as the reasons of
// gaps.
func (t *Tree) open(rel string) (*os.File, nofollow.Info, error) {
	full := filepath.Join(t.root, filepath.FromSlash(rel))
	if err := t.policy.CheckRead(full); err != nil {
		return nil, nofollow.Info{}, err
	}
	opened, info, err := nofollow.OpenLocal(full)
	if errors.Is(err, nofollow.ErrLink) {
		var place policy.Place
		if place, err = t.policy.Resolve(full, policy.Read); err != nil {
			return nil, info, errors.New("it is a link that leads out of the allowed folders")
		}
		opened, info, err = nofollow.OpenLocal(place.Path)
	}
	if inner, is := errors.AsType[*fs.PathError](err); is {
		err = fmt.Errorf("it cannot be read: %w", inner.Err)
	}
	return opened, info, err
}

var errTooLarge = errors.New("it is larger than MAX_FILE_SIZE")

// read returns a file's bytes and its stamp. For a file over MAX_FILE_SIZE, it returns the start and errTooLarge.
// It reads into buffer, if that has the room.
func (t *Tree) read(rel string, buffer []byte) ([]byte, nofollow.Stamp, error) {
	const startSize = 8 << 10
	opened, info, err := t.open(rel)
	if err != nil {
		return nil, nofollow.Stamp{}, err
	}
	defer opened.Close()
	stamp := info.Stamp()
	size := info.Size
	isTooLarge := size > t.policy.MaxFileSize
	if isTooLarge {
		size = min(startSize, size)
	}
	data := slices.Grow(buffer[:0], int(size))[:size]
	_, err = io.ReadFull(opened, data)
	if err == nil && isTooLarge {
		err = errTooLarge
	}
	return data, stamp, err
}

// text returns a file's content as UTF-8 with LF endings, however it was saved.
func (t *Tree) text(rel string) (string, error) {
	data, _, err := t.read(rel, nil)
	if err != nil {
		return "", err
	}
	content, _, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("it %w", err)
	}
	return textfile.ToLF(content), nil
}

// lists reports whether a file is in the tree.
func (t *Tree) lists(rel string) bool {
	byPath := func(f file, rel string) int { return strings.Compare(f.rel, rel) }
	_, found := slices.BinarySearchFunc(t.files, rel, byPath)
	return found
}

// exists reports whether a path is in the repository, in scope or not.
func (t *Tree) exists(rel string) bool {
	_, err := nofollow.Stat(filepath.Join(t.root, filepath.FromSlash(rel)))
	return err == nil
}

// above returns the path of the nearest file with one of the names, in rel's folder or above it, or "" if there is
// none.
func (t *Tree) above(rel string, names ...string) (found string) {
	for rel != "." {
		rel = path.Dir(rel)
		for _, name := range names {
			if t.exists(path.Join(rel, name)) {
				return path.Join(rel, name)
			}
		}
	}
	return ""
}

// lineAt returns the number of the line that holds an offset, counting from 1. A negative offset is on line 1.
func lineAt(content string, offset int) int {
	return 1 + strings.Count(content[:max(offset, 0)], "\n")
}
