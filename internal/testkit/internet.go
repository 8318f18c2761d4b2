package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/duplex"
)

// ProxyPassword is in the address of an Internet's proxy.
const ProxyPassword = "proxy-classified"

// An Internet has hosts with public names, such as a.site.test, that no name server knows. They are reached as in a
// company: through the person's own proxy, with an authority of its own. It is safe for concurrent use.
type Internet struct {
	// Sites has the handlers, with patterns such as "a.site.test/".
	Sites *http.ServeMux
	// Env has the variables with which the person's programs reach the hosts.
	Env []string
	// PassesOn lets tunnels to all other hosts through, to the machine's real package registries.
	PassesOn bool

	secure *httptest.Server

	mu    sync.Mutex
	asked []string
}

// StartInternet serves the hosts below site.test until the test ends, over HTTP and HTTPS.
func StartInternet(t testing.TB) *Internet {
	t.Helper()
	n := &Internet{Sites: http.NewServeMux()}
	certificate := selfSigned(t, "*.site.test")
	n.secure = httptest.NewUnstartedServer(n.Sites)
	n.secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	n.secure.StartTLS()
	proxy := httptest.NewServer(n)
	t.Cleanup(n.secure.Close)
	t.Cleanup(proxy.Close)

	systems, _ := os.ReadFile("/etc/ssl/certs/ca-certificates.crt") // Only PassesOn needs those.
	own := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})
	authorities := filepath.Join(t.TempDir(), "authorities.pem")
	Check(t, os.WriteFile(authorities, append(own, systems...), 0o644))
	for name := range strings.FieldsSeq("SSL_CERT_FILE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT") {
		n.Env = append(n.Env, name+"="+authorities)
	}
	address := "http://person:" + ProxyPassword + "@" + proxy.Listener.Addr().String()
	n.Env = append(n.Env, "http_proxy="+address, "https_proxy="+address)
	return n
}

func selfSigned(t testing.TB, name string) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{
			CommonName: "test authority",
		},
		DNSNames:              []string{name},
		IsCA:                  true,
		BasicConstraintsValid: true,
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Check(t, err)
	return tls.Certificate{Certificate: [][]byte{raw}, PrivateKey: key}
}

// ServeHTTP is the person's proxy.
func (n *Internet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	n.asked = append(n.asked, r.URL.Hostname())
	n.mu.Unlock()
	signedIn := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	_, password, _ := signedIn.BasicAuth()
	isOwn := strings.HasSuffix(r.URL.Hostname(), ".site.test")
	switch {
	case password != ProxyPassword:
		w.Header().Set("Proxy-Authenticate", `Basic realm="company"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
	case r.Method != http.MethodConnect:
		n.Sites.ServeHTTP(w, r)
	case isOwn:
		tunnel(w, n.secure.Listener.Addr().String())
	case n.PassesOn:
		tunnel(w, r.Host)
	default:
		w.WriteHeader(http.StatusBadGateway)
	}
}

func tunnel(w http.ResponseWriter, address string) {
	remote, err := net.Dial("tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		remote.Close()
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // If that fails, so does what follows.
	duplex.Join(conn, remote)
}

// Reached returns the hosts that the proxy has been asked for, in alphabetical order.
func (n *Internet) Reached() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(n.asked)))
}

// Say makes a host answer every request with a line of text.
func (n *Internet) Say(host, text string) {
	n.Sites.HandleFunc(host+"/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text+"\n") })
}
