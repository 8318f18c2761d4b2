package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Site serves pages on 127.0.0.1, and answers only the person's requests.
//
// Its address holds a token that works once. The page trades that for a key, which it then sends as a header. A cookie
// would also go to every other port of this machine, where a command of the model's may listen.
type Site struct {
	// Announce is called with an address for the person to open. Once that is spent, it is called with the next.
	Announce func(address string)
	// Reopen, if set, opens the latest address in the person's browser. Anyone may ask for that, since it gives them
	// nothing.
	Reopen func() error

	mux  http.ServeMux
	host string // the only Host header that is served
	key  string

	mu           sync.Mutex
	token        string
	lastUsed     time.Time
	lastReopened time.Time
}

// Show serves a page at a path. Anyone may fetch it, and it holds no data.
func (s *Site) Show(path string, page Page) {
	content, policy := page.HTML(nil), page.contentPolicy()
	s.mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, content)
	})
}

// Handle gives the person's POST requests for a path to a handler.
func (s *Site) Handle(path string, handler http.Handler) {
	s.mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		if !hasBearer(r, s.key) {
			http.Error(w, "This page is not signed in.", http.StatusUnauthorized)
			return
		}
		s.mu.Lock()
		s.lastUsed = time.Now()
		s.mu.Unlock()
		handler.ServeHTTP(w, r)
	})
}

// JSON returns a handler that decodes a request's body into an In, and sends answer's result or its error.
func JSON[In, Out any](answer func(context.Context, In) (Out, error)) http.Handler {
	const maxRequestSize = 1 << 20
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		if json.UnmarshalRead(io.LimitReader(r.Body, maxRequestSize), &in, jsontext.AllowInvalidUTF8(true)) != nil {
			http.Error(
				w,
				"The request is not the JSON object that was expected, or is over 1 MB.",
				http.StatusBadRequest,
			)
			return
		}
		out, err := answer(r.Context(), in)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, out, jsontext.AllowInvalidUTF8(true)) // The page has gone.
	})
}

// Idle returns how long ago the person's page last asked for something, or else how long ago serving began.
func (s *Site) Idle() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.lastUsed)
}

// Serve serves on a port, or on a free one if port is 0, until ctx ends.
func (s *Site) Serve(ctx context.Context, port uint16) error {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	s.host, s.key = listener.Addr().String(), rand.Text()
	s.mux.HandleFunc("POST /key", s.spendToken)
	s.mux.HandleFunc("POST /reopen", s.reopen)
	server := &http.Server{
		Handler:           http.HandlerFunc(s.admit),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
	}
	stopWatching := context.AfterFunc(ctx, func() { server.Close() })
	defer stopWatching()
	s.mu.Lock()
	s.renewToken()
	s.mu.Unlock()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// admit keeps out the pages of other sites, and passes the other requests on.
func (s *Site) admit(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	origin := r.Header.Get("Origin")
	if r.Host != s.host || origin != "" && origin != "http://"+s.host {
		http.Error(w, "Use the address that was printed.", http.StatusForbidden)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// renewToken makes and announces the next address. The caller holds s.mu.
func (s *Site) renewToken() {
	s.token, s.lastUsed = rand.Text(), time.Now()
	s.Announce("http://" + s.host + "/#" + s.token)
}

// hasBearer reports, in constant time, whether a request's Authorization header holds the secret.
func hasBearer(r *http.Request, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+secret)) == 1
}

// spendToken gives the key to the first request that presents the token.
func (s *Site) spendToken(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !hasBearer(r, s.token) {
		http.Error(w, "This address has been used.", http.StatusUnauthorized)
		return
	}
	s.renewToken()
	_, _ = io.WriteString(w, `"`+s.key+`"`)
}

// SignIn spends the token in a Site's address as its page would, and returns the key.
func SignIn(ctx context.Context, address *url.URL) (key string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address.Host+"/key", http.NoBody)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+address.Fragment)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New("that address has been used")
	}
	err = json.UnmarshalRead(response.Body, &key)
	return key, err
}

// reopen calls Reopen, though not so often that the person's screen could be filled with tabs.
func (s *Site) reopen(w http.ResponseWriter, _ *http.Request) {
	const minInterval = 10 * time.Second
	s.mu.Lock()
	isDue := time.Since(s.lastReopened) >= minInterval
	if isDue {
		s.lastReopened = time.Now()
	}
	s.mu.Unlock()
	switch {
	case !isDue:
		http.Error(w, "A tab has just been opened. Try again in ten seconds.", http.StatusTooManyRequests)
	case s.Reopen == nil || s.Reopen() != nil:
		http.Error(w, "No browser could be started. The terminal shows a new address.", http.StatusServiceUnavailable)
	default:
		_, _ = io.WriteString(w, "{}")
	}
}
