// Package relay lets Claude Desktop and Claude Code hand work to each other, through package mailbox.
//
// Service.Send posts a job, and Service.Work runs jobs with the real Claude Code. Service.Ask posts a question, which
// Service.Inbox or Service.Sample takes up. Either way Service.Status returns the result.
package relay

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/repomap"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	// noteRoom is what a reply keeps free around its messages or its result.
	noteRoom = 6000
	// maxContent is the most JSON in one reply's messages or result.
	maxContent = reply.MaxSize - noteRoom
	// maxWait is the longest that a tool waits. It leaves time to find out that a worker has died.
	maxWait = 33 * time.Second
	// forever is the timeout of a wait that only its context ends.
	forever = 100_000 * time.Hour
)

// A Service is one side of the relay. It is safe for concurrent use.
type Service struct {
	policy    *policy.Policy
	audit     *audit.Log
	files     *files.Service
	approvals *approval.Store
	mapper    *repomap.Mapper

	mu  sync.Mutex
	box *mailbox.Box
	// sentJobs holds, by trigger, when each job was sent under this policy.
	sentJobs map[string]time.Time
}

// Open returns one side of the relay. It touches no file until it is used.
func Open(p *policy.Policy, log *audit.Log) *Service {
	return &Service{
		policy:    p,
		audit:     log,
		files:     files.New(p, undo.Open(p, log), maxContent),
		approvals: approval.OpenStrict(p, log),
		mapper:    repomap.New(p),
		sentJobs:  map[string]time.Time{},
	}
}

// mailbox returns the open mailbox. It opens it at the first use, and again if it has been deleted.
func (s *Service) mailbox(ctx context.Context) (*mailbox.Box, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.box == nil || !mailbox.Exists(s.policy.Settings) {
		box, err := mailbox.Open(ctx, s.policy.Settings)
		if err != nil {
			return nil, err
		}
		s.box = box
	}
	return s.box, nil
}

// localPath returns a portable path as this side spells it, or unchanged if this side cannot reach it.
func localPath(portable string) string {
	path, _ := policy.FullPath(portable)
	return cmp.Or(path, portable)
}
