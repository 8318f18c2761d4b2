package skills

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
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// frontMatter matches the YAML between the two --- lines at the start of a SKILL.md.
var frontMatter = lazy.Regexp(`(?s)^\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)`)

// parseInstructions fills in a skill from the content of its SKILL.md. Every field is optional, as in Claude Code.
func (s *Skill) parseInstructions(data []byte) error {
	const maxFrontMatter = 64 << 10
	content, _, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s %w", instructionsFile, err)
	}
	content = textfile.ToLF(content)
	fields := map[string]any{}
	if found := frontMatter().FindStringSubmatch(reply.Prefix(content, maxFrontMatter)); found != nil {
		content = content[len(found[0]):]
		fields = parseFields(found[1])
	} else if strings.HasPrefix(strings.TrimSpace(content), "---") {
		return errors.New("its front matter has no closing ---")
	}
	field := func(name string) string {
		return strings.Join(strings.Fields(strings.Join(texts(fields[name]), ", ")), " ")
	}
	s.body = strings.TrimSpace(content)
	if s.body == "" && field("description") == "" {
		return errors.New(instructionsFile + " is empty")
	}
	firstLine, _, _ := strings.Cut(s.body, "\n")
	description := cmp.Or(field("description"), strings.TrimLeft(firstLine, "# "))
	s.Description = strings.TrimSpace(description + " " + field("whentouse"))
	s.Category = reply.Clip(strings.ToLower(cmp.Or(field("category"), s.Category, "general")), 64)
	triggers := field("triggers") + "," + field("tags") + "," + field("keywords")
	s.Triggers = strings.FieldsFunc(triggers, func(r rune) bool { return r == ',' })
	s.onlyByName = strings.EqualFold(field("disablemodelinvocation"), "true")
	return s.rename(field("name"))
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

// texts flattens a decoded value into strings. A key goes before what it holds, as in "files:read:docs", and one that
// holds false is left out.
func texts(value any) (all []string) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			all = append(all, texts(item)...)
		}
	case map[string]any:
		for key, held := range value {
			for _, item := range texts(held) {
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
