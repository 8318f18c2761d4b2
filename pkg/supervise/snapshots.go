package supervise

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/snapshot"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A command waits this long at most for the projects that it names or starts in, and for the other repositories below
// those. What is not kept by then is the first to be kept before the next command.
const (
	projectBudget = 5 * time.Second
	othersBudget  = 250 * time.Millisecond
)

// Reach is what is known of a command before it runs.
type Reach struct {
	// ChangesNothing says that it only reads.
	ChangesNothing bool
	// Named has the full paths that it names, and Removed those of them that it removes. They need not exist.
	Named, Removed []string
}

// takeSnapshots describes the projects that the command is likely to change, unless a listener reports its changes.
func (r *Run) takeSnapshots(ctx context.Context, status sandbox.Status, reachOf func() Reach) error {
	s := r.supervisor
	if r.listens || (status.Fenced() && s.policy.WritesNothing()) {
		return nil
	}
	reach := reachOf()
	if reach.ChangesNothing {
		return nil
	}
	named := s.inAllowedFolders(reach.Named)
	taken := r.snapshotAll(ctx, projectBudget, s.projectsOf(named, r.command.Dir), named)
	var others []string
	for _, snap := range taken {
		others = append(others, snap.Nested...)
	}
	isTaken := func(folder string) bool {
		return slices.ContainsFunc(taken, func(snap *snapshot.Snapshot) bool { return snap.Folder == folder })
	}
	// Repositories that lie in what the line names are as likely to change as that.
	others = slices.DeleteFunc(others, isTaken)
	inNamed := slices.DeleteFunc(slices.Clone(others), func(folder string) bool {
		return !slices.ContainsFunc(named, func(path string) bool { return policy.Within(path, folder) })
	})
	taken = append(taken, r.snapshotAll(ctx, projectBudget, inNamed, nil)...)
	taken = append(taken, r.snapshotAll(ctx, othersBudget, s.latestFirst(slices.DeleteFunc(others, isTaken)), nil)...)
	r.noteUnkept(taken, named)
	if r.Process != nil {
		return nil
	}
	return r.confirmLosses(ctx, taken, s.inAllowedFolders(reach.Removed))
}

// inAllowedFolders resolves the folders of paths, and returns those that lie where a snapshot may look.
func (s *Supervisor) inAllowedFolders(paths []string) (inside []string) {
	for _, path := range paths {
		path = filepath.Join(policy.RealPath(filepath.Dir(path)), filepath.Base(path))
		for _, spelled := range slices.Compact([]string{path, policy.RealPath(path)}) { // It may be a link.
			if s.policy.CheckRead(spelled) == nil && !s.policy.InReadOnlyPaths(spelled) {
				inside = append(inside, spelled)
			}
		}
	}
	return inside
}

// projectsOf returns the project of each named path and of the working directory: its repository, or else its folder.
// It leaves out a folder that lies in another of them.
func (s *Supervisor) projectsOf(named []string, dir string) (projects []string) {
	var roots []string
	for _, root := range s.policy.Roots() {
		if !root.ReadOnly {
			roots = append(roots, root.Path)
		}
	}
	isRepository := func(folder string) bool { return ondisk.Exists(filepath.Join(folder, ".git")) }
	for _, path := range append(slices.Clone(named), dir) {
		project := recording.ProjectAbove(path, roots)
		if project != "" && !isRepository(project) && path != project {
			project = path
			if path != dir { // A folder that is named may itself be removed, so the one above it counts.
				project = filepath.Dir(path)
			}
			for !isFolder(project) {
				project = filepath.Dir(project)
			}
		}
		if project != "" && !slices.Contains(projects, project) {
			projects = append(projects, project)
		}
	}
	all := slices.Clone(projects)
	return slices.DeleteFunc(projects, func(project string) bool {
		return slices.ContainsFunc(all, func(other string) bool {
			return other != project && policy.Within(other, project) && (!isRepository(project) || isRepository(other))
		})
	})
}

// latestFirst orders repositories by how lately tools have changed them, and then by whether they have had a snapshot.
func (s *Supervisor) latestFirst(repositories []string) []string {
	if len(repositories) < 2 {
		return repositories
	}
	changed := s.store.LatestPaths()
	rank := func(repository string) int {
		if at := slices.IndexFunc(changed, func(path string) bool { return policy.Within(repository, path) }); at >= 0 {
			return at
		}
		if s.store.HasSnapshotOf(repository) {
			return len(changed)
		}
		return len(changed) + 1
	}
	ranks := map[string]int{}
	for _, repository := range repositories {
		ranks[repository] = rank(repository)
	}
	slices.SortStableFunc(repositories, func(a, b string) int { return ranks[a] - ranks[b] })
	return repositories
}

// snapshotAll takes snapshots of folders, in order, until the budget is spent.
func (r *Run) snapshotAll(
	ctx context.Context,
	budget time.Duration,
	folders, first []string,
) (taken []*snapshot.Snapshot) {
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	for _, folder := range folders {
		if ctx.Err() != nil {
			break
		}
		snap, err := r.change.Snapshot(ctx, folder, first)
		if err != nil {
			r.note("[nothing was kept of %s: %s]", reply.OneLine(folder), reply.OneLine(err.Error()))
			continue
		}
		taken = append(taken, snap)
	}
	return taken
}

// lacks returns the folders and files at or below a path of which the snapshots have nothing.
func lacks(taken []*snapshot.Snapshot, path string) (unkept []string) {
	isCovered := false
	for _, snap := range taken {
		isCovered = isCovered || policy.Within(snap.Folder, path)
		unkept = append(unkept, snap.Lacks(path)...)
		for _, nested := range snap.Nested {
			isTaken := slices.ContainsFunc(taken, func(other *snapshot.Snapshot) bool { return other.Folder == nested })
			if !isTaken && (policy.Within(path, nested) || policy.Within(nested, path)) {
				unkept = append(unkept, nested)
			}
		}
	}
	if !isCovered && ondisk.Exists(path) {
		return []string{path}
	}
	return unkept
}

// noteUnkept says where the command works without a net. A single file is named only once it has changed.
func (r *Run) noteUnkept(taken []*snapshot.Snapshot, named []string) {
	places := named
	if !slices.ContainsFunc(named, func(path string) bool { return filepath.Dir(path) != r.command.Dir }) {
		places = r.supervisor.inAllowedFolders([]string{r.command.Dir}) // It may go anywhere below.
	}
	var folders []string
	for _, place := range places {
		for _, path := range lacks(taken, place) {
			if isFolder(path) && !slices.Contains(folders, path) {
				folders = append(folders, path)
			}
		}
	}
	if folders != nil {
		r.note("[there was no time to keep %s, so a change there is not seen and cannot be undone]", listOf(folders))
	}
}

// listOf names the first few of some paths, and counts the rest.
func listOf(paths []string) string {
	const maxNamed = 3
	named := reply.OneLine(strings.Join(paths[:min(len(paths), maxNamed)], ", "))
	if len(paths) > maxNamed {
		return fmt.Sprintf("%s and %d more", named, len(paths)-maxNamed)
	}
	return named
}

// confirmLosses asks the person before a command removes what the snapshots lack.
func (r *Run) confirmLosses(ctx context.Context, taken []*snapshot.Snapshot, removed []string) error {
	var doomed []string
	for _, path := range removed {
		if lacks(taken, path) != nil {
			doomed = append(doomed, path)
		}
	}
	if doomed == nil {
		return nil
	}
	return r.supervisor.approvals().Require(ctx, approval.Request{
		Kind: "change", Subject: r.command.Line,
		Question: "Run this command? It removes " + listOf(doomed) + ", and not all of that could be kept for an undo.",
	})
}

func isFolder(path string) bool {
	info, err := nofollow.Stat(path)
	return err == nil && info.Mode.IsDir()
}
