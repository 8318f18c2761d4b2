// Package repository reads a git repository for a reply: its status, its history and its diffs. Start at Open.
package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const maxGitOutput = 16 << 20

// A Repository runs git in a read-only fence, and tells nothing of a file that the policy denies.
type Repository struct {
	policy       *policy.Policy
	fence        *sandbox.Fence
	program, dir string
	// top is the top of the working tree, at or above dir.
	top string
	// overrides are git settings as KEY=VALUE. They turn off the repository's filters, for where there is no fence.
	overrides []string
}

// Open returns the repository that holds a folder, if all of it may be read. The fence must be a read-only one.
func Open(ctx context.Context, fence *sandbox.Fence, dir string) (r *Repository, err error) {
	p := fence.Policy()
	r = &Repository{policy: p, fence: fence, dir: dir}
	r.overrides = []string{"core.quotePath=false"}
	if r.program, err = r.fence.FindProgram("git"); err != nil {
		return nil, err
	}
	places, err := r.git(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir")
	for place := range strings.Lines(places) {
		if _, refusal := p.Resolve(strings.TrimSpace(place), policy.Read); refusal != nil {
			err = errors.New("its repository is outside the allowed folders")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not in a git repository that can be read: %w", reply.OneLine(dir), err)
	}
	r.top, _, _ = strings.Cut(places, "\n")
	filters, _ := r.git(ctx, "config", "--name-only", "--get-regexp", `^filter\.`) // It fails if there is none.
	for key := range strings.Lines(filters) {
		r.overrides = append(r.overrides, strings.TrimSpace(key)+"=")
	}
	return r, nil
}

// env returns the variables under which git runs. They carry the overrides.
func (r *Repository) env() []string {
	env := []string{
		"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_LAZY_FETCH=1", "LANGUAGE=en",
		fmt.Sprint("GIT_CONFIG_COUNT=", len(r.overrides)),
	}
	for i, override := range r.overrides {
		at := strings.LastIndexByte(override, '=')
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, override[:at]))
		env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, override[at+1:]))
	}
	return env
}

// git runs a git command, and returns its output, cut at maxGitOutput.
func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	argv := slices.Concat([]string{r.program}, gitconfig.SafeOptions(false), args)
	command := sandbox.Command{Argv: argv, Dir: r.dir, Env: r.env(), Input: true, SplitErrors: true}
	process, err := r.fence.Start(ctx, command)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	process.Input.Close()
	stderrTail := make(chan string)
	go func() {
		var tail reply.Tail
		_, _ = io.Copy(&tail, process.Errors)
		process.Errors.Close()
		stderrTail <- strings.TrimSpace(tail.String())
	}()
	output, _ := io.ReadAll(io.LimitReader(process.Output, maxGitOutput))
	process.Output.Close()
	stderr := <-stderrTail
	exit := process.Wait()
	process.WaitAll()
	wasCut := len(output) == maxGitOutput // Git then fails only because its pipe was closed.
	if exit.Code != 0 && !wasCut {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("git: %.300s", stderr))
	}
	if err := r.checkAllListed(stderr); err != nil {
		return "", err
	}
	return string(output), nil
}

// checkAllListed returns an error if git has warned of a folder that it could not list, since it then reports no file
// in that. A folder that the policy denies is meant to be left out.
func (r *Repository) checkAllListed(stderr string) error {
	for _, found := range unlistedFolder().FindAllStringSubmatch(stderr, -1) {
		if r.policy.CheckRead(filepath.Join(r.dir, found[1])) == nil {
			return fmt.Errorf("git could not list the folder %q, so new files in it would be missed. Landlock closes "+
				"a folder that holds a denied one; the person can install bubblewrap, which has no such limit",
				found[1])
		}
	}
	return nil
}

// unlistedFolder captures the folder in git's warning that it could not list one.
var unlistedFolder = lazy.Regexp(`could not open directory '(.*)':`)

// DiffBase returns what to compare with: the commit where this branch left base, so that base's later commits do not
// show as undone. With no base that is HEAD, or before the first commit the empty tree.
func (r *Repository) DiffBase(ctx context.Context, base string) (string, error) {
	commit, err := r.git(ctx, "rev-parse", "--verify", "--end-of-options", cmp.Or(base, "HEAD")+"^{commit}")
	if err != nil && base != "" {
		return "", fmt.Errorf("base %.80q is no branch, tag or commit of this repository", base)
	}
	if err != nil {
		emptyTree, err := r.git(ctx, "hash-object", "-t", "tree", "--stdin")
		return strings.TrimSpace(emptyTree), err
	}
	commit = strings.TrimSpace(commit)
	if common, err := r.git(ctx, "merge-base", commit, "HEAD"); err == nil {
		return strings.TrimSpace(common), nil
	}
	return commit, nil
}

// A Change is a file that differs. Its Status is git's letters for it, or Untracked, and its Path is from the folder
// that was opened.
type Change struct{ Status, Path string }

// Untracked is the status of a file that git does not track.
const Untracked = "?"

// diffArgs returns the arguments of a git diff that runs none of the repository's programs.
func diffArgs(args ...string) []string {
	fixed := []string{"diff", "--no-renames", "--relative", "--ignore-submodules=dirty"}
	return slices.Concat(fixed, gitconfig.SafeDiffOptions, args)
}

// Changes returns the readable files at or below within that differ from a commit, and then the untracked ones.
func (r *Repository) Changes(ctx context.Context, commit, within string) ([]Change, error) {
	var all []Change
	add := func(status, path string) {
		if path != "" && r.policy.CheckRead(filepath.Join(r.dir, path)) == nil {
			all = append(all, Change{Status: status, Path: path})
		}
	}
	tracked, trackedErr := r.git(ctx, diffArgs("--name-status", "-z", commit, "--", within)...)
	for pair := range slices.Chunk(strings.Split(tracked, "\x00"), 2) {
		if len(pair) == 2 {
			add(pair[0], pair[1])
		}
	}
	others, othersErr := r.git(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--", within)
	for path := range strings.SplitSeq(others, "\x00") {
		add(Untracked, path)
	}
	return all, errors.Join(trackedErr, othersErr)
}

// Diffs returns the diff of each of some tracked files against a commit, with private keys masked.
func (r *Repository) Diffs(ctx context.Context, commit string, paths []string) (diffs []string, err error) {
	if paths == nil {
		return nil, nil
	}
	args := diffArgs("--src-prefix=a/", "--dst-prefix=b/", commit, "--")
	output, err := r.git(ctx, append(args, paths...)...)
	for diff := range strings.SplitSeq("\n"+output, "\ndiff --git ") {
		// A file can have become a folder, and git then also shows the files in that, which may be denied.
		header, _, _ := strings.Cut(diff, "\n")
		if slices.ContainsFunc(paths, func(path string) bool { return header == "a/"+path+" b/"+path }) {
			diffs = append(diffs, "diff --git "+redact.KeysInDiff(diff))
		}
	}
	return diffs, err
}

// List returns a line for each of the first changes, up to a limit, and a count of the others.
func (r *Repository) List(changes []Change, limit int) (lines string) {
	show := r.policy.ShownBelow(r.dir)
	for _, c := range changes[:min(len(changes), limit)] {
		lines += c.Status + " " + reply.Clip(reply.OneLine(show(c.Path)), 250) + "\n"
	}
	if len(changes) > limit {
		lines += fmt.Sprintf("and %d more\n", len(changes)-limit)
	}
	return cmp.Or(lines, "none\n")
}
