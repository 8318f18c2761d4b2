package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox/standin"
)

// shellWord quotes text as one word for sh.
func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// linkGitPrograms returns a folder, in the commands' cache, that has all of git's own programs and a stand-in for its
// HTTP client. It returns "" if there is no git. The folder is made once for each git.
func (f *Fence) linkGitPrograms(cache grant, self string) string {
	git, err := f.FindProgram("git")
	if err != nil {
		return ""
	}
	info, _ := nofollow.StatTarget(git)
	name := fmt.Sprintf("git-%.6x", sha256.Sum256(fmt.Append(nil, git, info.ModTime.UnixNano(), self)))
	root, err := os.OpenRoot(cache.Path) // Commands can write there, so no link may lead out.
	if err != nil {
		return ""
	}
	defer root.Close()
	const lastMade = "git-remote-https"
	_, err = root.Lstat(filepath.Join(name, lastMade))
	if err != nil && fillGitPrograms(root, name, git, self) != nil {
		return ""
	}
	return filepath.Join(cache.Inside, name)
}

func fillGitPrograms(root *os.Root, folder, git, self string) error {
	const executable = 0o700
	ask := exec.Command(git, "--exec-path")
	ask.Env, ask.Dir = []string{}, "/"
	printed, err := ask.Output()
	own := policy.RealPath(strings.TrimSpace(string(printed)))
	programs, listErr := os.ReadDir(own)
	if err := errors.Join(err, listErr, root.MkdirAll(folder, statefile.FolderMode)); err != nil {
		return err
	}
	for _, program := range programs {
		if name := program.Name(); name != "git-remote-http" && name != "git-remote-https" {
			_ = root.Symlink(filepath.Join(own, name), filepath.Join(folder, name)) // Another bridge may have made it.
		}
	}
	script := fmt.Appendf(nil, "#!/bin/sh\nexec %s %s %s \"$@\"\n", shellWord(self), standin.HTTPOption, shellWord(own))
	return errors.Join(
		root.WriteFile(filepath.Join(folder, "git-remote-http"), script, executable),
		root.WriteFile(filepath.Join(folder, "git-remote-https"), script, executable),
	)
}
