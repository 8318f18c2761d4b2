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
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	surveyLimit = 20 * time.Second
	mostChanges = 1000
	// Files are stamped by a coarser clock.
	clockTick = 20 * time.Millisecond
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
	// changed is zero on Windows.
	changed int64
}

func stampOf(path string, info nofollow.Info) stamp {
	return stamp{path, info.Size, info.ModTime.UnixNano(), info.Changed}
}

func survey(ctx context.Context, p *policy.Policy, place policy.Place) folderState {
	state := folderState{policy: p, place: place, time: time.Now()}
	if p.WritesNothing() {
		return state
	}
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	stamps, skipped, err := walk.Collect(ctx, p, place, walk.Options{}, func(e walk.Entry) (stamp, bool) {
		info, err := e.Dir.Stat(e.Name)
		return stampOf(e.Dir.Join(e.Name), info), err == nil && !e.Type.IsDir()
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
	if after := survey(ctx, before.policy, before.place); before.stamps == nil || after.stamps == nil {
		note = "The folder is too large to compare, so filesChanged lacks what commands changed."
	} else {
		// A change to an ignore file brings files into a survey or out of it that are as they were.
		for path, old := range before.stamps {
			if now, isListed := after.stamps[path]; now != old {
				if info, err := nofollow.Stat(path); isListed || err != nil || stampOf(path, info) != old {
					changed[policy.Portable(path)] = true
				}
			}
		}
		for path, now := range after.stamps {
			if _, wasListed := before.stamps[path]; !wasListed && (now.changed == 0 || now.changed > before.time.Add(-clockTick).UnixNano()) {
				changed[policy.Portable(path)] = true
			}
		}
	}
	if paths = slices.Sorted(maps.Keys(changed)); len(paths) > mostChanges {
		return paths[:mostChanges], fmt.Sprintf("%d files changed.", len(paths))
	}
	return paths, note
}
