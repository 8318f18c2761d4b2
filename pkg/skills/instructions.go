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

var frontMatter = lazy.Regexp(`(?s)^\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)`)

// parseInstructions takes every field as optional, as Claude Code does.
func (s *Skill) parseInstructions(data []byte) error {
	const longestFrontMatter = 64 << 10
	content, _, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s %w", instructionsFile, err)
	}
	content = textfile.ToLF(content)
	fields := map[string]any{}
	if found := frontMatter().FindStringSubmatch(reply.Prefix(content, longestFrontMatter)); found != nil {
		content, fields = content[len(found[0]):], parseFields(found[1])
	} else if strings.HasPrefix(strings.TrimSpace(content), "---") {
		return errors.New("its front matter has no closing ---")
	}
	field := func(name string) string {
		return strings.Join(strings.Fields(strings.Join(texts(fields[name]), ", ")), " ")
	}
	if s.body = strings.TrimSpace(content); s.body == "" && field("description") == "" {
		return errors.New(instructionsFile + " is empty")
	}
	firstLine, _, _ := strings.Cut(s.body, "\n")
	s.Description = strings.TrimSpace(
		cmp.Or(field("description"), strings.TrimLeft(firstLine, "# ")) + " " + field("whentouse"),
	)
	s.Category = reply.Clip(strings.ToLower(cmp.Or(field("category"), s.Category, "general")), 64)
	s.Triggers = strings.FieldsFunc(
		field("triggers")+","+field("tags")+","+field("keywords"),
		func(r rune) bool { return r == ',' },
	)
	s.onlyByName = strings.EqualFold(field("disablemodelinvocation"), "true")
	return s.rename(field("name"))
}

var fieldLine = lazy.Regexp(`^([\w-]+):(.*)$`)

// parseFields gives the keys as spelling.Key does, with those under metadata among them.
func parseFields(source string) map[string]any {
	var parsed map[string]any
	if yaml.Unmarshal([]byte(source), &parsed) != nil { // real files often have a colon in an unquoted description
		parsed = map[string]any{}
		key := ""
		for line := range strings.SplitSeq(source, "\n") {
			if found := fieldLine().FindStringSubmatch(line); found != nil {
				key, parsed[found[1]] = found[1], strings.Trim(found[2], ` "'|>[]`)
			} else if item, isItem := strings.CutPrefix(strings.TrimSpace(line), "- "); key != "" && item != "" {
				parsed[key] = fmt.Sprint(parsed[key], map[bool]string{true: ", ", false: " "}[isItem], item)
			}
		}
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

// texts flattens a value. A key goes before what it holds, as in "files:read:docs".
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
