package scanners

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// gitLines runs one of the listed git commands in root, and returns the lines of its output, or nil if it fails. It
// uses no sandbox, so it is only for commands that run nothing of the repository's.
func gitLines(ctx context.Context, p *policy.Policy, root, command string) []string {
	git, err := sandbox.OwnCommand(ctx, p, commands.All()[command].Argv())
	if err != nil {
		return nil
	}
	git.Dir = root
	output, err := git.Output()
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSpace(textfile.ToLF(string(output))), "\n")
}

// Git is what git says of the repository that a folder is in.
type Git struct {
	// Folders are those that hold the repository's data and its working tree, as far as the policy lets them be read.
	Folders []string
	// Top is the root of the working tree.
	Top     string
	Shallow bool
	// Commit is the hash of HEAD. It is empty before the first commit.
	Commit string
	// Remotes holds each remote's URL by its name. A URL may contain a token.
	Remotes map[string]string
}

// AskGit describes the repository that root is in. It returns nil if git is missing, or if root is in no repository
// whose data the policy allows to be read.
func AskGit(ctx context.Context, p *policy.Policy, root string) *Git {
	realPath := func(folder string) string { return policy.RealPath(filepath.Clean(folder)) }
	lines := gitLines(ctx, p, root, commands.GitFolder)
	if len(lines) != 3 {
		return nil
	}
	dataFolder := realPath(lines[0])
	if p.CheckRead(dataFolder) != nil {
		return nil
	}
	git := &Git{
		Top:     realPath(lines[1]),
		Shallow: lines[2] == "true",
		Commit:  strings.Join(gitLines(ctx, p, root, commands.GitCommit), ""),
		Remotes: map[string]string{},
	}
	for _, folder := range []string{dataFolder, git.Top, realPath(root)} {
		if p.CheckRead(folder) == nil {
			git.Folders = append(git.Folders, folder)
		}
	}
	for _, line := range gitLines(ctx, p, root, commands.GitRemotes) {
		key, url, _ := strings.Cut(line, " ")
		name := strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url")
		git.Remotes[name] = url
	}
	return git
}
