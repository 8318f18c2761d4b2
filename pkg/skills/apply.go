package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// load gives a skill that may be used now. For one that needs evidence, it gives the very files that the evidence is about.
func (l *Library) load(ctx context.Context, name string) (s Skill, files Files, err error) {
	if s, err = l.usable(name); err != nil {
		return s, nil, err
	}
	if was := s; s.hash != "" {
		// One that was untrusted stays so, since only the search knows whether it is in quarantine.
		if files, err = l.examine(
			&s,
			policy.RealPath(s.Folder),
			was.Trust == Untrusted,
		); err != nil ||
			s.hash != was.hash {
			return s, nil, fmt.Errorf("the skill %s changed just now; call again", was.Name)
		}
		audit.Note(ctx, "hash", s.hash)
	}
	audit.Note(ctx, "skill", s.Name)
	if audit.Note(ctx, "trust", s.Trust); s.isVeiled() {
		err = l.approvals.Require(ctx, l.request(s, files))
	}
	return s, files, err
}

// Apply gives a skill's instructions, or runs its code.
func (l *Library) Apply(ctx context.Context, name, input string, args []string) (string, error) {
	s, files, err := l.load(ctx, name)
	switch {
	case err != nil:
		return "", err
	case s.Manifest == nil:
		return l.instructions(s, files, cmp.Or(input, strings.Join(args, " "))), nil
	case len(args) == 0 && input != "":
		args = []string{input}
	}
	return l.execute(ctx, s, files, args)
}

// Execute runs a code skill within its limits, and gives what it returned: a string as it is, and anything else as JSON.
func (l *Library) Execute(ctx context.Context, name string, args ...string) (string, error) {
	s, files, err := l.load(ctx, name)
	if err == nil && s.Manifest == nil {
		err = fmt.Errorf("the skill %s is instructions, and not code", s.Name)
	}
	if err != nil {
		return "", err
	}
	return l.execute(ctx, s, files, args)
}

func (l *Library) limitsOf(s Skill) engine.Limits {
	if s.Trust == Verified {
		return s.Manifest.within(engine.VerifiedLimits(l.policy))
	}
	return s.Manifest.within(engine.UntrustedLimits(l.policy))
}

func (l *Library) execute(ctx context.Context, s Skill, files Files, args []string) (string, error) {
	limits := l.limitsOf(s)
	job := wire.Job{Files: map[string]string{}, Entry: s.Manifest.entry, Args: args, Memory: limits.Memory}
	for name, data := range files {
		if content, _, err := textfile.Decode(data); err == nil {
			job.Files[name] = content
		}
	}
	h := &host{policy: l.policy, manifest: s.Manifest, files: job.Files}
	defer h.close(ctx)
	outcome, err := l.engine.Run(ctx, s.hash, job, limits.Timeout, h)
	log := ""
	if outcome.Log != "" {
		log = "\n[it logged:]\n" + strings.TrimSuffix(outcome.Log, "\n")
	}
	if err != nil {
		return "", fmt.Errorf("the skill %s did not finish: %w%s", s.Name, err, log)
	}
	return cmp.Or(outcome.Result, "[it returned nothing]") + log, nil
}

func (l *Library) instructions(s Skill, files Files, input string) string {
	const mostNamed, longestInput = 40, 4000
	heading := fmt.Sprintf("[skill %s, %s]\n", s.Name, s.Trust)
	names := slices.Sorted(maps.Keys(files))
	if folder := policy.RealPath(s.Folder); s.Trust == Local {
		names = filesBeside(folder, mostNamed+2)
	}
	if names = slices.DeleteFunc(
		names,
		func(name string) bool { return strings.EqualFold(name, instructionsFile) },
	); len(
		names,
	) > 0 {
		heading += reply.Clip(
			fmt.Sprintf(
				"[its folder is %s; read_skill_file gives its files: %s",
				reply.OneLine(s.Folder),
				strings.Join(names[:min(len(names), mostNamed)], ", "),
			),
			2500,
		) + "]\n"
	}
	input = reply.Clip(input, longestInput)
	body := strings.ReplaceAll(s.body, "${CLAUDE_SKILL_DIR}", s.Folder)
	if strings.Contains(body, "$ARGUMENTS") {
		body = strings.Replace(body, "$ARGUMENTS", input, 20)
	} else if input != "" {
		body += "\n\n[the request:]\n" + input
	}
	if len(body) > l.budget {
		body = reply.Prefix(
			body,
			l.budget,
		) + fmt.Sprintf(
			"\n[cut; read_skill_file with path=%s and offset=%d gives the rest]",
			instructionsFile,
			min(l.budget, len(s.body))-longestInput,
		)
	}
	return heading + body
}

func filesBeside(folder string, most int) (names []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(names) == most:
			return fs.SkipAll
		case err != nil, name != "." && entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && entry.Name()[0] != '.':
			names = append(names, name)
		}
		return nil
	})
	return names
}

// readFile takes a path with no links.
func readFile(resolved string) ([]byte, error) {
	if resolved == "" {
		return nil, errors.New("it leads to a place that is denied, or through a link that the tools could have made")
	}
	file, info, err := nofollow.Open(resolved, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size > mostBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MB", filepath.Base(resolved), mostBytes>>20)
	}
	return io.ReadAll(file)
}

// ReadFile gives a page of a text file that comes with a skill, from an offset in bytes.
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
	if page := reply.Prefix(content[offset:], l.budget); offset+len(page) < len(content) {
		return fmt.Sprintf("%s\n[partial; continue with offset=%d]", page, offset+len(page)), nil
	}
	return content[offset:], nil
}

// beside resolves a file of the person's own skill. A link may lead only to the skills, or to where its SKILL.md really is.
func (l *Library) beside(folder, file string) string {
	target := l.follow(filepath.Join(folder, file))
	homes := []string{folder, filepath.Dir(l.follow(filepath.Join(folder, instructionsFile)))}
	for _, root := range l.policy.SkillsPath {
		homes = append(homes, policy.RealPath(root))
	}
	inQuarantine := slices.Contains(
		strings.Split(filepath.ToSlash(strings.TrimPrefix(target, folder)), "/"),
		quarantineFolder,
	)
	if inQuarantine ||
		!slices.ContainsFunc(
			homes,
			func(home string) bool { return filepath.IsAbs(home) && policy.Within(home, target) },
		) {
		return ""
	}
	return target
}
