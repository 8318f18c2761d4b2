package console

import (
	"context"
	"fmt"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A door brings the latest address to the person's browser. Any program can read a command line, so the browser is
// given a file in the state folder, which no tool can read, and the file leads on to the address.
type door struct {
	Options
	policy *policy.Policy
	file   string

	mu      sync.Mutex
	address string
}

func newDoor(p *policy.Policy, options Options) *door {
	return &door{Options: options, policy: p, file: filepath.Join(p.Home, "console", fmt.Sprint(os.Getpid(), ".html"))}
}

// announce takes a new address. The one before it is spent.
func (d *door) announce(ctx context.Context, address string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.address == "" && d.Section != "" {
		address = strings.Replace(address, "#", "?page="+url.QueryEscape(d.Section)+"#", 1)
	}
	if d.address == "" && d.OpensBrowser {
		go d.open(ctx) //nolint:errcheck // The person is shown the address too.
	}
	d.address = address
	d.close()
	d.Announce(address)
}

// open has the person's browser go to the address.
func (d *door) open(ctx context.Context) error {
	const page = `<!doctype html><meta charset="utf-8"><title>Drawbridge</title>` +
		`<meta http-equiv="refresh" content="0; url=%s"><a href="%[1]s">Open the console</a>`
	d.mu.Lock()
	err := statefile.Replace(d.file, fmt.Appendf(nil, page, html.EscapeString(d.address)))
	d.mu.Unlock()
	if err != nil {
		return err
	}
	return sandbox.OpenLink(ctx, d.policy, fileURL(d.file))
}

// fileURL returns the address of a file for the person's browser, which under WSL runs on Windows.
func fileURL(path string) string {
	link := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(policy.Portable(path), "/")}
	if share, isShared := strings.CutPrefix(link.Path, "//"); isShared {
		link.Host, link.Path, _ = strings.Cut(share, "/")
	}
	return link.String()
}

// close removes the file, if there is one.
func (d *door) close() { _ = os.Remove(d.file) }
