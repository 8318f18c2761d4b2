// Package rewind is the person's way into the undo store, for the command line and the console.
//
// The person asks, so the folders that a change was made in are granted for it, even if only a client's entry ever
// allowed them. Start with Find or Since, and pass what they return to Undo.
package rewind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// SettledHome returns the state folder, once the changes that killed bridges left in it are finished.
func SettledHome(ctx context.Context) (string, error) {
	settings, err := policy.Load("filesystem", nil)
	if err != nil {
		return "", err
	}
	log := audit.Open(settings.Home)
	defer log.Sync() //nolint:errcheck // The entries are written; this only hurries them to the disk.
	return settings.Home, undo.Open(policy.New(settings), log).Recover(ctx)
}

// Find returns the change with this id or, with none, the latest at a full path. Both may be empty.
func Find(ctx context.Context, id, path string) (undo.Entry, error) {
	home, err := SettledHome(ctx)
	if err != nil {
		return undo.Entry{}, err
	}
	return undo.Find(home, id, func(e undo.Entry) bool { return path == "" || e.Touches(policy.RealPath(path)) })
}

// Since returns the changes to undo, in order, for the files to be as they were after the change with this id.
func Since(ctx context.Context, id string) ([]undo.Entry, error) {
	home, err := SettledHome(ctx)
	if err != nil {
		return nil, err
	}
	return undo.Since(home, id)
}

// Undo has the filesystem bridge undo some changes, or only their part at a path, and passes each reply to report. It
// stops at the first that cannot be undone.
func Undo(ctx context.Context, path string, changes []undo.Entry, report func(reply string)) error {
	filesystem, err := programs.FindBridge("filesystem")
	if err != nil {
		return err
	}
	session, err := filesystem.Start(ctx, append([]string{"--read-only=false", "--"}, foldersOf(changes...)...))
	if err != nil {
		return err
	}
	defer session.Close()
	for i, change := range changes {
		result, err := session.Call(ctx, "undo_change", map[string]string{"changeId": change.ID, "path": path})
		switch {
		case err != nil:
			return err
		case !result.IsError:
			report(result.Text())
		case len(changes) == 1:
			return errors.New(result.Text())
		case !strings.Contains(result.Text(), undo.ErrNothingLeft.Error()): // That is no reason to stop a run.
			return fmt.Errorf(
				"%s\nStopped at change %s, with %d left to undo",
				result.Text(),
				change.ID,
				len(changes)-i,
			)
		}
	}
	return nil
}

// Diff returns what a change did, or only its part at a full path.
func Diff(ctx context.Context, change undo.Entry, path string) (undo.Diff, error) {
	const limit = 16 << 20
	settings, err := policy.Load("filesystem", nil)
	if err != nil {
		return undo.Diff{}, err
	}
	settings.SetAllowedPaths(foldersOf(change))
	p := policy.New(settings)
	if path != "" {
		place, err := p.Resolve(path, policy.LinkItself|policy.AsNamed)
		if err != nil {
			return undo.Diff{}, err
		}
		path = place.Path
	}
	documents := extract.New(p)
	defer documents.Close()
	options := undo.DiffOptions{Only: path, Limit: limit, TextOf: documents.TextOf}
	diff, err := undo.Open(p, audit.Open(p.Home)).Diff(ctx, change.ID, options)
	diff.Entry = change // The person sees every command's line.
	return diff, err
}

// foldersOf returns each allowed folder that some changes were made in, once.
func foldersOf(changes ...undo.Entry) (folders []string) {
	for _, change := range changes {
		folders = append(folders, change.Folders()...)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
