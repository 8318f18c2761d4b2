package tab

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

// A frame is one document of a page, with the page script in it. Only refs changes once it is in use.
type frame struct {
	id, session string
	// owner is the <iframe> that holds it. It is nil for the top frame.
	owner  *element
	world  int64  // the page script's execution context
	script object // the page script's operations
	// refs has the reference for each of the page script's numbers, in rising order. Page.mu guards it.
	refs []int64
}

// A remoteFrame is a frame in another process than its parent, as one from another site is. It has its own session.
type remoteFrame struct{ id, url string }

// addRemote starts to follow a frame that the browser has attached a session to. The caller holds p.mu.
func (p *Page) addRemote(attached gjson.Result) {
	target := attached.Get("targetInfo")
	if target.Get("type").Str != "iframe" {
		return
	}
	session := attached.Get("sessionId").Str
	remote := &remoteFrame{id: target.Get("targetId").Str, url: target.Get("url").Str}
	p.remotes[session] = remote
	p.listen(session, func() {
		tree, err := p.callIn(context.Background(), session, "Page.getFrameTree", nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		if err == nil && remote.url == "" {
			remote.url = addressOf(tree.Get("frameTree.frame"))
		}
	})
}

// addressOf returns the whole address of the protocol's Frame.
func addressOf(frame gjson.Result) string { return frame.Get("url").Str + frame.Get("urlFragment").Str }

// admitsRemote reports whether what happens in a remote frame may be logged. The caller holds p.mu.
func (p *Page) admitsRemote(remote *remoteFrame) bool {
	return remote.url != "" && p.CheckFrame(remote.url, false) == nil
}

// checkRemoteFrames returns an error if a frame in another process is at an address that is off limits.
func (p *Page) checkRemoteFrames() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, remote := range p.remotes {
		if refusal := p.CheckFrame(cmp.Or(remote.url, "about:blank"), false); refusal != nil {
			return fmt.Errorf("the page has a frame that is off limits: %w", refusal)
		}
	}
	return nil
}

// forgetFrame drops a frame that has left a session. The caller holds p.mu.
func (p *Page) forgetFrame(session, id string) {
	if f := p.frames[id]; f != nil && f.session == session {
		delete(p.frames, id)
	}
}

// frameIn returns the frame in an <iframe>, or with nil the top frame. It installs the page script if it must.
func (p *Page) frameIn(ctx context.Context, owner *element) (*frame, error) {
	f := &frame{session: p.session, owner: owner}
	var err error
	if owner == nil {
		f.id, err = p.topFrameID(ctx)
	} else {
		f.id, err = p.contentFrameID(ctx, *owner)
		f.session = owner.frame.session
	}
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	for session, remote := range p.remotes {
		if remote.id == f.id {
			f.session = session
		}
	}
	known := p.frames[f.id]
	p.mu.Unlock()
	if known != nil && known.session == f.session {
		return known, nil
	}
	if err := p.install(ctx, f); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if newer := p.frames[f.id]; newer != nil && newer != known { // Another call was quicker, and has given references.
		return newer, nil
	}
	if p.frames == nil {
		p.frames = map[string]*frame{}
	}
	p.frames[f.id] = f
	return f, nil
}

// topFrameID returns the id of the top frame, and asks for it if the page has only just been attached to.
func (p *Page) topFrameID(ctx context.Context) (string, error) {
	known := func() string {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.frameID
	}
	if id := known(); id != "" {
		return id, nil
	}
	_, err := p.Frames(ctx)
	return known(), err
}

// contentFrameID returns the id of the frame in an <iframe>.
func (p *Page) contentFrameID(ctx context.Context, owner element) (string, error) {
	described, err := p.describeResult(ctx, owner.frame, "nodeOf", owner.number)
	id := described.Get("frameId").Str
	if err == nil && id == "" {
		err = errors.New("the frame has no document")
	}
	return id, err
}

// readFrame runs an operation that reads the frame in an <iframe>, or with nil the top frame. If the document has just
// been replaced, it reads the new one.
func (p *Page) readFrame(ctx context.Context, owner *element, name string, args ...any) (*frame, gjson.Result, error) {
	for isRetry := false; ; isRetry = true {
		var value gjson.Result
		f, err := p.frameIn(ctx, owner)
		if err == nil {
			value, err = p.run(ctx, f, toRead, name, args...)
		}
		if isRetry || !cdp.IsFailure(err) {
			return f, value, err
		}
		if f != nil {
			p.mu.Lock()
			p.forgetFrame(f.session, f.id)
			p.mu.Unlock()
		}
	}
}

// checkDocument returns a refusal unless a document, as the page script describes it, may be read and used.
func (p *Page) checkDocument(described gjson.Result) error {
	return p.CheckFrame(described.Get("url").Str, described.Get("isMarked").Bool())
}

// checkFocusedFrames returns an error if a key would go to a frame that is off limits.
func (p *Page) checkFocusedFrames(ctx context.Context) error {
	for owner := (*element)(nil); ; {
		f, described, err := p.readFrame(ctx, owner, "describeDocument", p.Mark)
		if err != nil {
			return err
		}
		if refusal := p.checkDocument(described); refusal != nil {
			return fmt.Errorf("the focus is in a frame that is off limits: %w", refusal)
		}
		focused := described.Get("focusedFrame")
		if focused.Type != gjson.Number {
			return nil
		}
		owner = &element{frame: f, number: int(focused.Int())}
	}
}
