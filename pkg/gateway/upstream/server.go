package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/version"
)

const (
	firstPause, longestPause = 100 * time.Millisecond, 30 * time.Second
	// A call waits this long for a server that is starting again.
	restartPatience = 3 * time.Second
	startLimit      = 2 * time.Minute // npx may have to download it
	mostPages       = 100
)

// Options describe a server.
type Options struct {
	Name string
	Dial Dial
	Log  *slog.Logger
	// ListMeta goes with each request for its tools.
	ListMeta Object
	// RefuseAfterRestart is for a server whose calls mean something else once it has lost its memory.
	RefuseAfterRestart bool
	// Notified gets the method of each notification. That of changed tools comes once Listing has them, and also after each start.
	Notified func(method string)
}

// A Listing is what a server last said that it has.
type Listing struct {
	Capabilities, Meta gjson.Result
	Tools              []gjson.Result
}

// A Server is safe for concurrent use.
type Server struct {
	Options
	stop           context.CancelFunc
	settled, ended chan struct{}

	mu      sync.Mutex
	current *link
	up      chan struct{} // closed while there is a current one
	listing Listing
	problem error
	// lastCalled is the life that got the last tool call, unless a caller has been told of its end.
	lastCalled *link

	folder workingFolder
}

// Keep starts a server, and again whenever it is lost, with pauses that grow.
func Keep(options Options) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{
		Options: options,
		stop:    stop,
		settled: make(chan struct{}),
		ended:   make(chan struct{}),
		up:      make(chan struct{}),
		problem: errors.New("it is still starting"),
	}
	settle := sync.OnceFunc(func() { close(s.settled) })
	go func() {
		defer close(s.ended)
		for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
			began := time.Now()
			err := s.live(ctx, settle)
			s.mu.Lock()
			if s.problem = err; s.current != nil {
				s.current, s.up = nil, make(chan struct{})
			}
			s.mu.Unlock()
			if settle(); time.Since(began) > longestPause {
				pause = firstPause
			}
			if ctx.Err() == nil {
				s.Log.Warn("it will be started again", "server", s.Name, "in", pause, "error", err)
			}
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
	}()
	return s
}

func (s *Server) live(ctx context.Context, settle func()) (err error) {
	stale, dialled := make(chan struct{}, 1), make(chan struct{})
	l := &link{lost: make(chan struct{}), notified: func(method string) {
		if method != mcp.MethodNotificationToolsListChanged {
			s.Notified(method)
		} else if len(stale) == 0 {
			stale <- struct{}{}
		}
	}}
	var hearing sync.Mutex
	l.wire, err = s.Dial(func(message string) {
		<-dialled
		hearing.Lock()
		defer hearing.Unlock()
		l.hear(message)
	}, func(why error) {
		l.why = errors.Join(errLost, why)
		close(l.lost)
	})
	if close(dialled); err != nil {
		return err
	}
	defer l.wire.Close()

	starting, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	hello, err := l.request(starting, Request{Method: mcp.MethodInitialize, Params: Object{
		"protocolVersion": mcp.LATEST_LEGACY_PROTOCOL_VERSION,
		"capabilities":    Object{},
		"clientInfo":      Object{"name": "drawbridge", "version": version.Version},
	}})
	if err == nil {
		err = l.wire.Send(starting, encode(Object{"method": "notifications/initialized"}))
	}
	for err == nil {
		if err = s.relist(ctx, l, hello.Get("capabilities")); err != nil {
			break
		}
		s.Notified(mcp.MethodNotificationToolsListChanged)
		settle()
		select {
		case <-stale:
			time.Sleep(20 * time.Millisecond) // changes come in bursts
		case <-l.lost:
			return l.why
		case <-ctx.Done():
			return errors.New("it was stopped")
		}
	}
	if errors.Is(err, errLost) {
		select {
		case <-l.lost:
			return l.why
		case <-time.After(time.Second):
		}
	}
	return err
}

func (s *Server) relist(ctx context.Context, l *link, capabilities gjson.Result) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	listing := Listing{Capabilities: capabilities}
	if capabilities.Get("tools").Exists() {
		if listing.Tools, listing.Meta, err = list(ctx, l, mcp.MethodToolsList, "tools", s.ListMeta); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listing, s.problem = listing, nil; s.current == nil {
		s.current = l
		close(s.up)
	}
	return nil
}

func list(
	ctx context.Context,
	l *link,
	method mcp.MCPMethod,
	key string,
	meta Object,
) (all []gjson.Result, resultMeta gjson.Result, err error) {
	params := Object{}
	for range mostPages {
		page, err := l.request(ctx, Request{Method: method, Params: params, Meta: maps.Clone(meta)})
		if all = append(all, page.Get(key).Array()...); err != nil || page.Get("nextCursor").Str == "" {
			return all, page.Get("_meta"), err
		}
		params = Object{"cursor": page.Get("nextCursor").Str}
	}
	return nil, resultMeta, fmt.Errorf("its list of %s has over %d pages", key, mostPages)
}

// Settled is closed once the first start has succeeded or failed.
func (s *Server) Settled() <-chan struct{} { return s.settled }

// Listing stays while the server is down, and the error says why it is.
func (s *Server) Listing() (Listing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listing, s.problem
}

func (s *Server) await(ctx context.Context) (*link, error) {
	s.mu.Lock()
	if s.current != nil && s.current.isLost() { // Keep has yet to notice.
		s.current, s.up = nil, make(chan struct{})
	}
	l, up := s.current, s.up
	s.mu.Unlock()
	if l != nil {
		return l, nil
	}
	select {
	case <-up:
		return s.await(ctx)
	case <-ctx.Done():
	case <-time.After(restartPatience):
	}
	_, problem := s.Listing()
	return nil, fmt.Errorf(
		"%s is not running, so the call was not made; it is being started again.\n%v",
		s.Name,
		problem,
	) //nolint:errorlint // it may be nil by now
}

// Request returns the result of a request that is no tool call. It is never sent twice.
func (s *Server) Request(ctx context.Context, r Request) (gjson.Result, error) {
	l, err := s.await(ctx)
	if err != nil {
		return gjson.Result{}, err
	}
	return s.request(ctx, l, r)
}

// request explains the loss of the server to the caller.
func (s *Server) request(ctx context.Context, l *link, r Request) (gjson.Result, error) {
	result, err := l.request(ctx, r)
	if errors.Is(err, errLost) {
		s.mu.Lock()
		if s.lastCalled == l {
			s.lastCalled = nil
		}
		s.mu.Unlock()
		err = fmt.Errorf(
			"%s ended during the call, which was not made again; it is being restarted. Check what the call did before you repeat it",
			s.Name,
		)
	}
	return result, err
}

// List gives every page of a list.
func (s *Server) List(ctx context.Context, method mcp.MCPMethod, key string) ([]gjson.Result, error) {
	l, err := s.await(ctx)
	if err != nil {
		return nil, err
	}
	all, _, err := list(ctx, l, method, key, nil)
	return all, err
}

// Close ends it for good.
func (s *Server) Close() {
	s.stop()
	<-s.ended
}
