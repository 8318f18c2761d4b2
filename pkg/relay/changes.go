package relay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	surveyTimeout = 20 * time.Second
	maxChanges    = 1000
)

// A folderState is a record of a folder before a job. It shows afterwards what the job's commands changed, which the
// undo store does not record.
type folderState struct {
	policy *policy.Policy
	place  policy.Place
	time   time.Time
	// files is nil if the folder could not be gone through.
	files map[string]nofollow.Info
}

// survey records the files in a folder, apart from ignored ones. It records none if the policy allows no writing.
func survey(ctx context.Context, p *policy.Policy, place policy.Place) folderState {
	state := folderState{policy: p, place: place, time: time.Now()}
	if p.WritesNothing() {
		return state
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	type file struct {
		path string
		info nofollow.Info
	}
	files, skipped, err := walk.Collect(ctx, p, place, walk.Options{}, func(e walk.Entry) (file, bool) {
		info, err := e.Dir.Stat(e.Name)
		return file{path: e.Dir.Join(e.Name), info: info}, err == nil && !e.Type.IsDir()
	})
	if err == nil && !skipped.Unfinished {
		state.files = make(map[string]nofollow.Info, len(files))
		for _, f := range files {
			state.files[f.path] = f.info
		}
	}
	return state
}

// changes returns the portable paths of the files that have changed since the survey: those of the undo store's changes
// with these ids, wherever they are, and all that differ in the folder. The note says what the list lacks.
func (before folderState) changes(ctx context.Context, changeIDs []string) (paths []string, note string) {
	if before.policy.WritesNothing() {
		return nil, "Writing is off (READ_ONLY) on at least one side, so the job could change no file."
	}
	paths = before.recordedChanges(changeIDs)
	after := survey(ctx, before.policy, before.place)
	if before.files == nil || after.files == nil {
		note = "The folder is too large to compare, so filesChanged lacks what commands changed."
	} else {
		paths = append(paths, before.differences(after)...)
	}
	for i, path := range paths {
		paths[i] = policy.Portable(path)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if len(paths) > maxChanges {
		return paths[:maxChanges], fmt.Sprintf("%d files changed.", len(paths))
	}
	return paths, note
}

// recordedChanges returns the readable paths of the undo store's changes that have these ids and came after the survey.
func (before folderState) recordedChanges(changeIDs []string) (paths []string) {
	if changeIDs == nil {
		return nil
	}
	for entry, err := range undo.History(before.policy.Home) {
		if err != nil || entry.Time.Before(before.time.Add(-time.Second)) {
			break
		}
		for _, path := range entry.Paths {
			if slices.Contains(changeIDs, entry.ID) && before.policy.CheckRead(path) == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// differences returns the paths of the files that were changed, removed or added between two surveys. A change to an
// ignore file moves unchanged files into or out of a survey, so being in only one of them is not enough.
func (before folderState) differences(after folderState) (paths []string) {
	for path, old := range before.files {
		now, isListed := after.files[path]
		if !isListed {
			now, _ = nofollow.Stat(path) // What is gone differs from what was there.
		}
		if old.Stamp().Differs(now.Stamp()) {
			paths = append(paths, path)
		}
	}
	for path, now := range after.files {
		_, wasListed := before.files[path]
		if !wasListed && (now.Changed == 0 || now.MayHaveChangedSince(before.time)) {
			paths = append(paths, path)
		}
	}
	return paths
}
