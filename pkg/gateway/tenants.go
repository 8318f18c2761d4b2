package gateway

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/time/rate"
)

const (
	// maxSessions is how many sessions one token may have.
	maxSessions = 10_000
	// sessionIdleTimeout ends a session that is not used.
	sessionIdleTimeout = 30 * time.Minute
	heartbeatInterval  = time.Minute
)

// A tenant is one token's own children and sessions, so no two tokens share a working folder or a job.
type tenant struct {
	ctx      context.Context //nolint:containedctx // Its end ends the token's open streams.
	cancel   context.CancelFunc
	limiter  *rate.Limiter
	sessions sessions
	load     sharedLoad
	// start opens the hub and its endpoint on the first call, and returns the same ones ever after.
	start func() (*hub, *server.StreamableHTTPServer)
}

// awaitTurn waits until the token's rate allows a request. It returns false if that would take over maxRateWait.
func (t *tenant) awaitTurn(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, maxRateWait)
	defer cancel()
	return t.limiter.Wait(ctx) == nil
}

// tenants holds the tenant of each token that has been used. It is safe for concurrent use.
type tenants struct {
	Options
	rate int // the most requests of one token in a second

	mu      sync.Mutex
	open    map[string]*tenant // by the token's file
	closing sync.WaitGroup
}

// of returns a token's tenant, which it makes on first use.
func (all *tenants) of(token Token) *tenant {
	all.mu.Lock()
	defer all.mu.Unlock()
	if t := all.open[token.file]; t != nil {
		return t
	}
	t := &tenant{limiter: rate.NewLimiter(rate.Limit(all.rate), all.rate), sessions: sessions{ids: map[string]bool{}}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.start = sync.OnceValues(func() (*hub, *server.StreamableHTTPServer) {
		return openEndpoint(all.Options, token, &t.sessions)
	})
	all.open[token.file] = t
	return t
}

// openEndpoint opens a hub with the children that a token reaches, and returns it with mcp-go's HTTP handler for it.
func openEndpoint(options Options, token Token, sessions *sessions) (*hub, *server.StreamableHTTPServer) {
	options.Children = token.reached(options.Children)
	h := openHub(options, token.Name)
	return h, server.NewStreamableHTTPServer(
		h.protocol,
		server.WithSessionIdManager(sessions),
		server.WithSessionIdleTTL(sessionIdleTimeout),
		server.WithHeartbeatInterval(heartbeatInterval),
		server.WithMaxRequestBodyBytes(maxBodySize),
		server.WithStreamableHTTPLogger(options.Log),
		server.WithDisableLocalhostProtection(true), // The guard has checked the Host.
	)
}

// evict ends all that runs for a token that has expired or been revoked.
func (all *tenants) evict() {
	all.drop(func(file string) bool {
		_, err := liveToken(file)
		return err != nil
	})
}

// close ends all tenants, and waits for their children to stop.
func (all *tenants) close() {
	all.drop(func(string) bool { return true })
	all.closing.Wait()
}

// drop ends, in the background, each tenant for whose token's file shouldDrop returns true.
func (all *tenants) drop(shouldDrop func(file string) bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for file, t := range all.open {
		if shouldDrop(file) {
			delete(all.open, file)
			t.cancel()
			all.closing.Go(func() {
				h, endpoint := t.start()
				_ = endpoint.Shutdown(t.ctx) // it has no listener, and only stops its sweeper
				h.close()
			})
		}
	}
}

// sessions holds the ids of a token's sessions, as a server.SessionIdManager. Unlike mcp-go's own, it forgets one that
// has ended.
type sessions struct {
	mu  sync.Mutex
	ids map[string]bool
}

func (s *sessions) isFull() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.ids) >= maxSessions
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
