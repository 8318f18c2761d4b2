package project

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	// instructionsSize is the room for all the instructions, in bytes. The reply says how to read what does not fit.
	instructionsSize = 24_000
	// maxHops is how far imports of imports are followed, as in Claude Code.
	maxHops = 5
	// maxFiles and maxImports bound the files that are shown, and the mentions that are looked up in each.
	maxFiles, maxImports = 40, 200
)

// instructionFiles are where a folder keeps its instructions for agents.
var instructionFiles = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"}

// A briefing gathers instructions, each file once.
type briefing struct {
	policy *policy.Policy
	// paths and texts are those of the files, in order.
	paths, texts []string
	// notes name the imports that the policy refuses.
	notes []string
}

// instructions returns those for a folder: its own, its rules, those of the folders above it, and all that they import.
// It only names those that hold for a part of it. rels are the paths of the folder's files.
func instructions(p *policy.Policy, folder policy.Place, rels []string) string {
	b := &briefing{policy: p}
	for _, above := range foldersDownTo(folder) {
		for _, name := range instructionFiles {
			b.add(filepath.Join(above, name), 0)
		}
	}
	candidates := slices.DeleteFunc(
		slices.Clone(rels),
		func(rel string) bool { return !isRule(rel) && !isForAFolder(rel) },
	)
	slices.Sort(candidates)
	var further []string
	for _, rel := range candidates {
		full := filepath.Join(folder.Path, rel)
		if isRule(rel) && !b.isForSomePaths(full) {
			b.add(full, 0)
		} else if !slices.Contains(b.paths, full) {
			further = append(further, p.Shown(full))
		}
	}
	if further != nil {
		const maxNamed = 15
		b.notes = append(b.notes, "[read these before work on their parts: "+walk.Sample(further, maxNamed)+"]")
	}
	return b.String()
}

func isRule(rel string) bool {
	return strings.HasPrefix(rel, ".claude/rules/") && strings.HasSuffix(rel, ".md")
}

func isForAFolder(rel string) bool { return slices.Contains(instructionFiles, path.Base(rel)) }

var pathsField = lazy.Regexp(`^---\n(?:.*\n)*?paths:`)

// isForSomePaths reports whether a rule's front matter limits it.
func (b *briefing) isForSomePaths(rule string) bool {
	text, _ := files.ReadSource(b.policy, rule)
	return pathsField().MatchString(text)
}

// add takes in a file and what it imports, if it is there and is text. It reports whether the policy refuses the path.
func (b *briefing) add(spelled string, hops int) (isRefused bool) {
	place, err := b.policy.Resolve(spelled, policy.Read)
	if err != nil || slices.Contains(b.paths, place.Path) || len(b.paths) == maxFiles {
		_, isRefused = errors.AsType[*policy.Refusal](err)
		return isRefused
	}
	text, err := files.ReadSource(b.policy, place.Path)
	if err != nil {
		return false
	}
	b.paths, b.texts = append(b.paths, place.Path), append(b.texts, text)
	for _, imported := range importsIn(text) {
		target, err := policy.FullPath(imported)
		if err != nil {
			target = filepath.Join(filepath.Dir(place.Path), imported)
		}
		if hops < maxHops && b.add(target, hops+1) && len(b.notes) < maxFiles {
			b.notes = append(
				b.notes,
				"[the policy keeps out the import @"+reply.Clip(reply.Printable(imported), 200)+"]",
			)
		}
	}
	return false
}

var (
	code    = lazy.Regexp("(?ms)^[ \t]*```.*?^[ \t]*```|^[ \t]*~~~.*?^[ \t]*~~~|`[^`\n]*`|<!--.*?-->")
	mention = lazy.Regexp(`(?:^|[\s(])@((?:\\ |\S)+)`)
)

// importsIn returns the paths that a text names after an @, apart from those in code and comments.
func importsIn(text string) (paths []string) {
	text = code().ReplaceAllString(reply.Prefix(text, 2*instructionsSize), " ")
	for _, found := range mention().FindAllStringSubmatch(text, maxImports) {
		path, _, _ := strings.Cut(strings.ReplaceAll(found[1], `\ `, " "), "#")
		paths = append(paths, strings.TrimRight(path, ".,;:!?)"))
	}
	return paths
}

// String returns each file under its path. Short files come whole, and long ones share the rest of the room.
func (b *briefing) String() string {
	shortestFirst := slices.SortedFunc(slices.Values(b.texts), func(a, b string) int { return len(a) - len(b) })
	room, share := instructionsSize, 0
	for i, text := range shortestFirst {
		share = room / (len(shortestFirst) - i)
		room -= min(len(text), share)
	}
	var out strings.Builder
	for i, text := range b.texts {
		if len(text) > share {
			text = text[:strings.LastIndexByte(text[:share], '\n')+1]
			text += fmt.Sprintf("[cut; read_file with offset=%d gives the rest]", strings.Count(text, "\n")+1)
		}
		out.WriteString(section(reply.OneLine(b.policy.Shown(b.paths[i])), []string{strings.TrimSpace(text)}))
	}
	return out.String() + section("Further instructions", b.notes)
}
