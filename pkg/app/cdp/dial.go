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

// Dial connects to a browser's or a Node process's debugger. The address has passed policy's check, and is http or ws.
func Dial(ctx context.Context, address *url.URL) (chromedp.Transport, error) {
	socket := *address
	// Its path changes with each start, so only the host of an earlier one is of use.
	for _, list := range [][2]string{{"/json/version", "webSocketDebuggerUrl"}, {"/json/list", "0.webSocketDebuggerUrl"}} {
		found, err := get(ctx, "http://"+address.Host+list[0])
		if err != nil && address.Scheme == "http" {
			return nil, err
		} else if named, err := url.Parse(found.Get(list[1]).Str); err == nil && named.Path != "" {
			socket = url.URL{Scheme: "ws", Host: address.Host, Path: named.Path}
			break
		}
	}
	if socket.Scheme != "ws" {
		return nil, fmt.Errorf("what answers at %s is not a debugger", address.Host)
	}
	return remote.DialContext(ctx, socket.String())
}

// direct follows no redirect and uses no proxy, which could lead off this machine.
var direct = &http.Transport{DisableKeepAlives: true}

func get(ctx context.Context, address string) (gjson.Result, error) {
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
