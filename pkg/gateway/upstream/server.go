package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
)

const (
	// The pause before a restart doubles from minBackoff up to maxBackoff.
	minBackoff = 100 * time.Millisecond
	maxBackoff = 30 * time.Second
	// restartTimeout is how long a call waits for a server that is starting again.
	restartTimeout = 3 * time.Second
	// startTimeout bounds the handshake, and the listing of tools. It is long because npx may download the server.
	startTimeout = 2 * time.Minute
	// relistDelay lets a burst of changes pass before the tools are listed again.
	relistDelay = 20 * time.Millisecond
)

// ErrStarting is why a server is down until its first start has succeeded or failed.
var ErrStarting = errors.New("it is still starting")

// Options describe a server to Keep.
type Options struct {
	// Name stands for the server in errors and logs.
	Name string
	Dial Dial
	Log  *slog.Logger
	// ListMeta is the _meta of each request for the server's tools.
	ListMeta Object
	// RefuseAfterRestart refuses the first call after a restart. It is for a server whose calls mean something else
	// once it has lost its memory.
	RefuseAfterRestart bool
	// OnNotification gets the method of each notification. The one for changed tools comes once Listing has the new
	// tools, and also after each start.
	OnNotification func(method string)
	// OnRequest may be nil. A ping does not reach it.
	OnRequest OnRequest
	// Expected, if set, is what the server will offer. It is then not started before Wake or a request.
	Expected *Listing
}

// A Listing is what a server last said that it offers.
type Listing struct {
	Capabilities gjson.Result
	Tools        []gjson.Result
	// Meta is the _meta of the list of tools.
	Meta gjson.Result
}

// A Server is an MCP server that is started again whenever it is lost. It is safe for concurrent use.
type Server struct {
	Options
	stop    context.CancelFunc
	settle  func() // closes settled, and may be called again
	settled chan struct{}
	ended   chan struct{} // closed when the server has been stopped for good
	// Wake has the server started, if it rests. It does not wait.
	Wake  func()
	woken chan struct{}

	mu      sync.Mutex
	current *link         // nil while the server is down
	up      chan struct{} // closed while current is set
	listing Listing
	problem error // why the server is down
	// lastCalled is the link that got the last tool call, unless a caller has been told of its end.
	lastCalled *link

	folder workingFolder
}

// Keep starts a server in the background, and starts it again whenever it is lost. The caller must call Close.
func Keep(options Options) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{
		Options: options,
		stop:    stop,
		settled: make(chan struct{}),
		ended:   make(chan struct{}),
		woken:   make(chan struct{}),
		up:      make(chan struct{}),
		problem: ErrStarting,
	}
	s.settle = sync.OnceFunc(func() { close(s.settled) })
	s.Wake = sync.OnceFunc(func() { close(s.woken) })
	if options.Expected == nil {
		s.Wake()
	} else {
		s.listing, s.problem = *options.Expected, nil
	}
	go s.supervise(ctx)
	return s
}

// IsResting reports whether the server has not been needed yet.
func (s *Server) IsResting() bool {
	select {
	case <-s.woken:
		return false
	default:
		return true
	}
}

// supervise runs the server again and again, with pauses that grow, until ctx ends.
func (s *Server) supervise(ctx context.Context) {
	defer close(s.ended)
	select {
	case <-s.woken:
	case <-ctx.Done():
	}
	for backoff := minBackoff; ctx.Err() == nil; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		err := s.runOnce(ctx)
		s.mu.Lock()
		s.problem = err
		s.markDownLocked()
		s.mu.Unlock()
		s.settle()

		if time.Since(began) > maxBackoff {
			backoff = minBackoff
		}
		if ctx.Err() == nil {
			s.Log.Warn("it will be started again", "server", s.Name, "in", backoff, "error", err)
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
		}
	}
}

// markDownLocked makes calls wait for the next link. The caller holds s.mu.
func (s *Server) markDownLocked() {
	if s.current != nil {
		s.current = nil
		s.up = make(chan struct{})
	}
}

// runOnce starts the server and returns, with the reason, when it has ended.
func (s *Server) runOnce(ctx context.Context) error {
	toolsChanged := make(chan struct{}, 1)
	l, err := dialLink(s.Dial, func(method string) {
		if method != mcp.MethodNotificationToolsListChanged {
			s.OnNotification(method)
			return
		}
		select {
		case toolsChanged <- struct{}{}:
		default:
		}
	}, s.OnRequest)
	if err != nil {
		return err
	}
	defer l.wire.Close()

	err = s.followTools(ctx, l, toolsChanged)
	if errors.Is(err, rpc.ErrLost) {
		// A write can fail before the process's exit status, which says more, is known.
		select {
		case <-l.conn.Lost():
			return l.conn.Err()
		case <-time.After(time.Second):
		}
	}
	return err
}

// followTools does the handshake, and then keeps the listing current until the link fails or ctx ends.
func (s *Server) followTools(ctx context.Context, l *link, toolsChanged <-chan struct{}) error {
	capabilities, err := l.initialize(ctx)
	if err != nil {
		return err
	}
	for {
		if err := s.refreshListing(ctx, l, capabilities); err != nil {
			return err
		}
		s.OnNotification(mcp.MethodNotificationToolsListChanged)
		s.settle()
		select {
		case <-toolsChanged:
			time.Sleep(relistDelay)
		case <-l.conn.Lost():
			return l.conn.Err()
		case <-ctx.Done():
			return errors.New("it was stopped")
		}
	}
}

// refreshListing asks for the server's tools, and then lets calls use the link.
func (s *Server) refreshListing(ctx context.Context, l *link, capabilities gjson.Result) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	listing := Listing{Capabilities: capabilities}
	if capabilities.Get("tools").Exists() {
		var err error
		listing.Tools, listing.Meta, err = l.list(ctx, mcp.MethodToolsList, "tools", s.ListMeta)
		if err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listing = listing
	s.problem = nil
	if s.current == nil {
		s.current = l
		close(s.up)
	}
	return nil
}

// Settled returns a channel that is closed once the first start has succeeded or failed.
func (s *Server) Settled() <-chan struct{} { return s.settled }

// Listing returns what the server last offered. While the server is down, it also returns the reason.
func (s *Server) Listing() (Listing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listing, s.problem
}

// awaitLink returns the current link. It waits for a resting server to start, and up to restartTimeout for one that is
// down.
func (s *Server) awaitLink(ctx context.Context) (*link, error) {
	if s.Expected != nil {
		s.Wake()
		select {
		case <-s.settled:
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	if s.current != nil && s.current.conn.Err() != nil { // supervise has yet to notice the loss.
		s.markDownLocked()
	}
	l, up := s.current, s.up
	s.mu.Unlock()
	if l != nil {
		return l, nil
	}
	select {
	case <-up:
		return s.awaitLink(ctx)
	case <-ctx.Done():
	case <-time.After(restartTimeout):
	}
	_, problem := s.Listing()
	const format = "%s is not running, so the call was not made; it is being started again.\n%v"
	return nil, fmt.Errorf(format, s.Name, problem) //nolint:errorlint // The problem may be nil by now.
}

// Close stops the server for good, and waits until it has ended.
func (s *Server) Close() {
	s.stop()
	<-s.ended
}
