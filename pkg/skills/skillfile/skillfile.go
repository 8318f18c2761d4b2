// Package skillfile reads a SKILL.md, and finds those of a project. Start at Parse. It is apart from package skills so
// that a bridge can name a project's skills without linking all of that.
package skillfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// Name is that of the file which holds a skill's instructions.
const Name = "SKILL.md"

// A File is a SKILL.md that has been parsed. Every field is optional, as in Claude Code.
type File struct {
	// Body is the text after the front matter.
	Body   string
	fields map[string]any
}

// frontMatter matches the YAML between the two --- lines at the start of a SKILL.md.
var frontMatter = lazy.Regexp(`(?s)^\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)`)

// Parse splits the text of a SKILL.md, which has LF endings. Its errors quote none of that.
func Parse(text string) (f File, err error) {
	const maxFrontMatter = 64 << 10
	if found := frontMatter().FindStringSubmatch(reply.Prefix(text, maxFrontMatter)); found != nil {
		text = text[len(found[0]):]
		f.fields = parseFields(found[1])
	} else if strings.HasPrefix(strings.TrimSpace(text), "---") {
		return f, errors.New("its front matter has no closing ---")
	}
	f.Body = strings.TrimSpace(text)
	if f.Body == "" && f.Field("description") == "" {
		return f, errors.New(Name + " is empty")
	}
	return f, nil
}

// Field returns, on one line, the field whose name has a spelling.Key.
func (f File) Field(key string) string {
	return strings.Join(strings.Fields(strings.Join(Texts(f.fields[key]), ", ")), " ")
}

// Description returns what the skill is for, which is its first line unless a field says.
func (f File) Description() string {
	firstLine, _, _ := strings.Cut(f.Body, "\n")
	return strings.TrimSpace(
		cmp.Or(f.Field("description"), strings.TrimLeft(firstLine, "# ")) + " " + f.Field("whentouse"),
	)
}

var fieldLine = lazy.Regexp(`^([\w-]+):(.*)$`)

// parseFields returns the fields of front matter, and those under its metadata, by the spelling.Key of their names.
func parseFields(source string) map[string]any {
	var parsed map[string]any
	if yaml.Unmarshal([]byte(source), &parsed) != nil {
		parsed = parseLoosely(source)
	}
	fields := map[string]any{}
	metadata, _ := parsed["metadata"].(map[string]any)
	for _, layer := range []map[string]any{metadata, parsed} {
		for key, value := range layer {
			fields[spelling.Key(key)] = value
		}
	}
	return fields
}

// Texts flattens a decoded value into strings. A key goes before what it holds, as in "files:read:docs", and one that
// holds false is left out.
func Texts(value any) (all []string) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			all = append(all, Texts(item)...)
		}
	case map[string]any:
		for key, held := range value {
			for _, item := range Texts(held) {
				if item != "false" {
					all = append(all, strings.TrimSuffix(key+":"+item, ":true"))
				}
			}
		}
		slices.Sort(all)
	default:
		all = []string{fmt.Sprint(value)}
	}
	return all
}

// parseLoosely reads front matter that is not valid YAML, line by line. Real files often have a colon in an unquoted
// description.
func parseLoosely(source string) map[string]any {
	parsed := map[string]any{}
	key := ""
	for line := range strings.SplitSeq(source, "\n") {
		if found := fieldLine().FindStringSubmatch(line); found != nil {
			key = found[1]
			parsed[key] = strings.Trim(found[2], ` "'|>[]`)
			continue
		}
		text, isItem := strings.CutPrefix(strings.TrimSpace(line), "- ")
		if key == "" || text == "" {
			continue
		}
		separator := " "
		if isItem {
			separator = ", "
		}
		parsed[key] = fmt.Sprint(parsed[key], separator, text)
	}
	return parsed
}
