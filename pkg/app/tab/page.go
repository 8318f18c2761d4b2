// Package tab reads and works one Chromium page, and collects what happens in it. Start at Page.
//
// It does not decide what may be looked at; package guard does. Snapshots and actions go through the page script, which
// is fixed and takes only data, so an app that forbids other scripts can still be used. Only Evaluate runs any other.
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

// StepTimeout is how long a page has to answer one call.
const StepTimeout = 10 * time.Second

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
	// ID is the number by which replies name the page's window.
	ID int
	// URL is the page's address at first. Once the page has started, read it with Page.Address.
	URL string
	// Log receives the page's events.
	Log *Log
	// Admits reports whether what happens at an address may be logged. It is asked about the page, and with isPage
	// false about each frame or script that an event came from.
	Admits func(url string, isPage bool) bool
	// CheckFrame returns a refusal if the document in a frame may not be read or used. isMarked says whether the
	// selector Mark matches one of its elements.
	CheckFrame func(url string, isMarked bool) error
	Mark       string
}

// A Page is one tab or window. Its owner passes the events of its session, and of the sessions that are attached
// through that, to HandleEvent. It is safe for concurrent use.
type Page struct {
	Options
	conn        *cdp.Conn
	session     string
	attached    time.Time
	navigations atomic.Int64 // how often the top frame has navigated
	// These make calls to Has, snapshots and actions take turns, each among their own kind.
	querying, reading, acting sync.Mutex

	mu       sync.Mutex
	obstacle error         // an open dialog or the page's end, either of which stops every call
	blocked  chan struct{} // closed while obstacle is set
	frameID  string        // of the top frame
	loading  bool
	remotes  map[string]*remoteFrame // by session
	requests map[string]*request     // those under way, by id
	prompted prompted
	document
}

// A document holds what a page forgets when its top frame navigates.
type document struct {
	rootNode int64             // the protocol's id for the document, or zero if that is not known
	frames   map[string]*frame // those that have the page script, by id
	lines    []Line            // of the last snapshot
	history  []*request        // oldest first
	chooser  *chooser          // the file chooser that waits for files, if any
}

// New returns the page of a session. It makes no call, since the page may be frozen. Call Start once the session's
// events reach HandleEvent.
func New(conn *cdp.Conn, session string, options Options) *Page {
	return &Page{
		Options:  options,
		conn:     conn,
		session:  session,
		attached: time.Now(),
		blocked:  make(chan struct{}),
		remotes:  map[string]*remoteFrame{},
		requests: map[string]*request{},
	}
}

// Start asks the page to send its events. It does not wait for an answer.
func (p *Page) Start() {
	p.Post("Performance.enable", nil)
	p.Post("Inspector.enable", nil)
	// Bridges share an app's debugger, which names the frames that are there only when this is turned on anew.
	p.Post("Target.setAutoAttach", cdp.Params{"autoAttach": false, "waitForDebuggerOnStart": false})
	p.listen(p.session, func() { _, _ = p.Frames(context.Background()) })
}

// listen asks a session for its events, and for a session with each frame in it that is in another process. It calls
// updateAddress before it asks for earlier messages, which are judged by the address.
func (p *Page) listen(session string, updateAddress func()) {
	p.conn.Post(session, "Page.enable", nil)
	p.conn.Post(session, "Network.enable", keptBodies)
	p.conn.Post(session, "Target.setAutoAttach", cdp.Params{
		"autoAttach":             true,
		"flatten":                true,
		"waitForDebuggerOnStart": false,
		"filter":                 []cdp.Params{{"type": "iframe"}},
	})
	go func() {
		updateAddress()
		p.conn.Post(session, "Runtime.enable", nil)
		p.conn.Post(session, "Log.enable", nil)
	}()
}

// Post makes a call and does not wait.
func (p *Page) Post(method string, params any) { p.conn.Post(p.session, method, params) }

// setObstacle records a dialog or the page's end, or with nil that a dialog has closed. The caller holds p.mu.
func (p *Page) setObstacle(obstacle error) {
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
	p.setObstacle(fmt.Errorf("%w: window %d", ErrClosed, p.ID))
}

// Obstacle returns what blocks the page: a *Dialog, an error that wraps ErrClosed, or nil.
func (p *Page) Obstacle() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.obstacle
}

var errNoAnswer = errors.New("the page did not answer in time; it may be frozen, hidden, or paused in a debugger")

// Call makes a call in the page's session, within StepTimeout. It fails as soon as a dialog opens, since the answer
// would come only after that has closed.
func (p *Page) Call(ctx context.Context, method string, params any) (gjson.Result, error) {
	return p.callIn(ctx, p.session, method, params)
}

// callIn is Call for any of the page's sessions.
func (p *Page) callIn(ctx context.Context, session, method string, params any) (gjson.Result, error) {
	results, err := p.callAll(ctx, session, cdp.Command{Method: method, Params: params})
	return results[0], err
}

// callAll is callIn for several calls that need not wait for each other.
func (p *Page) callAll(ctx context.Context, session string, commands ...cdp.Command) ([]gjson.Result, error) {
	p.mu.Lock()
	obstacle, blocked := p.obstacle, p.blocked
	p.mu.Unlock()
	if obstacle != nil {
		return make([]gjson.Result, len(commands)), obstacle
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := time.NewTimer(StepTimeout)
	if commands[0].Method == "Runtime.evaluate" { // Such a call has a timeout of its own.
		limit.Stop()
	}
	go func() {
		select {
		case <-blocked:
			cancel(cmp.Or(p.Obstacle(), errors.New("a dialog came in between; try again")))
		case <-limit.C:
			cancel(errNoAnswer)
		case <-ctx.Done():
		}
	}()
	return p.conn.CallAll(ctx, session, commands...)
}

// Frames returns the address of the page, and then those of the frames in its process.
func (p *Page) Frames(ctx context.Context) ([]string, error) {
	navigations := p.navigations.Load()
	tree, err := p.Call(ctx, "Page.getFrameTree", nil)
	if err != nil {
		return nil, err
	}
	var urls []string
	queue := []gjson.Result{tree.Get("frameTree")}
	for len(queue) > 0 {
		urls = append(urls, queue[0].Get("frame.url").Str)
		queue = append(queue[1:], queue[0].Get("childFrames").Array()...)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if navigations == p.navigations.Load() { // Otherwise an event has brought a newer address.
		p.frameID = tree.Get("frameTree.frame.id").Str
		p.URL = urls[0]
	}
	return urls, nil
}

// Has reports whether an element matches a selector.
func (p *Page) Has(ctx context.Context, selector string) (bool, error) {
	p.querying.Lock() // Getting the document voids the id that an earlier call got.
	defer p.querying.Unlock()
	query := func(root int64) (bool, error) {
		found, err := p.Call(ctx, "DOM.querySelector", cdp.Params{"nodeId": root, "selector": selector})
		return found.Get("nodeId").Int() != 0, err
	}
	p.mu.Lock()
	root := p.rootNode
	p.mu.Unlock()
	if root != 0 {
		if found, err := query(root); !cdp.IsFailure(err) { // It fails if the document has been replaced.
			return found, err
		}
	}
	described, err := p.Call(ctx, "DOM.getDocument", cdp.Params{"depth": 0})
	if err != nil {
		return false, err
	}
	root = described.Get("root.nodeId").Int()
	p.mu.Lock()
	p.rootNode = root
	p.mu.Unlock()
	return query(root)
}

// Address returns the page's last known address.
func (p *Page) Address() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.URL
}
