package sandbox

import (
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

// covers keeps an enclosure's plan up to date with the paths that the kernel must hide or freeze. It only ever looks.
// The enclosure's lock guards it.
type covers struct {
	survey *survey.Survey
	// nextLook is when a listener's enclosure looks again. The listener judges each path by its name meanwhile.
	nextLook time.Time
	// extra holds what must be covered beyond the survey's finds, and linkedByFinds what those lead to.
	extra, linkedByFinds []survey.Find

	// These are only for a fence with no listener, whose kernel cannot stop a never-writable file from being made.
	// known has the never-writable paths that are there, and says of each whether it appeared while a command ran.
	// Those stay unfrozen, so that commands can go on with a repository that they have made.
	known map[string]bool
}

// startCovers surveys the allowed folders, and gives the worker its first full plan. The lock need not be held.
func (e *enclosure) startCovers() {
	freezes := !e.base.Listens && e.base.writes()
	e.covers = &covers{survey: survey.New(e.policy, freezes)}
	if freezes {
		e.covers.known = map[string]bool{}
	}
	e.replan(true, false)
}

// updateCovers looks through the allowed folders again. The lock is held.
func (e *enclosure) updateCovers() {
	const idleShare = 20
	c, began := e.covers, time.Now()
	if c == nil {
		return
	}
	changed := false
	if !e.base.Listens || began.After(c.nextLook) {
		changed = c.survey.Refresh()
		if took := time.Since(began); took > time.Millisecond {
			c.nextLook = time.Now().Add(idleShare * took)
		}
	}
	e.replan(changed, len(e.running) > 0)
}

// replan gives the worker a new plan if the paths to cover have changed.
func (e *enclosure) replan(findsChanged, commandsRan bool) {
	c := e.covers
	if findsChanged {
		c.linkedByFinds = linkedByFinds(e.policy, c.survey.Finds())
	}
	linked := withInodes(slices.Concat(c.linkedByFinds, linkedByRules(e.policy, c.known != nil)))
	extra := append(e.base.foreignSockets(), linked...)
	if !findsChanged && slices.Equal(extra, c.extra) {
		return
	}
	finds := slices.Concat(c.survey.Finds(), linked)
	if c.known != nil {
		c.noteArrivals(e.policy, finds, commandsRan)
	}
	c.extra = extra
	var arrived []string
	finds = slices.DeleteFunc(slices.Concat(c.survey.Finds(), extra), func(find survey.Find) bool {
		hasArrived := find.Protection == policy.ByProject && c.known[find.Path]
		if hasArrived && len(arrived) < maxNamedPaths {
			arrived = append(arrived, find.Path)
		}
		return hasArrived
	})
	next := e.base.withFinds(e.policy, finds)
	if next.Arrived = arrived; !next.equals(e.plan) {
		e.plan = next
		e.launcher.update(next)
	}
}

// noteArrivals brings known up to date.
func (c *covers) noteArrivals(p *policy.Policy, finds []survey.Find, commandsRan bool) {
	deniedPlaces, _ := p.Places()
	present := map[string]bool{}
	for _, find := range finds {
		// A file that only a glob denies is no danger, but ~/.ssh is one.
		isGuarded := !find.Denied || (slices.Contains(deniedPlaces, find.Path) && p.InWritableRoot(find.Path))
		if isGuarded && find.Inode != 0 {
			hasArrived, wasThere := c.known[find.Path]
			present[find.Path] = hasArrived || (!wasThere && commandsRan)
		}
	}
	c.known = present
}

// Arrivals returns, for a fence with no listener, the never-writable files and folders that have appeared while its
// commands ran, and those that were there before. Whether a command or the person made one, the kernel does not tell.
func (f *Fence) Arrivals() (arrived, earlier []string) {
	f.mu.Lock()
	all := slices.Clone(f.outdated)
	if f.current != nil {
		all = append(all, f.current)
	}
	f.mu.Unlock()
	for _, e := range all {
		<-e.opened
		e.mu.Lock()
		if e.covers != nil {
			for path, hasArrived := range e.covers.known {
				if hasArrived {
					arrived = append(arrived, path)
				} else {
					earlier = append(earlier, path)
				}
			}
		}
		e.mu.Unlock()
	}
	return sortedSet(arrived), sortedSet(earlier)
}
