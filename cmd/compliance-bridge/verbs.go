package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// repoPathFlag defines --repo-path, which the verbs that work on a repository share.
func repoPathFlag(flags *bridge.Flags) *string {
	return flags.String("repo-path", ".", "the repository's `folder`")
}

// allowOnly returns an environment whose only allowed folder is the one that the person typed, and that folder's path.
// Typing a folder on the command line is the person's permission to read and write it.
func allowOnly(env bridge.Env, typed string) (bridge.Env, string, error) {
	path, err := policy.TypedPath(typed)
	settings := env.Policy.Settings
	settings.SetAllowedPaths([]string{path})
	settings.SetReadOnly(false)
	env.Policy = policy.New(settings)
	return env, path, err
}

// untilInterrupted returns a context that ends on Ctrl+C or SIGTERM.
func untilInterrupted() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
}

// openTyped returns the repository that the person typed.
func openTyped(env bridge.Env, typed string) (*compliance.Repo, error) {
	env, path, err := allowOnly(env, typed)
	if err != nil {
		return nil, err
	}
	return open(env).Repo(path)
}
