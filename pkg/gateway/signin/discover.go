package signin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// requestTimeout bounds each request to an authorization server.
const requestTimeout = 20 * time.Second

// An authority is an authorization server's metadata, as in RFC 8414.
type authority struct {
	Issuer       string   `json:"issuer"`
	AuthorizeURL string   `json:"authorization_endpoint"`
	TokenURL     string   `json:"token_endpoint"`
	RegisterURL  string   `json:"registration_endpoint"`
	RevokeURL    string   `json:"revocation_endpoint"`
	Scopes       []string `json:"scopes_supported"`
	AuthMethods  []string `json:"token_endpoint_auth_methods_supported"`
	PKCEMethods  []string `json:"code_challenge_methods_supported"`
	NamesItself  bool     `json:"authorization_response_iss_parameter_supported"`
}

// A protection is what an MCP server says of its own guard, as in RFC 9728.
type protection struct {
	Resource    string   `json:"resource"`
	Authorities []string `json:"authorization_servers"`
	Scopes      []string `json:"scopes_supported"`
}

var challengeParameter = lazy.Regexp(`(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]*))`)

// challengeIn returns the parameters of a response's WWW-Authenticate.
func challengeIn(response *http.Response) map[string]string {
	parameters, header := map[string]string{}, strings.Join(response.Header.Values("WWW-Authenticate"), ",")
	for _, found := range challengeParameter().FindAllStringSubmatch(header, -1) {
		parameters[strings.ToLower(found[1])] = found[2] + found[3]
	}
	return parameters
}

// exchange posts body as JSON to an address that server has named, or with none gets the address, and decodes a
// successful answer into result, unless that is nil. The response is returned whenever there is one, with its body
// closed.
func exchange(ctx context.Context, server *url.URL, address string, body, result any) (*http.Response, error) {
	const maxSize = 1 << 20
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	method, encoded := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		encoded, _ = json.Marshal(body) // It holds only plain values.
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	if err := checkNamed(server, address); err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := NewClient().Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s did not answer: %w", request.URL.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if result == nil {
		return response, nil
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxSize))
	if response.StatusCode >= http.StatusMultipleChoices {
		return response, fmt.Errorf("%s answers %s: %.200q", request.URL.Host, response.Status, answer)
	}
	return response, cmp.Or(err, json.Unmarshal(answer, result))
}

// checkNamed refuses an address that a server has named, if others could read what is sent there. It also refuses one
// of this machine from a server elsewhere, which could otherwise have requests sent to the person's local services.
func checkNamed(server *url.URL, address string) error {
	parsed, err := url.Parse(address)
	if err != nil || !IsPrivate(parsed) {
		return fmt.Errorf("a sign-in needs https://, and %.200q lacks that", address)
	}
	if policy.IsLoopback(parsed.Hostname()) && !policy.IsLoopback(server.Hostname()) {
		return fmt.Errorf("%s names %.200q, which is on this machine", server.Host, address)
	}
	return nil
}

// firstDocument returns the JSON at the first of some addresses that has any.
func firstDocument[T any](ctx context.Context, server *url.URL, addresses ...string) (document T, err error) {
	for _, address := range addresses {
		var candidate T
		if _, err = exchange(ctx, server, address, nil, &candidate); err == nil { //nolint:bodyclose // It is closed.
			return candidate, nil
		}
	}
	return document, err
}

// discover returns how a server is guarded, and by whom. The protection's Scopes are those to ask for.
func discover(ctx context.Context, server *url.URL) (p protection, a authority, err error) {
	ping := map[string]any{"jsonrpc": "2.0", "id": 1, "method": "ping"}
	response, err := exchange(ctx, server, server.String(), ping, nil) //nolint:bodyclose // It is closed.
	if err != nil {
		return p, a, err
	}
	const wellKnown = "/.well-known/oauth-protected-resource"
	challenge := challengeIn(response)
	p, _ = firstDocument[protection](ctx, server, // Without any, it is a server of the version 2025-03-26.
		challenge["resource_metadata"], origin(server)+wellKnown+pathOf(server), origin(server)+wellKnown)
	p.Resource = cmp.Or(p.Resource, canonical(server))
	if named, err := url.Parse(
		p.Resource,
	); err != nil ||
		!strings.HasPrefix(canonical(server)+"/", canonical(named)+"/") {
		return p, a, fmt.Errorf("%s asks for a token that is meant for %.200q", server.Host, p.Resource)
	}
	if challenge["scope"] != "" {
		p.Scopes = strings.Fields(challenge["scope"])
	}
	if p.Authorities != nil {
		a, err = findAuthority(ctx, server, append(p.Authorities, "")[0])
		return p, a, err
	}
	if a, err = findAuthority(ctx, server, origin(server)); a.TokenURL != "" {
		return p, a, err
	}
	if response.StatusCode != http.StatusUnauthorized {
		return p, a, errors.New(server.Host + " asks for no sign-in")
	}
	at := origin(server)
	return p, authority{
		Issuer:       at,
		AuthorizeURL: at + "/authorize",
		TokenURL:     at + "/token",
		RegisterURL:  at + "/register",
	}, nil
}

// findAuthority returns the metadata of an issuer, from OAuth's place for it or from OpenID's.
func findAuthority(ctx context.Context, server *url.URL, name string) (authority, error) {
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	issuer, err := ParseURL(name)
	if err != nil {
		return authority{}, fmt.Errorf("its authorization server is no address: %w", err)
	}
	at, path := origin(issuer), pathOf(issuer)
	a, err := firstDocument[authority](ctx, server, at+oauth+path, at+openID+path, at+path+openID)
	switch stated, _ := url.Parse(a.Issuer); {
	case err != nil:
		return a, fmt.Errorf("its authorization server does not describe itself: %w", err)
	case stated == nil || canonical(stated) != canonical(issuer):
		return a, fmt.Errorf("the authorization server %s says that it is %.200q", canonical(issuer), a.Issuer)
	case !slices.Contains(a.PKCEMethods, "S256"):
		return a, errors.New("its authorization server lacks PKCE, without which a sign-in is not safe")
	}
	if checkNamed(server, a.RevokeURL) != nil {
		a.RevokeURL = ""
	}
	return a, cmp.Or(checkNamed(server, a.AuthorizeURL), checkNamed(server, a.TokenURL))
}
