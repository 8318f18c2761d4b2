package gateway

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/time/rate"
)

const (
	mostSessions = 10_000
	sessionIdle  = 30 * time.Minute
)

// A tenant is one token's own children and sessions, so no two tokens share a working folder or a job.
type tenant struct {
	life     context.Context //nolint:containedctx // it ends the token's open streams
	end      context.CancelFunc
	limiter  *rate.Limiter
	sessions sessions
	load     sharedLoad
	start    func() (*hub, *server.StreamableHTTPServer)
}

type tenants struct {
	Options
	rate int

	mu      sync.Mutex
	open    map[string]*tenant // by the token's file
	closing sync.WaitGroup
}

func (all *tenants) of(token Token) *tenant {
	all.mu.Lock()
	defer all.mu.Unlock()
	if t := all.open[token.file]; t != nil {
		return t
	}
	t := &tenant{limiter: rate.NewLimiter(rate.Limit(all.rate), all.rate), sessions: sessions{ids: map[string]bool{}}}
	t.life, t.end = context.WithCancel(context.Background())
	t.start = sync.OnceValues(func() (*hub, *server.StreamableHTTPServer) {
		o := all.Options
		o.Children = slices.DeleteFunc(
			slices.Clone(o.Children),
			func(c Child) bool { return token.Bridges != nil && !slices.Contains(token.Bridges, c.Name) },
		)
		h := openHub(o, token.Name)
		return h, server.NewStreamableHTTPServer(
			h.protocol,
			server.WithSessionIdManager(&t.sessions),
			server.WithSessionIdleTTL(sessionIdle),
			server.WithHeartbeatInterval(
				sessionIdle/30,
			),
			server.WithMaxRequestBodyBytes(largestBody),
			server.WithStreamableHTTPLogger(o.Log),
			server.WithDisableLocalhostProtection(true),
		) // the guard has checked the Host
	})
	all.open[token.file] = t
	return t
}

// evict ends all that runs for a token that has expired or been revoked.
func (all *tenants) evict() {
	all.drop(func(file string) bool {
		_, err := liveToken(file)
		return err != nil
	})
}

func (all *tenants) close() {
	all.drop(func(string) bool { return true })
	all.closing.Wait()
}

func (all *tenants) drop(goes func(file string) bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for file, t := range all.open {
		if goes(file) {
			delete(all.open, file)
			t.end()
			all.closing.Go(func() {
				h, endpoint := t.start()
				_ = endpoint.Shutdown(t.life) // it has no listener, and only stops its sweeper
				h.close()
			})
		}
	}
}

// sessions forget one that has ended, which mcp-go's own do not.
type sessions struct {
	mu  sync.Mutex
	ids map[string]bool
}

func (s *sessions) isFull() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.ids) >= mostSessions
}

func (s *sessions) Generate() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := rand.Text()
	s.ids[id] = true
	return id
}

func (s *sessions) Validate(id string) (isTerminated bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.ids[id], nil
}

func (s *sessions) Terminate(id string) (isNotAllowed bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.ids, id)
	return false, nil
}
