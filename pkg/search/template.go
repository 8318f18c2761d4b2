package search

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// A template is a parsed replacement.
type template []templatePart

// A templatePart is plain text, followed by the text of a group unless that is noGroup.
type templatePart struct {
	text  string
	group int
}

const noGroup = -1

// groupReference matches $$, the ways to name a group, and \1, which is how other tools name one.
var groupReference = lazy.Regexp(`\$\$|\$\d+|\$\{\w+}|\$[A-Za-z_]\w*|\\[1-9]`)

// parseTemplate parses a replacement for a pattern whose groups have the given names. It refuses a group that the
// pattern lacks, where other tools would put nothing.
func parseTemplate(text string, groups []string) (parts template, err error) {
	parsed := 0
	for _, at := range groupReference().FindAllStringIndex(text, -1) {
		before, reference := text[parsed:at[0]], text[at[0]:at[1]]
		name := strings.Trim(reference[1:], "{}")
		group, err := strconv.Atoi(name)
		if err != nil {
			group = slices.Index(groups, name)
		}
		exists := group >= 0 && group < len(groups)
		switch {
		case reference == "$$":
			parts = append(parts, templatePart{text: before + "$", group: noGroup})
		case reference[0] == '\\' && exists:
			return nil, fmt.Errorf("the replacement has %s; a group is written $%s", reference, name)
		case reference[0] == '\\':
			continue // It is plain text.
		case !exists:
			return nil, fmt.Errorf("the replacement has %s, and the pattern has no such group; "+
				"write $$ for a dollar sign", reference)
		default:
			parts = append(parts, templatePart{text: before, group: group})
		}
		parsed = at[1]
	}
	return append(parts, templatePart{text: text[parsed:], group: noGroup}), nil
}

// expand returns the replacement for a match, which has the start and the end in text of each group.
func (t template) expand(text string, match []int) string {
	var expanded strings.Builder
	for _, part := range t {
		expanded.WriteString(part.text)
		if part.group == noGroup {
			continue
		}
		if start, end := match[2*part.group], match[2*part.group+1]; start >= 0 {
			expanded.WriteString(text[start:end])
		}
	}
	return expanded.String()
}
