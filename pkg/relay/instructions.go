package relay

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	mostInstructions = 100_000
	deepestImport    = 5 // as in Claude Code
)

var (
	importPattern = lazy.Regexp(`(?:^|\s)@((?:\\ |\S)+)`)
	codePattern   = lazy.Regexp("(?s)```.*?```|`[^`\n]*`")
)

// instructions reads the CLAUDE.md files and their imports under the policy, since Claude Code would read any file for them.
func instructions(p *policy.Policy, folder string) string {
	var out strings.Builder
	fmt.Fprintf(
		&out,
		"This job was sent from Claude Desktop, and no one can answer questions while it runs. Your tools are Drawbridge's, and their relative paths start at %s. "+
			"If one refuses, say so and do not look for a way round. Your last message is all that the sender gets.\n",
		folder,
	)
	seen := map[string]bool{}
	var include func(path string, depth int)
	include = func(path string, depth int) {
		place, err := p.Resolve(path, policy.Read)
		if err != nil || seen[place.Path] || depth > deepestImport || out.Len() >= mostInstructions {
			return
		}
		seen[place.Path] = true
		content, err := files.Source(p, place.Path)
		if err != nil {
			return
		}
		content = reply.Clip(content, mostInstructions-out.Len())
		fmt.Fprintf(&out, "\n# The project's instructions, from %s\n\n%s\n", place.Path, content)
		for _, found := range importPattern().FindAllStringSubmatch(codePattern().ReplaceAllString(content, " "), -1) {
			named := strings.ReplaceAll(strings.TrimRight(found[1], ".,;:)"), `\ `, " ")
			if _, err := policy.FullPath(named); err != nil {
				named = filepath.Join(filepath.Dir(place.Path), named)
			}
			include(named, depth+1)
		}
	}
	folders := []string{folder}
	for ; filepath.Dir(folder) != folder; folder = filepath.Dir(folder) {
		folders = append(folders, filepath.Dir(folder))
	}
	for _, folder := range slices.Backward(folders) {
		for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"} {
			include(filepath.Join(folder, name), 0)
		}
	}
	return out.String()
}
