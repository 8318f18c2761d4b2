package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A guardedServer is testdata/guarded.cjs.
type guardedServer struct {
	t   *testing.T
	url string
	log *reply.Tail
}

// keepRunning starts a command, which is ended with the test, and returns what it prints.
func keepRunning(t *testing.T, cmd *exec.Cmd) *reply.Tail {
	t.Helper()
	printed := new(reply.Tail)
	cmd.Stdout, cmd.Stderr = printed, printed
	testkit.Check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return printed
}

func (p patient) startGuarded(t *testing.T) guardedServer {
	t.Helper()
	log := keepRunning(t, p.command(p.node, "guarded.cjs"))
	address := regexp.MustCompile(`listening at (\S+)\n`)
	testkit.Eventually(t, "the guarded server", func() bool { return address.MatchString(log.String()) })
	return guardedServer{t: t, url: address.FindStringSubmatch(log.String())[1], log: log}
}

func (s guardedServer) tell(action string) {
	response, err := http.Get(strings.TrimSuffix(s.url, "mcp") + action)
	testkit.Check(s.t, err)
	response.Body.Close()
}

// login runs `drawbridge login`, and takes a browser's part: it gives a name, and consents.
func (p *person) login(server, name string) string {
	p.T.Helper()
	cmd := p.command(filepath.Join(built, "drawbridge"), "login", server)
	stdout, err := cmd.StdoutPipe()
	testkit.Check(p.T, err)
	cmd.Stderr = cmd.Stdout
	testkit.Check(p.T, cmd.Start())
	said := bufio.NewReader(stdout)
	heading, _ := said.ReadString('\n')
	testkit.Contains(p.T, heading, "Sign in at")
	link, _ := said.ReadString('\n')

	cookies, _ := cookiejar.New(nil)
	browser := http.Client{Jar: cookies}
	page, err := browser.Get(strings.TrimSpace(link))
	forms := []url.Values{{"prompt": {"login"}, "login": {name}, "password": {"any"}}, {"prompt": {"consent"}}}
	for _, form := range forms {
		testkit.Check(p.T, err)
		page.Body.Close()
		page, err = browser.PostForm(page.Request.URL.String(), form)
	}
	testkit.Check(p.T, err)
	defer page.Body.Close()
	last, _ := io.ReadAll(page.Body)
	testkit.Contains(p.T, string(last), "You can close this page")
	rest, _ := io.ReadAll(said)
	if err := cmd.Wait(); err != nil {
		p.T.Fatalf("login ended with %v: %s", err, rest)
	}
	return string(rest)
}

func TestASignInIsRefreshedAndARevokedOneIsReported(t *testing.T) {
	p := newPatient(t)
	server := p.startGuarded(t)
	p.plugin("far.yaml", "url: "+server.url)
	testkit.Contains(t, p.fails("plugins", "list"), " login "+server.url)

	testkit.Contains(t, p.login(server.url, "first"), "Signed in", "private file")
	connected := bridgetest.Connect(p.World, p.own(nil, "connect", server.url), "")
	gateway := p.serve("--bridges", "plugins")
	testkit.Equal(t, connected.OK("whoami", object{})+gateway.OK("far_whoami", nil), "firstfirst")

	// A refresh token is good for one use, so the two processes must share the new one.
	for round := 1; round <= 2; round++ {
		server.tell("expire")
		testkit.Equal(t, connected.OK("whoami", object{})+gateway.OK("far_whoami", nil), "firstfirst")
		testkit.Equal(t, strings.Count(server.log.String(), "granted refresh_token"), round)
	}

	server.tell("revoke")
	gateway.Fails("far_whoami", nil, "has ended the login", " login "+server.url)
	p.login(server.url, "second")
	testkit.Equal(t, connected.OK("whoami", object{})+gateway.OK("far_whoami", nil), "secondsecond")

	files, _ := filepath.Glob(filepath.Join(p.State(), "logins", "*.json"))
	info, err := os.Stat(files[0])
	testkit.Check(t, err)
	testkit.Equal(t, info.Mode().Perm(), 0o600)
	token := regexp.MustCompile(`"refresh_token":"([^"]+)`).FindStringSubmatch(p.Read(files[0]))[1]
	testkit.Omits(t, p.chain(), token)
	testkit.Contains(t, p.runs("logout", server.url), "revoked and forgotten")
	testkit.Contains(t, server.log.String(), "revoked")
	gateway.Fails("far_whoami", nil, " login "+server.url)
	testkit.Contains(t, p.fails("logout", server.url), "no login")
}

func TestARealKeyringGuardsTheTokens(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	bus, keyring := testkit.HeavyProgram(
		t,
		"dbus-daemon",
		"dbus",
	), testkit.HeavyProgram(
		t,
		"gnome-keyring-daemon",
		"gnome-keyring",
	)
	p := newPatient(t)
	server, address := p.startGuarded(t), "unix:path="+p.Outside+"/bus"
	listening := keepRunning(t, p.command(bus, "--session", "--nofork", "--print-address", "--address="+address))
	testkit.Eventually(t, "the bus", func() bool { return strings.Contains(listening.String(), address) })
	withoutKeyring := &person{p.World, p.env}
	p.env = append(p.Env(), "DBUS_SESSION_BUS_ADDRESS="+address, "XDG_RUNTIME_DIR="+p.Outside)
	unlock := p.command(keyring, "--foreground", "--unlock", "--components=secrets")
	unlock.Stdin = strings.NewReader("password")
	keepRunning(t, unlock)
	testkit.Eventually(t, "the keyring", func() bool {
		names, _ := p.command(
			"dbus-send",
			"--print-reply",
			"--dest=org.freedesktop.DBus",
			"/",
			"org.freedesktop.DBus.ListNames",
		).Output()
		return strings.Contains(string(names), "org.freedesktop.secrets")
	})

	testkit.Contains(t, p.login(server.url, "first"), "keyring guards the tokens")
	testkit.Omits(t, fmt.Sprint(p.Snapshot(p.State()+"/logins")), "refresh_token")
	server.tell("expire")
	connected := bridgetest.Connect(p.World, p.command(filepath.Join(built, "drawbridge"), "connect", server.url), "")
	testkit.Equal(t, connected.OK("whoami", object{}), "first")
	p.plugin("far.yaml", "url: "+server.url)
	testkit.Contains(t, withoutKeyring.fails("plugins", "list"), "its key is in the system's keyring")
	p.runs("logout", server.url)
}
