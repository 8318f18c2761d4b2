package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// HTTPOptions say where and to whom the gateway listens.
type HTTPOptions struct {
	// Address is HOST:PORT, or a port on loopback.
	Address           string
	CertFile, KeyFile string
	// Hosts and Origins are allowed beside loopback and the certificate's names.
	Hosts, Origins []string
	// Rate is the most requests of one token in a second.
	Rate int
}

func (o HTTPOptions) listen() (listener net.Listener, certificate *tls.Certificate, err error) {
	address := strings.TrimSpace(o.Address)
	if _, isText := strconv.Atoi(address); isText == nil {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, fmt.Errorf("%q is not a port, or HOST:PORT", o.Address)
	} else if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if o.CertFile+o.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if certificate = &pair; err != nil {
			return nil, nil, fmt.Errorf("--tls-cert and --tls-key must name a PEM certificate and its key: %w", err)
		}
	} else if !policy.IsLoopback(host) {
		return nil, nil, fmt.Errorf(
			"%s is not loopback, and tokens would cross the network in the clear; give --tls-cert and --tls-key for TLS, or use an SSH tunnel",
			host,
		)
	}
	if listener, err = net.Listen("tcp", net.JoinHostPort(host, port)); err != nil {
		return nil, nil, fmt.Errorf("port %s is in use, or cannot be used; give --http another (%w)", port, err)
	} else if certificate != nil {
		listener = tls.NewListener(
			listener,
			&tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12},
		)
	}
	return listener, certificate, nil
}

// ServeHTTP serves until ctx ends. It calls listening with the endpoint's URL.
func ServeHTTP(ctx context.Context, o Options, web HTTPOptions, listening func(url string)) error {
	listener, certificate, err := web.listen()
	if err != nil {
		return err
	}
	g := newGuard(o, web, certificate)
	s := &http.Server{
		Handler:           g,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(o.Log.Handler(), slog.LevelDebug),
	}
	listening(
		map[bool]string{true: "http", false: "https"}[certificate == nil] + "://" + listener.Addr().String() + "/mcp",
	)
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(listener) }()
	defer g.tenants.close()
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ticks:
			g.tenants.evict()
		case err := <-failed:
			return err
		case <-ctx.Done():
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			defer cancel()
			if err := s.Shutdown(
				grace,
			); errors.Is(
				err,
				context.DeadlineExceeded,
			) { // a stream lasts as long as its client
				return s.Close()
			}
			return nil
		}
	}
}
