package repository

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Summary returns the branch, and the folder's uncommitted changes and recent commits.
func (r *Repository) Summary(ctx context.Context) string {
	const maxChanges = 20
	commits := make(chan string, 1)
	go func() {
		// This fails before the first commit.
		log, _ := r.git(ctx, "log", "-3", "--no-color", "--date=short", "--format=%h %ad %<(100,trunc)%s", "--", ".")
		commits <- cmp.Or(log, "none")
	}()
	branch, changes, err := r.status(ctx)
	summary := fmt.Sprintf("Branch: %s\nUncommitted:\n%s", branch, r.List(changes, maxChanges))
	if err != nil {
		summary = "No status: " + err.Error() + "\n"
	}
	summary += "Recent commits:\n"
	for line := range strings.Lines(<-commits) {
		summary += strings.TrimSpace(line) + "\n"
	}
	return summary
}

// status returns the branch, with how it stands to its upstream, and the readable paths that are not committed.
func (r *Repository) status(ctx context.Context) (branch string, changes []Change, err error) {
	output, err := r.git(ctx, "status", "--porcelain", "--branch", "-z", "--no-renames", "--untracked-files=normal",
		"--ignore-submodules=dirty", "--", ".")
	for line := range strings.SplitSeq(strings.TrimSuffix(output, "\x00"), "\x00") {
		const prefix = len("XY ")
		if len(line) <= prefix {
			continue
		}
		status, rest := strings.TrimSpace(line[:prefix]), line[prefix:]
		path := filepath.Join(policy.RealPath(filepath.FromSlash(r.top)), rest)
		if status == "##" {
			branch = rest
		} else if rel, _ := filepath.Rel(r.dir, path); r.policy.CheckRead(path) == nil {
			changes = append(changes, Change{Status: strings.Replace(status, "??", Untracked, 1), Path: rel})
		}
	}
	return branch, changes, err
}
