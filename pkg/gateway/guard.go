package gateway

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	maxBodySize = 16 << 20
	// maxRateWait is how long a request over the rate may wait for its turn.
	maxRateWait = 500 * time.Millisecond
	// refusalBurst is how many refusals go on the audit chain at once. After those, one a minute does.
	refusalBurst = 20
	// codeRefused is the JSON-RPC error code of every refusal by the guard.
	codeRefused = -32001
)

// A guard is the gateway's HTTP handler. It checks a request's Host, Origin, token, rate and size, in that order, and
// then hands it to the token's tenant.
type guard struct {
	HTTPOptions
	certificate *tls.Certificate // nil without TLS
	tokens      Tokens
	tenants     *tenants
	audit       *audit.Log
	// auditLimiter keeps a stranger from filling the audit chain.
	auditLimiter *rate.Limiter
}

func newGuard(options Options, web HTTPOptions, certificate *tls.Certificate) *guard {
	return &guard{
		HTTPOptions:  web,
		certificate:  certificate,
		tokens:       TokensIn(options.Home),
		tenants:      &tenants{Options: options, rate: web.Rate, open: map[string]*tenant{}},
		audit:        audit.Open(options.Home),
		auditLimiter: rate.NewLimiter(rate.Every(time.Minute), refusalBurst),
	}
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	origin := r.Header.Get("Origin")
	switch {
	case !g.isOwnHost(r.Host):
		g.refuse(w, r, http.StatusForbidden, errors.New("that Host is not this gateway's; --allow-host adds one"))
		return
	case origin == "": // The client is no web page.
	case isListed(g.Origins, origin):
		allowCrossOrigin(w, r)
		if r.Method == http.MethodOptions {
			return
		}
	case !isListed([]string{"http://" + r.Host, "https://" + r.Host}, origin):
		g.refuse(w, r, http.StatusForbidden, errors.New("that Origin is foreign; --allow-origin adds one"))
		return
	}
	switch strings.TrimSuffix(r.URL.Path, "/") {
	case "/.identity":
		writeJSON(w, http.StatusOK, map[string]string{"name": "drawbridge", "version": version.Version})
	case "/mcp":
		g.serveMCP(w, r)
	default:
		http.Error(w, "the endpoint is /mcp", http.StatusNotFound)
	}
}

// isOwnHost reports whether a Host header names loopback, an allowed host or one of the certificate's names.
func (g *guard) isOwnHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if policy.IsLoopback(name) || isListed(g.Hosts, name) || isListed(g.Hosts, host) {
		return true
	}
	return g.certificate != nil && g.certificate.Leaf.VerifyHostname(name) == nil
}

// isListed reports whether a list of hosts or origins has value. An item may differ in letter case, and have spaces
// around it and a slash at its end.
func isListed(list []string, value string) bool {
	return slices.ContainsFunc(list, func(item string) bool {
		return strings.EqualFold(strings.TrimSuffix(strings.TrimSpace(item), "/"), value)
	})
}

// allowCrossOrigin sets the CORS headers that let the request's origin use the endpoint.
func allowCrossOrigin(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	w.Header().Set("Access-Control-Expose-Headers", "Mcp-Session-Id")
}

// serveMCP checks a request's token, rate and size, and passes it to mcp-go.
func (g *guard) serveMCP(w http.ResponseWriter, r *http.Request) {
	token, err := g.authenticate(r)
	if err != nil {
		w.Header().Set("WWW-Authenticate", `Bearer realm="drawbridge"`)
		g.refuse(w, r, http.StatusUnauthorized, err)
		return
	}
	t := g.tenants.of(token)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stopWatching := context.AfterFunc(t.ctx, cancel)
	defer stopWatching()

	opensSession := r.Header.Get("Mcp-Session-Id") == ""
	if !t.awaitTurn(ctx) || opensSession && t.sessions.isFull() {
		const format = "token %s is over its limit of %d requests a second, or of %d sessions"
		g.refuseForNow(w, r, fmt.Errorf(format, token.Name, g.Rate, maxSessions))
		return
	}
	exchange := &exchange{ResponseWriter: w, load: &t.load}
	defer exchange.release()
	body, err := exchange.admit(r)
	if _, isBusy := errors.AsType[busyError](err); isBusy {
		g.refuseForNow(w, r, err)
		return
	}
	if err != nil {
		g.refuse(w, r, http.StatusRequestEntityTooLarge, err)
		return
	}

	ctx, body = bridge.ExtractArguments(ctx, body)
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	_, endpoint := t.start()
	endpoint.ServeHTTP(exchange, r)
}

// authenticate returns the live token whose secret the request bears.
func (g *guard) authenticate(r *http.Request) (Token, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		const message = "a token is needed, as Authorization: Bearer; `drawbridge token create NAME` makes one"
		return Token{}, errors.New(message)
	}
	return liveToken(g.tokens.fileOf(strings.TrimSpace(secret)))
}

// refuse answers with a JSON-RPC error, and puts the refusal on the audit chain unless there have been too many.
func (g *guard) refuse(w http.ResponseWriter, r *http.Request, status int, reason error) {
	if g.auditLimiter.Allow() {
		bridge.RecordRefusal(r.Context(), g.audit, auditName, "http", fmt.Errorf("%w (from %s)", reason, r.RemoteAddr))
	}
	failure := rpc.Object{"code": codeRefused, "message": reason.Error()}
	writeJSON(w, status, rpc.Object{"jsonrpc": rpc.Version, "id": nil, "error": failure})
}

// refuseForNow refuses a request that the client may repeat in a second.
func (g *guard) refuseForNow(w http.ResponseWriter, r *http.Request, reason error) {
	w.Header().Set("Retry-After", "1")
	g.refuse(w, r, http.StatusTooManyRequests, reason)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A failure means that the client has gone.
}
