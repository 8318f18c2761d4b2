package undo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/guarded"
)

// undoCommand takes back what a command changed, or the part of that at a path.
func (s *Store) undoCommand(ctx context.Context, j *journal, u *Undone, how undoOptions) (int64, error) {
	effective := u.effective()
	reversal, err := s.planReversal(ctx, u.Entry, how)
	if err != nil {
		return 0, fmt.Errorf("change %s was not undone: %w", u.ID, err)
	}
	if len(reversal.Files) == 0 {
		if reversal.Unkept != nil {
			const unkept = "change %s cannot be undone, because %s could not be kept"
			return 0, &allStaysError{
				message: fmt.Sprintf(unkept, u.ID, someNames(reversal.Unkept)),
				remark:  remarksOn(reversal, nil, false),
			}
		}
		return 0, nothingLeftError(u.Entry, how.part)
	}
	c := s.Begin(undoTool, "")
	c.workspace.isBoundless = true // A full store must not prevent an undo.
	stayed, applyErr := reversal.Apply(c.Recording)
	var base change
	if applyErr == nil {
		base.takesBack(effective.id, how.part)
	}
	outcome, err := c.finish(ctx, false, func(result recording.Result) (Outcome, error) {
		return c.commit(context.WithoutCancel(ctx), j, result, base)
	})
	if outcome.ID != 0 {
		audit.Note(ctx, "change", outcome.Record)
	}
	switch {
	case applyErr != nil && outcome.ID != 0:
		return 0, fmt.Errorf("change %s was undone only in part, as change %d: %w; once that is mended, undo it again",
			u.ID, outcome.ID, applyErr)
	case applyErr != nil:
		return 0, fmt.Errorf("change %s was not undone: %w", u.ID, applyErr)
	case err != nil:
		return 0, fmt.Errorf("change %s was undone, but that could not be recorded: %w", u.ID, err)
	case outcome.ID == 0:
		return 0, &allStaysError{
			message: fmt.Sprintf("change %s was not undone: something else is in %q by now", u.ID, stayed),
			remark:  remarksOn(reversal, stayed, false),
		}
	}
	u.Remarks = remarksOn(reversal, stayed, effective.change.Command.IsInferred)
	return outcome.ID, nil
}

// remarksOn returns what the reply to an undo must say beyond its id.
func remarksOn(reversal *recording.Reversal, stayed []string, isInferred bool) (remarks string) {
	if reversal.Unkept != nil {
		remarks += "\n[left as it is, because it could not be kept: " + someNames(reversal.Unkept) + "]"
	}
	if stayed != nil {
		remarks += "\n[not removed, because something else is in it: " + someNames(stayed) + "]"
	}
	if !isInferred {
		return remarks
	}
	const maxNamed = 50
	var paths []string
	for _, f := range reversal.Files {
		if !f.IsFolder() && recording.GitFolderOf(f.Path()) == "" {
			paths = append(paths, reply.OneLine(f.Path()))
		}
	}
	if len(paths) > maxNamed {
		paths = append(paths[:maxNamed], fmt.Sprintf("and %d more", len(paths)-maxNamed))
	}
	if paths == nil {
		return remarks
	}
	return remarks + "\n[these were found by comparing, so some may have been the person's own work; " +
		"undoing this undo brings them back:\n" + strings.Join(paths, "\n") + "]"
}

// planReversal returns the checked plan to take back a command's change, if the policy and the person allow it.
func (s *Store) planReversal(ctx context.Context, e Entry, how undoOptions) (*recording.Reversal, error) {
	effective, part := e.effective(), how.part
	files, err := s.files(effective.change.Command)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f recording.File) bool {
		return slices.ContainsFunc(effective.undoneParts, f.IsWithin)
	})
	check := s.policy.NewCommandCheck()
	// A path that is out of reach must not be named, not even as one that has changed since.
	for _, f := range files {
		for _, path := range []string{string(f.From), string(f.To)} {
			if path != "" && (part == "" || policy.Within(part, path)) && s.policy.CheckRead(path) != nil {
				return nil, policy.Refuse("it holds something that is denied here; undo its other parts by their paths")
			}
		}
	}
	reversal, err := recording.Plan(ctx, s.slotPath(effective.change.Command.Slot), files, part, how.repositories)
	if err != nil || how.isRollBack {
		return reversal, err
	}
	// What a command replaced is what the person had. What an undo replaced is what a command had put there.
	isRedo := e.Tool == undoTool
	var changes []guarded.Change
	for _, f := range reversal.Files {
		more, err := s.guardedChanges(check, reversal, f, isRedo)
		if err != nil {
			return nil, err
		}
		changes = append(changes, more...)
	}
	return reversal, s.checkGuarded(e, changes, how)
}

// guardedChanges refuses a File that may not be taken back. It returns the changes to never-writable paths that need
// judging, which those that only put back what the person had do not.
func (s *Store) guardedChanges(
	check *policy.CommandCheck, reversal *recording.Reversal, f recording.File, isRedo bool,
) (changes []guarded.Change, err error) {
	from, to := string(f.From), string(f.To)
	if from == to && f.IsFolder() && !f.IsReplaced() && s.policy.InWritableRoot(to) {
		return nil, nil // Only its mode goes back, which an allowed folder's own may too.
	}
	var moves []guarded.Move
	if f.After != nil && (f.Before == nil || f.IsReplaced() || !f.Moved) {
		rule, err := check.Write(to, f.After.Mode.IsDir())
		if err != nil {
			return nil, err
		}
		isRemoved := rule != "" && isRedo && !f.After.Mode.IsDir() && (f.Before == nil || f.Moved)
		if isRemoved && !reversal.Leaves(guarded.Change{Path: to, Rule: rule}.Owner()) {
			moves = append(moves, guarded.Move{To: to, ToRule: rule})
		}
	}
	switch source := reversal.Source(f); {
	case f.Before == nil:
	case source == to && to != "": // It has lain at a path of the command's choosing, so it may be anything by now.
		back, err := guarded.Moves(check, to, from, f.IsFolder())
		if err != nil {
			return nil, err
		}
		moves = append(moves, slices.DeleteFunc(back, func(m guarded.Move) bool {
			return m.ToRule == "" || (m.From != to && reversal.Leaves(m.From)) // That is judged as a File of its own.
		})...)
	default:
		places := []string{from}
		if !f.Moved && f.After != nil && to != from { // It is put back where it is, before a folder above it moves.
			places = append(places, to)
		}
		for _, path := range places {
			rule, err := check.Write(path, f.Before.Mode.IsDir())
			if err == nil && rule != "" && !f.Before.Mode.IsDir() {
				var more []guarded.Change
				more, err = s.restoring(f, guarded.Change{Path: path, Rule: rule}, source, isRedo)
				changes = append(changes, more...)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	for _, m := range moves {
		c := guarded.Change{Path: m.To, Rule: m.ToRule}
		if m.From == "" { // It is removed.
			c.Before, err = guarded.Read(m.To)
		} else {
			c.After, err = guarded.Read(m.From)
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// restoring returns the change to a never-writable path that gets its earlier state, if that needs judging.
func (s *Store) restoring(f recording.File, c guarded.Change, source string, isRedo bool) ([]guarded.Change, error) {
	var err error
	if c.Before, err = guarded.Read(c.Path); err != nil {
		return nil, err
	}
	c.After = &guarded.Content{Mode: f.Before.Mode, Data: []byte(f.Before.Target)}
	if f.Before.Mode.IsRegular() {
		content, err := guarded.Read(cmp.Or(source, string(f.To)))
		if err != nil || content == nil {
			return nil, errors.Join(err, fmt.Errorf("the undo store no longer has %q", c.Path))
		}
		c.After.Data = content.Data
	}
	if !isRedo && !s.wasRefused(c) {
		return nil, nil
	}
	return []guarded.Change{c}, nil
}

// checkGuarded lets harmless changes pass, and those that the person has approved.
func (s *Store) checkGuarded(e Entry, changes []guarded.Change, how undoOptions) error {
	changes = slices.DeleteFunc(changes, func(c guarded.Change) bool {
		return c.IsHarmless(s.policy) ||
			(c.After != nil && slices.Contains(e.effective().change.Command.Had, contentID(c.Path, c.After)))
	})
	if len(changes) == 0 {
		return nil
	}
	if i := slices.IndexFunc(changes, s.wasRefused); i >= 0 {
		return policy.Refuse("it would put back in %q what the person has refused; undo its other parts by their paths",
			changes[i].Path)
	}
	return how.needs(e, "That changes files which can run code outside the fence.", Show(changes))
}

// Show returns changes to never-writable paths as the person is shown them. Nothing of a text is left out, and a digest
// stands for what is no text.
func Show(changes []guarded.Change) string {
	var shown []string
	for _, c := range changes {
		shown = append(shown, strings.TrimSuffix(textfile.WholeDiff(c.Path, textOf(c.Before), textOf(c.After)), "\n"))
	}
	return strings.Join(shown, "\n\n")
}

// textOf returns the text that stands for a file or a link in a diff.
func textOf(c *guarded.Content) string {
	const maxShown, executable = 256 << 10, 0o111
	switch {
	case c == nil:
		return ""
	case c.IsLink():
		return fmt.Sprintf("(a link to %q)\n", c.Data)
	}
	text := string(c.Data)
	if len(text) > maxShown || strings.Contains(text, "\x00") || strings.ToValidUTF8(text, "") != text {
		text = fmt.Sprintf("(%d bytes that cannot be shown, with SHA-256 %x)\n", len(c.Data), sha256.Sum256(c.Data))
	} else if text == "" {
		text = "(an empty file)\n"
	}
	if c.Mode&executable != 0 {
		return "(executable)\n" + text
	}
	return text
}

// refusedName is the file in the store with a line for each content that the person has refused.
const refusedName = "refused"

// contentID returns the digest that stands for some content at a never-writable path. It is stored.
func contentID(path string, c *guarded.Content) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%d\x00%s", path, c.Mode, c.Data)))
}

// NoteHad records what the person had at a never-writable path that the command moves away. An undo may bring that back
// without asking, and nothing else that lies where it was moved to.
func (c *Command) NoteHad(path string, content *guarded.Content) {
	c.had = append(c.had, contentID(path, content))
}

// NoteRefused keeps every later undo from putting back the content of changes that the person has refused.
func (s *Store) NoteRefused(changes []guarded.Change) error {
	var lines string
	for _, c := range changes {
		if c.After != nil && !s.wasRefused(c) {
			lines += contentID(c.Path, c.After) + "\n"
		}
	}
	if err := os.MkdirAll(s.dir, statefile.FolderMode); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(s.dir, refusedName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, statefile.FileMode)
	if err != nil {
		return err
	}
	return statefile.Fill(file, []byte(lines))
}

func (s *Store) wasRefused(c guarded.Change) bool {
	lines, _ := os.ReadFile(filepath.Join(s.dir, refusedName)) // It is absent until the first refusal.
	return c.After != nil && strings.Contains(string(lines), contentID(c.Path, c.After))
}
