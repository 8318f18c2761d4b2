package skills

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

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// ReadFile returns a page of a text file that comes with a skill, from an offset in bytes.
func (l *Library) ReadFile(ctx context.Context, name, file string, offset int) (string, error) {
	s, files, err := l.load(ctx, name)
	if err != nil {
		return "", err
	}
	file = path.Clean(strings.ReplaceAll(strings.TrimPrefix(file, s.Folder+string(filepath.Separator)), `\`, "/"))
	data, exists := files[file]
	switch {
	case !filepath.IsLocal(file):
		return "", policy.Refuse("%q is not inside the skill's folder", file)
	case s.Trust == System:
		data, err = library.ReadFile("library/" + s.Name + "/" + file)
	case s.Trust == Local:
		data, err = readFile(l.beside(policy.RealPath(s.Folder), file))
	case s.Trust == Project:
		var place policy.Place
		if place, err = l.policy.Resolve(filepath.Join(s.Folder, file), policy.Read); err == nil {
			data, err = readFile(place.Path)
		}
	case !exists:
		err = fs.ErrNotExist
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the skill %s has no file %q; apply_skill names its files", s.Name, file)
	}
	var content string
	if err == nil {
		content, _, err = textfile.Decode(data)
	}
	if err != nil {
		return "", fmt.Errorf("%q cannot be read: %w", file, err)
	}
	offset = len(reply.Prefix(content, offset))
	if page := reply.Prefix(content[offset:], int(l.budget)); offset+len(page) < len(content) {
		return fmt.Sprintf("%s\n[partial; continue with offset=%d]", page, offset+len(page)), nil
	}
	return content[offset:], nil
}

// readFile reads a file at a path that follow or beside has resolved. The empty path is their refusal.
func readFile(resolved string) ([]byte, error) {
	if resolved == "" {
		return nil, errors.New("it leads to a place that is denied, or through a link that the tools could have made")
	}
	file, info, err := nofollow.Open(resolved, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size > maxBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MB", filepath.Base(resolved), maxBytes>>20)
	}
	return io.ReadAll(file)
}

// beside resolves a file of the person's own skill. It returns "" if a link leads anywhere but to the skills outside
// quarantine, or to the folder in which the skill's SKILL.md really is.
func (l *Library) beside(folder, file string) string {
	target := l.follow(filepath.Join(folder, file))
	names := strings.Split(filepath.ToSlash(strings.TrimPrefix(target, folder)), "/")
	if slices.Contains(names, quarantineFolder) {
		return ""
	}
	homes := []string{folder, filepath.Dir(l.follow(filepath.Join(folder, instructionsFile)))}
	for _, root := range l.policy.SkillsPath {
		homes = append(homes, policy.RealPath(root))
	}
	for _, home := range homes {
		if filepath.IsAbs(home) && policy.Within(home, target) {
			return target
		}
	}
	return ""
}
