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

	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const (
	largestBody = 16 << 20
	// A request over the rate waits for its turn, unless that is further off than this.
	longestTurn = 500 * time.Millisecond
)

// A guard checks each request, in the order of ServeHTTP.
type guard struct {
	HTTPOptions
	certificate *tls.Certificate
	tokens      Tokens
	tenants     *tenants
	audit       *audit.Log
	// recording keeps a stranger from filling the audit chain.
	recording *rate.Limiter
}

func newGuard(o Options, web HTTPOptions, certificate *tls.Certificate) *guard {
	return &guard{
		web,
		certificate,
		TokensIn(o.Home),
		&tenants{Options: o, rate: web.Rate, open: map[string]*tenant{}},
		audit.Open(o.Home),
		rate.NewLimiter(rate.Every(time.Minute), 20),
	}
}

func (g *guard) refuse(w http.ResponseWriter, r *http.Request, status int, why error) {
	if g.recording.Allow() {
		bridge.RecordRefusal(r.Context(), g.audit, "gateway", "http", fmt.Errorf("%w (from %s)", why, r.RemoteAddr))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(
		w,
	).Encode(
		map[string]any{"jsonrpc": "2.0", "id": nil, "error": map[string]any{"code": -32001, "message": why.Error()}},
	)
}

func holds(list []string, value string) bool {
	return slices.ContainsFunc(list, func(item string) bool {
		return strings.EqualFold(strings.TrimSuffix(strings.TrimSpace(item), "/"), value)
	})
}

func (g *guard) isOwnHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return policy.IsLoopback(name) || holds(g.Hosts, name) || holds(g.Hosts, host) ||
		g.certificate != nil && g.certificate.Leaf.VerifyHostname(name) == nil
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	origin := r.Header.Get("Origin")
	switch {
	case !g.isOwnHost(r.Host):
		g.refuse(w, r, http.StatusForbidden, errors.New("that Host is not this gateway's; --allow-host adds one"))
		return
	case holds(g.Origins, origin) && origin != "":
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		w.Header().Set("Access-Control-Expose-Headers", "Mcp-Session-Id")
		if r.Method == http.MethodOptions {
			return
		}
	case origin != "" && !holds([]string{"http://" + r.Host, "https://" + r.Host}, origin):
		g.refuse(w, r, http.StatusForbidden, errors.New("that Origin is foreign; --allow-origin adds one"))
		return
	}
	switch strings.TrimSuffix(r.URL.Path, "/") {
	case "/.identity":
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"name": "drawbridge", "version": version.Version})
	case "/mcp":
		g.serveMCP(w, r)
	default:
		http.Error(w, "the endpoint is /mcp", http.StatusNotFound)
	}
}

func (g *guard) serveMCP(w http.ResponseWriter, r *http.Request) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token, err := liveToken(g.tokens.fileOf(strings.TrimSpace(secret)))
	if !strings.EqualFold(scheme, "Bearer") {
		err = errors.New("a token is needed, as Authorization: Bearer; `drawbridge token create NAME` makes one")
	}
	if err != nil {
		w.Header().Set("WWW-Authenticate", `Bearer realm="drawbridge"`)
		g.refuse(w, r, http.StatusUnauthorized, err)
		return
	}
	t := g.tenants.of(token)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()
	turn, stop := context.WithTimeout(ctx, longestTurn)
	defer stop()
	if t.limiter.Wait(turn) != nil || r.Header.Get("Mcp-Session-Id") == "" && t.sessions.isFull() {
		w.Header().Set("Retry-After", "1")
		g.refuse(
			w,
			r,
			http.StatusTooManyRequests,
			fmt.Errorf(
				"token %s is over its limit of %d requests a second, or of %d sessions",
				token.Name,
				g.Rate,
				mostSessions,
			),
		)
		return
	}
	exchange := &exchange{ResponseWriter: w, load: &t.load}
	defer exchange.release()
	body, err := exchange.admit(r)
	if _, isBusy := errors.AsType[busyError](err); isBusy {
		w.Header().Set("Retry-After", "1")
		g.refuse(w, r, http.StatusTooManyRequests, err)
		return
	} else if err != nil {
		g.refuse(w, r, http.StatusRequestEntityTooLarge, err)
		return
	}
	ctx, body = bridge.Lift(ctx, body)
	r = r.WithContext(ctx)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	_, endpoint := t.start()
	endpoint.ServeHTTP(exchange, r)
}
