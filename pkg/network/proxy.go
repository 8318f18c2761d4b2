package network

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/duplex"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox/standin"
)

const (
	// A connection must send the head of its request within this time and size.
	headTimeout = 2 * time.Minute
	maxHeadSize = 1 << 20
)

// Serve answers one connection to the proxy, and closes it. It has one request, or one tunnel. start is what the fence
// has already read from it.
func (g *Gate) Serve(conn net.Conn, start []byte) {
	defer conn.Close()
	defer context.AfterFunc(g.ctx, func() { conn.Close() })()
	_ = conn.SetReadDeadline(time.Now().Add(headTimeout))
	limited := &io.LimitedReader{R: io.MultiReader(bytes.NewReader(start), conn), N: maxHeadSize}
	reader := bufio.NewReader(limited)
	request, err := http.ReadRequest(reader)
	if err != nil {
		refuse(conn, errors.New("this is an HTTP proxy, and that is no request of HTTP/1"))
		return
	}
	limited.N = math.MaxInt64
	_ = conn.SetReadDeadline(time.Time{})
	request = request.WithContext(g.ctx)
	request.Header.Del("Proxy-Authorization")
	request.Header.Del("Proxy-Connection")

	switch {
	case request.URL.Hostname() == standin.GitHost && g.ask != nil:
		g.git().Serve(duplex.Buffered(conn, reader), request)
	case request.Method == http.MethodConnect:
		err = g.serveTunnel(duplex.Buffered(conn, reader), request)
	default:
		err = g.serveRequest(conn, request)
	}
	if err != nil {
		g.note(err)
		refuse(conn, err)
	}
}

// refuse answers with the reason why a request goes nowhere. Programs try again after a 502, and not after a 403.
func refuse(conn net.Conn, err error) {
	status := "502 Bad Gateway"
	if _, isRefused := errors.AsType[*policy.Refusal](err); isRefused {
		status = "403 Forbidden"
	}
	body := "Drawbridge: " + err.Error() + "\n"
	const format = "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s"
	_, _ = fmt.Fprintf(conn, format, status, len(body), body) // The command may have given up.
}

// admitted returns the Endpoint that a request is for, once the command may reach it.
func (g *Gate) admitted(request *http.Request, usualPort int) (policy.Endpoint, error) {
	e, err := policy.ParseEndpoint(request.URL.Host, usualPort)
	if err != nil {
		return e, policy.Refuse("%v", err)
	}
	return e, g.admit(e)
}

// serveTunnel answers a CONNECT. After an error, nothing has been written to the command.
func (g *Gate) serveTunnel(conn net.Conn, request *http.Request) error {
	e, err := g.admitted(request, 443)
	if err != nil {
		return err
	}
	remote, err := g.dialer().tunnel(g.ctx, e, true)
	if err != nil {
		return err
	}
	defer context.AfterFunc(g.ctx, func() { remote.Close() })()
	g.noteReached(e, true)
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // If that fails, so does what follows.
	duplex.Join(conn, remote)
	return nil
}

// serveRequest passes on one plain request. Nothing that follows it on the connection is passed on, since the person's
// own proxy would take that to any host.
func (g *Gate) serveRequest(conn net.Conn, request *http.Request) error {
	if request.URL.Scheme != "http" {
		return policy.Refuse("the proxy takes a whole http:// address, or a CONNECT")
	}
	e, err := g.admitted(request, 80)
	if err != nil {
		return err
	}
	remote, proxy, err := g.dialer().connect(g.ctx, e, false)
	if err != nil {
		return err
	}
	defer remote.Close()
	defer context.AfterFunc(g.ctx, func() { remote.Close() })()
	g.noteReached(e, true)
	request.Close = true
	request.Header.Del("Connection")
	if _, hasAgent := request.Header["User-Agent"]; !hasAgent {
		request.Header.Set("User-Agent", "") // Otherwise Go adds its own.
	}
	write := request.Write
	if proxy != nil {
		authorize(request, proxy)
		write = request.WriteProxy
	}
	if request.ContentLength == 0 {
		_ = write(remote) // If that fails, the command gets no answer.
	} else {
		go write(remote) //nolint:errcheck // A server may answer before it has read all.
	}
	_, _ = io.Copy(conn, remote)
	return nil
}
