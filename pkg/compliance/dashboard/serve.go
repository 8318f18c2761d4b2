package dashboard

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// A Backend is what the browser's page can reach.
type Backend struct {
	Board func(ctx context.Context) ([]byte, error)
	Call  func(ctx context.Context, tool string, arguments map[string]any) (reply string, err error)
	// Announce is given the address, with its token.
	Announce func(address string)
}

// Serve listens on loopback until ctx ends. The page trades the token for a key, which it sends as a header:
// a cookie would also go to every other port of this machine, where a command of the model's may listen.
func Serve(ctx context.Context, port uint16, b Backend) error {
	const longestRequest = 1 << 20
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	host, token, key := listener.Addr().String(), rand.Text(), rand.Text()
	var isSpent atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, Page(nil))
	})
	guarded := func(pattern, secret string, answer func(r *http.Request) (string, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+secret)) != 1 ||
				secret == token && isSpent.Swap(true) {
				http.Error(
					w,
					"This address has been used, or lacks its token. Run `drawbridge compliance dashboard` again for a new one.",
					http.StatusUnauthorized,
				)
			} else if reply, err := answer(
				r,
			); err != nil {
				http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			} else {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, reply)
			}
		})
	}
	guarded("POST /key", token, func(*http.Request) (string, error) { return `"` + key + `"`, nil })
	guarded("POST /board", key, func(r *http.Request) (string, error) {
		board, err := b.Board(r.Context())
		return string(board), err
	})
	guarded("POST /call/{tool}", key, func(r *http.Request) (string, error) {
		var arguments map[string]any
		if err := json.NewDecoder(
			io.LimitReader(r.Body, longestRequest),
		).Decode(
			&arguments,
		); err != nil ||
			arguments == nil {
			return "", errors.New("the arguments must be a JSON object")
		}
		return b.Call(
			context.WithoutCancel(r.Context()),
			r.PathValue("tool"),
			arguments,
		) // a reload must not stop a filing
	})
	policy := contentPolicy()
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for name, value := range map[string]string{"Content-Security-Policy": policy, "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"} {
				w.Header().Set(name, value)
			}
			if origin := r.Header.Get("Origin"); r.Host != host || origin != "" && origin != "http://"+host {
				http.Error(w, "Use the address that was printed.", http.StatusForbidden)
				return
			}
			mux.ServeHTTP(w, r)
		}),
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	b.Announce("http://" + host + "/#" + token)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
