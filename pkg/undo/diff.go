package undo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// maxDiffedFile is the size of the largest file whose content a diff shows.
const maxDiffedFile = 8 << 20

// A differ shows one change. The store keeps only what changes replaced, so it finds a file's content after a change
// by starting from the disk, and going back through the later changes.
type differ struct {
	DiffOptions
	store *Store
	// history has the change itself, from its first member if it is a group, and all later ones, newest first.
	history []Entry
	// files has the Files of commands' changes by their earlier paths, once they have been read.
	files map[int64]map[string]recording.File
}

// A version is a file's content at one time.
type version struct {
	data []byte
	// isKnown is false for content that is no longer kept, or is too large to show.
	isKnown bool
}

// An alteration is what a change did to one path.
type alteration struct {
	verb, from, to string
	// detail says what is not in the content, such as a mode.
	detail string
	// hasOld and hasNew say on which sides there is content to show, and isNew whether content is the change's own.
	hasOld, hasNew bool
	isNew          func([]byte) bool
	// change is the one that made the alteration. If a group's members altered the path in turn, it is the last of
	// them, and first is what the first one did.
	change *Entry
	first  *alteration
}

const folderDetail = "a folder"

// DiffOptions say what a Diff shows.
type DiffOptions struct {
	// Only, if set, is the resolved path at or below which files are shown.
	Only string
	// Limit is about the most bytes of text.
	Limit int
	// TextOf returns the text of a file's content, or an error if it has none.
	TextOf func(ctx context.Context, path string, content []byte) (string, error)
}

// Diff returns what a change did. It leaves out the paths that the policy hides.
func (s *Store) Diff(ctx context.Context, id string, options DiffOptions) (Diff, error) {
	e, err := find(ctx, s.policy.Home, id, s.Visible)
	if err != nil {
		return Diff{}, err
	}
	if !s.Visible(e) {
		return Diff{}, policy.Refuse("change %s is outside the allowed folders", e.ID)
	}
	d := &differ{DiffOptions: options, store: s, files: map[int64]map[string]recording.File{}}
	alterations, err := s.alterations(e, options.Only)
	if err == nil {
		d.history, err = changesAfter(s.policy.Home, e.firstID()-1)
	}
	if err != nil {
		return Diff{}, fmt.Errorf("change %s cannot be shown: %w", e.ID, err)
	}
	diff, room := Diff{Entry: s.AsShown(e), Omitted: len(alterations)}, options.Limit
	for _, a := range alterations {
		if room <= 0 || ctx.Err() != nil {
			break
		}
		// The room is shared, so that one long file does not hide that there are others.
		minShare := max(2000, options.Limit/16)
		shown := d.show(ctx, a, min(room, max(room/diff.Omitted, minShare)))
		diff.Files = append(diff.Files, shown)
		diff.Omitted--
		room -= len(shown.String())
	}
	return diff, nil //nolint:nilerr // When time runs out, the rest counts as omitted.
}

// Paths returns the files of a change that the policy does not hide, where Entry.Paths may give only their folders.
func (s *Store) Paths(e Entry) (paths []string) {
	alterations, _ := s.alterations(e, "") // A change whose list is gone has none.
	for _, a := range alterations {
		if a.verb == "moved" || a.detail != folderDetail {
			paths = append(paths, a.from, a.to)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}

// alterations returns what a change did at or below only, which may be "", as far as the policy shows it. It leaves out
// git's own files unless only asks for them.
func (s *Store) alterations(e Entry, only string) (all []alteration, err error) {
	if e.IsGroup() {
		return s.alterationsOfGroup(e, only)
	}
	for _, st := range e.change.Steps {
		all = append(all, alterationOfStep(st))
	}
	if e.change.Command != nil {
		files, err := s.files(e.change.Command)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			all = append(all, alterationOfFile(f))
		}
	}
	for i := range all {
		all[i].change = &e
	}
	return slices.DeleteFunc(all, func(a alteration) bool {
		isHidden := func(path string) bool { return path != "" && s.policy.CheckRead(path) != nil }
		path := cmp.Or(a.to, a.from)
		isUnasked := recording.GitFolderOf(path) != "" && recording.GitFolderOf(only) == "" &&
			!strings.HasSuffix(path, "config") && !strings.Contains(path, "hooks")
		isElsewhere := only != "" && !policy.Within(only, a.from) && !policy.Within(only, a.to)
		return isHidden(a.from) || isHidden(a.to) || isElsewhere || (isUnasked && e.change.Command != nil)
	}), nil
}

func alterationOfStep(st *step) alteration {
	isNew := func(data []byte) bool { return st.After == "" || audit.DigestOf(data).SHA256 == st.After }
	switch st.Op {
	case opRewrite:
		return alteration{verb: "changed", from: st.Path, to: st.Path, hasOld: true, hasNew: true, isNew: isNew}
	case opCreate, opRestore:
		return alteration{verb: "added", to: st.Path, hasNew: true, isNew: isNew}
	case opMkdir:
		return alteration{verb: "added", to: st.Path, detail: folderDetail}
	case opRemove:
		return alteration{verb: "removed", from: st.Path, hasOld: true}
	case opRmdir:
		return alteration{verb: "removed", from: st.Path, detail: folderDetail}
	}
	return alteration{verb: "moved", from: st.From, to: st.Path}
}

func alterationOfFile(f recording.File) alteration {
	a := alteration{verb: verbOf(f), from: string(f.From), to: string(f.To)}
	hasContent := f.Before == nil || f.After == nil || f.IsReplaced()
	a.hasOld = hasContent && f.Before != nil && f.Before.Mode.IsRegular()
	a.hasNew = hasContent && f.After != nil && f.After.Mode.IsRegular()
	a.isNew = func(data []byte) bool {
		return int64(len(data)) == f.After.Size &&
			(f.After.Sum == "" || recording.SumOf(bytes.NewReader(data), a.to) == f.After.Sum)
	}
	switch {
	case f.After != nil && f.After.Mode&fs.ModeSymlink != 0:
		a.detail = fmt.Sprintf("a link to %q", f.After.Target)
	case f.Before != nil && f.After != nil && f.Before.Mode != f.After.Mode:
		a.detail = fmt.Sprintf("from %v to %v", f.Before.Mode, f.After.Mode)
	case f.IsFolder():
		a.detail = folderDetail
	}
	return a
}

// show returns an alteration with the diff of its text.
func (d *differ) show(ctx context.Context, a alteration, limit int) FileDiff {
	f := FileDiff{Verb: a.verb, Path: cmp.Or(a.to, a.from), Detail: a.detail}
	if a.verb == "moved" {
		f.From = a.from
	}
	if !a.hasOld && !a.hasNew {
		return f
	}
	before, after := version{isKnown: true}, version{isKnown: true}
	if a.hasNew {
		now := readVersion(a.to)
		f.IsOverwritten = now.isKnown && !a.isNew(now.data)
		after = d.goBack(a.change.id, a.to, now)
		after.isKnown = after.isKnown && a.isNew(after.data)
	}
	if a.hasOld && a.first != nil {
		first := a.first.change
		before = d.versionBefore(*first, a.from, d.versionAfter(first.id, a.from))
	} else if a.hasOld {
		before = d.versionBefore(*a.change, a.from, after)
	}
	if !before.isKnown || !after.isKnown {
		f.Note = "not shown: it is a folder, too large, not kept, or has changed since"
		return f
	}
	oldText, oldErr := d.TextOf(ctx, cmp.Or(a.from, a.to), before.data)
	newText, newErr := d.TextOf(ctx, f.Path, after.data)
	if oldErr != nil || newErr != nil {
		f.Note = "not text"
		return f
	}
	_, f.Hunks, _ = strings.Cut(textfile.Diff("", oldText, newText, limit), "+++ \n")
	return f
}

// versionAfter returns what a path held just after the change with this id.
func (d *differ) versionAfter(id int64, path string) version {
	return d.goBack(id, path, readVersion(path))
}

// goBack is versionAfter for a caller that has read what the path holds now.
func (d *differ) goBack(id int64, path string, v version) version {
	for _, later := range d.history {
		if later.id > id && later.Touches(path) {
			v = d.versionBefore(later, path, v)
		}
	}
	return v
}

// versionBefore returns what a path held before a change, given what it held after.
func (d *differ) versionBefore(e Entry, path string, after version) version {
	slot := ""
	for _, st := range slices.Backward(e.change.Steps) {
		switch {
		case st.Path != path:
		case st.Op == opRemove:
			slot = st.Slot
		case st.Op == opRewrite && after.isKnown && audit.DigestOf(after.data).SHA256 == st.After:
			data, err := d.store.contentBefore(st, after.data)
			after = version{data: data, isKnown: err == nil}
		default:
			after = version{}
		}
	}
	if f, isListed := d.fileOf(e, path); isListed && f.Before.Slot != "" {
		slot = e.change.Command.Slot + "/" + f.Before.Slot
	}
	if slot == "" {
		return after
	}
	kept := readVersion(d.store.slotPath(slot))
	if kept.isKnown {
		return kept
	}
	// An undo has taken it out of the store, so it is what the path held after that.
	for _, later := range slices.Backward(d.history) {
		if later.change.Undoes == e.id {
			return d.versionAfter(later.id, path)
		}
	}
	return version{}
}

// fileOf returns the File that was at a path before a command's change.
func (d *differ) fileOf(e Entry, path string) (f recording.File, isListed bool) {
	if e.change.Command != nil && d.files[e.id] == nil {
		files, _ := d.store.files(e.change.Command) // Without the list, the content is found not to be the change's.
		d.files[e.id] = map[string]recording.File{}
		for _, f := range files {
			d.files[e.id][string(f.From)] = f
		}
	}
	f, isListed = d.files[e.id][path]
	return f, isListed
}

// readVersion returns what the file at a path holds now.
func readVersion(path string) version {
	file, info, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return version{}
	}
	defer file.Close()
	if info.Size > maxDiffedFile {
		return version{}
	}
	data, err := io.ReadAll(file)
	return version{data: data, isKnown: err == nil}
}
