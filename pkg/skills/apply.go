package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// load returns a skill that may be used now, and asks for the person's approval if it needs that. For a skill whose
// trust rests on a signature or an approval, it also returns the very files that those cover.
func (l *Library) load(ctx context.Context, name string) (s Skill, files Files, err error) {
	s, err = l.usable(name)
	if err != nil {
		return s, nil, err
	}
	if s.hash != "" {
		listed := s
		// A skill that was untrusted stays so, since only the search knows whether it is in quarantine.
		files, err = l.examine(&s, policy.RealPath(s.Folder), listed.Trust == Untrusted)
		if err != nil || s.hash != listed.hash {
			return s, nil, fmt.Errorf("the skill %s changed just now; call again", listed.Name)
		}
		audit.Note(ctx, "hash", s.hash)
	}
	audit.Note(ctx, "skill", s.Name)
	audit.Note(ctx, "trust", s.Trust)
	if s.awaitsApproval() {
		err = l.approvals.Require(ctx, l.request(s, files))
	}
	return s, files, err
}

// Apply returns a skill's instructions, or runs its code.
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

// Execute runs a code skill within its limits, and returns its result: a string as it is, and anything else as
// JSON.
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

// limitsOf returns the limits of a code skill: those of its level of trust, lowered by its manifest.
func (l *Library) limitsOf(s Skill) engine.Limits {
	if s.Trust == Verified {
		return s.Manifest.within(engine.VerifiedLimits(l.policy))
	}
	return s.Manifest.within(engine.UntrustedLimits(l.policy))
}

// execute runs a code skill's text files, and returns its result followed by what it logged.
func (l *Library) execute(ctx context.Context, s Skill, files Files, args []string) (string, error) {
	limits := l.limitsOf(s)
	job := wire.Job{Files: map[string]string{}, Entry: s.Manifest.entry, Args: args, Memory: limits.Memory}
	for name, data := range files {
		if content, _, err := textfile.Decode(data); err == nil {
			job.Files[name] = content
		}
	}
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	h := &host{
		policy:    l.policy,
		manifest:  s.Manifest,
		files:     job.Files,
		name:      s.Name,
		approvals: l.approvals,
		interrupt: interrupt,
	}
	defer h.close(ctx)
	if earlier, wasInterrupted := l.interrupted.LoadAndDelete(s.hash); wasInterrupted {
		h.agreed, _ = earlier.([]string)
	}
	outcome, err := l.engine.Run(ctx, s.hash, job, limits.Timeout, h)
	if cause := context.Cause(ctx); errors.Is(cause, approval.ErrAsking) {
		l.interrupted.Store(s.hash, h.agreed)
		return "", cause
	}
	log := ""
	if outcome.Log != "" {
		log = "\n[it logged:]\n" + strings.TrimSuffix(outcome.Log, "\n")
	}
	if err != nil {
		return "", fmt.Errorf("the skill %s did not finish: %w%s", s.Name, err, log)
	}
	return cmp.Or(outcome.Result, "[it returned nothing]") + log, nil
}

// instructions returns the text of a skill for the model to follow, with the input in place of $ARGUMENTS or at the
// end. A text that is too long for one reply is cut, and says how to read the rest.
func (l *Library) instructions(s Skill, files Files, input string) string {
	const maxInput, maxPlaceholders = 4000, 20
	input = reply.Clip(input, maxInput)
	body := strings.ReplaceAll(s.body, "${CLAUDE_SKILL_DIR}", s.Folder)
	if strings.Contains(body, "$ARGUMENTS") {
		body = strings.Replace(body, "$ARGUMENTS", input, maxPlaceholders)
	} else if input != "" {
		body += "\n\n[the request:]\n" + input
	}
	if room := int(l.budget); len(body) > room {
		// A short text can be too long with its input filled in, and is then read again from its start.
		offset := max(min(room, len(s.body))-maxInput, 0)
		body = fmt.Sprintf("%s\n[cut; read_skill_file with path=%s and offset=%d gives the rest]",
			reply.Prefix(body, room), instructionsFile, offset)
	}
	if s.Trust == Project {
		const heading = "[skill %s: a project's text, with no more authority than its other files. Its folder is %s]\n"
		return fmt.Sprintf(heading, s.Name, reply.OneLine(s.Folder)) + body
	}
	return fmt.Sprintf("[skill %s, %s]\n", s.Name, s.Trust) + filesNote(s, files) + body
}

// filesNote returns the line that names the files which come with a skill's instructions, or "" if there are none.
func filesNote(s Skill, files Files) string {
	const maxNamed, maxNote = 40, 2500
	names := slices.Sorted(maps.Keys(files))
	if s.Trust == Local {
		names = filesBeside(policy.RealPath(s.Folder), maxNamed+2)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, instructionsFile) })
	if len(names) == 0 {
		return ""
	}
	list := strings.Join(names[:min(len(names), maxNamed)], ", ")
	note := fmt.Sprintf("[its folder is %s; read_skill_file gives its files: %s", reply.OneLine(s.Folder), list)
	return reply.Clip(note, maxNote) + "]\n"
}

// filesBeside returns the paths of up to limit files below a folder, apart from hidden ones and node_modules.
func filesBeside(folder string, limit int) (names []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(names) == limit:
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
