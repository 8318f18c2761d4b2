package visit

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// browsers returns the names and paths under which Chrome, Edge and Chromium are installed.
func browsers() []string {
	all := []string{
		"chromium",
		"chromium-browser",
		"google-chrome",
		"microsoft-edge",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
		"/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
	}
	for _, variable := range []string{"PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"} {
		if folder := os.Getenv(variable); folder != "" {
			all = append(
				all,
				filepath.Join(folder, `Google\Chrome\Application\chrome.exe`),
				filepath.Join(folder, `Microsoft\Edge\Application\msedge.exe`),
			)
		}
	}
	return all
}

// browserFlags returns the flags for a headless browser that keeps its data in the folder profile.
func browserFlags(p *policy.Policy, profile string) []string {
	flags := []string{
		"--headless", "--disable-gpu", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--remote-debugging-port=0", "--user-data-dir=" + profile,
	}
	if !p.Network {
		flags = append(flags, "--no-proxy-server", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
			"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE ::1, EXCLUDE localhost")
	}
	if os.Geteuid() == 0 { // Chromium does not start as root otherwise.
		flags = append(flags, "--no-sandbox")
	}
	return flags
}

// startBrowser starts a headless browser, and returns its debugger's address and a function that ends it. Its profile
// is empty, so a page has none of the person's logins.
func startBrowser(ctx context.Context, p *policy.Policy) (debugger *url.URL, stop func(), err error) {
	program, err := sandbox.FindProgram(p, browsers()...)
	if err != nil {
		return nil, nil, errors.New("no Chrome, Edge or Chromium was found; " +
			"the person can install one, or set DRAWBRIDGE_CDP to the debugging port of one that runs")
	}
	profile, err := os.MkdirTemp("", "drawbridge-browser")
	if err != nil {
		return nil, nil, err
	}
	argv := slices.Concat([]string{program}, browserFlags(p, profile), []string{"about:blank"})
	ctx, cancel := context.WithCancel(ctx)
	var ended <-chan error
	cmd, err := sandbox.OwnCommand(ctx, p, argv)
	if err == nil {
		ended, err = sandbox.Tether(cmd)
	}
	if err != nil {
		cancel()
		return nil, nil, errors.Join(err, os.RemoveAll(profile))
	}
	stop = func() {
		cancel()
		<-ended
		os.RemoveAll(profile)
	}
	for {
		if address := debuggerOf(profile); address != nil {
			return address, stop, nil
		}
		select {
		case err := <-ended:
			stop()
			return nil, nil, errors.Join(errors.New(program+" did not start"), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// debuggerOf returns the debugger's address that a browser has written into its profile, or nil if it has not yet.
func debuggerOf(profile string) *url.URL {
	written, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
	port, _, isWhole := strings.Cut(string(written), "\n")
	if !isWhole {
		return nil
	}
	return &url.URL{Scheme: "http", Host: "127.0.0.1:" + strings.TrimSpace(port)}
}
