package testkit

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Browser is a headless Chromium of the test's own, which can look up no name.
type Browser struct {
	t testing.TB
	// URL is that of its debugger.
	URL  string
	Stop func()
}

// StartBrowser opens one tab at an address.
func StartBrowser(t testing.TB, address string, flags ...string) *Browser {
	t.Helper()
	program := HeavyProgram(t, "chromium", "Chromium")
	profile, err := os.MkdirTemp("", "profile") //nolint:usetesting // Chromium's helpers still write to it as they end
	Check(t, err)
	cmd := exec.Command(program, "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--remote-debugging-port=0",
		"--user-data-dir="+profile, "--window-size=800,600")
	if os.Geteuid() == 0 { // as which it does not start otherwise
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Args = append(append(cmd.Args, flags...), address)
	Check(t, cmd.Start())
	b := &Browser{t: t, Stop: func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
		os.RemoveAll(profile)
	}}
	t.Cleanup(b.Stop)
	Eventually(t, "the browser's debugger", func() bool {
		written, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		port, _, isWhole := strings.Cut(string(written), "\n")
		b.URL = "http://127.0.0.1:" + port
		return isWhole
	})
	return b
}

// Open adds a tab, as the person would.
func (b *Browser) Open(address string) {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), http.MethodPut,
		b.URL+"/json/new?"+strings.ReplaceAll(address, "#", "%23"), nil)
	Check(b.t, err)
	response, err := http.DefaultClient.Do(request)
	Check(b.t, err)
	Check(b.t, response.Body.Close())
}
