package supervise

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/guarded"
)

// arrivals follows the never-writable files that appear while a command runs in a fence with no listener. The kernel
// cannot stop one from being made there, and does not tell who made it. So it is left alone, and if it is not harmless,
// no further command runs until the person says that it is theirs, or it is gone.
type arrivals struct {
	mu sync.Mutex
	// accepted has the content of each such file that was harmless, or that the person has vouched for.
	accepted map[string]*guarded.Content
}

// unconfirmed is the stored list of the paths in doubt, which so outlasts the bridge.
type unconfirmed struct {
	Version int              `json:"v"`
	Paths   []recording.Text `json:"paths"`
}

func (s *Supervisor) unconfirmedPath() string {
	return filepath.Join(s.policy.Home, "sandbox", "unconfirmed-"+s.policy.Scope()+".json")
}

// doubts returns the changes that the person has yet to vouch for, and stores their paths. The mutex is held.
func (s *Supervisor) doubts() (doubtful []guarded.Change, err error) {
	var stored unconfirmed
	if data, err := os.ReadFile(s.unconfirmedPath()); err == nil {
		_ = json.Unmarshal(data, &stored) // What is damaged names nothing.
	}
	arrived, earlier := s.fence.Arrivals()
	for _, path := range stored.Paths {
		arrived = append(arrived, string(path))
	}
	found := map[string]guarded.Change{}
	for _, path := range arrived {
		s.collect(path, found)
	}
	now := unconfirmed{Version: 1}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		c := found[path]
		c.Before = s.arrivals.accepted[path]
		c.InNewProject = !slices.ContainsFunc(earlier, func(old string) bool {
			return policy.ProjectOf(old) == policy.ProjectOf(path)
		})
		if c.IsHarmless(s.policy) {
			s.arrivals.accept(c)
		} else {
			doubtful, now.Paths = append(doubtful, c), append(now.Paths, recording.Text(path))
		}
	}
	if slices.Equal(now.Paths, stored.Paths) {
		return doubtful, nil
	}
	data, err := json.Marshal(now)
	return doubtful, errors.Join(err, statefile.Replace(s.unconfirmedPath(), data))
}

// collect adds the never-writable files at or below a path to found.
func (s *Supervisor) collect(top string, found map[string]guarded.Change) {
	check := s.policy.NewCommandCheck()
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error { // What is gone is in no doubt.
		if entry == nil || entry.IsDir() {
			return nil
		}
		rule, refusal := check.Write(path, false)
		content, err := guarded.Read(path)
		if refusal != nil || err != nil { // What is denied is not shown, not even in a stored request.
			info, _ := entry.Info()
			content = &guarded.Content{Data: fmt.Appendf(nil, "(not shown: %s)\n", fs.FormatFileInfo(info))}
			rule = "a denied place"
		}
		if rule != "" && content != nil {
			found[path] = guarded.Change{Path: path, Rule: rule, After: content}
		}
		return nil
	})
}

func (a *arrivals) accept(c guarded.Change) {
	if a.accepted == nil {
		a.accepted = map[string]*guarded.Content{}
	}
	a.accepted[c.Path] = c.After
}

// noteArrivals tells of the files that the person will be asked about. The Run's lock is held.
func (r *Run) noteArrivals() {
	s := r.supervisor
	if !r.Status().Fenced() {
		return
	}
	s.arrivals.mu.Lock()
	defer s.arrivals.mu.Unlock()
	if doubtful, _ := s.doubts(); doubtful != nil { // They are looked for again before the next command.
		r.hasRefusals = true
		r.note("[fence: %s appeared or changed, and is never writable (rule %q). No command runs until the person "+
			"says that it is theirs, or it is undone]", reply.OneLine(doubtful[0].Path), doubtful[0].Rule)
	}
}

// confirmArrivals returns nil once no never-writable file is in doubt.
func (s *Supervisor) confirmArrivals(ctx context.Context) error {
	s.arrivals.mu.Lock()
	doubtful, err := s.doubts()
	s.arrivals.mu.Unlock()
	if doubtful == nil {
		return err
	}
	request := approval.Request{
		Kind: "file", Subject: undo.Show(doubtful),
		Question: "Is this yours? It appeared while a command ran, and can run code outside the fence. " +
			"Allow keeps it. Otherwise no command runs until it is gone.",
	}
	if err := s.approvals().Require(ctx, request); err != nil {
		if s.approvals().IsDenied(request) {
			_ = s.store.NoteRefused(doubtful) // Without the note, an undo asks again.
		}
		if _, isRefused := errors.AsType[*policy.Refusal](err); !isRefused {
			return err
		}
		return policy.Refuse("no command runs while %s is in doubt: it appeared during a command, and is never "+
			"writable. If a command made it, undo_change with that path takes it away. As it is, %v",
			reply.OneLine(doubtful[0].Path), err)
	}
	s.arrivals.mu.Lock()
	defer s.arrivals.mu.Unlock()
	for _, c := range doubtful {
		s.arrivals.accept(c)
	}
	_, err = s.doubts()
	return err
}
