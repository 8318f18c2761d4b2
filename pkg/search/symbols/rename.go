package symbols

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// maxNamedFiles is how many of the files that a rename has changed are named.
const maxNamedFiles = 20

// Rename changes a symbol's name wherever the language server finds it, as one change, and names the files. A dry run
// returns the diff.
func (s *Service) Rename(ctx context.Context, q Question, newName string, dryRun bool) (string, error) {
	if !isIdentifier(newName) {
		return "", fmt.Errorf("%.80q is not a name", newName)
	}
	found, err := s.locate(ctx, q)
	switch {
	case err != nil:
		return "", err
	case found.serverErr != nil:
		return "", refuseRename(found.serverErr)
	case len(found.sites) == 0 && !found.isEmpty():
		return "", policy.Refuse("%s is declared outside the allowed folders", found.name.own)
	case len(found.sites) == 0:
		return "", s.notFound(found)
	}
	if found.server == "" {
		found.sites = preferTopLevel(found.sites)
	}

	var plan renamePlan
	at := found.sites[0]
	server, err := s.withServer(ctx, at.file, func(ctx context.Context, session *lsp.Session) (err error) {
		plan, err = s.planRename(ctx, session, found, newName)
		return err
	})
	if err != nil {
		return "", refuseRename(err)
	}
	if plan.steps == nil {
		return "", fmt.Errorf("nothing was changed: %s cannot rename %s", server, s.describe(at))
	}
	diff, err := s.files.Apply(ctx, "rename_symbol", plan.steps, files.EditOptions{DryRun: dryRun})
	if !dryRun { // Each line of the diff would say the same, and list_changes has it.
		diff, _, _ = strings.Cut(diff, "\n")
		var paths []string
		for _, step := range plan.steps {
			paths = append(paths, s.policy.Shown(step.Path))
		}
		diff += "\n" + walk.Sample(paths, maxNamedFiles)
	}
	if plan.untouched != nil {
		diff += "\n" + strings.TrimSuffix(s.passedOverNotes(ctx, found.name, plan.untouched), "\n")
	}
	if dryRun {
		diff += "\n[to apply it, call again with dryRun=false]"
	}
	return diff + "\n" + fromServer(server), err
}

// isIdentifier reports whether text can be a name in some language. JavaScript's private names start with #.
func isIdentifier(text string) bool {
	text = strings.TrimPrefix(text, "#")
	if text == "" || (text[0] >= '0' && text[0] <= '9') {
		return false
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return !regex.IsWord(r) && r != '$' })
}

// preferTopLevel returns only the top-level declarations, if there are some and all the sites are in one file.
// A member can be named with its type, so a bare name in a file means the one at the top.
func preferTopLevel(sites []site) []site {
	var atTop []site
	for _, at := range sites {
		if at.file.Path != sites[0].file.Path {
			return sites
		}
		if at.Parent == "" && at.Kind != "" {
			atTop = append(atTop, at)
		}
	}
	if atTop == nil {
		return sites
	}
	return atTop
}

// A renamePlan is a rename that has been worked out, and not yet applied.
type renamePlan struct {
	steps []files.Step
	// untouched are the files that have the old name as a word, and that the rename does not edit.
	untouched []string
}

// planRename has the server work out the rename of the first of the sites found, and checks that it is safe.
func (s *Service) planRename(
	ctx context.Context, session *lsp.Session, found finding, newName string,
) (plan renamePlan, err error) {
	withWord, err := s.consider(ctx, session, found.name)
	if err != nil {
		return plan, err
	}
	if err := s.checkOneSymbol(ctx, session, found.sites); err != nil {
		return plan, err
	}
	at := found.sites[0]
	edits, err := s.completeEdits(ctx, session, at, newName)
	if err != nil {
		return plan, err
	}
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		given, _ := session.Given(path)
		edited := source{Place: policy.Place{Path: path}, Lines: textfile.LinesOf(given)}
		if err := s.checkClash(ctx, at, edited, edits[path], newName); err != nil {
			return plan, err
		}
		plan.steps = append(plan.steps, renameStep(edited, edits[path], found.name.own))
	}
	for _, path := range withWord {
		if edits[path] == nil {
			plan.untouched = append(plan.untouched, path)
		}
	}
	return plan, nil
}

// refuseRename returns the error for a rename that was not made because of err.
func refuseRename(err error) error {
	if errors.Is(err, lsp.ErrNotInstalled) {
		return fmt.Errorf("nothing was changed, since a rename needs a language server, and %w. "+
			"replace_in_files changes plain text", err)
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

// checkOneSymbol fails unless all the declarations are one symbol's, as overloads are.
func (s *Service) checkOneSymbol(ctx context.Context, session *lsp.Session, sites []site) error {
	const maxListed = 20
	if len(sites) == 1 {
		return nil
	}
	same, err := session.References(ctx, sites[0].file.location(sites[0].At))
	var listed []string
	allSame := err == nil
	for _, at := range sites {
		listed = append(listed, s.describe(at))
		allSame = allSame && at.isAmong(same)
	}
	if allSame {
		return nil
	}
	return fmt.Errorf("%d symbols have this name; give the file as path and one of their lines as line\n%s",
		len(sites), strings.Join(listed[:min(len(listed), maxListed)], "\n"))
}

// renameStep returns the step that applies a file's edits. It applies them only to the very text that they were made
// for, and only where the old name stands.
func renameStep(f source, edits []lsp.Edit, oldName string) files.Step {
	spans := make([]textfile.Span, len(edits))
	for i, edit := range edits {
		spans[i] = textfile.Span{Start: f.Offset(edit.Range.Start), End: f.Offset(edit.Range.End), New: edit.NewText}
	}
	slices.SortFunc(spans, func(a, b textfile.Span) int { return cmp.Compare(a.Start, b.Start) })
	spans = slices.Compact(spans)
	change := func(content string, limit int) (string, int, error) {
		if textfile.ToLF(content) != f.Text {
			return "", 0, errors.New("the file changed while the rename was worked out; call again")
		}
		for i, span := range spans {
			isInOrder := span.Start <= span.End && (i == 0 || spans[i-1].End <= span.Start)
			if !isInOrder || !strings.Contains(f.Text[span.Start:span.End], oldName) {
				line := f.Number(span.Start) + 1
				return "", 0, fmt.Errorf("the language server's edit on line %d is not at the old name", line)
			}
		}
		find := func(string) iter.Seq[textfile.Span] { return slices.Values(spans) }
		return textfile.ReplaceSpans(content, false, limit, find)
	}
	return files.Step{Path: f.Path, Once: true, Change: change}
}
