// Package app attaches to a developer's running Electron app or browser, under the policy and the app's own guards.
//
// Open gives a Service that stays attached as the app comes and goes. An app is reached through its socket or its debugger, and
// either way the code in package electron answers there. Windows are worked by package page.
package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	retryEvery = 500 * time.Millisecond
	// A frozen app delays the bridge's start by no more than this.
	attachLimit = 3 * time.Second
)

// A History is what a bridge remembers across attachments. It also outlasts a change of the policy, which brings a new Service.
type History struct {
	log *tab.Log

	// mu also guards each Service's current attachment.
	mu sync.Mutex
	// chosen is the window that was last used. It stays so after it has closed, so that an act meant for it reaches no other.
	chosen     *window
	lastWindow int
}

// NewHistory returns an empty one.
func NewHistory() *History { return &History{log: &tab.Log{}} }

// A Service is safe for concurrent use.
type Service struct {
	*History
	policy *policy.Policy
	// changed is told of the oracles whenever an app comes or goes.
	changed func([]Oracle)
	stop    context.CancelFunc
	opened  time.Time

	attaching sync.Mutex
	current   *attachment
}

// Open tries once to attach before it returns, so that the first list of tools has the oracles.
func Open(history *History, p *policy.Policy, changed func(*Service, []Oracle)) *Service {
	ctx, stop := context.WithCancel(context.Background())
	s := &Service{History: history, policy: p, stop: stop, opened: time.Now()}
	s.changed = func(oracles []Oracle) { changed(s, oracles) }
	_, _ = s.attached(ctx) // each call says what is wrong
	go s.stayAttached(ctx)
	return s
}

func (s *Service) stayAttached(ctx context.Context) {
	for ticks := time.Tick(retryEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if _, err := s.attached(ctx); isRefusal(err) {
				time.Sleep(10 * retryEvery)
			}
		}
	}
}

func isRefusal(err error) bool {
	_, is := errors.AsType[*policy.Refusal](err)
	return is
}

// Close leaves the app as it was.
func (s *Service) Close() {
	s.stop()
	s.mu.Lock()
	a := s.current
	s.mu.Unlock()
	if a != nil {
		a.conn.Close()
	}
}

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

// attached attaches if need be. A call that the app's end cuts short is never made again.
func (s *Service) attached(ctx context.Context) (*attachment, error) {
	if a := s.live(); a != nil {
		return a, nil
	}
	s.attaching.Lock()
	defer s.attaching.Unlock()
	if a := s.live(); a != nil {
		return a, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, attachLimit, errFrozen)
	defer cancel()
	a, err := s.attach(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.current = a
	s.mu.Unlock()
	s.changed(a.oracles)
	go func() {
		a.follow()
		s.attaching.Lock()
		defer s.attaching.Unlock()
		if s.live() == nil {
			s.changed(nil)
		}
	}()
	return a, nil
}
