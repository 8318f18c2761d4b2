package guard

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

// parseLoopback parses a debugger's address on this machine, which is a URL, a host and port, or only a port.
// It returns nil for an empty value.
func parseLoopback(value any) (*url.URL, error) {
	typed := policy.Unquoted(value)
	if typed == "" {
		return nil, nil
	}
	if _, err := strconv.ParseUint(typed, 10, 16); err == nil {
		typed = "127.0.0.1:" + typed
	}
	if !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	address, err := url.Parse(typed)
	isDebugger := err == nil && (address.Scheme == "http" || address.Scheme == "ws") && address.Port() != ""
	if !isDebugger || !policy.IsLoopback(address.Hostname()) {
		return nil, errors.New("give a loopback address with its port, such as http://127.0.0.1:9222")
	}
	return address, nil
}

// A Target is what the settings say to attach to. With no field set, it is the one app that runs.
type Target struct {
	// App is the name of an app that has called setupMcpBridge.
	App string
	// Inspect is the debugger of an app's main process.
	Inspect *url.URL
	// Browser is the debugger of a browser.
	Browser *url.URL
}

// TargetOf returns the target that a policy's settings name.
func TargetOf(p *policy.Policy) Target {
	return Target{
		App:     appSetting.In(p.Settings),
		Inspect: inspectSetting.In(p.Settings),
		Browser: cdpSetting.In(p.Settings),
	}
}

// IsBrowser reports whether the target is a browser, and not an app.
func (t Target) IsBrowser() bool { return t.Browser != nil }

// IsAmbiguous reports whether more than one of the fields is set.
func (t Target) IsAmbiguous() bool {
	if t.App != "" {
		return t.Inspect != nil || t.Browser != nil
	}
	return t.Inspect != nil && t.Browser != nil
}

// hasDebuggerOn reports whether one of the target's debuggers listens on a port.
func (t Target) hasDebuggerOn(port string) bool {
	return t.Browser != nil && t.Browser.Port() == port || t.Inspect != nil && t.Inspect.Port() == port
}
