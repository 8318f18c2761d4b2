package search

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A Replacement is a search, and what is to stand where it matches.
type Replacement struct {
	Scope
	regex.Options
	// New may name groups as $1 or ${name}, unless the pattern is literal.
	New string
	// DryRun asks only for the diff.
	DryRun bool
}

// Replace changes every match in all files or none, as one change that can be undone, and returns a diff.
func (s *Service) Replace(ctx context.Context, r Replacement) (string, error) {
	r.Multiline = r.Multiline || (r.Literal && strings.Contains(r.Text, "\n"))
	t, p, err := s.prepare(r.Scope, r.Options)
	if err != nil {
		return "", err
	}
	if extract.IsNamed(t.file) && extract.Extension(t.file) != ".eml" {
		return "", fmt.Errorf("%q is a document; edit_file changes a docx, and edit_cells a workbook", t.path(t.file))
	}
	replacement := template{{text: r.New, group: noGroup}}
	if !r.Literal {
		replacement, err = parseTemplate(r.New, p.Groups)
		if err != nil {
			return "", err
		}
	}
	t.walk.WantsIgnoredFiles = false
	results, omitted, err := s.find(ctx, t, p, scanOptions{firstOnly: true})
	switch {
	case err != nil:
		return "", err
	case !omitted.isComplete():
		return "", fmt.Errorf("nothing was changed, because some files could not be searched; "+
			"narrow path or glob%s", omitted)
	case len(results) == 0:
		return "No matches in " + reply.OneLine(t.path(t.file)) + "; nothing was changed" + omitted.String(), nil
	}
	change := func(content string, limit int) (string, int, error) {
		find := func(text string) iter.Seq[textfile.Span] { return spans(ctx, p, text, replacement) }
		changed, count, err := textfile.ReplaceSpans(content, p.SpellsCR, limit, find)
		return changed, count, cmp.Or(ctx.Err(), err) // The spans end early if ctx does.
	}
	steps := make([]files.Step, len(results))
	for i, found := range results {
		steps[i] = files.Step{Path: t.path(found.rel), Once: true, Change: change}
		if notebook.IsNamed(found.rel) {
			steps[i].Change = files.InEachCell(change)
		}
	}
	diff, err := s.files.Apply(ctx, "replace_in_files", steps, files.EditOptions{DryRun: r.DryRun})
	if r.DryRun {
		diff += "\n[to apply it, call again with dryRun=false]"
	}
	return diff + omitted.String(), err
}

// spans returns each match in content, with the text that is to replace it. They end early if ctx does.
func spans(ctx context.Context, p *regex.Pattern, content string, replacement template) iter.Seq[textfile.Span] {
	return func(yield func(textfile.Span) bool) {
		data := []byte(content)
		m := p.Matcher(ctx)
		defer m.Release()
		// Finding where a match is takes long, so that is done only in the lines that have one.
		regions := m.Lines(data)
		if p.Multiline {
			regions = func(yield func(int, int) bool) { yield(0, len(data)) }
		}
		for start, end := range regions {
			for match := range p.All(ctx, data[start:min(end+1, len(data))]) {
				span := textfile.Span{
					Start: start + match[0],
					End:   start + match[1],
					New:   replacement.expand(content[start:], match),
				}
				if ctx.Err() != nil || !yield(span) {
					return
				}
			}
		}
	}
}
