package signin

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// ParseURL parses the address of a remote server, as a person has typed it.
func ParseURL(typed string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(typed))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the URL must start with http:// or https://")
	}
	return address, nil
}

// IsPrivate reports whether nobody on the way can read what is sent to an address.
func IsPrivate(address *url.URL) bool {
	return address.Scheme == "https" || address.Scheme == "http" && policy.IsLoopback(address.Hostname())
}

// origin returns an address's scheme, host and port in one spelling.
func origin(address *url.URL) string {
	usualPort := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), usualPort)
}

// pathOf returns an address's path, with no slash at its end.
func pathOf(address *url.URL) string { return strings.TrimSuffix(address.EscapedPath(), "/") }

// canonical returns the name of a server. It has no query, which may hold a key.
func canonical(address *url.URL) string { return origin(address) + pathOf(address) }

// NewClient returns an HTTP client that follows no redirect to another origin, which would get the credentials too.
func NewClient() *http.Client {
	const maxRedirects = 10
	return &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) >= maxRedirects || origin(next.URL) != origin(earlier[0].URL) {
			return errors.New("it redirects to " + origin(next.URL) + ", which is not followed")
		}
		return nil
	}}
}
