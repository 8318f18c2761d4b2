// Package guard decides which apps and pages a model may use, and masks what is shown of them.
//
// Start at Guard, which judges addresses and pages for one Target. MaskRecord, MaskText and MaskError prepare what
// comes from an app or a page for a reply.
package guard

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var (
	claudeName = lazy.Regexp(`(?i)^(?:@ant(?:hropic-ai)?/.*|claude(?:[ _-]?(?:desktop|code|nest|3p))?)$`)
	claudePath = lazy.Regexp(
		`(?i)[/\\](?:claude\.app|anthropicclaude|windowsapps[/\\]claude_[^/\\]*|claude-desktop|@anthropic-ai)` +
			`(?:[/\\]|$)`,
	)
	claudeHost = lazy.Regexp(`(?i)(?:^|\.)(?:claude\.ai|claude\.com|claudeusercontent\.com|claudemcpcontent\.com)\.?$`)
	// The address of a page of our own holds its token until the page has loaded.
	signInToken = lazy.Regexp(`^[A-Z2-7]{26}$`)
)

// The refusals of whole apps and pages.
var (
	ErrClaudeApp = policy.Refuse(
		"that is one of Claude's own apps, in which a model could answer the person's approval prompts",
	)
	ErrOwnPage    = policy.Refuse("it is a page of Drawbridge's own, where a model could answer for the person")
	errClaudePage = policy.Refuse("it is a page of Claude's, where a model could answer the person's approval prompts")
	errScheme     = policy.Refuse("only http and https pages, and files in the allowed folders, can be opened or read")
)

// IsClaudeApp reports whether an app's name, or the path of one of its files, shows it to be one of Claude's own.
func IsClaudeApp(name string, paths ...string) bool {
	return claudeName().MatchString(name) || slices.ContainsFunc(paths, claudePath().MatchString)
}

// IsRefusal reports whether an error is a refusal by the policy or a guard, as opposed to a failure.
func IsRefusal(err error) bool {
	_, isRefusal := errors.AsType[*policy.Refusal](err)
	return isRefusal
}

// RefuseWindow returns the refusal of a window for a reason, or nil if the reason is nil.
func RefuseWindow(id int, reason error) error {
	if reason == nil {
		return nil
	}
	return policy.Refuse("window %d is off limits: %v", id, reason)
}

// A Guard judges the pages of one app or browser. It is safe for concurrent use once its fields are set.
type Guard struct {
	Policy *policy.Policy
	Target Target
	// AppPath is the folder of an app's own files, which its windows may show even outside the allowed folders.
	AppPath string
}

// CheckOpen returns a refusal if no window may be taken to an address.
func (g *Guard) CheckOpen(address string) error {
	u, err := url.Parse(address)
	if err != nil { // A browser leaves a bad escape as it is.
		u, err = url.Parse(strings.ReplaceAll(address, "%", "%25"))
	}
	if err != nil {
		return errScheme
	}
	isWeb := (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
	switch {
	case u.Scheme == "file":
		return g.checkFile(*u)
	case !isWeb:
		return errScheme
	case claudeHost().MatchString(u.Hostname()):
		return errClaudePage
	case u.Hostname() == "127.0.0.1" && signInToken().MatchString(u.Fragment):
		return ErrOwnPage
	case g.Target.hasDebuggerOn(u.Port()):
		return policy.Refuse("it is on the debugger's own port, which lists and opens any page")
	}
	return nil
}

// checkFile returns a refusal unless the policy lets a file: address be read.
func (g *Guard) checkFile(u url.URL) error {
	u.RawQuery = ""
	u.ForceQuery = false
	u.Fragment = ""
	if _, err := g.Policy.Resolve(u.String(), policy.Read); err != nil {
		return policy.Refuse("it is a file outside the allowed folders, or a denied one")
	}
	return nil
}

// CheckRead returns a refusal if a window at an address may not be read. It allows what CheckOpen does, and in an app
// also the app's own files and schemes.
func (g *Guard) CheckRead(address string) error {
	refusal := g.CheckOpen(address)
	if refusal == nil || g.Target.IsBrowser() {
		return refusal
	}
	u, err := url.Parse(address)
	if err != nil {
		return refusal
	}
	isChromiumScheme := slices.Contains([]string{"view-source", "devtools", "chrome", "filesystem"}, u.Scheme)
	isAppScheme := errors.Is(refusal, errScheme) && !isChromiumScheme
	if isAppScheme || g.isAppFile(u) {
		return nil
	}
	return refusal
}

// isAppFile reports whether an address is that of one of the app's own files, and no rule denies that file.
func (g *Guard) isAppFile(u *url.URL) bool {
	if u.Scheme != "file" {
		return false
	}
	bare := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	path, err := policy.FullPath(bare.String())
	if err != nil {
		return false
	}
	path = policy.RealPath(path)
	return policy.Within(policy.RealPath(g.AppPath), path) && g.Policy.IsOutsideButNotDenied(path)
}

// checkShow is like CheckRead, but also allows the browser's error pages, and any scheme for a frame or a script,
// which a page can make itself. isPage is false for those.
func (g *Guard) checkShow(address string, isPage bool) error {
	refusal := g.CheckRead(address)
	allowsAnyScheme := !isPage || strings.HasPrefix(address, "chrome-error:")
	if allowsAnyScheme && errors.Is(refusal, errScheme) {
		return nil
	}
	return refusal
}

// Admits reports whether the events of a page, or of a frame or script in it, may be logged.
func (g *Guard) Admits(address string, isPage bool) bool { return g.checkShow(address, isPage) == nil }

// Drawbridge's own pages are at addresses that start with ownAddress, and have an element that matches ownMark.
const ownAddress, ownMark = "http://127.0.0.1", "#drawbridge-own-page"

// checkFrame returns a refusal if the document in a frame may not be read or used. Besides what CheckRead allows, that
// may be one that the page around it has made, or the browser's error page.
func (g *Guard) checkFrame(address string, isMarked bool) error {
	if isMarked && strings.HasPrefix(address, ownAddress) {
		return ErrOwnPage
	}
	for _, made := range []string{"about:", "data:", "blob:null/", "blob:file:", "chrome-error:"} {
		if strings.HasPrefix(address, made) {
			return nil
		}
	}
	return g.CheckRead(strings.TrimPrefix(address, "blob:"))
}

// PageOptions returns the options for a page that this guard judges.
func (g *Guard) PageOptions(id int, address string, log *tab.Log) tab.Options {
	return tab.Options{ID: id, URL: address, Log: log, Admits: g.Admits, CheckFrame: g.checkFrame, Mark: ownMark}
}

// CheckPage returns a refusal if what a page shows at this moment, with the frames in its process, may not be read.
// While a dialog blocks the page, only its last known address is judged.
func (g *Guard) CheckPage(ctx context.Context, page *tab.Page) error {
	hasMark := sync.OnceValues(func() (bool, error) { return page.Has(ctx, ownMark) })
	if strings.HasPrefix(page.Address(), ownAddress) {
		go hasMark() //nolint:errcheck // This only starts the call early, and its result is taken below.
	}
	frames, err := page.Frames(ctx)
	for i, address := range frames {
		if refusal := g.checkShow(address, i == 0); refusal != nil {
			return RefuseWindow(page.ID, refusal)
		}
	}
	if err == nil && strings.HasPrefix(frames[0], ownAddress) {
		var isOwnPage bool
		isOwnPage, err = hasMark()
		if isOwnPage {
			return RefuseWindow(page.ID, ErrOwnPage)
		}
	}
	if _, isDialog := errors.AsType[*tab.Dialog](err); isDialog {
		return RefuseWindow(page.ID, g.CheckRead(page.Address()))
	}
	return err
}
