// Package app attaches to a developer's running Electron app or browser, under the policy and the app's own guards.
//
// Start at Open, whose Service stays attached as the app comes and goes. An app is reached through its socket or its
// debugger, and either way the code of package electron answers there. Package tab works the windows, and package
// guard decides which may be used.
package app

import (
	"context"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	retryInterval = 500 * time.Millisecond
	// attachTimeout is the longest that a frozen app delays the bridge's start.
	attachTimeout = 3 * time.Second
)

// A History is what a bridge remembers across attachments: the events, and which window was last used. It also
// outlasts a change of the policy, which brings a new Service.
type History struct {
	log *tab.Log

	// mu also guards each Service's current attachment.
	mu sync.Mutex
	// chosen is the window that was last used. It stays so after it has closed, so that an action meant for it
	// reaches no other.
	chosen     *window
	lastWindow int // the newest window's id
}

// NewHistory returns a History with no events and no windows.
func NewHistory() *History { return &History{log: &tab.Log{}} }

// A Service does the work of app-bridge's tools. It is safe for concurrent use.
type Service struct {
	*History
	policy *policy.Policy
	// onOracles is called with the app's oracles when it comes, and with none when it goes.
	onOracles func([]Oracle)
	stop      context.CancelFunc
	opened    time.Time

	attaching sync.Mutex // lets one caller attach at a time
	current   *attachment
}

// AttachesToBrowser reports whether the settings name a browser's debugger, and not an app.
func AttachesToBrowser(p *policy.Policy) bool { return guard.TargetOf(p).IsBrowser() }

// HasTarget reports whether the settings name something to attach to, or an app is running.
func HasTarget(p *policy.Policy) bool {
	return guard.TargetOf(p) != guard.Target{} || len(cardsIn(p.Home)) > 0
}

// Open returns a Service that keeps attaching until it is closed, and calls onOracles whenever an app comes or goes.
// It tries once before it returns, so that the first list of tools has the oracles.
func Open(history *History, p *policy.Policy, onOracles func(*Service, []Oracle)) *Service {
	ctx, stop := context.WithCancel(context.Background())
	s := &Service{History: history, policy: p, stop: stop, opened: time.Now()}
	s.onOracles = func(oracles []Oracle) { onOracles(s, oracles) }
	_, _ = s.attached(ctx) // Each call reports its own failure to attach.
	go s.stayAttached(ctx)
	return s
}

// stayAttached attaches whenever there is no attachment, until ctx ends. It waits longer after a refusal.
func (s *Service) stayAttached(ctx context.Context) {
	for ticks := time.Tick(retryInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if _, err := s.attached(ctx); guard.IsRefusal(err) {
				time.Sleep(10 * retryInterval)
			}
		}
	}
}

// Close detaches, and leaves the app as it was.
func (s *Service) Close() {
	s.stop()
	s.mu.Lock()
	a := s.current
	s.mu.Unlock()
	if a != nil {
		a.conn.Close()
	}
}

// live returns the current attachment, or nil if there is none or its connection has ended.
func (s *Service) live() *attachment {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return nil
	}
	select {
	case <-s.current.conn.Closed():
		return nil
	default:
		return s.current
	}
}

// attached returns the live attachment, and attaches first if there is none.
func (s *Service) attached(ctx context.Context) (*attachment, error) {
	if a := s.live(); a != nil {
		return a, nil
	}
	s.attaching.Lock()
	defer s.attaching.Unlock()
	if a := s.live(); a != nil {
		return a, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, attachTimeout, cdp.ErrFrozen)
	defer cancel()
	a, err := s.attach(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.current = a
	s.mu.Unlock()
	s.onOracles(a.oracles)
	go func() {
		a.follow()
		s.attaching.Lock()
		defer s.attaching.Unlock()
		if s.live() == nil {
			s.onOracles(nil)
		}
	}()
	return a, nil
}
