// Package monitor shows what the bridges are doing as they do it, and lets the person answer their requests.
//
// Start at Source, whose Show draws a full screen and whose Print writes plain lines. Logs merges the log files.
package monitor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

const refreshInterval = time.Second

// A Source is the state folder that is watched.
type Source struct {
	Home      string
	RelayDir  string
	Approvals *approval.Store
}

// A bridge is a running bridge's process.
type bridge struct {
	Name   string    `json:"name"`
	PID    int32     `json:"pid"`
	Parent string    `json:"startedBy"`
	Memory uint64    `json:"memoryBytes"`
	Since  time.Time `json:"since"`
}

// A state is all that the monitor shows apart from the calls, at one moment.
type state struct {
	bridges []bridge
	jobs    []jobs.Record
	waiting []approval.Record
	relay   mailbox.Counts
}

// readState returns the bridges, jobs, requests and queues as they are now.
func (s Source) readState(ctx context.Context) (now state) {
	now.bridges = runningBridges(ctx)
	now.relay = mailbox.Count(policy.Settings{Home: s.Home, RelayDir: s.RelayDir})
	store := jobs.StoreIn(s.Home)
	for _, id := range store.IDs() {
		if job, err := store.Read(id); err == nil && job.State == jobs.Running {
			now.jobs = append(now.jobs, job)
		}
	}
	records, _ := s.Approvals.List() // What cannot be read cannot be answered either.
	now.waiting = slices.DeleteFunc(records, func(r approval.Record) bool { return r.Answer != approval.Waiting })
	return now
}

// runningBridges returns the bridges among this machine's processes, sorted by name.
func runningBridges(ctx context.Context) (found []bridge) {
	processes, _ := process.ProcessesWithContext(ctx)
	for _, p := range processes {
		program, _ := p.ExeWithContext(ctx)
		name := catalog.BridgeOf(strings.TrimSuffix(filepath.Base(program), " (deleted)")) // as after an upgrade
		if name == "" || isHelper(ctx, p) {
			continue
		}
		b := bridge{Name: name, PID: p.Pid}
		if memory, err := p.MemoryInfoWithContext(ctx); err == nil {
			b.Memory = memory.RSS
		}
		if parent, err := p.ParentWithContext(ctx); err == nil {
			b.Parent, _ = parent.NameWithContext(ctx)
		}
		since, _ := p.CreateTimeWithContext(ctx)
		b.Since = time.UnixMilli(since)
		found = append(found, b)
	}
	slices.SortStableFunc(found, func(a, b bridge) int { return strings.Compare(a.Name, b.Name) })
	return found
}

// isHelper reports whether a process is a copy that a bridge has started of itself, to run a command.
func isHelper(ctx context.Context, p *process.Process) bool {
	argv, _ := p.CmdlineSliceWithContext(ctx)
	return len(argv) > 1 && (argv[1] == "--fence-worker" || strings.HasPrefix(argv[1], "--interpret"))
}
