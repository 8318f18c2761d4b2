package relay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/pkg/walk"
	"github.com/drawbridge-mcp/drawbridge/policy"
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
	// stamps is nil if the folder could not be gone through.
	stamps map[string]stamp
}

type stamp struct {
	path           string
	size, modified int64
}

func survey(ctx context.Context, p *policy.Policy, place policy.Place) folderState {
	state := folderState{policy: p, place: place, time: time.Now()}
	if p.ReadOnly {
		return state
	}
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	stamps, skipped, err := walk.Collect(ctx, p, place, walk.Options{}, func(e walk.Entry) (stamp, bool) {
		info, err := e.Dir.Stat(e.Name)
		return stamp{e.Dir.Join(e.Name), info.Size, info.ModTime.UnixNano()}, err == nil && !e.Type.IsDir()
	})
	if err == nil && !skipped.Unfinished {
		state.stamps = make(map[string]stamp, len(stamps))
		for _, s := range stamps {
			state.stamps[s.path] = s
		}
	}
	return state
}

// changes gives portable paths: those of the job's own changes in the undo store, and all that differs in its folder.
func (before folderState) changes(ctx context.Context, changeIDs []string) (paths []string, note string) {
	if before.policy.ReadOnly {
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
	if after := survey(ctx, before.policy, before.place); before.stamps == nil || after.stamps == nil {
		note = "The folder is too large to compare, so filesChanged lacks what commands changed."
	} else {
		for _, stamps := range []map[string]stamp{before.stamps, after.stamps} {
			for path := range stamps {
				if before.stamps[path] != after.stamps[path] {
					changed[policy.Portable(path)] = true
				}
			}
		}
	}
	if paths = slices.Sorted(maps.Keys(changed)); len(paths) > mostChanges {
		return paths[:mostChanges], fmt.Sprintf("%d files changed.", len(paths))
	}
	return paths, note
}
