package shell

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/shell/interpret"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/rules"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// approvalKind is the kind under which the person's approvals of commands are kept.
const approvalKind = "command"

// hasLists reports whether ALLOWED_COMMANDS or BLOCKED_COMMANDS is set.
func (s *Service) hasLists() bool {
	return len(s.policy.AllowedCommands)+len(s.policy.BlockedCommands) > 0
}

// admit decides whether a line may run, and asks the person if there is no fence. It returns the rules under which the
// built-in shell must run the line, or nil if bash can have it.
func (s *Service) admit(ctx context.Context, c Command, dir string, status sandbox.Status) (*interpret.Rules, error) {
	needsPerson := status.Mechanism == sandbox.None
	if c.InPowerShell {
		return nil, s.admitPowerShell(ctx, c, dir, status)
	}
	if !needsPerson && !s.hasLists() && s.HasBash() {
		return nil, nil
	}
	limits := s.rulesFor(status)
	if needsPerson {
		if err := s.addStanding(limits, foldersOf(c.Line, dir)); err != nil {
			return nil, err
		}
	}

	verdict := limits.Lists.Preview(c.Line, dir)
	switch {
	case verdict.Err == nil && !verdict.Unsettled && !limits.Lists.OnlyAllowed && s.HasBash():
		return nil, nil // All that the line runs is known, and none of it is blocked.
	case verdict.Err == nil, !needsPerson && errors.Is(verdict.Err, rules.ErrUnknown):
		return limits, nil
	case !needsPerson, errors.Is(verdict.Err, rules.ErrBlocked):
		return nil, policy.Refuse("nothing was run: %v", verdict.Err)
	}
	var standing []string
	for _, entry := range verdict.Missing {
		if limits.Project != "" {
			standing = append(standing, entry+inProject+limits.Project)
		}
	}
	if err := s.askPerson(ctx, requestFor(c, dir, standing), status); err != nil {
		return nil, err
	}
	if len(s.policy.BlockedCommands) == 0 && s.HasBash() {
		return nil, nil
	}
	limits.Lists.OnlyAllowed = false // The person has approved this line, but the blocklist still holds.
	return limits, nil
}

// rulesFor returns the rules for a line under this fence. Where no fence works, only listed commands pass.
func (s *Service) rulesFor(status sandbox.Status) *interpret.Rules {
	p := s.policy
	needsPerson := status.Mechanism == sandbox.None
	limits := &interpret.Rules{Lists: rules.Lists{
		Allowed:     slices.Clone(p.AllowedCommands),
		Blocked:     p.BlockedCommands,
		OnlyAllowed: needsPerson || len(p.AllowedCommands) > 0,
		Path:        sandbox.Getenv(status.Env, "PATH"),
		PassEnv:     p.PassEnv,
	}}
	if runtime.GOOS == "windows" && s.HasBash() {
		limits.Lists.Path += string(filepath.ListSeparator) + filepath.Join(s.bash(), `..\..\usr\bin`)
	}
	if !status.Fenced() {
		limits.Paths = &p.Settings
	}
	return limits
}

// inProject stands between the entry and the project in an approval for good. No entry has such a word. One without it
// holds everywhere.
const inProject = ", in "

// addStanding adds to some rules what the person has always allowed, for a line that runs in these folders. It sets
// their Project if those lie in one.
func (s *Service) addStanding(limits *interpret.Rules, folders []string) error {
	var roots []string
	for _, root := range s.policy.Roots() {
		roots = append(roots, root.Path)
	}
	// A line that starts above its project, and changes to that, runs there.
	project := recording.ProjectAbove(policy.RealPath(folders[len(folders)-1]), roots)
	if !slices.ContainsFunc(
		folders[1:],
		func(folder string) bool { return !policy.Within(project, policy.RealPath(folder)) },
	) {
		limits.Project = project
	}
	standing, err := s.approvals.Standing(approvalKind)
	var local [][]string
	for _, subject := range standing {
		if entry, place, isLocal := strings.Cut(subject, inProject); !isLocal {
			limits.Lists.Allowed = append(limits.Lists.Allowed, strings.Fields(entry))
		} else if place == limits.Project {
			local = append(local, strings.Fields(entry))
		}
	}
	limits.Lists.Allowed, limits.InProject = append(limits.Lists.Allowed, local...), len(local)
	return err
}

// askPerson requires the person's yes to a line that nothing confines. A refusal says why no mechanism does.
func (s *Service) askPerson(ctx context.Context, request approval.Request, status sandbox.Status) error {
	err := s.approvals.Require(ctx, request)
	if _, isRefused := errors.AsType[*policy.Refusal](err); isRefused && status.PassedOver != "" {
		return policy.Refuse("%v\n[there is no fence here: %s]", err, strings.ReplaceAll(status.PassedOver, "\n", "; "))
	}
	return err
}

// requestFor returns the question that the person is asked about a command. standing has the entries that an answer of
// "always" would allow.
func requestFor(c Command, dir string, standing []string) approval.Request {
	question := "Run this command in " + dir + "? It cannot be confined here, so it can do all that you can."
	return withInput(approval.Request{Kind: approvalKind, Subject: c.Line, Standing: standing, Question: question}, c)
}

// unfencedRequest returns the question about a line that is to run outside the fence. It has no "always".
func unfencedRequest(c Command, dir string) approval.Request {
	question := "Run this command outside the fence, in " + dir + "? It can do all that you can, " +
		"and only its changes to the project can be undone."
	return withInput(approval.Request{Kind: approvalKind, Subject: c.Line, Question: question}, c)
}

// withInput adds to a question about a command how that will run, and what it will be given to read.
func withInput(r approval.Request, c Command) approval.Request {
	if c.InPowerShell {
		r.Question += " It runs in PowerShell."
	}
	if c.Stdin != "" {
		r.Subject += "\n\nwith this input:\n\n" + c.Stdin
	}
	if c.background {
		r.Question += " It runs in the background, and the model can type into it."
	}
	return r
}
