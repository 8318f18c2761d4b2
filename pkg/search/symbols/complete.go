package symbols

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/search/lsp"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A renaming gathers the edits of one rename. A server's own leave out some of what it finds as references: pyright's
// the files that the project's config does not include, and TypeScript's whatever imports the symbol through a
// re-export.
type renaming struct {
	session          *lsp.Session
	oldName, newName string
	// edits are by path. Each of those files is open.
	edits map[string][]lsp.Edit
}

// completeEdits returns, by path, the edits that rename a symbol at each of its references, or an error that names
// those which cannot be renamed.
func (s *Service) completeEdits(
	ctx context.Context,
	session *lsp.Session,
	at site,
	newName string,
) (map[string][]lsp.Edit, error) {
	r := &renaming{session: session, oldName: at.Name, newName: newName}
	declaration := at.file.location(at.At)
	var err error
	if r.edits, err = r.ask(ctx, declaration); err != nil {
		return nil, err
	}
	references, err := r.references(ctx, declaration)
	if err != nil {
		return nil, err
	}
	var missed []lsp.Location
	for _, l := range references {
		isCovered, err := r.cover(ctx, l)
		if err != nil {
			return nil, err
		}
		if !isCovered {
			missed = append(missed, l)
		}
	}
	if missed != nil {
		const maxListed = 20
		lines := s.linesAt(missed)
		return nil, fmt.Errorf(
			"the language server finds uses that it cannot rename; edit those first, or use replace_in_files\n%s",
			strings.Join(lines[:min(len(lines), maxListed)], "\n"),
		)
	}
	r.dropAliases()
	return r.edits, nil
}

// open gives the server the text of files that are to be edited, and reports whether it lacked any. It may have decoded
// those otherwise, and so must be asked again.
func (r *renaming) open(paths []string) (anyIsNew bool, err error) {
	for _, path := range paths {
		if repomap.HasFolder(strings.TrimPrefix(path, r.session.Root), lsp.Downloaded...) {
			return false, errors.New("the rename reaches into an installed package")
		}
		if _, isOpen := r.session.Given(path); isOpen {
			continue
		}
		if _, err := r.session.Open(path); err != nil {
			return false, policy.Refuse(
				"the rename reaches a file that is denied, outside the allowed folders or not text",
			)
		}
		anyIsNew = true
	}
	return anyIsNew, nil
}

// ask returns, by path, the server's edits for a rename at a location.
func (r *renaming) ask(ctx context.Context, l lsp.Location) (map[string][]lsp.Edit, error) {
	for {
		edits, err := r.session.Rename(ctx, l, r.newName)
		askAgain, openErr := r.open(slices.Collect(maps.Keys(edits)))
		if err := cmp.Or(err, openErr); err != nil || !askAgain {
			return edits, err
		}
	}
}

// addLocal adds the edits of a rename that was asked for at a reference, and so starts where its file binds the name.
// It reports false, and adds none, if an earlier edit has already bound the old name there, as {new: old} does.
func (r *renaming) addLocal(edits map[string][]lsp.Edit) bool {
	for path, inFile := range edits {
		slices.SortFunc(inFile, func(a, b lsp.Edit) int { return comparePositions(a.Range.Start, b.Range.Start) })
		if slices.Contains(r.edits[path], lsp.Edit{Range: inFile[0].Range, NewText: r.newName + ": " + r.oldName}) {
			return false
		}
		if inFile[0].NewText == r.oldName+": "+r.newName { // What it is taken from has the new name too.
			inFile[0].NewText = r.newName
		}
	}
	for path, inFile := range edits {
		for _, edit := range inFile {
			if !r.isEdited(lsp.Location{Path: path, Range: edit.Range}) {
				r.edits[path] = append(r.edits[path], edit)
			}
		}
	}
	return true
}

func comparePositions(a, b textfile.Position) int {
	return cmp.Or(a.Line-b.Line, a.Character-b.Character)
}

// references returns those of a symbol at which its old name stands, and not an alias.
func (r *renaming) references(ctx context.Context, declaration lsp.Location) ([]lsp.Location, error) {
	for {
		found, err := r.session.References(ctx, declaration)
		var paths []string
		for _, l := range found {
			paths = append(paths, l.Path)
		}
		askAgain, openErr := r.open(slices.Compact(paths))
		if err := cmp.Or(err, openErr); err != nil {
			return nil, err
		}
		if askAgain {
			continue
		}
		texts := map[string]*textfile.Lines{}
		return slices.DeleteFunc(found, func(l lsp.Location) bool {
			if texts[l.Path] == nil {
				given, _ := r.session.Given(l.Path)
				texts[l.Path] = textfile.LinesOf(given)
			}
			text := texts[l.Path]
			return text.Text[text.Offset(l.Start):max(text.Offset(l.End), text.Offset(l.Start))] != r.oldName
		}), nil
	}
}

// isEdited reports whether an edit touches a location.
func (r *renaming) isEdited(l lsp.Location) bool {
	return slices.ContainsFunc(r.edits[l.Path], func(e lsp.Edit) bool {
		return comparePositions(e.Range.Start, l.End) <= 0 && comparePositions(l.Start, e.Range.End) <= 0
	})
}

// cover makes sure that a reference is renamed, and reports whether it could. One that leads to another declaration,
// such as a call through an interface that the method happens to satisfy, needs no edit.
func (r *renaming) cover(ctx context.Context, l lsp.Location) (bool, error) {
	if r.isEdited(l) {
		return true, nil
	}
	if r.session.RenamesPlainly {
		r.edits[l.Path] = append(r.edits[l.Path], lsp.Edit{Range: l.Range, NewText: r.newName})
		return true, nil
	}
	declarations, err := r.session.Definition(ctx, l)
	if err == nil && declarations != nil && !slices.ContainsFunc(declarations, r.isEdited) {
		return true, nil
	}
	var edits map[string][]lsp.Edit
	if err == nil {
		edits, err = r.ask(ctx, l)
	}
	if _, isRefused := errors.AsType[*lsp.Refusal](err); isRefused {
		return false, nil
	}
	maps.DeleteFunc(edits, func(_ string, inFile []lsp.Edit) bool { return len(inFile) == 0 })
	return !r.addLocal(edits) || r.isEdited(l), err
}

// dropAliases makes `new as old` and `old as new` plain. The server keeps the old name there for the sake of the other
// side, which is renamed too.
func (r *renaming) dropAliases() {
	for _, edits := range r.edits {
		for i, edit := range edits {
			if edit.NewText == r.newName+" as "+r.oldName || edit.NewText == r.oldName+" as "+r.newName {
				edits[i].NewText = r.newName
			}
		}
	}
}
