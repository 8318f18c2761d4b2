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
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// New makes a skill to start from in a folder that does not exist yet.
func New(folder string, isCode bool) error {
	s := Skill{}
	if err := s.rename(filepath.Base(folder)); err != nil {
		return err
	}
	files := Files{
		instructionsFile: fmt.Appendf(
			nil,
			"---\nname: %s\ndescription: What it does, and when to use it.\ntriggers: []\n---\n\n"+
				"Say when this applies, the steps to take, the usual mistakes, and how to check the result.\n",
			s.Name,
		),
	}
	if isCode {
		files = Files{
			manifestFile: fmt.Appendf(
				nil,
				"{\n  \"name\": %q,\n  \"version\": \"0.1.0\",\n  \"description\": \"What it does, and the args that it takes.\",\n"+
					"  \"triggers\": [],\n  \"required_permissions\": [],\n  \"resource_limits\": {\"timeout_seconds\": 10, \"allowed_domains\": []}\n}\n",
				s.Name,
			),
			"skill.ts": []byte(
				"export default function (action: string, ...args: string[]) {\n  return { action, args };\n}\n",
			),
		}
	}
	return files.create(folder)
}

// create makes the folder whole or not at all, so that a bridge never sees half a skill.
func (f Files) create(folder string) error {
	if _, err := os.Lstat(folder); err == nil {
		return fmt.Errorf("%s exists already", folder)
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return err
	}
	staged, err := os.MkdirTemp(filepath.Dir(folder), ".adding-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staged)
	if err := errors.Join(f.writeTo(staged), os.Chmod(staged, 0o755)); err != nil {
		return err
	}
	return os.Rename(staged, folder)
}

// An Added is a skill that has been put in quarantine.
type Added struct {
	Skill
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
		return nil, fmt.Errorf(
			"there is no %s or %s in %s, or SKILLS_PATH is empty",
			instructionsFile,
			manifestFile,
			source,
		)
	}
	contents := map[string]Files{}
	for _, folder := range folders {
		s := Skill{
			Name: path.Base(
				path.Join(strings.TrimSuffix(strings.TrimSuffix(filepath.ToSlash(source), ".zip"), ".git"), folder),
			),
		}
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
		added, contents[s.Folder] = append(added, Added{s, Scan(files)}), files
	}
	for _, folder := range slices.Sorted(maps.Keys(contents)) {
		err = errors.Join(err, contents[folder].create(folder))
	}
	return added, err
}

func skillFolders(tree fs.FS) (folders []string) {
	_ = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // a folder that cannot be read has no skill
		}
		entries, _ := fs.ReadDir(tree, name)
		if isClutter(entry.Name()) || entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			return strings.EqualFold(e.Name(), instructionsFile) || strings.EqualFold(e.Name(), manifestFile)
		}) {
			folders = append(folders, name)
			return fs.SkipDir
		}
		return nil
	})
	return folders
}

func openSource(ctx context.Context, p *policy.Policy, source string) (tree fs.FS, release func(), err error) {
	if strings.Contains(source, "://") || strings.HasPrefix(source, "git@") {
		return clone(ctx, p, source)
	}
	if source, err = policy.TypedPath(source); err != nil {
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

// Remove moves a skill's folder into the state folder's set-aside, and takes back its approvals. It gives where it is now.
func (l *Library) Remove(name string) (kept string, err error) {
	skills := l.Discover()
	i := slices.IndexFunc(skills, func(s *Skill) bool { return s.Name == Untrusted+"/"+tidyName(name) })
	if i < 0 {
		i = slices.IndexFunc(skills, func(s *Skill) bool { return s.Name == tidyName(name) })
	}
	if i < 0 || skills[i].Folder == "" {
		return "", fmt.Errorf("there is no skill %q on disk; ENABLED_SKILLS turns built-in ones off", name)
	}
	s := skills[i]
	kept = filepath.Join(
		l.policy.Home,
		"set-aside",
		filepath.Base(s.Folder)+time.Now().Format(".20060102-150405.000000"),
	)
	if err := os.MkdirAll(filepath.Dir(kept), statefile.FolderMode); err != nil {
		return "", err
	}
	if os.Rename(s.Folder, kept) != nil { // as on another drive; a name with a dot is not searched
		kept = filepath.Join(filepath.Dir(s.Folder), "."+filepath.Base(kept))
		err = os.Rename(s.Folder, kept)
	}
	records, _ := l.approvals.List()
	for _, r := range records {
		if r.Kind == approvalKind && strings.HasPrefix(r.Subject, s.Name+" sha256:") {
			err = errors.Join(err, l.approvals.Revoke(r))
		}
	}
	return kept, err
}
