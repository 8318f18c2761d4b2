// Package console is the person's page: what was done, what waits for them, what is allowed, and what is stored.
//
// Start with Serve. Each section of the page has a file here that answers its requests, by calling what the command
// line calls, and a script of the same name in page/.
package console

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/client"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/dashboard"
	"github.com/drawbridge-mcp/drawbridge/pkg/console/timeline"
	"github.com/drawbridge-mcp/drawbridge/pkg/web"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

//go:embed page/*.html page/*.css page/*.js
var files embed.FS

// Options say how the console is served.
type Options struct {
	// Port is zero for a free one.
	Port uint16
	// Section is the one that is shown first, or "".
	Section string
	// OpensBrowser has the first address opened.
	OpensBrowser bool
	// MaxIdle, if set, ends the console when no page of it has been open for this long.
	MaxIdle time.Duration
	// Announce is called with each address, which works once.
	Announce func(address string)
	// GatewayArgs is as in install.Change.
	GatewayArgs func([]string) []string
}

// A console answers one site's requests.
type console struct {
	Options
	timeline  *timeline.Timeline
	approvals *approval.Store
	stores    *stores
}

// Serve serves the console until ctx ends.
func Serve(ctx context.Context, options Options) error {
	if sandbox.InCommand() {
		return sandbox.ErrOnlyForThePerson
	}
	home, err := policy.Home()
	if err != nil {
		return err
	}
	// A wrong config file must not keep the person from the page that says what is wrong with it.
	settings, err := policy.Load("", nil)
	if err != nil {
		settings = policy.Settings{Home: home}
	}
	p, log := policy.New(settings), audit.Open(home)
	defer log.Sync() //nolint:errcheck // The entries are written; this only hurries them to the disk.
	ctx, stop := context.WithCancel(client.WithName(ctx, timeline.Console))
	defer stop()

	c := &console{Options: options, timeline: timeline.New(home), approvals: approval.Open(p, log), stores: &stores{}}
	defer c.stores.close()
	door := newDoor(p, options)
	defer door.close()
	site := &web.Site{
		Announce: func(address string) { door.announce(ctx, address) },
		Reopen:   func() error { return door.open(ctx) },
	}
	scans := newDashboards(ctx)
	defer scans.close()
	c.addTo(site)
	site.Show("/compliance", dashboard.Page)
	site.Handle(dashboard.Prefix, scans)

	go c.timeline.Prepare(ctx)
	if options.MaxIdle > 0 {
		go stopWhenIdle(ctx, site, options.MaxIdle, stop)
	}
	return site.Serve(ctx, options.Port)
}

// addTo has a site show the page and answer its requests.
func (c *console) addTo(site *web.Site) {
	folder, _ := fs.Sub(files, "page")
	site.Show("/{$}", web.Page{Title: "Drawbridge", Files: folder, Scripts: []string{
		"common.js", "activity.js", "changes.js", "requests.js", "access.js", "tasks.js", "memory.js", "main.js",
	}})
	for path, handler := range map[string]http.Handler{
		"/pulse":           web.JSON(c.pulse),
		"/activity":        web.JSON(c.activity),
		"/changes/diff":    web.JSON(showChange),
		"/changes/since":   web.JSON(changesSince),
		"/changes/undo":    web.JSON(undoChanges),
		"/requests":        web.JSON(c.requests),
		"/requests/answer": web.JSON(c.answer),
		"/access":          web.JSON(showAccess),
		"/access/change":   web.JSON(c.changeAccess),
		"/access/folders":  web.JSON(suggestFolders),
		"/access/bridge":   web.JSON(changeBridge),
		"/access/check":    web.JSON(check),
		"/stores/call":     web.JSON(c.stores.call),
		"/stores/forget":   web.JSON(forget),
	} {
		site.Handle(path, handler)
	}
}

func stopWhenIdle(ctx context.Context, site *web.Site, maxIdle time.Duration, stop func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(maxIdle / 10):
			if site.Idle() > maxIdle {
				stop()
			}
		}
	}
}

// nothing is the body of a request that has no arguments.
type nothing struct{}

// A pulse tells an open page whether there is anything new.
type pulse struct {
	// Mark changes with each entry on the chain.
	Mark string `json:"mark"`
	// Waiting has the ids of the requests that wait for the person.
	Waiting []string `json:"waiting"`
	// Home is the person's home folder, which the page shows as ~.
	Home string `json:"home"`
}

// A pageState is what an open page says of itself.
type pageState struct {
	IsInView bool `json:"isInView"`
}

func (c *console) pulse(_ context.Context, page pageState) (pulse, error) {
	if page.IsInView {
		_ = c.approvals.MarkWatched() // Without that, a request is still listed.
	}
	home, _ := os.UserHomeDir() // Paths are then shown whole.
	p := pulse{Mark: c.timeline.Mark(), Home: home}
	records, err := c.approvals.List()
	for _, record := range records {
		if record.Answer == approval.Waiting {
			p.Waiting = append(p.Waiting, record.ID)
		}
	}
	return p, err
}

// activity answers quickly, so that typing never waits. The page asks again if the search was cut short.
func (c *console) activity(_ context.Context, q timeline.Query) (timeline.Page, error) {
	return c.timeline.Find(q, 120*time.Millisecond)
}
