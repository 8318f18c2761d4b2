package network

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/drawbridge-mcp/drawbridge/internal/duplex"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const dialTimeout = 30 * time.Second

// A dialer connects to Endpoints that have been admitted, directly or through the person's own proxy.
type dialer struct {
	policy *policy.Policy
	// variable returns one of the person's environment variables.
	variable func(name string) string
	// resolve returns the addresses of a name.
	resolve func(ctx context.Context, name string) ([]netip.Addr, error)
}

func (g *Gate) dialer() dialer {
	return dialer{policy: g.policy, variable: g.fence.Variable, resolve: resolve}
}

func resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// personsProxy returns the proxy that the person's own programs use for an Endpoint, or nil.
func (d dialer) personsProxy(e policy.Endpoint, isTLS bool) (*url.URL, error) {
	either := func(name string) string { return cmp.Or(d.variable(name), d.variable(strings.ToLower(name))) }
	settings := httpproxy.Config{
		HTTPProxy:  either("HTTP_PROXY"),
		HTTPSProxy: either("HTTPS_PROXY"),
		NoProxy:    either("NO_PROXY"),
	}
	if settings.HTTPProxy == "" && settings.HTTPSProxy == "" {
		return nil, nil
	}
	address := &url.URL{Scheme: "http", Host: e.String()}
	if isTLS {
		address.Scheme = "https"
	}
	proxy, err := settings.ProxyFunc()(address)
	if err != nil || (proxy != nil && proxy.Scheme != "http" && proxy.Scheme != "https") {
		// It may hold a password.
		return nil, errors.New("the person's own proxy setting is not an http or https address")
	}
	return proxy, nil
}

// connect returns a connection to an Endpoint, or else to the person's proxy, which it then returns too.
func (d dialer) connect(ctx context.Context, e policy.Endpoint, isTLS bool) (net.Conn, *url.URL, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	proxy, err := d.personsProxy(e, isTLS)
	if err != nil {
		return nil, nil, err
	}
	if proxy == nil {
		conn, err := d.direct(ctx, e)
		return conn, nil, err
	}
	var conn net.Conn
	if proxy.Scheme == "https" {
		conn, err = new(
			tls.Dialer,
		).DialContext(
			ctx,
			"tcp",
			net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "443")),
		)
	} else {
		conn, err = new(
			net.Dialer,
		).DialContext(
			ctx,
			"tcp",
			net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")),
		)
	}
	return conn, proxy, err
}

// addressesOf resolves an Endpoint once, and returns those of its addresses that may be dialled. A public name must not
// lead to this machine or its network, so such an address needs an entry of its own.
func (d dialer) addressesOf(ctx context.Context, e policy.Endpoint) (allowed []netip.AddrPort, err error) {
	addresses := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	if literal, err := netip.ParseAddr(e.Host); err == nil {
		addresses = []netip.Addr{literal}
	} else if e.Host != policy.Localhost {
		if addresses, err = d.resolve(ctx, e.Host); err != nil {
			return nil, err
		}
	}
	err = fmt.Errorf("%s has no address", e.Host)
	for _, address := range addresses {
		target := netip.AddrPortFrom(address.Unmap(), uint16(e.Port))
		own := policy.EndpointAt(target)
		if d.policy.Network || policy.IsPublic(address) || d.policy.Hosts().Allows(own) {
			allowed = append(allowed, target)
		} else {
			err = policy.Refuse(
				"%s leads to %s, on this machine or its own network, which needs an entry of its own; %s",
				e.Host,
				own,
				d.policy.HowToAllowHost(own.Entry()),
			)
		}
	}
	if allowed == nil {
		return nil, err
	}
	return allowed, nil
}

// Dial connects directly to an Endpoint that has been admitted, at an address that the policy allows.
func Dial(
	ctx context.Context,
	p *policy.Policy,
	e policy.Endpoint,
	check func(netip.AddrPort) error,
) (net.Conn, error) {
	addresses, err := dialer{policy: p, resolve: resolve}.addressesOf(ctx, e)
	addresses = slices.DeleteFunc(addresses, func(address netip.AddrPort) bool {
		refusal := check(address)
		err = cmp.Or(refusal, err)
		return refusal != nil
	})
	if len(addresses) == 0 {
		return nil, err
	}
	return dialFirst(ctx, addresses)
}

func (d dialer) direct(ctx context.Context, e policy.Endpoint) (net.Conn, error) {
	addresses, err := d.addressesOf(ctx, e)
	if err != nil {
		return nil, err
	}
	return dialFirst(ctx, addresses)
}

// dialFirst returns the first connection that is made to any of some addresses. Each gets a head start on the next, so
// that a network with a broken IPv6 costs little.
func dialFirst(ctx context.Context, addresses []netip.AddrPort) (net.Conn, error) {
	const headStart = 300 * time.Millisecond
	type attempt struct {
		conn net.Conn
		err  error
	}
	dial := func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address.String())
	}
	if len(addresses) == 1 {
		return dial(ctx, addresses[0])
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attempts, running := make(chan attempt), 0
	var firstErr error
	for len(addresses) > 0 || running > 0 {
		if len(addresses) > 0 {
			go func(address netip.AddrPort) {
				conn, err := dial(ctx, address)
				select {
				case attempts <- attempt{conn, err}:
				case <-ctx.Done():
					if err == nil {
						conn.Close()
					}
				}
			}(addresses[0])
			addresses, running = addresses[1:], running+1
		}
		select {
		case made := <-attempts:
			if made.err == nil {
				return made.conn, nil
			}
			firstErr, running = cmp.Or(firstErr, made.err), running-1
		case <-time.After(headStart):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, firstErr
}

// tunnel returns a connection that carries any bytes to an Endpoint.
func (d dialer) tunnel(ctx context.Context, e policy.Endpoint, isTLS bool) (net.Conn, error) {
	conn, proxy, err := d.connect(ctx, e, isTLS)
	if err != nil || proxy == nil {
		return conn, err
	}
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: e.String()},
		Host:   e.String(),
		Header: http.Header{},
	}
	authorize(request, proxy)
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	var head []byte
	if err = request.Write(conn); err == nil {
		head, err = duplex.Head(conn)
	}
	if status := strings.Fields(string(head)); err == nil && (len(status) < 2 || status[1] != "200") {
		line, _, _ := strings.Cut(string(head), "\r\n")
		err = fmt.Errorf("the person's own proxy answers %.100q", line)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, conn.SetDeadline(time.Time{})
}

// authorize gives a request for the person's proxy the password in that proxy's address, if it has one.
func authorize(request *http.Request, proxy *url.URL) {
	if password, _ := proxy.User.Password(); proxy.User != nil {
		pair := proxy.User.Username() + ":" + password
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)))
	}
}
