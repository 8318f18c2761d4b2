package app

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// Visit loads a page in a tab of its own, and gives a record of what happened there. Without DRAWBRIDGE_CDP it starts a headless browser.
func Visit(ctx context.Context, p *policy.Policy, address string) (any, error) {
	var record struct {
		URL        string      `json:"url"`
		Note       string      `json:"note,omitempty"`
		Unfinished []string    `json:"unfinished,omitempty"`
		Timings    tab.Figures `json:"timings"`
		Events     []string    `json:"errorsFirstThenLogs"`
	}
	settings := p.Settings
	appSetting.Set(&settings, "")
	inspectSetting.Set(&settings, nil)
	if err := (&attachment{Service: &Service{policy: p}}).mayOpen(address); err != nil {
		return nil, policy.Refuse("that page is off limits: %v", err)
	} else if u, err := url.Parse(address); !p.Network && (err != nil || u.Scheme != "file" && !policy.IsLoopback(u.Hostname())) {
		return nil, policy.Refuse(
			"only a page on this machine can be loaded, since NETWORK is off; the person can turn it on with `drawbridge install --network`",
		)
	}
	if !AttachesToBrowser(p) {
		debugger, stop, err := startBrowser(ctx, p)
		if err != nil {
			return nil, err
		}
		defer stop()
		cdpSetting.Set(&settings, debugger)
		if !p.Network {
			record.Note = "NETWORK is off, so requests to other machines fail with ERR_NAME_NOT_RESOLVED."
		}
	}

	s := &Service{policy: policy.New(settings), History: NewHistory()}
	a, err := s.attach(ctx)
	if err != nil {
		return nil, cleanError(err)
	}
	defer a.conn.Close()
	w, err := a.newTab(ctx)
	if err != nil {
		return nil, cleanError(err)
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_, _ = a.conn.Call(
			closing,
			"",
			"Target.closeTarget",
			cdp.Params{"targetId": w.key},
		) // the browser may have gone
	}()
	began := time.Now()
	if err := w.page.Navigate(ctx, address); err != nil {
		return nil, cleanError(err)
	}
	w.page.Settle(ctx, began)
	time.Sleep(replayTime) // for what the page does once it has loaded
	record.Unfinished = w.page.Settle(ctx, began)
	if record.Timings, err = w.page.Measure(ctx); err != nil {
		record.Timings.Problem = err.Error()
	}
	if err := a.check(ctx, w); isRefusal(err) {
		return nil, err
	}
	events, _ := s.log.After(0)
	for _, isTrouble := range []bool{true, false} {
		for _, e := range events {
			if e.Window == w.ID && e.IsTrouble() == isTrouble {
				record.Events = append(record.Events, fmt.Sprintf("%s (%s): %s", e.Kind, e.Level, e.Text))
			}
		}
	}
	record.URL = w.page.Address()
	cleaned, err := clean(record, nil)
	return rounded(cleaned), err
}

func (a *attachment) newTab(ctx context.Context) (*window, error) {
	created, err := a.conn.Call(ctx, "", "Target.createTarget", cdp.Params{"url": "about:blank"})
	if err != nil {
		return nil, err
	}
	all, err := a.list(ctx)
	if i := slices.IndexFunc(
		all,
		func(w *window) bool { return w.key == created.Get("targetId").Str && w.page != nil },
	); i >= 0 {
		_, err = all[i].page.Frames(
			ctx,
		) // once it answers, it reports requests; a navigation before that loses the first
		return all[i], err
	}
	return nil, errors.Join(err, errors.New("the browser opened no tab"))
}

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

// startBrowser gives it an empty profile, so a page has none of the person's logins.
func startBrowser(ctx context.Context, p *policy.Policy) (debugger *url.URL, stop func(), err error) {
	program, err := sandbox.FindProgram(p, browsers()...)
	if err != nil {
		return nil, nil, errors.New(
			"no Chrome, Edge or Chromium was found; the person can install one, or set DRAWBRIDGE_CDP to the debugging port of one that runs",
		)
	}
	profile, err := os.MkdirTemp("", "drawbridge-browser")
	if err != nil {
		return nil, nil, err
	}
	argv := []string{
		program,
		"--headless",
		"--disable-gpu",
		"--no-first-run",
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-sync",
		"--remote-debugging-port=0",
		"--user-data-dir=" + profile,
	}
	if !p.Network {
		argv = append(argv, "--no-proxy-server", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
			"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE ::1, EXCLUDE localhost")
	}
	if os.Geteuid() == 0 { // as which it does not start otherwise
		argv = append(argv, "--no-sandbox")
	}
	ctx, cancel := context.WithCancel(ctx)
	var ended <-chan error
	cmd, err := sandbox.OwnCommand(ctx, p, append(argv, "about:blank"))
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
		written, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		if port, _, isWhole := strings.Cut(string(written), "\n"); isWhole {
			return &url.URL{Scheme: "http", Host: "127.0.0.1:" + strings.TrimSpace(port)}, stop, nil
		}
		select {
		case err := <-ended:
			stop()
			return nil, nil, errors.Join(errors.New(program+" did not start"), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
