package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// InEachCell returns a Change of a notebook that makes another in the text of each cell.
func InEachCell(change Change) Change {
	return func(content string, limit int) (string, int, error) {
		n, err := notebook.Parse(content)
		if err != nil {
			return change(content, limit)
		}
		return changeCells(n, func(string) bool { return true }, change, limit)
	}
}

// changeCells makes a change in the text of each cell that is picked, and returns the notebook's new text.
func changeCells(n *notebook.Notebook, picks func(source string) bool, change Change, limit int) (string, int, error) {
	var edits []notebook.Edit
	total := 0
	for i, source := range n.Sources() {
		if !picks(source) {
			continue
		}
		changed, count, err := change(source, limit)
		if err != nil {
			return "", 0, fmt.Errorf("in cell %d, %w", i+1, err)
		}
		edits = append(edits, notebook.Edit{Action: notebook.Replace, Cell: i + 1, Source: changed})
		total, limit = total+count, limit-len(changed)
	}
	text, err := n.Edit(edits)
	return text, total, err
}

// replaceInNotebook is textfile.Replace for the text of a notebook's cells. Text that only the JSON has, such as the
// metadata, is replaced there, provided that a notebook is left.
func replaceInNotebook(ctx context.Context, content string, r textfile.Replacement, limit int) (string, int, error) {
	replace := func(text string, limit int) (string, int, error) { return textfile.Replace(ctx, text, r, limit) }
	n, err := notebook.Parse(content)
	if err != nil {
		return replace(content, limit)
	}
	old := textfile.ToLF(r.Old)
	hasOld := func(source string) bool {
		return strings.Contains(textfile.ToLF(source), old) && (old != "" || source == "")
	}
	var holders []int
	for i, source := range n.Sources() {
		if hasOld(source) {
			holders = append(holders, i+1)
		}
	}
	view := n.View().String()
	switch {
	case len(holders) > 1 && !r.All:
		return "", 0, fmt.Errorf("oldText matches in the cells %v; quote more of the one you mean, or set replaceAll",
			holders[:min(len(holders), 20)])
	case holders != nil:
		return changeCells(n, hasOld, replace, limit)
	case strings.Contains(view, old):
		return "", 0, errors.New("oldText is not within the text of one cell; edit_cells adds and removes cells")
	case !strings.Contains(textfile.ToLF(content), old):
		return replace(view, limit) // This fails, and shows the nearest text.
	}
	changed, count, err := replace(content, limit)
	if err == nil {
		err = checkNotebook(changed)
	}
	return changed, count, err
}

// checkNotebook returns an error unless Jupyter would open a text.
func checkNotebook(text string) error {
	n, err := notebook.Parse(strings.TrimPrefix(text, "\uFEFF"))
	if err == nil {
		err = n.CheckComplete()
	}
	if err != nil {
		return fmt.Errorf("that would be no notebook, since %w; edit_cells makes and changes one by cell", err)
	}
	return nil
}

// EditCells adds, replaces and removes a notebook's cells, all or none, and returns a diff. It makes a notebook that is
// not there.
func (s *Service) EditCells(ctx context.Context, requested string, edits []notebook.Edit) (string, error) {
	place, err := s.policy.Resolve(requested, policy.Write)
	if err != nil {
		return "", err
	}
	if !notebook.IsNamed(place.Path) {
		return "", fmt.Errorf("%q is no .ipynb file; a workbook takes cells, and edit_file changes text", place.Path)
	}
	change := func(content string, _ int) (string, int, error) {
		n, err := notebook.Parse(cmp.Or(content, notebook.Empty))
		if err != nil {
			return "", 0, fmt.Errorf("it is no notebook, since %w", err)
		}
		text, err := n.Edit(edits)
		return text, len(edits), err
	}
	if _, err := nofollow.Stat(place.Path); !errors.Is(err, fs.ErrNotExist) {
		return s.Apply(ctx, "edit_cells", []Step{{Path: place.Path, Change: change}}, EditOptions{})
	}
	text, _, err := change("", 0)
	if err != nil {
		return "", fmt.Errorf("%q does not exist, and was not made: %w", place.Path, err)
	}
	id, err := s.store.Do(ctx, "edit_cells", func(tx *undo.Tx) error { return tx.Create(place.Path, []byte(text)) })
	return withChangeID(
		fmt.Sprintf("Created %s with %s", displayPath(place.Path), reply.Count(len(edits), "cell")),
		id,
	), err
}

// shownTexts returns a draft's two texts as its diff shows them: by cell, for a notebook whose cells have changed.
func (d *draft) shownTexts() (before, after string) {
	if notebook.IsNamed(d.file.Path) {
		old, oldErr := notebook.Parse(d.before)
		fresh, freshErr := notebook.Parse(d.after)
		if oldErr == nil && freshErr == nil {
			if before, after = old.View().String(), fresh.View().String(); before != after {
				return before, after
			}
		}
	}
	return d.before, d.after
}
