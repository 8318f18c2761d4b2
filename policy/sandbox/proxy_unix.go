//go:build unix

package sandbox

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/duplex"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox/standin"
)

// A proxy is the port to which commands send their connections. It finds out whose each is, and hands it to that
// command's Gate. It serves nobody else. There are three ways to tell:
//
//   - In a network of their own, each command knows the proxy by another address of the loopback.
//   - Where a listener connects for commands, that says which port each connection comes from.
//   - Otherwise the proxy's address has a password, which differs for each command.
type proxy struct {
	listener net.Listener
	port     int
	plan     *plan

	mu sync.Mutex
	// gates are by whatever tells their connections: an address, a port or a password.
	gates map[string]Gate
}

func newProxy(listener net.Listener, p *plan) *proxy {
	address, _ := listener.Addr().(*net.TCPAddr)
	x := &proxy{listener: listener, port: address.Port, plan: p, gates: map[string]Gate{}}
	go serveEach(listener, x.serve)
	return x
}

// serveEach calls serve for each connection, in a goroutine of its own, until the listener is closed.
func serveEach(listener net.Listener, serve func(net.Conn)) {
	for {
		switch conn, err := listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(50 * time.Millisecond) // This process may have run out of descriptors.
		default:
			go serve(conn)
		}
	}
}

// admit returns the proxy's address for the command with a number, and the key under which its Gate is known.
func (x *proxy) admit(job uint64, gate Gate) (address *url.URL, key string) {
	host := "127.0.0.1"
	address = &url.URL{Scheme: "http"}
	switch {
	case x.plan.hasOwnNetwork():
		const usable = 250
		host = fmt.Sprintf(
			"127.%d.%d.%d",
			1+uint32(job)/usable/usable%usable,
			uint32(job)/usable%usable,
			1+uint32(job)%usable,
		)
		key = host
	case !x.plan.ConnectsForCommands:
		key = rand.Text()
		address.User = url.UserPassword("command", key)
	}
	address.Host = net.JoinHostPort(host, strconv.Itoa(x.port))
	if key != "" {
		x.expect(key, gate)
	}
	return address, key
}

// expect says whose connections have a key. A nil Gate ends that.
func (x *proxy) expect(key string, gate Gate) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if gate == nil {
		delete(x.gates, key)
	} else {
		x.gates[key] = gate
	}
}

func (x *proxy) serve(conn net.Conn) {
	var key string
	var start []byte
	switch {
	case x.plan.hasOwnNetwork():
		key, _, _ = net.SplitHostPort(conn.LocalAddr().String())
	case x.plan.ConnectsForCommands:
		key = conn.RemoteAddr().String()
	default:
		key, start = readPassword(conn)
	}
	x.mu.Lock()
	gate := x.gates[key]
	if x.plan.ConnectsForCommands {
		delete(x.gates, key)
	}
	x.mu.Unlock()
	if gate != nil {
		gate.Serve(conn, start)
		return
	}
	_, _ = io.WriteString(
		conn,
		"HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=\"Drawbridge\"\r\n"+
			"Content-Length: 0\r\nConnection: close\r\n\r\n",
	)
	conn.Close()
}

// readPassword reads the head of a request, and returns it with the proxy's password in it, if any.
func readPassword(conn net.Conn) (password string, head []byte) {
	const timeout = time.Minute
	_ = conn.SetReadDeadline(time.Now().Add(timeout))
	head, _ = duplex.Head(conn)
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(head)))
	if err != nil {
		return "", head
	}
	_, encoded, _ := strings.Cut(request.Header.Get("Proxy-Authorization"), " ")
	pair, _ := base64.StdEncoding.DecodeString(encoded)
	_, password, _ = strings.Cut(string(pair), ":")
	return password, head
}

// proxyVariables returns the variables that send programs to the proxy. With the whole network, only git goes there.
func proxyVariables(address *url.URL, p *plan, personsPorts []int, env []string) []string {
	local := strings.Trim(strings.ReplaceAll(fmt.Sprint(personsPorts), " ", ","), "[]")
	if p.Network {
		local = "*"
	}
	variables := append(p.gitVariables(), standin.ProxyVariable+"="+address.String(), standin.LocalVariable+"="+local)
	if p.Network {
		return variables
	}
	for _, name := range []string{
		"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY",
	} {
		variables = append(variables, name+"="+address.String())
	}
	const direct = "localhost,127.0.0.1,::1,0.0.0.0"
	variables = append(variables, "NO_PROXY="+direct, "no_proxy="+direct, "NODE_USE_ENV_PROXY=1")

	// Java reads no such variable.
	options := " -Daether.connector.http.useSystemProperties=true -Djdk.http.auth.tunneling.disabledSchemes="
	for _, scheme := range []string{"http", "https"} {
		options += fmt.Sprintf(
			" -D%[1]s.proxyHost=%s -D%[1]s.proxyPort=%[3]s",
			scheme,
			address.Hostname(),
			address.Port(),
		)
		if password, hasOne := address.User.Password(); hasOne {
			options += fmt.Sprintf(
				" -D%[1]s.proxyUser=%s -D%[1]s.proxyPassword=%[3]s",
				scheme,
				address.User.Username(),
				password,
			)
		}
	}
	for _, name := range javaVariables {
		variables = append(variables, name+"="+strings.TrimSpace(Getenv(env, name)+options))
	}
	return variables
}

// javaVariables have the options of Java's build tools. JAVA_TOOL_OPTIONS makes every Java program print a line.
var javaVariables = []string{"MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS"}

// gitVariables returns the variables that send git to the broker.
func (p *plan) gitVariables() []string {
	variables := []string{"GIT_SSH_COMMAND=" + shellWord(p.Self) + " " + standin.SSHOption, "GIT_SSH_VARIANT=ssh"}
	if p.GitPrograms != "" {
		variables = append(variables, "GIT_EXEC_PATH="+p.GitPrograms)
	}
	return variables
}
