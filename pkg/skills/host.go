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
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine/wire"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const largestResponse = 10 << 20

// A host holds one run of a skill to its manifest and the policy.
type host struct {
	policy   *policy.Policy
	manifest *Manifest
	files    map[string]string

	transport     *http.Transport
	fetched, read []string
}

// close puts what the run reached on record.
func (h *host) close(ctx context.Context) {
	if h.transport != nil {
		h.transport.CloseIdleConnections()
		audit.Note(ctx, "fetched", h.fetched)
	}
	if h.read != nil {
		audit.Note(ctx, "read", h.read)
	}
}

// Read gives one of the skill's own files, or one that both its manifest and the policy allow.
func (h *host) Read(requested string) (string, error) {
	const mostRecorded = 100
	if content, isOwn := h.files[path.Clean(requested)]; isOwn {
		return content, nil
	}
	refusal := fmt.Errorf("reading %.200q is not among the manifest's required_permissions", requested)
	globs := h.manifest.reads()
	if globs == nil {
		return "", refusal
	}
	place, err := h.policy.Resolve(requested, policy.Read)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(globs, func(glob string) bool { return covers(glob, place) }) {
		return "", refusal
	}
	if len(h.read) < mostRecorded && !slices.Contains(h.read, place.Path) {
		h.read = append(h.read, place.Path)
	}
	return files.Source(h.policy, place.Path)
}

// covers takes a relative glob from the allowed folder, and a folder for all that is in it.
func covers(glob string, place policy.Place) bool {
	subject, _ := filepath.Rel(place.Root, place.Path)
	if full, err := policy.FullPath(glob); err == nil {
		glob, subject = full, place.Path
	}
	glob, subject = path.Clean(filepath.ToSlash(glob)), filepath.ToSlash(subject)
	return doublestar.MatchUnvalidated(glob, subject) || doublestar.MatchUnvalidated(glob+"/**", subject)
}

// allows takes example.com for that host on any port, and *.example.com for those below it.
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

// notPublic are the ranges that netip does not call private: shared, reserved, and those that wrap an IPv4 address.
var notPublic = []string{
	"0.0.0.0/8",
	"100.64.0.0/10",
	"192.0.0.0/24",
	"198.18.0.0/15",
	"240.0.0.0/4",
	"64:ff9b::/32",
	"2001::/32",
	"2002::/16",
	"::/96",
	"fec0::/10",
}

// checkAddress judges the address that is dialled, so a public name cannot lead to a private one.
func (h *host) checkAddress(dialled netip.AddrPort) error {
	ip := dialled.Addr().Unmap().WithZone("")
	isPublic := ip.IsGlobalUnicast() && !ip.IsPrivate() &&
		!slices.ContainsFunc(notPublic, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) })
	if isPublic || slices.ContainsFunc(h.manifest.Limits.Domains, func(entry string) bool {
		name, port := splitEntry(entry)
		named, _ := netip.ParseAddr(name)
		return (named == ip || (name == "localhost" && ip.IsLoopback())) &&
			(port == "" || port == fmt.Sprint(dialled.Port()))
	}) {
		return nil
	}
	return fmt.Errorf("%s is a private address, and the manifest's allowed_domains does not name it", ip)
}

// RoundTrip sees every request, so a redirect is checked and counted as any other.
func (h *host) RoundTrip(request *http.Request) (*http.Response, error) {
	switch {
	case !h.allows(request.URL):
		return nil, fmt.Errorf("%.200s is not among the manifest's allowed_domains", request.URL.Host)
	case len(h.fetched) >= h.manifest.requests():
		return nil, fmt.Errorf("the skill has made all %d of its requests (max_network_requests)", len(h.fetched))
	}
	h.fetched = append(h.fetched, redact.String(fmt.Sprintf("%.20s %.200s", request.Method, request.URL.Host)))
	return h.transport.RoundTrip(request)
}

// Fetch uses no proxy, since that would hide the address.
func (h *host) Fetch(ctx context.Context, r wire.Request) (answer wire.Answer, err error) {
	if h.transport == nil {
		h.transport = &http.Transport{
			DialContext: (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
				dialled, _ := netip.ParseAddrPort(address) // one that does not parse is not public
				return h.checkAddress(dialled)
			}}).DialContext,
		}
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
	body, err := io.ReadAll(io.LimitReader(response.Body, largestResponse+1))
	if len(body) > largestResponse {
		return answer, fmt.Errorf("the response is over the limit of %d MB", largestResponse>>20)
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
