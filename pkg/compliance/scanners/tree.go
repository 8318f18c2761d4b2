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

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// A Scope is the part of a repository that is scanned. A pattern is a path or a glob, and covers all below a match.
// With no slash before its end, it matches in any folder.
type Scope struct {
	Included []string `json:"includedPaths,omitempty"`
	Excluded []string `json:"excludedPaths"`
}

// NewScope adds the usual exclusions, apart from one that an included path names.
func NewScope(root string, included, excluded []string) (scope Scope, err error) {
	if scope.Included, err = patterns(root, included); err != nil {
		return scope, err
	}
	for _, name := range []string{"node_modules", "dist"} {
		if !slices.ContainsFunc(
			scope.Included,
			func(p string) bool { return slices.Contains(strings.Split(p, "/"), name) },
		) {
			scope.Excluded = append(scope.Excluded, name)
		}
	}
	more, err := patterns(root, excluded)
	scope.Excluded = slices.Concat(scope.Excluded, []string{".compliance"}, more)
	return scope, err
}

func patterns(root string, typed []string) (clean []string, err error) {
	for _, pattern := range typed {
		if pattern = strings.TrimSpace(pattern); pattern == "" {
			continue
		}
		if rel, err := filepath.Rel(
			root,
			policy.RealPath(pattern),
		); filepath.IsAbs(pattern) && err == nil &&
			filepath.IsLocal(rel) {
			pattern = "./" + rel
		}
		pattern = strings.ReplaceAll(pattern, `\`, "/")
		anchored := strings.Contains(strings.TrimRight(pattern, "/"), "/")
		switch pattern = strings.TrimPrefix(path.Clean(pattern), "/"); {
		case pattern == ".." || strings.HasPrefix(pattern, "../"):
			return nil, fmt.Errorf("%q is outside the repository", pattern)
		case pattern == "." || pattern == "":
			pattern = "**"
		case anchored && !strings.Contains(pattern, "/"):
			pattern = "/" + pattern
		}
		if err := walk.CheckGlob(pattern); err != nil {
			return nil, err
		}
		clean = append(clean, pattern)
	}
	return clean, nil
}

// names takes a pattern as it is spelt too, since folders such as [id] look like globs.
func names(pattern, rel string) bool {
	if !strings.Contains(pattern, "/") {
		rel = path.Base(rel)
	}
	pattern = strings.TrimPrefix(pattern, "/")
	return pattern == rel || strings.ContainsAny(pattern, "*?[{") && doublestar.MatchUnvalidated(pattern, rel)
}

func covers(pattern, rel string) bool {
	for ; rel != "." && rel != "/"; rel = path.Dir(rel) {
		if names(pattern, rel) {
			return true
		}
	}
	return false
}

// Has reports whether a file is in the scope.
func (s Scope) Has(rel string) bool {
	return s.includes(rel) && !slices.ContainsFunc(s.Excluded, func(p string) bool { return covers(p, rel) })
}

func (s Scope) includes(rel string) bool {
	return s.Included == nil || slices.ContainsFunc(s.Included, func(p string) bool { return covers(p, rel) })
}

func (s Scope) excludesByName(rel string) bool {
	return slices.ContainsFunc(s.Excluded, func(p string) bool { return names(p, rel) })
}

type file struct {
	rel  string
	info nofollow.Info
}

// A Tree is the files of a repository that are in scope, whether git ignores them or not.
type Tree struct {
	policy  *policy.Policy
	root    string
	scope   Scope
	files   []file // by rel
	skipped walk.Skipped
	// unignored has the files that git would take.
	unignored func() map[string]bool
	// ownPackages has the names in its package.json files.
	ownPackages func() map[string]bool
}

// List fails if the scope holds nothing, since that must not read as clean.
func List(ctx context.Context, p *policy.Policy, repo policy.Place, scope Scope) (t *Tree, err error) {
	t = &Tree{policy: p, root: repo.Path, scope: scope}
	t.files, t.skipped, err = walk.Collect(
		ctx,
		p,
		repo,
		walk.Options{IncludeIgnored: true, SkipsFolder: scope.excludesByName},
		func(e walk.Entry) (file, bool) {
			rel := e.Rel()
			if e.Type&^fs.ModeSymlink != 0 || scope.excludesByName(rel) || !scope.includes(rel) {
				return file{}, false
			}
			info, _ := e.Dir.Stat(e.Name) // reading it will say what is wrong
			return file{rel, info}, true
		},
	)
	t.ownPackages = sync.OnceValue(t.packageNames)
	t.unignored = sync.OnceValue(func() map[string]bool {
		all := map[string]bool{}
		found, _, _ := walk.Collect(
			ctx,
			p,
			repo,
			walk.Options{SkipsFolder: scope.excludesByName},
			func(e walk.Entry) (string, bool) { return e.Rel(), true },
		)
		for _, rel := range found {
			all[rel] = true
		}
		return all
	})
	switch {
	case err != nil:
		return nil, err
	case t.skipped.Unfinished:
		return nil, errors.New("the files could not be listed within the time limit")
	}
	for _, pattern := range scope.Included {
		if !slices.ContainsFunc(t.files, func(f file) bool { return covers(pattern, f.rel) }) {
			return nil, fmt.Errorf("includePaths has %q, which matches no file that is not excluded", pattern)
		}
	}
	slices.SortFunc(t.files, func(a, b file) int { return strings.Compare(a.rel, b.rel) })
	return t, nil
}

// open follows a link only as the policy allows.
func (t *Tree) open(rel string) (*os.File, nofollow.Info, error) {
	full := filepath.Join(t.root, filepath.FromSlash(rel))
	if err := t.policy.CheckRead(full); err != nil {
		return nil, nofollow.Info{}, err
	}
	opened, info, err := nofollow.Open(full, os.O_RDONLY)
	if errors.Is(err, nofollow.ErrLink) {
		var place policy.Place
		if place, err = t.policy.Resolve(full, policy.Read); err != nil {
			return nil, info, errors.New("it is a link that leads out of the allowed folders")
		}
		opened, info, err = nofollow.Open(place.Path, os.O_RDONLY)
	}
	if inner, is := errors.AsType[*fs.PathError](err); is {
		err = fmt.Errorf("it cannot be read: %w", inner.Err)
	}
	return opened, info, err
}

var errTooLarge = errors.New("it is larger than MAX_FILE_SIZE")

// read gives a file's bytes, or with errTooLarge its start.
func (t *Tree) read(rel string) ([]byte, nofollow.Stamp, error) {
	const start = 8 << 10
	opened, info, err := t.open(rel)
	if err != nil {
		return nil, nofollow.Stamp{}, err
	}
	defer opened.Close()
	stamp, size := info.Stamp(), info.Size
	if size > t.policy.MaxFileSize {
		size = min(start, size)
	}
	data := make([]byte, size)
	if _, err = io.ReadFull(opened, data); err == nil && info.Size > t.policy.MaxFileSize {
		err = errTooLarge
	}
	return data, stamp, err
}

// text gives a file as UTF-8 with LF endings, however it was saved.
func (t *Tree) text(rel string) (string, error) {
	data, _, err := t.read(rel)
	if err != nil {
		return "", err
	}
	content, _, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("it %w", err)
	}
	return textfile.ToLF(content), nil
}

func (t *Tree) lists(rel string) bool {
	_, found := slices.BinarySearchFunc(
		t.files,
		rel,
		func(f file, rel string) int { return strings.Compare(f.rel, rel) },
	)
	return found
}

// exists takes no account of the scope.
func (t *Tree) exists(rel string) bool {
	_, err := nofollow.Stat(filepath.Join(t.root, filepath.FromSlash(rel)))
	return err == nil
}

// above gives the nearest file of one of these names in a file's folder or above it.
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

// lineOf gives the line on which a text first comes, or 1.
func lineOf(content, sought string) int {
	return 1 + strings.Count(content[:max(strings.Index(content, sought), 0)], "\n")
}
