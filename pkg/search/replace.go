package search

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A Replacement is a search, and what is to stand where it matches.
type Replacement struct {
	Scope
	regex.Options
	// New may name groups as $1 or ${name}, unless the pattern is literal.
	New    string
	DryRun bool
}

// Replace changes every match, as one change, and gives a diff.
func (s *Service) Replace(ctx context.Context, r Replacement) (string, error) {
	r.Multiline = r.Multiline || (r.Literal && strings.Contains(r.Text, "\n"))
	t, p, err := s.prepare(r.Scope, r.Options)
	if err != nil {
		return "", err
	}
	parts := []part{{text: r.New, group: -1}}
	if !r.Literal {
		if parts, err = parseTemplate(r.New, p.Groups); err != nil {
			return "", err
		}
	}
	t.walk.WantsIgnoredFiles = false
	results, omitted, err := s.find(ctx, t, p, wanted{firstOnly: true})
	switch {
	case err != nil:
		return "", err
	case !omitted.isComplete():
		return "", fmt.Errorf(
			"nothing was changed, because some files could not be searched; narrow path or glob%s",
			omitted,
		)
	case len(results) == 0:
		return "No matches in " + reply.OneLine(t.path(t.file)) + "; nothing was changed" + omitted.String(), nil
	}
	steps := make([]files.Step, len(results))
	for i, found := range results {
		steps[i] = files.Step{
			Path: t.path(found.rel),
			Once: true,
			Change: func(content string, limit int) (string, int, error) {
				find := func(shown string) iter.Seq[textfile.Span] { return spans(ctx, p, shown, parts) }
				changed, count, err := textfile.ReplaceSpans(content, p.SpellsCR, limit, find)
				return changed, count, cmp.Or(ctx.Err(), err) // the spans end early with ctx
			},
		}
	}
	diff, err := s.files.Apply(ctx, "replace_in_files", steps, r.DryRun)
	if r.DryRun {
		diff += "\n[to apply it, call again with dryRun=false]"
	}
	return diff + omitted.String(), err
}

func spans(ctx context.Context, p *regex.Pattern, content string, parts []part) iter.Seq[textfile.Span] {
	return func(yield func(textfile.Span) bool) {
		data, m := []byte(content), p.Matcher(ctx)
		defer m.Release()
		regions := m.Lines(data)
		if p.Multiline {
			regions = func(yield func(int, int) bool) { yield(0, len(data)) }
		}
		for start, end := range regions {
			for match := range p.All(ctx, data[start:min(end+1, len(data))]) {
				var expanded strings.Builder
				for _, part := range parts {
					if expanded.WriteString(part.text); part.group >= 0 && match[2*part.group] >= 0 {
						expanded.WriteString(content[start+match[2*part.group] : start+match[2*part.group+1]])
					}
				}
				if ctx.Err() != nil ||
					!yield(textfile.Span{Start: start + match[0], End: start + match[1], New: expanded.String()}) {
					return
				}
			}
		}
	}
}

// A part of a replacement is text, and then a group unless that is negative.
type part struct {
	text  string
	group int
}

// parseTemplate refuses a group that the pattern lacks, where other tools would put nothing.
func parseTemplate(template string, groups []string) (parts []part, err error) {
	used := 0
	for _, at := range regexp.MustCompile(`\$\$|\$\d+|\$\{\w+}|\$[A-Za-z_]\w*|\\[1-9]`).FindAllStringIndex(template, -1) {
		written := template[at[0]:at[1]]
		name := strings.Trim(written[1:], "{}")
		group, err := strconv.Atoi(name)
		if err != nil {
			group = slices.Index(groups, name)
		}
		exists := group >= 0 && group < len(groups)
		switch {
		case written == "$$":
			parts = append(parts, part{template[used : at[0]+1], -1})
		case written[0] == '\\' && exists:
			return nil, fmt.Errorf("the replacement has %s; a group is written $%s", written, name)
		case written[0] == '\\':
			continue
		case !exists:
			return nil, fmt.Errorf(
				"the replacement has %s, and the pattern has no such group; write $$ for a dollar sign",
				written,
			)
		default:
			parts = append(parts, part{template[used:at[0]], group})
		}
		used = at[1]
	}
	return append(parts, part{template[used:], -1}), nil
}
