package tab

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

// A File is what a page gets in an upload. It has the content and no path, since a browser opens a path only later,
// when a link may lead it elsewhere.
type File struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Modified int64  `json:"modified"` // in milliseconds since 1970
	Content  []byte `json:"base64"`
}

// A chooser is a file chooser that a page has opened, and that the browser has not shown.
type chooser struct {
	frameID string
	input   int64 // the backend id of its file input, or zero if it has none
}

// catchChoosers has the file choosers that the action opens come as events.
func (a *Action) catchChoosers() {
	a.catchesChoosers = true
	a.page.interceptChoosers(true)
}

// releaseChoosers undoes catchChoosers, since the person uses the page too.
func (a *Action) releaseChoosers() {
	if a.catchesChoosers {
		a.page.interceptChoosers(false)
	}
}

// interceptChoosers turns on or off that the page's file choosers come as events, and are not shown.
func (p *Page) interceptChoosers(enabled bool) {
	const method = "Page.setInterceptFileChooserDialog"
	p.Post(method, cdp.Params{"enabled": enabled})
	p.mu.Lock()
	defer p.mu.Unlock()
	for session := range p.remotes {
		p.conn.Post(session, method, cdp.Params{"enabled": enabled})
	}
}

// Upload gives files to a file input, or to the chooser that a click on an element opens. If ref is empty, they go to
// the chooser that an earlier action has opened.
func (a *Action) Upload(ctx context.Context, ref string, files []File) error {
	if ref == "" {
		return a.page.answerChooser(ctx, files)
	}
	e, err := a.page.resolve(ref)
	if err != nil {
		return err
	}
	input, err := a.page.run(ctx, e.frame, toRead, "fileInputOf", e.number)
	if err == nil && input.Type == gjson.Number {
		_, err = a.page.run(ctx, e.frame, toAct, "setFiles", input.Int(), files)
		return blame(ref, err)
	}
	if err := a.Click(ctx, ref, 1, ""); err != nil {
		return err
	}
	isOpen := poll(ctx, 2*time.Second, func() bool {
		a.page.mu.Lock()
		defer a.page.mu.Unlock()
		return a.page.prompted.chooser
	})
	if !isOpen {
		return fmt.Errorf("%s is no file input, and a click on it has opened no file chooser", ref)
	}
	return a.page.answerChooser(ctx, files)
}

// answerChooser gives files to the chooser that waits for them.
func (p *Page) answerChooser(ctx context.Context, files []File) error {
	p.mu.Lock()
	waiting := p.chooser
	var f *frame
	if waiting != nil {
		f = p.frames[waiting.frameID]
	}
	p.mu.Unlock()
	switch {
	case f == nil:
		return errors.New("no file chooser is open; give the ref of a file input, or of what opens a chooser")
	case waiting.input == 0:
		return errors.New("the file chooser belongs to no file input, and only the person can answer such a one")
	}
	input, err := p.objectFor(ctx, f, waiting.input)
	if err == nil {
		defer p.release(f, input)
		_, err = p.run(ctx, f, toAct, "setFiles", input, files)
	}
	if err == nil || isObstacle(err) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.chooser = nil
	}
	return blame("the file chooser", err)
}
