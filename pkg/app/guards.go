package app

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var (
	claudeName  = lazy.Regexp(`(?i)^(?:@ant(?:hropic-ai)?/.*|claude(?:[ _-]?(?:desktop|code|nest|3p))?)$`)
	claudePlace = lazy.Regexp(
		`(?i)[/\\](?:claude\.app|anthropicclaude|windowsapps[/\\]claude_[^/\\]*|claude-desktop|@anthropic-ai)(?:[/\\]|$)`,
	)
	claudeHost = lazy.Regexp(`(?i)(?:^|\.)(?:claude\.ai|claude\.com|claudeusercontent\.com|claudemcpcontent\.com)\.?$`)
	// The dashboard's address holds its token until the page has loaded.
	dashboardToken = lazy.Regexp(`^[A-Z2-7]{26}$`)

	errClaudePage = policy.Refuse("it is a page of Claude's, where a model could answer the person's approval prompts")
	errOwnPage    = policy.Refuse("it is a page of Drawbridge's own, where a model could answer for the person")
	errScheme     = policy.Refuse("only http and https pages, and files in the allowed folders, can be opened or read")
)

func isClaude(name string, places ...string) bool {
	return claudeName().MatchString(name) || slices.ContainsFunc(places, claudePlace().MatchString)
}

// mayOpen refuses an address that no window may be taken to.
func (a *attachment) mayOpen(address string) error {
	u, err := url.Parse(address)
	if err != nil { // a browser leaves a bad escape as it is
		u, err = url.Parse(strings.ReplaceAll(address, "%", "%25"))
	}
	switch {
	case err != nil, u.Scheme != "file" && (u.Scheme != "http" && u.Scheme != "https" || u.Host == ""):
		return errScheme
	case u.Scheme == "file":
		u.RawQuery, u.Fragment, u.ForceQuery = "", "", false
		if _, err := a.policy.Resolve(u.String(), policy.Read); err != nil {
			return policy.Refuse("it is a file outside the allowed folders, or a denied one")
		}
	case claudeHost().MatchString(u.Hostname()):
		return errClaudePage
	case u.Hostname() == "127.0.0.1" && dashboardToken().MatchString(u.Fragment):
		return errOwnPage
	case slices.ContainsFunc([]*url.URL{cdpSetting.In(a.policy.Settings), inspectSetting.In(a.policy.Settings)}, func(d *url.URL) bool { return d != nil && d.Port() == u.Port() }):
		return policy.Refuse("it is on the debugger's own port, which lists and opens any page")
	}
	return nil
}

// mayRead refuses a window's address. An app's window may also show the app's own files and schemes.
func (a *attachment) mayRead(address string) error {
	err := a.mayOpen(address)
	if u, bad := url.Parse(address); bad == nil && !a.isBrowser && err != nil {
		path, notFile := policy.FullPath((&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String())
		isOwnFile := u.Scheme == "file" && notFile == nil &&
			policy.Within(policy.RealPath(a.appPath), policy.RealPath(path)) &&
			a.policy.IsMerelyOutside(policy.RealPath(path))
		if isOwnFile ||
			errors.Is(err, errScheme) &&
				!slices.Contains([]string{"view-source", "devtools", "chrome", "filesystem"}, u.Scheme) {
			return nil
		}
	}
	return err
}

// mayShow is mayRead, but for the frames and scripts that a page makes itself, and the browser's error pages.
func (a *attachment) mayShow(address string, isPage bool) error {
	if err := a.mayRead(address); !errors.Is(err, errScheme) || isPage && !strings.HasPrefix(address, "chrome-error:") {
		return err
	}
	return nil
}

func (a *attachment) admits(address string, isPage bool) bool {
	return a.mayShow(address, isPage) == nil
}

// check looks at what a window shows at this moment, frames included. Behind a dialog, only its address can be told.
func (a *attachment) check(ctx context.Context, w *window) error {
	frames, err := w.page.Frames(ctx)
	for i, address := range frames {
		if refusal := a.mayShow(address, i == 0); refusal != nil {
			return w.refusal(refusal)
		}
	}
	if err == nil && strings.HasPrefix(frames[0], "http://127.0.0.1") {
		var isOwn bool
		if isOwn, err = w.page.Has(ctx, "#cn-dashboard"); isOwn {
			return w.refusal(errOwnPage)
		}
	}
	if _, isDialog := errors.AsType[*tab.Dialog](err); isDialog {
		return w.refusal(a.mayRead(w.page.Address()))
	}
	return err
}

// screenFile keeps a local page in a browser from showing any file that the model may not read, as an image or otherwise.
func (a *attachment) screenFile(p *tab.Page, paused gjson.Result) {
	id := paused.Get("requestId").Str
	if paused.Get("resourceType").Str != "Document" && a.mayRead(p.Address()) == nil &&
		a.mayOpen(paused.Get("request.url").Str) != nil {
		p.Post("Fetch.failRequest", cdp.Params{"requestId": id, "errorReason": "AccessDenied"})
	} else {
		p.Post("Fetch.continueRequest", cdp.Params{"requestId": id})
	}
}
