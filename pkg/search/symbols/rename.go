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
	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Rename changes a symbol's name wherever the language server finds it, as one change, and gives a diff.
func (s *Service) Rename(ctx context.Context, q Question, newName string, dryRun bool) (string, error) {
	if own := strings.TrimPrefix(
		newName,
		"#",
	); own == "" || strings.ContainsAny(own[:1], "0123456789") ||
		strings.ContainsFunc(own, func(r rune) bool { return !regex.IsWord(r) && r != '$' }) {
		return "", fmt.Errorf("%.80q is not a name", newName)
	}
	found, err := s.locate(ctx, q)
	switch {
	case err != nil:
		return "", err
	case found.unserved != nil:
		return "", refuseRename(found.unserved)
	case len(found.sites) == 0 && found.outside != nil:
		return "", policy.Refuse("%s is declared outside the allowed folders", found.name.own)
	case len(found.sites) == 0:
		return "", s.notFound(found)
	}

	// A member can be named with its type, so a bare name in a file is the one at the top.
	atTop := slices.DeleteFunc(
		slices.Clone(found.sites),
		func(at site) bool { return at.Parent != "" || at.Kind == "" },
	)
	if found.server == "" && len(atTop) > 0 &&
		!slices.ContainsFunc(found.sites, func(at site) bool { return at.file.Path != atTop[0].file.Path }) {
		found.sites = atTop
	}
	var steps []files.Step
	var untouched []string
	at := found.sites[0]
	server, err := s.withServer(ctx, at.file, func(ctx context.Context, session *lsp.Session) error {
		withWord, err := s.consider(ctx, session, found.name)
		if err == nil {
			err = s.checkOneSymbol(ctx, session, found.sites)
		}
		if err != nil {
			return err
		}
		edits, err := s.renameEdits(ctx, session, at, newName)
		for _, path := range slices.Sorted(maps.Keys(edits)) {
			given, _ := session.Given(path)
			edited := source{policy.Place{Path: path}, textfile.LinesOf(given)}
			if err := s.checkClash(ctx, at, edited, edits[path], newName); err != nil {
				return err
			}
			steps = append(steps, renameStep(path, given, edits[path], found.name.own))
		}
		for _, path := range withWord {
			if edits[path] == nil {
				untouched = append(untouched, path)
			}
		}
		return err
	})
	if err != nil {
		return "", refuseRename(err)
	}
	if steps == nil {
		return "", fmt.Errorf("nothing was changed: %s cannot rename %s", server, s.describe(at))
	}
	diff, err := s.files.Apply(ctx, "rename_symbol", steps, dryRun)
	if untouched != nil {
		diff += "\n" + strings.TrimSuffix(s.elsewhere(ctx, found.name, untouched), "\n")
	}
	if dryRun {
		diff += "\n[to apply it, call again with dryRun=false]"
	}
	return diff + "\n" + fromServer(server), err
}

func refuseRename(err error) error {
	if errors.Is(err, lsp.ErrNotInstalled) {
		return fmt.Errorf(
			"nothing was changed, since a rename needs a language server, and %w. replace_in_files changes plain text",
			err,
		)
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

// checkOneSymbol accepts several declarations only if they are one symbol's, as overloads are.
func (s *Service) checkOneSymbol(ctx context.Context, session *lsp.Session, sites []site) error {
	const mostListed = 20
	if len(sites) == 1 {
		return nil
	}
	same, err := session.References(ctx, sites[0].file.location(sites[0].At))
	var listed []string
	allSame := err == nil
	for _, at := range sites {
		listed = append(listed, s.describe(at))
		allSame = allSame &&
			slices.ContainsFunc(
				same,
				func(l lsp.Location) bool { return l.Path == at.file.Path && l.Start == at.file.Position(at.At) },
			)
	}
	if allSame {
		return nil
	}
	return fmt.Errorf(
		"%d symbols have this name; give the file as path and one of their lines as line\n%s",
		len(sites),
		strings.Join(listed[:min(len(listed), mostListed)], "\n"),
	)
}

// renameEdits asks again if the edits are to a file that the server read by itself, since it may have decoded that otherwise.
func (s *Service) renameEdits(
	ctx context.Context,
	session *lsp.Session,
	at site,
	newName string,
) (map[string][]lsp.Edit, error) {
	for {
		edits, err := session.Rename(ctx, at.file.location(at.At), newName)
		settled := true
		for path := range edits {
			if _, isOpen := session.Given(path); !isOpen {
				if _, err := session.Open(path); err != nil {
					return nil, policy.Refuse(
						"the rename reaches a file that is denied, outside the allowed folders or not text",
					)
				}
				settled = false
			}
		}
		if settled {
			return edits, err
		}
	}
}

// renameStep applies edits only to the very text that they were made for, and only where the old name stands.
func renameStep(path, given string, edits []lsp.Edit, oldName string) files.Step {
	lines := textfile.LinesOf(given)
	var spans []textfile.Span
	for _, edit := range edits {
		spans = append(
			spans,
			textfile.Span{Start: lines.Offset(edit.Range.Start), End: lines.Offset(edit.Range.End), New: edit.NewText},
		)
	}
	slices.SortFunc(spans, func(a, b textfile.Span) int { return cmp.Compare(a.Start, b.Start) })
	spans = slices.Compact(spans)
	return files.Step{Path: path, Once: true, Change: func(content string, limit int) (string, int, error) {
		if textfile.ToLF(content) != given {
			return "", 0, errors.New("the file changed while the rename was worked out; call again")
		}
		for i, span := range spans {
			if span.End < span.Start || (i > 0 && span.Start < spans[i-1].End) ||
				!strings.Contains(given[span.Start:span.End], oldName) {
				return "", 0, fmt.Errorf(
					"the language server's edit on line %d is not at the old name",
					lines.Number(span.Start)+1,
				)
			}
		}
		return textfile.ReplaceSpans(
			content,
			false,
			limit,
			func(string) iter.Seq[textfile.Span] { return slices.Values(spans) },
		)
	}}
}
