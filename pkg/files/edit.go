package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/syntax"
	"github.com/drawbridge-mcp/drawbridge/pkg/notebook"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// maxEditedBytes is the most that the files of one edit may total, since all are in memory at once. A larger
// MAX_FILE_SIZE takes its place.
const maxEditedBytes = 256 << 20

// An Edit is one replacement in one file.
type Edit struct {
	Path string
	textfile.Replacement
}

// A draft is a file's text as the edits so far leave it.
type draft struct {
	file          *undo.File
	encoding      textfile.Encoding
	before, after string
	// remarks are what the reader has said of a change to a Word file, each after a line break.
	remarks string
}

// EditOptions say how the steps of one change are taken.
type EditOptions struct {
	// DryRun changes nothing.
	DryRun bool
	// TrackChanges makes tracked changes. Each file must then be a Word file.
	TrackChanges bool
	// Encoding is the label of the text files' encoding, if it is not to be told from their bytes.
	Encoding string
}

// Edit applies the edits in order, all or none, and returns a diff.
func (s *Service) Edit(ctx context.Context, edits []Edit, options EditOptions) (string, error) {
	steps := make([]Step, len(edits))
	for i, edit := range edits {
		steps[i] = Step{Path: edit.Path, Change: func(content string, limit int) (string, int, error) {
			if notebook.IsNamed(edit.Path) {
				return replaceInNotebook(ctx, content, edit.Replacement, limit)
			}
			return textfile.Replace(ctx, content, edit.Replacement, limit)
		}}
	}
	return s.Apply(ctx, "edit_file", steps, options)
}

// A Change returns a text as it is to be and the number of replacements, or textfile.ErrTooLong past limit bytes.
type Change func(content string, limit int) (string, int, error)

// A Step changes one file's text.
type Step struct {
	Path   string
	Change Change
	// Once skips the step if the file has had one already, as it may under another of its hard links.
	Once bool
}

// Apply takes the steps in order, all or none, as one change in the name of a tool, and returns a diff.
func (s *Service) Apply(ctx context.Context, tool string, steps []Step, options EditOptions) (string, error) {
	steps, err := s.resolveSteps(ctx, steps)
	if err != nil {
		return "", err
	}
	var drafts []*draft
	var replaced int
	var warnings chan string
	plan := func(tx *undo.Tx) (err error) {
		drafts, replaced, err = s.draftSteps(ctx, tx, steps, options)
		if err != nil {
			return err
		}
		warnings = make(chan string, 1) // The store may plan again. Parsing then goes on while the disk is busy.
		go func(to chan<- string, drafts []*draft) { to <- syntaxWarnings(drafts) }(warnings, drafts)
		return s.planRewrites(ctx, tx, drafts, options)
	}
	if options.DryRun {
		if err := s.store.Preview(ctx, plan); err != nil {
			return "", err
		}
		return s.formatDiffs("Dry run, nothing was changed", drafts, replaced) + <-warnings, nil
	}
	id, err := s.store.Do(ctx, tool, plan)
	if err != nil || id == 0 {
		return "The edits leave the text as it was; nothing was changed", err
	}
	return s.formatDiffs(withChangeID("Edited", id), drafts, replaced) + <-warnings, nil
}

// syntaxWarnings returns a line, after a line break, for each of the first drafts that no longer parse.
func syntaxWarnings(drafts []*draft) (warnings string) {
	const room = noteRoom / 2
	for _, d := range drafts {
		if syntax.Knows(d.file.Path) && len(warnings) < room {
			warnings += syntaxWarning(d.file.Path, d.before, d.after)
		}
	}
	return warnings
}

// syntaxWarning returns a line, after a line break, if a change has made a file stop parsing.
func syntaxWarning(path, before, after string) string {
	if err := syntax.Broken(path, before, after); err != nil {
		return fmt.Sprintf(
			"\n[warning: %s does not parse now: %s]",
			displayPath(path),
			reply.Clip(reply.Printable(err.Error()), 200),
		)
	}
	return ""
}

// resolveSteps returns a copy of the steps with each path resolved for writing.
func (s *Service) resolveSteps(ctx context.Context, steps []Step) ([]Step, error) {
	resolved := slices.Clone(steps)
	for i, step := range steps {
		if i > 0 && step.Path == steps[i-1].Path {
			resolved[i].Path = resolved[i-1].Path
			continue
		}
		place, err := s.policy.Resolve(step.Path, policy.Write)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		resolved[i].Path = place.Path
	}
	return resolved, nil
}

// planRewrites adds to tx a rewrite of each draft's file, in the file's own encoding.
func (s *Service) planRewrites(ctx context.Context, tx *undo.Tx, drafts []*draft, options EditOptions) error {
	for _, d := range drafts {
		data, err := s.encode(ctx, d, options)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := tx.Rewrite(d.file, data); err != nil {
			return err
		}
	}
	return nil
}

// encode returns the new bytes of a draft's file.
func (s *Service) encode(ctx context.Context, d *draft, options EditOptions) ([]byte, error) {
	if isWordFile(d.file) {
		return s.reviseWordFile(ctx, d, options.TrackChanges)
	}
	data, err := d.encoding.Encode(d.after)
	if err != nil {
		return nil, textError(d.file.Path, err)
	}
	return data, nil
}

// draftSteps applies resolved steps in memory. It returns a draft for each file whose text they change, and the number
// of replacements.
func (s *Service) draftSteps(
	ctx context.Context, tx *undo.Tx, steps []Step, options EditOptions,
) ([]*draft, int, error) {
	maxTotal := max(s.policy.MaxFileSize, maxEditedBytes)
	var total int64 // The size of all the drafts' texts.
	var drafts []*draft
	byFile := map[*undo.File]*draft{}
	replaced := 0
	for i, step := range steps {
		file, err := tx.Open(step.Path)
		if err != nil || ctx.Err() != nil {
			return nil, 0, errors.Join(s.explainOpenError(step.Path, err), ctx.Err())
		}
		d, isDrafted := byFile[file]
		if isDrafted && step.Once {
			continue
		}
		if !isDrafted {
			d, err = s.newDraft(ctx, file, options)
			if err != nil {
				return nil, 0, err
			}
			byFile[file] = d
			drafts = append(drafts, d)
			total += int64(len(d.after))
		}
		otherFiles := total - int64(len(d.after))
		after, matches, err := step.Change(d.after, int(max(maxTotal-otherFiles, 0)))
		if ctx.Err() != nil { // The step may have stopped short.
			return nil, 0, ctx.Err()
		}
		total = otherFiles + int64(len(after))
		if total > maxTotal || errors.Is(err, textfile.ErrTooLong) {
			const tooLarge = "the files of one edit may total %s; nothing was changed"
			return nil, 0, policy.Refuse(tooLarge, formatSize(maxTotal))
		}
		if err != nil {
			return nil, 0, fmt.Errorf("nothing was changed: edit %d of %d, in %q: %w", i+1, len(steps), file.Path, err)
		}
		d.after = after
		replaced += matches
	}
	return slices.DeleteFunc(drafts, func(d *draft) bool { return d.after == d.before }), replaced, nil
}

// newDraft decodes a file, and returns a draft with no edits yet.
func (s *Service) newDraft(ctx context.Context, file *undo.File, options EditOptions) (*draft, error) {
	if isWordFile(file) {
		text, err := s.wordText(ctx, file.Path, file.Data)
		return &draft{file: file, before: text, after: text}, err
	}
	if options.TrackChanges {
		return nil, fmt.Errorf("nothing was changed: %q is no docx file, so it cannot track changes", file.Path)
	}
	text, encoding, err := decodeAs(options.Encoding, file.Data)
	if err != nil {
		return nil, textError(file.Path, err)
	}
	return &draft{file: file, encoding: encoding, before: text, after: text}, nil
}

// formatDiffs returns a heading with the counts, and a diff of each draft. It keeps to half a reply, since the model
// wrote the change and needs only to see where it went.
func (s *Service) formatDiffs(heading string, drafts []*draft, replaced int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s in %s\n", heading, reply.Count(replaced, "replacement"), reply.Count(len(drafts), "file"))
	for i, d := range drafts {
		room := int(s.budget)/2 - out.Len()
		if room <= 0 {
			fmt.Fprintf(&out, "[no room for the diffs of %s more]\n", reply.Count(len(drafts)-i, "file"))
			break
		}
		before, after := d.shownTexts()
		out.WriteString(textfile.Diff(displayPath(d.file.Path), before, after, room))
		if d.remarks != "" {
			out.WriteString(d.remarks[1:] + "\n")
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}
