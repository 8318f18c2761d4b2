package skills

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// An Added is a skill that has been put in quarantine.
type Added struct {
	Skill
	// Findings are what Scan found in its files.
	Findings []string
}

// Add copies the skills in a folder, a zip file or a git repository into quarantine. If one is broken, it adds none.
func Add(ctx context.Context, p *policy.Policy, source string) (added []Added, err error) {
	tree, release, err := openSource(ctx, p, source)
	if err != nil {
		return nil, err
	}
	defer release()
	folders := skillFolders(tree)
	if len(folders) == 0 || len(p.SkillsPath) == 0 {
		return nil, fmt.Errorf("there is no %s or %s in %s, or SKILLS_PATH is empty", instructionsFile, manifestFile,
			source)
	}
	// A skill that gives itself no name is named after its folder, or after the source if it is at the top.
	sourceName := strings.TrimSuffix(strings.TrimSuffix(filepath.ToSlash(source), ".zip"), ".git")
	contents := map[string]Files{}
	for _, folder := range folders {
		s := Skill{Name: path.Base(path.Join(sourceName, folder))}
		inside, _ := fs.Sub(tree, folder)
		files, err := readAll(inside)
		if err == nil {
			err = s.describe(files)
		}
		s.Folder = filepath.Join(p.SkillsPath[0], quarantineFolder, strings.ReplaceAll(s.Name, ":", "-"))
		if _, missing := os.Lstat(s.Folder); err == nil && (missing == nil || contents[s.Folder] != nil) {
			err = fmt.Errorf(
				"a skill named %s is there already; `drawbridge skills remove %[1]s` takes it away",
				s.Name,
			)
		}
		if err != nil {
			return nil, fmt.Errorf("nothing was added: %q: %w", path.Join(source, folder), err)
		}
		added = append(added, Added{Skill: s, Findings: Scan(files)})
		contents[s.Folder] = files
	}
	for _, folder := range slices.Sorted(maps.Keys(contents)) {
		err = errors.Join(err, contents[folder].create(folder))
	}
	return added, err
}

// skillFolders returns the folders in a tree that hold a skill.
func skillFolders(tree fs.FS) (folders []string) {
	_ = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // a folder that cannot be read has no skill
		}
		entries, _ := fs.ReadDir(tree, name)
		if isClutter(entry.Name()) || entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		if slices.ContainsFunc(entries, marksSkill) {
			folders = append(folders, name)
			return fs.SkipDir
		}
		return nil
	})
	return folders
}

// openSource opens a folder, a zip file or a git URL as a tree of files. The caller calls release when it is done.
func openSource(ctx context.Context, p *policy.Policy, source string) (tree fs.FS, release func(), err error) {
	if strings.Contains(source, "://") || strings.HasPrefix(source, "git@") {
		return clone(ctx, p, source)
	}
	source, err = policy.TypedPath(source)
	if err != nil {
		return nil, nil, err
	}
	if root, err := os.OpenRoot(source); err == nil {
		return root.FS(), func() { root.Close() }, nil
	}
	archive, err := zip.OpenReader(source) // as a file system, it keeps every name inside itself
	if err != nil {
		return nil, nil, fmt.Errorf("%s is not a folder, a zip file or a git URL: %w", source, err)
	}
	return archive, func() { archive.Close() }, nil
}

// clone copies the latest commit of a repository into a temporary folder, which the returned function removes.
func clone(ctx context.Context, p *policy.Policy, url string) (fs.FS, func(), error) {
	folder, err := os.MkdirTemp("", "drawbridge-skill")
	if err != nil {
		return nil, nil, err
	}
	release := func() { os.RemoveAll(folder) }
	// Line endings must stay as they were signed.
	argv := slices.Concat([]string{"git"}, gitconfig.SafeOptions(true),
		[]string{"-c", "core.autocrlf=false", "clone", "--quiet", "--depth=1", "--template=", "--", url, folder})
	git, err := sandbox.OwnCommand(ctx, p, argv, "SSH_AUTH_SOCK", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")
	var output []byte
	if err == nil {
		output, err = git.CombinedOutput()
	}
	if err != nil {
		release()
		return nil, nil, fmt.Errorf("git could not clone it: %w\n%s", err, output)
	}
	return os.DirFS(folder), release, nil
}

// marksSkill reports whether an entry is one of the files that make its folder a skill.
func marksSkill(entry fs.DirEntry) bool {
	return strings.EqualFold(entry.Name(), instructionsFile) || strings.EqualFold(entry.Name(), manifestFile)
}
