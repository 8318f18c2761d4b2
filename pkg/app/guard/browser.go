package guard

import (
	"context"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
)

// CheckBrowser returns an error unless a connection leads to a browser that is not one of Claude's own apps.
func CheckBrowser(ctx context.Context, conn *cdp.Conn) error {
	version, err := conn.Call(ctx, "", "Browser.getVersion", nil)
	if _, isAnswer := errors.AsType[*cdp.Error](err); isAnswer {
		return errors.New("that is not a browser's debugger; for a main process, use --inspect")
	}
	if strings.Contains(strings.ToLower(version.Get("userAgent").Str), " claude") {
		return ErrClaudeApp
	}
	return err
}

// Start asks a page for its events, which its owner must pass to Deliver. In a browser it also has every request for
// a local file paused, so that Deliver can judge it.
func (g *Guard) Start(page *tab.Page) {
	page.Start()
	if g.Target.IsBrowser() {
		page.Post("Fetch.enable", cdp.Params{"patterns": []cdp.Params{{"urlPattern": "file:*"}}})
	}
}

// Deliver gives a page an event of its session, unless that is a paused request, which it answers itself.
func (g *Guard) Deliver(page *tab.Page, event cdp.Event) {
	if event.Method == "Fetch.requestPaused" {
		g.answerFileRequest(page, event.Params)
		return
	}
	page.HandleEvent(event)
}

// answerFileRequest keeps a page that the model may read from loading, as an image or otherwise, a file that it may
// not. A whole document may load, since CheckPage then refuses its window.
func (g *Guard) answerFileRequest(page *tab.Page, paused gjson.Result) {
	id := paused.Get("requestId").Str
	isDocument := paused.Get("resourceType").Str == "Document"
	if !isDocument && g.CheckRead(page.Address()) == nil && g.CheckOpen(paused.Get("request.url").Str) != nil {
		page.Post("Fetch.failRequest", cdp.Params{"requestId": id, "errorReason": "AccessDenied"})
		return
	}
	page.Post("Fetch.continueRequest", cdp.Params{"requestId": id})
}
