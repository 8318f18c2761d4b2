package cdp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/remote"
	"github.com/tidwall/gjson"
)

// Dial connects to the debugger of a browser or a Node process. The caller has checked that the address is on this
// machine, and is http or ws.
func Dial(ctx context.Context, address *url.URL) (chromedp.Transport, error) {
	socket, err := findSocket(ctx, address)
	if err != nil {
		return nil, err
	}
	return remote.DialContext(ctx, socket.String())
}

// DialBrowser is Dial with an error that says how to start a browser.
func DialBrowser(ctx context.Context, address *url.URL) (chromedp.Transport, error) {
	transport, err := Dial(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("no browser answers at %s (%w); the person starts one with "+
			"--remote-debugging-port=%s and a --user-data-dir of its own", address.Host, err, address.Port())
	}
	return transport, nil
}

// findSocket asks a debugger for its WebSocket, whose path changes with each start. It takes only the path from the
// answer, never the host. A ws address is used as it is if the debugger names none.
func findSocket(ctx context.Context, address *url.URL) (*url.URL, error) {
	listings := []struct{ path, field string }{
		{path: "/json/version", field: "webSocketDebuggerUrl"}, // a browser's
		{path: "/json/list", field: "0.webSocketDebuggerUrl"},  // Node's
	}
	for _, listing := range listings {
		found, err := getJSON(ctx, "http://"+address.Host+listing.path)
		if err != nil && address.Scheme == "http" {
			return nil, err
		}
		if named, err := url.Parse(found.Get(listing.field).Str); err == nil && named.Path != "" {
			return &url.URL{Scheme: "ws", Host: address.Host, Path: named.Path}, nil
		}
	}
	if address.Scheme != "ws" {
		return nil, fmt.Errorf("what answers at %s is not a debugger", address.Host)
	}
	return address, nil
}

// direct follows no redirect and uses no proxy, which could lead off this machine.
var direct = &http.Transport{DisableKeepAlives: true}

// getJSON returns the JSON document at an address.
func getJSON(ctx context.Context, address string) (gjson.Result, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return gjson.Result{}, err
	}
	response, err := direct.RoundTrip(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	var body strings.Builder
	_, err = io.Copy(&body, io.LimitReader(response.Body, 1<<20))
	return gjson.Parse(body.String()), err
}
