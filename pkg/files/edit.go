package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// The files of one edit are all in memory, and may total this much, or MAX_FILE_SIZE if that is more.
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
}

// Edit applies the edits in order, all or none, and gives a diff.
func (s *Service) Edit(ctx context.Context, edits []Edit, dryRun bool) (string, error) {
	steps := make([]Step, len(edits))
	for i, edit := range edits {
		steps[i] = Step{Path: edit.Path, Change: func(content string, limit int) (string, int, error) {
			return textfile.Replace(ctx, content, edit.Replacement, limit)
		}}
	}
	return s.Apply(ctx, "edit_file", steps, dryRun)
}

// A Step changes one file's text.
type Step struct {
	Path string
	// Change gives the new text and the number of replacements, or text.ErrTooLong past the limit.
	Change func(content string, limit int) (string, int, error)
	// Once skips the step if the file has had one already, as it may under another of its hard links.
	Once bool
}

// Apply takes the steps in order, all or none, as one change in the name of a tool. It gives a diff.
func (s *Service) Apply(ctx context.Context, tool string, edits []Step, dryRun bool) (string, error) {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		if i > 0 && edit.Path == edits[i-1].Path {
			paths[i] = paths[i-1]
			continue
		}
		place, err := s.policy.Resolve(edit.Path, policy.Write)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return "", err
		}
		paths[i] = place.Path
	}

	var drafts []*draft
	var replaced int
	plan := func(tx *undo.Tx) (err error) {
		if drafts, replaced, err = s.draft(ctx, tx, edits, paths); err != nil {
			return err
		}
		for _, d := range drafts {
			if err := ctx.Err(); err != nil {
				return err
			}
			data, err := d.encoding.Encode(d.after)
			if err != nil {
				return refuseText(d.file.Path, err)
			}
			if err := tx.Rewrite(d.file, data); err != nil {
				return err
			}
		}
		return nil
	}
	if dryRun {
		err := s.store.Preview(ctx, plan)
		return s.diffs("Dry run, nothing was changed", drafts, replaced), err
	}
	id, err := s.store.Do(ctx, tool, plan)
	if err != nil || id == 0 {
		return "The edits leave the text as it was; nothing was changed", err
	}
	return s.diffs(done("Edited", id), drafts, replaced), nil
}

// draft gives the files that the edits change, and the number of replacements.
func (s *Service) draft(
	ctx context.Context,
	tx *undo.Tx,
	edits []Step,
	paths []string,
) (drafts []*draft, replaced int, err error) {
	room, byFile := max(s.policy.MaxFileSize, maxEditedBytes), map[*undo.File]*draft{}
	for i, edit := range edits {
		file, err := tx.Open(paths[i])
		if err != nil || ctx.Err() != nil {
			return nil, 0, errors.Join(s.explain(paths[i], err), ctx.Err())
		}
		d := byFile[file]
		if d == nil {
			d = &draft{file: file}
			if d.before, d.encoding, err = textfile.DecodeShared(file.Data); err != nil {
				return nil, 0, refuseText(file.Path, err)
			}
			d.after, room = d.before, room-int64(len(d.before))
			byFile[file], drafts = d, append(drafts, d)
		} else if edit.Once {
			continue
		}
		room += int64(len(d.after))
		after, matches, err := edit.Change(d.after, int(max(room, 0)))
		if ctx.Err() != nil { // the step may have stopped short
			return nil, 0, ctx.Err()
		}
		if room -= int64(len(after)); room < 0 || errors.Is(err, textfile.ErrTooLong) {
			return nil, 0, policy.Refuse(
				"the files of one edit may total %s; nothing was changed",
				byteSize(max(s.policy.MaxFileSize, maxEditedBytes)),
			)
		}
		if err != nil {
			return nil, 0, fmt.Errorf("nothing was changed: edit %d of %d, in %q: %w", i+1, len(edits), file.Path, err)
		}
		d.after, replaced = after, replaced+matches
	}
	return slices.DeleteFunc(drafts, func(d *draft) bool { return d.after == d.before }), replaced, nil
}

// diffs keeps to half a reply: the model wrote the change, and needs only to see where it went.
func (s *Service) diffs(heading string, drafts []*draft, replaced int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s in %s\n", heading, reply.Count(replaced, "replacement"), reply.Count(len(drafts), "file"))
	for i, d := range drafts {
		room := s.budget/2 - out.Len()
		if room <= 0 {
			fmt.Fprintf(&out, "[no room for the diffs of %s more]\n", reply.Count(len(drafts)-i, "file"))
			break
		}
		out.WriteString(textfile.Diff(shown(d.file.Path), d.before, d.after, room))
	}
	return strings.TrimSuffix(out.String(), "\n")
}
