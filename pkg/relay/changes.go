package relay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const maxChanges = 1000

// filesChanged returns the portable paths of the files that a job in a folder has changed, and a note on what the list
// lacks. changeIDs are those that its tools' replies have given. No reply tells of a command that the job left running,
// so the changes of such commands in the folder count too.
func filesChanged(
	ctx context.Context, p *policy.Policy, folder string, began time.Time, changeIDs []string,
) (paths []string, note string) {
	if p.WritesNothing() {
		return nil, "Writing is off (READ_ONLY) on at least one side, so the job could change no file."
	}
	store := undo.Open(p, audit.Open(p.Home))
	_ = store.Recover(ctx) // The job's bridges may have been killed. If this fails, the list lacks their last changes.
	for entry, err := range undo.History(p.Home) {
		if err != nil || entry.Time.Before(began.Add(-time.Second)) {
			break
		}
		if slices.Contains(changeIDs, entry.ID) || (entry.Tool == "run_background" && entry.Touches(folder)) {
			paths = append(paths, store.Paths(entry)...)
		}
	}
	for i, path := range paths {
		paths[i] = policy.Portable(path)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if len(paths) > maxChanges {
		return paths[:maxChanges], fmt.Sprintf("%d files changed.", len(paths))
	}
	return paths, ""
}
