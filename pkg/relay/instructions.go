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
	maxInstructions = 100_000
	maxImportDepth  = 5 // as in Claude Code
)

var (
	importPattern = lazy.Regexp(`(?:^|\s)@((?:\\ |\S)+)`)
	codePattern   = lazy.Regexp("(?s)```.*?```|`[^`\n]*`")
)

// instructions returns what is added to a job's system prompt: how the job is to behave, and the CLAUDE.md files of
// its folder and those above, with their imports. They are read here, under the policy, since Claude Code would read
// any file for them.
func instructions(p *policy.Policy, folder string, mayAsk bool) string {
	w := instructionWriter{policy: p, seen: map[string]bool{}}
	asking := cannotAsk
	if mayAsk {
		asking = howToAsk
	}
	fmt.Fprintf(&w.out, "This job was sent from Claude Desktop. %s "+
		"Your tools are Drawbridge's, and their relative paths start at %s. "+
		"If one refuses, say so and do not look for a way round. Your last message is all that the sender gets.\n",
		asking, folder)
	folders := []string{folder}
	for filepath.Dir(folder) != folder {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	for _, folder := range slices.Backward(folders) {
		for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"} {
			w.include(filepath.Join(folder, name), 0)
		}
	}
	return w.out.String()
}

// An instructionWriter joins files of instructions, each once, up to maxInstructions bytes.
type instructionWriter struct {
	policy *policy.Policy
	seen   map[string]bool
	out    strings.Builder
}

// include adds a file that is depth imports deep, and then the files that it imports. It skips one that cannot be read.
func (w *instructionWriter) include(path string, depth int) {
	place, err := w.policy.Resolve(path, policy.Read)
	if err != nil || w.seen[place.Path] || depth > maxImportDepth || w.out.Len() >= maxInstructions {
		return
	}
	w.seen[place.Path] = true
	content, err := files.ReadSource(w.policy, place.Path)
	if err != nil {
		return
	}
	content = reply.Clip(content, maxInstructions-w.out.Len())
	fmt.Fprintf(&w.out, "\n# The project's instructions, from %s\n\n%s\n", place.Path, content)
	for _, imported := range importsIn(content) {
		if _, err := policy.FullPath(imported); err != nil { // It is relative.
			imported = filepath.Join(filepath.Dir(place.Path), imported)
		}
		w.include(imported, depth+1)
	}
}

// importsIn returns the paths that a CLAUDE.md imports as @path, outside its code spans and blocks.
func importsIn(content string) (paths []string) {
	prose := codePattern().ReplaceAllString(content, " ")
	for _, found := range importPattern().FindAllStringSubmatch(prose, -1) {
		paths = append(paths, strings.ReplaceAll(strings.TrimRight(found[1], ".,;:)"), `\ `, " "))
	}
	return paths
}
