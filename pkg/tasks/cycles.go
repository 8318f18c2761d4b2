package tasks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/store"
)

// These queries select the edges, as pairs of ids, that leave a list of tasks.
const (
	parentEdges     = "SELECT id, parent FROM tasks WHERE parent IS NOT NULL AND id" + inList + " ORDER BY id"
	dependencyEdges = "SELECT task, needs FROM dependencies WHERE task" + inList + " ORDER BY task, needs"
)

// checkCycles fails if changing a task's row from old to r would put the task under itself, or make it wait for itself.
func checkCycles(tx *store.Tx, id int64, old, r row) error {
	if r.parent != old.parent && r.parent != 0 {
		if cycle := findCycle(tx, id, []int64{r.parent}, parentEdges); cycle != "" {
			return fmt.Errorf("that would make a cycle of subtasks, each under the next: %s", cycle)
		}
	}
	wasNeeded := func(needed int64) bool { return slices.Contains(old.needs, needed) }
	added := slices.DeleteFunc(slices.Clone(r.needs), wasNeeded)
	if len(added) == 0 {
		return nil
	}
	// No search is needed if nothing depends on the task.
	if !slices.Contains(added, id) && tx.Int("SELECT 1 FROM dependencies WHERE needs = ? LIMIT 1", id) == 0 {
		return nil
	}
	if cycle := findCycle(tx, id, added, dependencyEdges); cycle != "" {
		return fmt.Errorf("that would make a cycle, each task waiting for the next: %s", cycle)
	}
	return nil
}

// findCycle returns the shortest way from a task, through one of next and along the edges, back to itself, in the form
// "1 → 2 → 1". It returns "" if there is none.
func findCycle(tx *store.Tx, id int64, next []int64, edges string) string {
	cameFrom := map[int64]int64{}
	for _, first := range next {
		cameFrom[first] = id
	}
	for len(next) > 0 && cameFrom[id] == 0 {
		frontier := store.ListOf(next)
		next = nil
		for scan := range tx.Rows(edges, frontier) {
			var from, to int64
			scan(&from, &to)
			if cameFrom[to] == 0 {
				cameFrom[to] = from
				next = append(next, to)
			}
		}
	}
	if cameFrom[id] == 0 {
		return ""
	}
	path := []string{fmt.Sprint(id)}
	for at := cameFrom[id]; at != id; at = cameFrom[at] {
		path = append(path, fmt.Sprint(at))
	}
	path = append(path, fmt.Sprint(id))
	slices.Reverse(path)
	return reply.Clip(strings.Join(path, " → "), 2000)
}
