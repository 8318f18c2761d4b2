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
	if !needsPerson && !s.hasLists() && s.HasBash() {
		return nil, nil
	}
	limits, err := s.rulesFor(status)
	if err != nil {
		return nil, err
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
	if err := s.approvals.Require(ctx, requestFor(c, dir, verdict.Missing)); err != nil {
		return nil, err
	}
	if len(s.policy.BlockedCommands) == 0 && s.HasBash() {
		return nil, nil
	}
	limits.Lists.OnlyAllowed = false // The person has approved this line, but the blocklist still holds.
	return limits, nil
}

// rulesFor returns the rules for a line under this fence. Where no fence works, only the commands that the policy lists
// or the person has always allowed pass.
func (s *Service) rulesFor(status sandbox.Status) (*interpret.Rules, error) {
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
	if !needsPerson {
		return limits, nil
	}
	standing, err := s.approvals.Standing(approvalKind)
	if err != nil {
		return nil, err
	}
	for _, entry := range standing {
		limits.Lists.Allowed = append(limits.Lists.Allowed, strings.Fields(entry))
	}
	return limits, nil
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

// withInput adds to a question about a command what that will be given to read.
func withInput(r approval.Request, c Command) approval.Request {
	if c.Stdin != "" {
		r.Subject += "\n\nwith this input:\n\n" + c.Stdin
	}
	if c.background {
		r.Question += " It runs in the background, and the model can type into it."
	}
	return r
}
