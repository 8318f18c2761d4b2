package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

// examineSetAside points to the files that the first release took out of the allowed folders.
func examineSetAside(home string, s *Section) {
	folder := filepath.Join(home, "set-aside")
	if taken, _ := fs.Glob(os.DirFS(folder), "*.aside"); taken != nil {
		item := note("set-aside", fmt.Sprintf("%s holds %s that an earlier release took out of your folders while a "+
			"command ran, and some may be your own", folder, reply.Count(len(taken), "file")))
		item.Fix = "move back what you want to keep, and delete the rest"
		s.add("set aside", item)
	}
}

// examineTrackedDenied names the denied files that git tracks, since a command can read them from the repository.
func examineTrackedDenied(ctx context.Context, p *policy.Policy, s *Section) {
	const timeout, maxNamed = 10 * time.Second, 5
	if len(p.DeniedPaths) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var tracked []string
	for _, find := range survey.New(p, false).Finds() {
		if len(tracked) < maxNamed && isInReadableHistory(ctx, p, find.Path) {
			tracked = append(tracked, find.Path)
		}
	}
	if tracked != nil {
		s.add("denied files", fault("denied-in-history",
			"git tracks "+strings.Join(tracked, ", ")+", so commands can read its history though it is denied",
			"take it out of the repository and change the secrets in it, or deny that repository's .git too"))
	}
}

// isInReadableHistory reports whether a path is tracked by a repository that commands can read.
func isInReadableHistory(ctx context.Context, p *policy.Policy, path string) bool {
	for folder := filepath.Dir(path); p.CheckRead(folder) == nil; folder = filepath.Dir(folder) {
		if repository := filepath.Join(folder, ".git"); ondisk.Exists(repository) {
			listing := []string{"--literal-pathspecs", "-C", folder, "ls-files", "--", path}
			git, err := sandbox.OwnCommand(
				ctx,
				p,
				slices.Concat([]string{"git"}, gitconfig.SafeOptions(false), listing),
			)
			if err != nil {
				return false
			}
			listed, _ := git.Output() // A folder that is no repository lists nothing.
			return len(listed) > 0 && p.CheckRead(repository) == nil
		}
		if folder == filepath.Dir(folder) {
			break
		}
	}
	return false
}
