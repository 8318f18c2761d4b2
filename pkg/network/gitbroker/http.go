package gitbroker

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox/standin"
)

// requestPattern captures, from the path at the broker, the scheme, the host, the repository's path and what is asked.
var requestPattern = lazy.Regexp(
	`^/(https?)/([^/]+)((?:/[\w~.@+=,: -]+)*?)/*/(info/refs|` + fetchService + `|` + pushService + `)$`,
)

// An httpCall is one request of git's smart protocol. See gitprotocol-http(5).
type httpCall struct {
	// repository is its address, with no name or password.
	repository *url.URL
	endpoint   policy.Endpoint
	service    string
	// isFirst marks the request that lists the refs.
	isFirst bool
}

// parseHTTPCall returns what a request to the broker asks of a remote. It refuses all that git would not ask, since the
// person's credential may be good for much more.
func parseHTTPCall(request *http.Request) (c httpCall, err error) {
	parts := requestPattern().FindStringSubmatch(request.URL.Path)
	if parts == nil || strings.Contains(parts[3]+"/", "/../") || strings.Contains(parts[3]+"/", "/./") {
		return c, errNotGit
	}
	c.repository, c.service = &url.URL{Scheme: parts[1], Host: strings.ToLower(parts[2]), Path: parts[3]}, parts[4]
	method, query := http.MethodPost, ""
	if c.isFirst = c.service == "info/refs"; c.isFirst {
		c.service = strings.TrimPrefix(request.URL.RawQuery, "service=")
		method, query = http.MethodGet, "service="+c.service
	}
	if request.Method != method || request.URL.RawQuery != query ||
		(c.service != fetchService && c.service != pushService) {
		return c, errNotGit
	}
	usualPort := 443
	if c.repository.Scheme == "http" {
		usualPort = 80
	}
	c.endpoint, err = policy.ParseEndpoint(c.repository.Host, usualPort)
	return c, err
}

// address returns where the call goes.
func (c httpCall) address() string {
	if c.isFirst {
		return c.repository.String() + "/info/refs?service=" + c.service
	}
	return c.repository.String() + "/" + c.service
}

// serveHTTP passes one request on. After an error, nothing has been written to conn.
func (b *Broker) serveHTTP(conn net.Conn, request *http.Request) error {
	call, err := parseHTTPCall(request)
	if err != nil {
		return err
	}
	repository := call.repository.String()
	// What the command could fetch by itself needs no further question.
	if !b.gate.Allows(call.endpoint) {
		if err := b.admitRepository(repository, call.endpoint); err != nil {
			return err
		}
	}
	if request.Header.Get("Expect") == "100-continue" {
		_, _ = io.WriteString(conn, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	outgoing, err := b.outgoing(request, call)
	if err != nil {
		return err
	}
	response, err := b.send(outgoing, call)
	if err == nil && call.isFirst && needsCredential(response) && b.credentialFor(repository) == "" {
		response, err = b.sendWithCredential(outgoing, call, response)
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return relay(conn, response, call)
}

// outgoing returns the request for the remote, with only the headers that git's protocol needs. If it is a push, the
// person has agreed to it.
func (b *Broker) outgoing(request *http.Request, call httpCall) (*http.Request, error) {
	var body io.Reader = request.Body
	length, repository := request.ContentLength, call.repository.String()
	passed := []string{"Accept", "Authorization", "Content-Type", "Git-Protocol", "User-Agent", "Content-Encoding"}
	if !call.isFirst && call.service == pushService {
		if request.Header.Get("Content-Encoding") != "" { // What is sent must be the very bytes that were judged.
			unpacked, err := gzip.NewReader(body)
			if err != nil {
				return nil, errNotGit
			}
			body, length = unpacked, -1
		}
		passed = passed[:len(passed)-1]
		p, err := readPush(body)
		// With the whole network, a command can push with a credential of its own anyway.
		if isOwn := b.policy.Network && b.credentialFor(repository) == ""; err == nil && !isOwn {
			err = b.admitPush(request.Context(), repository, folderOf(request), p)
		}
		if err != nil {
			_, _ = io.Copy(io.Discard, request.Body) // Git reads the answer only when it has sent all.
			return nil, err
		}
		b.gate.Used(call.endpoint, len(p.updates) > 0)
		if len(p.updates) == 0 {
			body, length = http.NoBody, int64(len(p.raw))
		}
		body = io.MultiReader(bytes.NewReader(p.raw), body)
	}
	if call.isFirst {
		body, length = nil, 0
	}
	outgoing, err := http.NewRequestWithContext(request.Context(), request.Method, call.address(), body)
	if err != nil {
		return nil, err
	}
	outgoing.ContentLength = length
	for _, name := range passed {
		if value := request.Header.Get(name); value != "" {
			outgoing.Header.Set(name, value)
		}
	}
	return outgoing, nil
}

// send makes a request, with the repository's credential if it is known to need one. It follows no redirect.
func (b *Broker) send(outgoing *http.Request, call httpCall) (*http.Response, error) {
	transport, err := b.transport()
	if err != nil {
		return nil, err
	}
	if credential := b.credentialFor(call.repository.String()); credential != "" {
		outgoing.Header.Set("Authorization", credential)
	}
	response, err := transport.RoundTrip(outgoing.WithContext(context.WithValue(outgoing.Context(), callKey{}, call)))
	if err == nil {
		b.gate.Used(call.endpoint, false)
	}
	return response, err
}

// A callKey holds the httpCall in the context of a request, for the dialling.
type callKey struct{}

func needsCredential(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized
}

// sendWithCredential repeats a refused request with what the person's credential helper gives.
func (b *Broker) sendWithCredential(
	outgoing *http.Request,
	call httpCall,
	refused *http.Response,
) (*http.Response, error) {
	refused.Body.Close()
	repository := call.repository.String()
	if err := b.admitRepository(repository, call.endpoint); err != nil {
		return nil, err
	}
	name, _, _ := outgoing.BasicAuth() // An address may say which of the person's accounts is meant.
	credential, err := b.askHelper(outgoing.Context(), call.repository, name)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	b.credentials[repository] = credential
	b.mu.Unlock()
	return b.send(outgoing.Clone(outgoing.Context()), call)
}

func (b *Broker) credentialFor(repository string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.credentials[repository]
}

// relay gives git the remote's answer. The text of a refusal is dropped, since it might repeat the credential.
func relay(conn net.Conn, response *http.Response, call httpCall) error {
	answer := &http.Response{
		StatusCode: response.StatusCode, ProtoMajor: 1, ProtoMinor: 1, Close: true, Header: http.Header{},
	}
	moved, movedErr := response.Location()
	switch {
	case response.StatusCode == http.StatusOK:
		answer.Header.Set("Content-Type", response.Header.Get("Content-Type"))
		answer.Body, answer.ContentLength = response.Body, response.ContentLength
		if answer.ContentLength < 0 {
			answer.TransferEncoding = []string{"chunked"}
		}
	case movedErr == nil && call.isFirst && response.StatusCode/100 == 3:
		// Git then asks the broker for that repository, which is judged by itself and gets its own credential.
		if moved.Scheme != "https" && moved.Scheme != call.repository.Scheme {
			return fmt.Errorf("%s redirects to an address with no encryption", call.repository)
		}
		brokered := url.URL{
			Scheme: "http", Host: standin.GitHost, Path: "/" + moved.Scheme + "/" + moved.Host + moved.Path,
			RawQuery: "service=" + call.service,
		}
		answer.Header.Set("Location", brokered.String())
	case needsCredential(response):
		return fmt.Errorf(
			"%s does not accept the person's credential; they can sign in anew with their own git",
			call.repository,
		)
	default:
		return fmt.Errorf(
			"%s answers %d %s",
			call.repository,
			response.StatusCode,
			http.StatusText(response.StatusCode),
		)
	}
	_ = answer.Write(conn) // Git notices an answer that is cut short.
	return nil
}

// newTransport returns a client that dials through the Gate, and trusts the authorities that the person's git does.
func (b *Broker) newTransport() (*http.Transport, error) {
	authorities, err := x509.SystemCertPool()
	if err != nil {
		authorities = x509.NewCertPool()
	}
	for _, file := range []string{
		b.fence.Variable("GIT_SSL_CAINFO"), b.fence.Variable("SSL_CERT_FILE"), b.personsSetting("http.sslCAInfo"),
	} {
		if file == "" {
			continue
		}
		certificates, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("the person's certificate authorities cannot be read: %w", err)
		}
		if !b.policy.CouldBeWritten(policy.RealPath(file)) {
			authorities.AppendCertsFromPEM(certificates)
		}
	}
	return &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: authorities}, IdleConnTimeout: 10 * time.Second,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			call, isGiven := ctx.Value(callKey{}).(httpCall)
			if !isGiven {
				return nil, errors.New("the request names no remote")
			}
			return b.gate.Dial(ctx, call.endpoint, call.repository.Scheme == "https")
		},
	}, nil
}
