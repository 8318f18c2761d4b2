package relay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	surveyLimit = 20 * time.Second
	mostChanges = 1000
)

// A folderState tells afterwards what a job's commands changed, which no store records.
type folderState struct {
	policy *policy.Policy
	place  policy.Place
	time   time.Time
	// files is nil if the folder could not be gone through.
	files map[string]nofollow.Info
}

func survey(ctx context.Context, p *policy.Policy, place policy.Place) folderState {
	state := folderState{policy: p, place: place, time: time.Now()}
	if p.WritesNothing() {
		return state
	}
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	type file struct {
		path string
		info nofollow.Info
	}
	files, skipped, err := walk.Collect(ctx, p, place, walk.Options{}, func(e walk.Entry) (file, bool) {
		info, err := e.Dir.Stat(e.Name)
		return file{e.Dir.Join(e.Name), info}, err == nil && !e.Type.IsDir()
	})
	if err == nil && !skipped.Unfinished {
		state.files = make(map[string]nofollow.Info, len(files))
		for _, f := range files {
			state.files[f.path] = f.info
		}
	}
	return state
}

// changes gives portable paths: those of the job's own changes in the undo store, and all that differs in its folder.
func (before folderState) changes(ctx context.Context, changeIDs []string) (paths []string, note string) {
	if before.policy.WritesNothing() {
		return nil, "Writing is off (READ_ONLY) on at least one side, so the job could change no file."
	}
	changed := map[string]bool{}
	for entry, err := range undo.History(before.policy.Home) {
		if err != nil || changeIDs == nil || entry.Time.Before(before.time.Add(-time.Second)) {
			break
		}
		for _, path := range entry.Paths {
			if slices.Contains(changeIDs, entry.ID) && before.policy.CheckRead(path) == nil {
				changed[policy.Portable(path)] = true
			}
		}
	}
	if after := survey(ctx, before.policy, before.place); before.files == nil || after.files == nil {
		note = "The folder is too large to compare, so filesChanged lacks what commands changed."
	} else {
		// A change to an ignore file brings files into a survey or out of it that are as they were.
		for path, old := range before.files {
			now, isListed := after.files[path]
			if !isListed {
				now, _ = nofollow.Stat(path) // What is gone differs from what was there.
			}
			if old.Stamp().Differs(now.Stamp()) {
				changed[policy.Portable(path)] = true
			}
		}
		for path, now := range after.files {
			if _, wasListed := before.files[path]; !wasListed &&
				(now.Changed == 0 || now.MayHaveChangedSince(before.time)) {
				changed[policy.Portable(path)] = true
			}
		}
	}
	if paths = slices.Sorted(maps.Keys(changed)); len(paths) > mostChanges {
		return paths[:mostChanges], fmt.Sprintf("%d files changed.", len(paths))
	}
	return paths, note
}
