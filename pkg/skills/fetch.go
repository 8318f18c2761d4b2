package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/network"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine/wire"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const maxResponseSize = 10 << 20

// Fetch makes a script's request and returns the whole response. It uses no proxy, since that would hide the address
// from checkAddress.
func (h *host) Fetch(ctx context.Context, r wire.Request) (answer wire.Answer, err error) {
	if h.transport == nil {
		h.transport = &http.Transport{DialContext: h.dial}
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(r.Method), r.URL, strings.NewReader(r.Body))
	if err != nil {
		return answer, err
	}
	request.URL.Path = cmp.Or(request.URL.Path, "/")
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	client := http.Client{Transport: h}
	if r.Redirect == "manual" {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	response, err := client.Do(request)
	if err != nil {
		return answer, fmt.Errorf("fetch failed: %w", cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize+1))
	if len(body) > maxResponseSize {
		return answer, fmt.Errorf("the response is over the limit of %d MB", maxResponseSize>>20)
	}
	answer = wire.Answer{
		Body:       string(body),
		Status:     response.StatusCode,
		StatusText: http.StatusText(response.StatusCode),
		URL:        response.Request.URL.String(),
		Headers:    map[string]string{},
	}
	for name, values := range response.Header {
		answer.Headers[name] = strings.Join(values, ", ")
	}
	return answer, err
}

// RoundTrip checks, counts and sends one request. Redirects come through here too.
func (h *host) RoundTrip(request *http.Request) (*http.Response, error) {
	switch {
	case !h.allows(request.URL):
		return nil, fmt.Errorf("%.200s is not among the manifest's allowed_domains", request.URL.Host)
	case len(h.fetched) >= h.manifest.requests():
		return nil, fmt.Errorf("the skill has made all %d of its requests (max_network_requests)", len(h.fetched))
	}
	if err := h.admit(request.Context(), request.URL); err != nil {
		return nil, err
	}
	h.fetched = append(h.fetched, redact.String(fmt.Sprintf("%.20s %.200s", request.Method, request.URL.Host)))
	return h.transport.RoundTrip(request)
}

// allows reports whether allowed_domains names an address. The entry example.com is that host on any port, and
// *.example.com is the hosts below it.
func (h *host) allows(address *url.URL) bool {
	name := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	return slices.ContainsFunc(h.manifest.Limits.Domains, func(entry string) bool {
		listed, listedPort := splitEntry(entry)
		parent, isWild := strings.CutPrefix(listed, "*")
		return (listedPort == "" || listedPort == port) &&
			(listed == name || (isWild && (parent == "" || parent[0] == '.') && strings.HasSuffix(name, parent)))
	})
}

// splitEntry returns the host and the port, if any, of an entry of allowed_domains.
func splitEntry(entry string) (name, port string) {
	entry = strings.ToLower(strings.TrimSpace(entry))
	if _, rest, hasScheme := strings.Cut(entry, "://"); hasScheme {
		entry = strings.TrimSuffix(rest, "/")
	}
	name, port, err := net.SplitHostPort(entry)
	if err != nil {
		return strings.Trim(entry, "[]"), ""
	}
	return name, port
}

// admit returns nil if the policy, or else the person, lets the skill reach an address.
func (h *host) admit(ctx context.Context, address *url.URL) error {
	e, err := policy.ParseEndpoint(address.Host, map[string]int{"http": 80, "https": 443}[address.Scheme])
	if err != nil {
		return err
	}
	if isSettled, err := network.Decide(h.policy, e); isSettled || slices.Contains(h.agreed, e.Entry()) {
		return err
	}
	request := network.HostRequest(h.policy, e, "the skill "+h.name)
	if err := h.approvals.Require(ctx, request); err != nil {
		if errors.Is(err, approval.ErrAsking) {
			h.interrupt(err)
		}
		return err
	}
	h.agreed = append(h.agreed, e.Entry())
	return nil
}

// dial connects to an address that has been admitted, if the policy and the manifest allow where it leads.
func (h *host) dial(ctx context.Context, _, address string) (net.Conn, error) {
	e, err := policy.ParseEndpoint(address, 0)
	if err != nil {
		return nil, err
	}
	return network.Dial(ctx, h.policy, e, h.checkAddress)
}

// checkAddress refuses a private address that the manifest does not name. It judges the address that is dialled, so a
// public name cannot lead to a private one.
func (h *host) checkAddress(dialled netip.AddrPort) error {
	ip := dialled.Addr().Unmap().WithZone("")
	namesIt := func(entry string) bool {
		name, port := splitEntry(entry)
		named, _ := netip.ParseAddr(name)
		isSameHost := named == ip || (name == "localhost" && ip.IsLoopback())
		return isSameHost && (port == "" || port == fmt.Sprint(dialled.Port()))
	}
	if policy.IsPublic(ip) || slices.ContainsFunc(h.manifest.Limits.Domains, namesIt) {
		return nil
	}
	return fmt.Errorf("%s is a private address, and the manifest's allowed_domains does not name it", ip)
}
