// Package guarded judges what a command puts at never-writable paths.
//
// Start with Change.IsHarmless, which tells the changes that may go through from those that need the person. Moves
// finds the never-writable files that a folder's rename would bring or take away.
package guarded

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// MaxSize is the size of the largest never-writable file that a command may write. Folders on PATH hold programs.
const MaxSize = 256 << 20

// A Content is a file or a link. Nil stands for nothing.
type Content struct {
	Mode fs.FileMode
	// Data is a file's bytes, or a link's target.
	Data []byte
}

// IsLink reports whether the content is a symbolic link.
func (c *Content) IsLink() bool { return c != nil && c.Mode&fs.ModeSymlink != 0 }

// Read returns the file or the link at a path, or nil if neither is there.
func Read(path string) (content *Content, err error) {
	err = nofollow.At(path, func(at nofollow.Located) error {
		switch {
		case !at.Exists, at.Mode.IsDir():
			return nil
		case at.IsLink():
			target, err := at.Dir.Readlink(at.Name)
			content = &Content{Mode: at.Mode, Data: []byte(target)}
			return err
		}
		file, _, err := at.Dir.Open(at.Name, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		content, err = ReadFile(file)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// ReadFile returns all that an open file holds.
func ReadFile(file *os.File) (*Content, error) {
	info, err := nofollow.Describe(file)
	if err != nil {
		return nil, err
	}
	if info.Size > MaxSize {
		return nil, fmt.Errorf("%s is over the limit of %d MB for a never-writable file", file.Name(), MaxSize>>20)
	}
	data, err := io.ReadAll(io.NewSectionReader(file, 0, info.Size))
	return &Content{Mode: info.Mode.Perm(), Data: data}, err
}

// A Change puts something at a never-writable path, or removes what is there.
type Change struct {
	Path string
	// Rule is the name of the rule that covers the path.
	Rule          string
	Before, After *Content
	// InNewProject says that the folder of its project held no project before the command.
	InNewProject bool
}

// IsHarmless reports whether the change may go through without the person.
func (c Change) IsHarmless(p *policy.Policy) bool {
	const executable = 0o111
	name := strings.ToLower(filepath.Base(c.Path))
	switch {
	case c.After == nil:
		return c.Before == nil || c.isGoneWithItsOwner()
	case c.Before != nil && c.Before.IsLink() == c.After.IsLink() && bytes.Equal(c.Before.Data, c.After.Data):
		return c.After.Mode&^c.Before.Mode&executable == 0 || c.Rule == ".git/config"
	case c.After.IsLink(), c.Before.IsLink():
		return false
	case c.Rule == ".git/config" && name == "commondir":
		return string(c.After.Data) == "../..\n" && filepath.Base(filepath.Join(c.Path, "..", "..")) == "worktrees"
	case c.Rule == ".git/config":
		return c.isHarmlessGitConfig(p)
	case c.Rule == ".git":
		return c.pointsIntoRepository(p)
	case c.Rule == ".vscode/tasks.json" && name == "tasks.json":
		return c.InNewProject && !mayRunOnOpening(c.After.Data)
	}
	return false
}

// Owner returns the folder of the repository or the project that the file belongs to, or "" if it belongs to none.
func (c Change) Owner() string {
	const hooks = string(filepath.Separator) + "hooks" + string(filepath.Separator)
	switch {
	case c.Rule == ".git/config":
		return filepath.Dir(c.Path)
	case c.Rule == ".git/hooks":
		repository, _, _ := strings.Cut(c.Path, hooks)
		return repository
	case policy.IsProjectRule(c.Rule):
		return policy.ProjectOf(c.Path)
	}
	return ""
}

// isGoneWithItsOwner reports whether a removed file went with all of its project or its repository.
func (c Change) isGoneWithItsOwner() bool {
	switch {
	case !policy.IsProjectRule(c.Rule):
		return false
	case c.Rule == ".git/config", c.Rule == ".git/hooks":
		return !ondisk.Exists(filepath.Join(c.Owner(), "HEAD"))
	}
	left, _ := os.ReadDir(c.Owner())
	return len(left) == 0 || c.Rule == ".git"
}

// isHarmlessGitConfig reports whether a repository's settings gain and lose only what ordinary work does.
func (c Change) isHarmlessGitConfig(p *policy.Policy) bool {
	project := policy.ProjectOf(c.Path)
	var before []byte
	if c.Before != nil {
		before = c.Before.Data
	}
	return gitconfig.IsOrdinaryChange(before, c.After.Data, gitconfig.Surroundings{
		IsWritable: func(path string) bool {
			if !filepath.IsAbs(path) {
				path = project + string(filepath.Separator) + path
			}
			// A link that leads outside can be replaced later, so the path as it is spelled counts too.
			return p.InWritableRoot(filepath.Clean(path)) || p.InWritableRoot(policy.RealPath(path)) ||
				slices.ContainsFunc(policy.LinksOn(path), func(l policy.Link) bool { return p.InWritableRoot(l.Path) })
		},
		IsOwnWorktree: func(path string) bool {
			inModules := policy.Within(filepath.Join(project, ".git", "modules"), c.Path)
			worktree := filepath.Join(filepath.Dir(c.Path), path)
			return inModules && !filepath.IsAbs(path) && policy.Within(project, worktree) && worktree != project &&
				policy.ProjectOf(worktree) == "" && policy.RealPath(worktree) == worktree
		},
	})
}

// pointsIntoRepository reports whether a .git file is the pointer of a worktree or a submodule, and leads to a folder
// whose settings and hooks are never writable too.
func (c Change) pointsIntoRepository(p *policy.Policy) bool {
	target, isPointer := strings.CutPrefix(strings.TrimSuffix(string(c.After.Data), "\n"), "gitdir: ")
	if !isPointer || strings.ContainsAny(target, "\r\n\x00") {
		return false
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(c.Path) + string(filepath.Separator) + target
	}
	isWritableLink := func(l policy.Link) bool { return p.InWritableRoot(l.Path) }
	if slices.ContainsFunc(policy.LinksOn(target), isWritableLink) || !climbsOnlyAtStart(c.After.Data) {
		return false
	}
	check := p.NewCommandCheck()
	for _, name := range []string{"config", "commondir", "hooks"} {
		if rule, err := check.Write(filepath.Join(policy.RealPath(target), name), false); rule == "" || err != nil {
			return false
		}
	}
	return true
}

// climbsOnlyAtStart reports whether a pointer has .. only before its first name. After a name, which could become a
// link later, it might lead anywhere.
func climbsOnlyAtStart(pointer []byte) bool {
	rest := strings.TrimPrefix(string(pointer), "gitdir: ")
	for strings.HasPrefix(rest, "../") {
		rest = rest[len("../"):]
	}
	return !slices.Contains(strings.Split(strings.TrimSpace(rest), "/"), "..")
}

// mayRunOnOpening reports whether VS Code might run one of these tasks when the folder is opened. An escape or another
// encoding could hide the words.
func mayRunOnOpening(tasks []byte) bool {
	lower := strings.ToLower(string(tasks))
	return slices.ContainsFunc([]string{"runon", "folderopen", `\u`, "\x00"}, func(sign string) bool {
		return strings.Contains(lower, sign)
	})
}

// LinkRule returns the rule under which a new link must be judged though its own path is writable, or "". In these
// folders of a repository, a link would lead settings and hooks to a place that no rule covers.
func LinkRule(p *policy.Policy, path, target string) string {
	project := policy.ProjectOf(path)
	if project == "" || p.InBulkFolder(path) || slices.Contains(p.Lift, ".git/config") {
		return ""
	}
	names := strings.Split(strings.ToLower(path[len(project):]), string(filepath.Separator))
	if len(names) < 3 || names[1] != ".git" || (names[2] != "modules" && names[2] != "worktrees") {
		return ""
	}
	if len(names) > 4 && target == "testing" { // This is how git finds out whether links work.
		return ""
	}
	return ".git/config"
}
