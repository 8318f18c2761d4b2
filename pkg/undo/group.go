package undo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// JobVariable gives the bridges of a relayed job its id. Each change that they make is marked with it.
const JobVariable = "DRAWBRIDGE_RELAY_JOB"

// A groupRecord makes earlier changes count as one. It keeps no files of its own. It is stored, so a field may be added
// but never altered or dropped.
type groupRecord struct {
	// Members are the ids of those changes, oldest first. None of them takes back another, and none is a group.
	Members []int64 `json:"members"`
	// Paths are all that the members have.
	Paths []string `json:"paths"`
}

func (g *groupRecord) summary() string { return reply.Count(len(g.Members), "change") + " as one" }

// Group returns the one change that stands for all that a job has changed and not taken back itself. It records that
// change, in a tool's name, unless an earlier call has. It returns the zero Outcome if the job has changed nothing.
//
// Call it once the job's bridges have been ended. Changes from before began, which may be zero, are not looked at.
func (s *Store) Group(ctx context.Context, tool, job string, began time.Time) (outcome Outcome, err error) {
	if all, err := segments(s.dir); err != nil || (all == nil && s.workspaces() == nil) {
		return outcome, err
	}
	s.awaitCommandsOf(ctx, job)
	err = s.withJournal(ctx, func(j *journal) error {
		own, err := changesOfJob(s.policy.Home, job, began)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(own, func(e Entry) bool { return e.IsGroup() && e.Tool == tool }); i >= 0 {
			outcome = outcomeOfGroup(own[i].id, own[i].change)
		} else if members := inEffect(own); len(members) > 0 {
			outcome, err = s.commitGroup(ctx, j, change{Tool: tool, Job: job}, members)
		}
		return err
	})
	return outcome, err
}

// awaitCommandsOf waits a few seconds at most until each command of a job is a change, or has lost its bridge. A bridge
// that has been told to end still takes a moment to record what it was running.
func (s *Store) awaitCommandsOf(ctx context.Context, job string) {
	const timeout, interval = 10 * time.Second, 20 * time.Millisecond
	isRunning := func(path string) bool {
		var whose about
		data, _ := os.ReadFile(filepath.Join(path, aboutName)) // A command that lacks it has changed nothing.
		return json.Unmarshal(data, &whose) == nil && whose.Job == job && !s.isAbandoned(path)
	}
	deadline := time.Now().Add(timeout)
	for slices.ContainsFunc(s.workspaces(), isRunning) && ctx.Err() == nil && time.Now().Before(deadline) {
		time.Sleep(interval)
	}
}

// changesOfJob returns the changes that are marked with a job's id, newest first.
func changesOfJob(home, job string, began time.Time) (own []Entry, err error) {
	const clockStep = time.Hour // The clock may have been set back while the job ran.
	for e, err := range History(home) {
		if err != nil || e.Time.Before(began.Add(-clockStep)) {
			return own, err
		}
		if e.Job == job {
			own = append(own, e)
		}
	}
	return own, nil
}

// inEffect returns those of some changes that may be members of a group. An undo of one of them goes with that change.
func inEffect(changes []Entry) []Entry {
	isAmong := map[int64]bool{}
	for _, e := range changes {
		isAmong[e.id] = true
	}
	return slices.DeleteFunc(changes, func(e Entry) bool {
		return e.IsGroup() || e.Incomplete || e.UndoneBy != "" || isAmong[e.change.Undoes] || isAmong[e.change.PartOf]
	})
}

// commitGroup records the group of some changes. base has the group's tool, and what it takes back.
func (s *Store) commitGroup(ctx context.Context, j *journal, base change, members []Entry) (Outcome, error) {
	group := &groupRecord{}
	for _, member := range members {
		group.Members = append(group.Members, member.id)
		group.Paths = append(group.Paths, member.Paths...)
		base.Roots = append(base.Roots, member.Folders()...)
	}
	slices.Sort(group.Members)
	group.Paths, base.Roots, base.Group = sortedSet(group.Paths), sortedSet(base.Roots), group
	used, err := s.makeRoom(ctx, j, claim{mayOverfill: true})
	if err != nil {
		return Outcome{}, err
	}
	id := j.last.ID + 1
	used += stepCost * int64(len(group.Paths)+len(group.Members))
	now := s.now().UTC()
	err = j.append(
		record{ID: id, Time: now, Used: used, Change: &base},
		record{ID: id, Time: now, Used: used, End: endDone},
	)
	if err == nil {
		err = j.sync()
	}
	if err != nil {
		return Outcome{}, err
	}
	return outcomeOfGroup(id, &base), nil
}

func outcomeOfGroup(id int64, c *change) Outcome {
	return Outcome{ID: id, Summary: c.Group.summary(), Record: auditRecord(id, c)}
}

// sortedSet sorts a list in place, and returns it with each item once.
func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}

// membersOf returns the members of a group, oldest first.
func (s *Store) membersOf(e Entry) ([]Entry, error) {
	group := e.change.Group
	members, err := changesAfter(s.policy.Home, e.firstID()-1)
	if err != nil {
		return nil, err
	}
	members = slices.DeleteFunc(members, func(later Entry) bool {
		_, isMember := slices.BinarySearch(group.Members, later.id)
		return !isMember || later.IsGroup()
	})
	if len(members) < len(group.Members) {
		return nil, fmt.Errorf("its first changes, from %d on, are no longer kept", e.firstID())
	}
	slices.Reverse(members)
	return members, nil
}

// IsGroup reports whether the change stands for earlier ones.
func (e Entry) IsGroup() bool { return e.change.Group != nil }

// firstID returns the id of a group's first member, or for any other change its own.
func (e Entry) firstID() int64 {
	if group := e.change.Group; group != nil && len(group.Members) > 0 {
		return group.Members[0]
	}
	return e.id
}

// lastUndoOf returns the id of the newest undo of a group's members if all of them are undone, and otherwise 0. undos
// has the latest undo of each change.
func (g *groupRecord) lastUndoOf(undos map[int64]*Entry) (last int64) {
	for _, member := range g.Members {
		undo := undos[member]
		if undo == nil || undo.UndoneBy != "" {
			return 0
		}
		last = max(last, undo.id)
	}
	return last
}
