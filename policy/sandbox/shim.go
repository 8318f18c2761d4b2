package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// shimTarget captures, from the batch file that npm writes for a package's program, that program's relative path.
var shimTarget = lazy.Regexp(`"%(?:dp0%|~dp0)\\([^"%]+)"\s+%\*`)

// behindShim returns the start of the command line that runs a program. For one of npm's batch files that is what the
// file would start, since cmd misreads a quoted path that is followed by a quoted argument.
func behindShim(p *policy.Policy, program string) []string {
	if !strings.EqualFold(filepath.Ext(program), ".cmd") {
		return []string{program}
	}
	script, _ := os.ReadFile(program)
	found := shimTarget().FindSubmatch(script)
	if found == nil {
		return []string{program}
	}
	folder := filepath.Dir(program)
	target := filepath.Join(folder, strings.ReplaceAll(string(found[1]), `\`, "/"))
	switch node, err := FindProgram(p, filepath.Join(folder, "node"), "node"); {
	case !isTrusted(p, target):
	case strings.EqualFold(filepath.Ext(target), ".exe"):
		return []string{target}
	case err == nil:
		return []string{node, target}
	}
	return []string{program}
}
