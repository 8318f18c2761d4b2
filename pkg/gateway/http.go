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
	Address string
	// CertFile and KeyFile are PEM files, and turn TLS on. Only with TLS may Address be other than loopback.
	CertFile, KeyFile string
	// Hosts and Origins are allowed beside loopback and the certificate's names.
	Hosts, Origins []string
	// Rate is the most requests of one token in a second.
	Rate int
}

// hostAndPort splits Address. A missing host is loopback.
func (o HTTPOptions) hostAndPort() (host, port string, err error) {
	address := strings.TrimSpace(o.Address)
	if _, err := strconv.Atoi(address); err == nil {
		address = ":" + address
	}
	host, port, err = net.SplitHostPort(address)
	if err != nil {
		return "", "", fmt.Errorf("%q is not a port, or HOST:PORT", o.Address)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	return host, port, nil
}

// loadCertificate returns the certificate for TLS, or nil if none is given.
func (o HTTPOptions) loadCertificate() (*tls.Certificate, error) {
	if o.CertFile == "" && o.KeyFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key must name a PEM certificate and its key: %w", err)
	}
	return &certificate, nil
}

// listen opens the port. The certificate is nil without TLS, which is allowed only on loopback.
func (o HTTPOptions) listen() (net.Listener, *tls.Certificate, error) {
	host, port, err := o.hostAndPort()
	if err != nil {
		return nil, nil, err
	}
	certificate, err := o.loadCertificate()
	if err != nil {
		return nil, nil, err
	}
	if certificate == nil && !policy.IsLoopback(host) {
		return nil, nil, fmt.Errorf("%s is not loopback, and tokens would cross the network in the clear; "+
			"give --tls-cert and --tls-key for TLS, or use an SSH tunnel", host)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, nil, fmt.Errorf("port %s is in use, or cannot be used; give --http another (%w)", port, err)
	}
	if certificate != nil {
		config := &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12}
		listener = tls.NewListener(listener, config)
	}
	return listener, certificate, nil
}

// ServeHTTP serves the holders of tokens until ctx ends. It calls onListening with the endpoint's URL.
func ServeHTTP(ctx context.Context, options Options, web HTTPOptions, onListening func(url string)) error {
	listener, certificate, err := web.listen()
	if err != nil {
		return err
	}
	g := newGuard(options, web, certificate)
	defer g.tenants.close()
	s := &http.Server{
		Handler:           g,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug),
	}
	scheme := "http"
	if certificate != nil {
		scheme = "https"
	}
	onListening(scheme + "://" + listener.Addr().String() + "/mcp")

	failed := make(chan error, 1)
	go func() { failed <- s.Serve(listener) }()
	ticks := time.Tick(time.Second)
	for {
		select {
		case <-ticks:
			g.tenants.evict()
		case err := <-failed:
			return err
		case <-ctx.Done():
			return shutDown(context.WithoutCancel(ctx), s)
		}
	}
}

// shutDown gives running requests a moment, and then closes their connections: a stream lasts as long as its client.
func shutDown(ctx context.Context, s *http.Server) error {
	const grace = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if err := s.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		return s.Close()
	}
	return nil
}
