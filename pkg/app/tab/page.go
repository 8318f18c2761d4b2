// Package tab reads and works one Chromium page, and collects what happens in it.
//
// It knows nothing of what may be looked at. Only Evaluate runs a script, so an app that forbids scripts can still be used.
package tab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// Patience is how long a page has for one step.
const Patience = 10 * time.Second

// ErrClosed is wrapped by the error for a page that has gone.
var ErrClosed = errors.New("the window has closed")

// A Dialog blocks its page until it is answered.
type Dialog struct{ Kind, Message string }

func (d *Dialog) Error() string {
	return fmt.Sprintf(
		"a %s dialog is open, and says %q; app_interact with action \"dialog\" answers it",
		d.Kind,
		reply.Clip(d.Message, 500),
	)
}

// Options tie a page to its owner.
type Options struct {
	ID  int
	URL string
	Log *Log
	// Admits says whether what happens at an address may be logged. It is asked of the page, and of the frame or script within it.
	Admits func(url string, isPage bool) bool
}

// A Page is safe for concurrent use. Its owner passes it the events of its session.
type Page struct {
	Options
	conn        *cdp.Conn
	session     string
	attached    time.Time
	querying    sync.Mutex
	navigations atomic.Int64

	mu sync.Mutex
	// blocked is closed when obstacle, a dialog or the page's end, is set.
	obstacle error
	blocked  chan struct{}
	frame    string
	loading  bool
	requests map[string]*request
	refs     refs
}

// New does not wait for the page, which may be frozen. Call Start once its events reach Hear.
func New(conn *cdp.Conn, session string, options Options) *Page {
	return &Page{
		Options:  options,
		conn:     conn,
		session:  session,
		attached: time.Now(),
		blocked:  make(chan struct{}),
		requests: map[string]*request{},
	}
}

// Start asks for events.
func (p *Page) Start() {
	for _, domain := range []string{"Page", "Performance", "Inspector"} {
		p.Post(domain+".enable", nil)
	}
	p.Post("Network.enable", cdp.Params{"maxTotalBufferSize": 0, "maxPostDataSize": 1}) // no body is wanted
	go func() {
		// These two repeat what was logged before, which is judged by the address. That may have changed since it was listed.
		_, _ = p.Frames(context.Background())
		p.Post("Runtime.enable", nil)
		p.Post("Log.enable", nil)
	}()
}

// Post makes a call and does not wait.
func (p *Page) Post(method string, params any) { p.conn.Post(p.session, method, params) }

// block takes nil for the end of a dialog. The lock is held.
func (p *Page) block(obstacle error) {
	switch {
	case errors.Is(p.obstacle, ErrClosed):
		return
	case obstacle == nil && p.obstacle != nil:
		p.blocked = make(chan struct{})
	case obstacle != nil && p.obstacle == nil:
		close(p.blocked)
	}
	p.obstacle = obstacle
}

// End makes every call fail from now on.
func (p *Page) End() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.block(fmt.Errorf("%w: window %d", ErrClosed, p.ID))
}

// Obstacle gives a *Dialog, or an error that wraps ErrClosed, or nil.
func (p *Page) Obstacle() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.obstacle
}

var errSilent = errors.New("the page did not answer in time; it may be frozen, hidden, or paused in a debugger")

// Call ends as soon as a dialog opens, since the answer would come only after that.
func (p *Page) Call(ctx context.Context, method string, params any) (gjson.Result, error) {
	p.mu.Lock()
	obstacle, blocked := p.obstacle, p.blocked
	p.mu.Unlock()
	if obstacle != nil {
		return gjson.Result{}, obstacle
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := time.NewTimer(Patience)
	if method == "Runtime.evaluate" { // which has its own
		limit.Stop()
	}
	go func() {
		select {
		case <-blocked:
			cancel(cmp.Or(p.Obstacle(), errors.New("a dialog came in between; try again")))
		case <-limit.C:
			cancel(errSilent)
		case <-ctx.Done():
		}
	}()
	return p.conn.Call(ctx, p.session, method, params)
}

// Frames gives the address of the page, and then of each frame in its process.
func (p *Page) Frames(ctx context.Context) (urls []string, err error) {
	navigations := p.navigations.Load()
	tree, err := p.Call(ctx, "Page.getFrameTree", nil)
	for next := []gjson.Result{tree.Get("frameTree")}; len(next) > 0 && err == nil; next = append(next[1:], next[0].Get("childFrames").Array()...) {
		urls = append(urls, next[0].Get("frame.url").Str)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && navigations == p.navigations.Load() { // or an event has told of a newer address
		p.frame, p.URL = tree.Get("frameTree.frame.id").Str, urls[0]
	}
	return urls, err
}

// Has reports whether an element matches a selector.
func (p *Page) Has(ctx context.Context, selector string) (bool, error) {
	p.querying.Lock() // getting the document voids the id that an earlier call got
	defer p.querying.Unlock()
	document, err := p.Call(ctx, "DOM.getDocument", cdp.Params{"depth": 0})
	if err != nil {
		return false, err
	}
	found, err := p.Call(
		ctx,
		"DOM.querySelector",
		cdp.Params{"nodeId": document.Get("root.nodeId").Int(), "selector": selector},
	)
	return found.Get("nodeId").Int() != 0, err
}

// Address gives where the page was last known to be.
func (p *Page) Address() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.URL
}
