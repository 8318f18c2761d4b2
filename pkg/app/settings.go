package app

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// The settings that say what to attach to. At most one may be set.
var (
	appSetting     = policy.Declare("app", policy.ParseText)
	inspectSetting = policy.Declare("inspect", parseLoopback)
	cdpSetting     = policy.Declare("cdp", parseLoopback)
)

// AttachesToBrowser reports whether the settings name a browser's debugger, and not an app.
func AttachesToBrowser(p *policy.Policy) bool { return cdpSetting.In(p.Settings) != nil }

// parseLoopback takes a debugger's URL, a host and port, or a port.
func parseLoopback(value any) (*url.URL, error) {
	typed := policy.Word(value)
	if _, err := strconv.ParseUint(typed, 10, 16); err == nil {
		typed = "127.0.0.1:" + typed
	} else if typed == "" {
		return nil, nil
	}
	if !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	address, err := url.Parse(typed)
	if err != nil || address.Scheme != "http" && address.Scheme != "ws" || !policy.IsLoopback(address.Hostname()) ||
		address.Port() == "" {
		return nil, errors.New("give a loopback address with its port, such as http://127.0.0.1:9222")
	}
	return address, nil
}
