package dashboard

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Backend connects the server to the bridge.
type Backend struct {
	// Board returns the JSON of the board that the page shows.
	Board func(ctx context.Context) ([]byte, error)
	// Call runs a tool for one of the page's buttons, and returns its reply as JSON.
	Call func(ctx context.Context, tool string, arguments map[string]any) (reply string, err error)
	// Download returns the ZIP that was last made of a run.
	Download func(runID string) ([]byte, error)
	// Announce is called with an address for the person to open, which includes a token. Once that is spent, it is called
	// with the next.
	Announce func(address string)
}

// Serve serves the dashboard on a port of 127.0.0.1, or on a free one if port is 0, until ctx ends.
//
// The address holds a token that works once. The page trades it for a key, which it then sends as a header. A cookie
// would also go to every other port of this machine, where a command of the model's may listen.
func Serve(ctx context.Context, port uint16, backend Backend) error {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	s := &site{backend: backend, host: listener.Addr().String(), key: rand.Text()}
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: s.handler()}
	stopWatching := context.AfterFunc(ctx, func() { server.Close() })
	defer stopWatching()
	s.renewToken()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// A site is the state of one server.
type site struct {
	backend Backend
	host    string // the only Host header that is served
	key     string

	mu    sync.Mutex
	token string
}

func (s *site) renewToken() {
	s.token = rand.Text()
	s.backend.Announce("http://" + s.host + "/#" + s.token)
}

// handler returns the site's routes, behind a check that keeps out the pages of other sites.
func (s *site) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, Page(nil))
	})
	mux.Handle("POST /key", jsonEndpoint(s.spendToken, s.answerKey))
	mux.Handle("POST /board", jsonEndpoint(s.hasKey, s.answerBoard))
	mux.Handle("POST /download/{run}", jsonEndpoint(s.hasKey, s.answerDownload))
	mux.Handle("POST /call/{tool}", jsonEndpoint(s.hasKey, s.answerCall))

	policy := contentPolicy()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		origin := r.Header.Get("Origin")
		if r.Host != s.host || origin != "" && origin != "http://"+s.host {
			http.Error(w, "Use the address that was printed.", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// jsonEndpoint returns a handler that replies with answer's JSON, to the requests that authorize accepts.
func jsonEndpoint(authorize func(*http.Request) bool, answer func(*http.Request) (string, error)) http.HandlerFunc {
	const unauthorized = "This address has been used, or lacks its token. " +
		"The terminal in which the dashboard runs shows a new one."
	return func(w http.ResponseWriter, r *http.Request) {
		if !authorize(r) {
			http.Error(w, unauthorized, http.StatusUnauthorized)
			return
		}
		reply, err := answer(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, reply)
	}
}

// hasBearer reports, in constant time, whether a request's Authorization header holds the secret.
func hasBearer(r *http.Request, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+secret)) == 1
}

// spendToken reports whether a request is the first to present the token.
func (s *site) spendToken(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isRight := hasBearer(r, s.token)
	if isRight {
		s.renewToken()
	}
	return isRight
}

func (s *site) hasKey(r *http.Request) bool { return hasBearer(r, s.key) }

func (s *site) answerKey(*http.Request) (string, error) { return `"` + s.key + `"`, nil }

func (s *site) answerBoard(r *http.Request) (string, error) {
	board, err := s.backend.Board(r.Context())
	return string(board), err
}

// answerDownload returns a packet's ZIP as a JSON string in base64.
func (s *site) answerDownload(r *http.Request) (string, error) {
	zipped, err := s.backend.Download(r.PathValue("run"))
	return `"` + base64.StdEncoding.EncodeToString(zipped) + `"`, err
}

// answerCall runs the tool that the request's path names, with the arguments in its body.
func (s *site) answerCall(r *http.Request) (string, error) {
	const maxRequestSize = 1 << 20
	body := io.LimitReader(r.Body, maxRequestSize)
	decoder := jsontext.NewDecoder(body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var arguments map[string]any
	if err := json.UnmarshalDecode(decoder, &arguments); err != nil || arguments == nil {
		return "", errors.New("the arguments must be a JSON object")
	}
	ctx := context.WithoutCancel(r.Context()) // Reloading the page must not stop a filing.
	return s.backend.Call(ctx, r.PathValue("tool"), arguments)
}
