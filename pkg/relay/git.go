package relay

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
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const mostGitOutput = 16 << 20

// A repository runs git in a read-only fence, and tells nothing of a file that the policy denies.
type repository struct {
	policy       *policy.Policy
	fence        *sandbox.Fence
	program, dir string
	// overrides also turn off the repository's filters, for where there is no fence.
	overrides []string
}

// openRepository gives one that the caller closes.
func openRepository(ctx context.Context, p *policy.Policy, dir string) (r *repository, err error) {
	r = &repository{policy: p, fence: sandbox.NewReadOnly(p), dir: dir}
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
		r.close()
		return nil, fmt.Errorf("%s is not in a git repository that can be read: %w", reply.OneLine(dir), err)
	}
	filters, _ := r.git(ctx, "config", "--name-only", "--get-regexp", `^filter\.`) // it fails if there is none
	for key := range strings.Lines(filters) {
		r.overrides = append(r.overrides, strings.TrimSpace(key)+"=")
	}
	return r, nil
}

func (r *repository) close() { r.fence.Close() }

func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	env := []string{
		"GIT_OPTIONAL_LOCKS=0",
		"GIT_LITERAL_PATHSPECS=1",
		"GIT_NO_LAZY_FETCH=1",
		"LANGUAGE=en",
		fmt.Sprint("GIT_CONFIG_COUNT=", len(r.overrides)),
	}
	for i, override := range r.overrides {
		at := strings.LastIndexByte(override, '=')
		env = append(
			env,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, override[:at]),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, override[at+1:]),
		)
	}
	argv := slices.Concat([]string{r.program}, gitconfig.SafeOptions(false), args)
	process, err := r.fence.Start(
		ctx,
		sandbox.Command{Argv: argv, Dir: r.dir, Env: env, Input: true, SplitErrors: true},
	)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	process.Input.Close()
	complaint := make(chan string)
	go func() {
		var tail reply.Tail
		_, _ = io.Copy(&tail, process.Errors)
		process.Errors.Close()
		complaint <- strings.TrimSpace(tail.String())
	}()
	output, _ := io.ReadAll(io.LimitReader(process.Output, mostGitOutput))
	process.Output.Close()
	said, exit := <-complaint, process.Wait()
	if process.WaitAll(); exit.Code != 0 && len(output) < mostGitOutput {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("git: %.300s", said))
	}
	// Git only warns of a folder that it cannot list, and then reports no file in it. A denied one is meant to be left out.
	for _, found := range unlistedFolder().FindAllStringSubmatch(said, -1) {
		if r.policy.CheckRead(filepath.Join(r.dir, found[1])) == nil {
			return "", fmt.Errorf(
				"git could not list the folder %q, so new files in it would be missed. Landlock closes a folder "+
					"that holds a denied one; the person can install bubblewrap, which has no such limit",
				found[1],
			)
		}
	}
	return string(output), nil
}

var unlistedFolder = lazy.Regexp(`could not open directory '(.*)':`)

// start gives what to compare with: where this branch left base, so that base's later commits do not show as undone.
func (r *repository) start(ctx context.Context, base string) (string, error) {
	commit, err := r.git(ctx, "rev-parse", "--verify", "--end-of-options", cmp.Or(base, "HEAD")+"^{commit}")
	if commit = strings.TrimSpace(commit); err != nil && base != "" {
		return "", fmt.Errorf("base %.80q is no branch, tag or commit of this repository", base)
	} else if err != nil {
		commit, err = r.git(ctx, "hash-object", "-t", "tree", "--stdin")
	} else if common, unrelated := r.git(ctx, "merge-base", commit, "HEAD"); unrelated == nil {
		commit = common
	}
	return strings.TrimSpace(commit), err
}

// A change is a file that differs. Its letter is git's, or ? for one that git does not track.
type change struct{ letter, path string }

var diffFlags = append(
	[]string{"diff", "--no-renames", "--relative", "--ignore-submodules=dirty"},
	gitconfig.SafeDiffOptions...)

func (r *repository) changes(ctx context.Context, commit, within string) (all []change, err error) {
	tracked, err := r.git(ctx, slices.Concat(diffFlags, []string{"--name-status", "-z", commit, "--", within})...)
	untracked, failure := r.git(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--", within)
	for pair := range slices.Chunk(strings.Split(tracked, "\x00"), 2) {
		all = append(all, change{pair[0], strings.Join(pair[1:], "")})
	}
	for path := range strings.SplitSeq(untracked, "\x00") {
		all = append(all, change{"?", path})
	}
	return slices.DeleteFunc(all, func(c change) bool {
		return c.path == "" || r.policy.CheckRead(filepath.Join(r.dir, c.path)) != nil
	}), errors.Join(err, failure)
}

func listed(changes []change, most int) (lines string) {
	for _, c := range changes[:min(len(changes), most)] {
		lines += c.letter + " " + reply.Clip(reply.OneLine(c.path), 200) + "\n"
	}
	if len(changes) > most {
		lines += fmt.Sprintf("and %d more\n", len(changes)-most)
	}
	return cmp.Or(lines, "none\n")
}
