package signin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestWhichAddressesAServerMayName(t *testing.T) {
	far, _ := ParseURL("https://mcp.site.test/mcp")
	near, _ := ParseURL("http://localhost:3000/mcp")
	testkit.Check(t, checkNamed(far, "https://login.site.test/token"))
	testkit.Check(t, checkNamed(near, "http://127.0.0.1:4000/token"))
	testkit.Fails(t, checkNamed(far, "http://127.0.0.1:4000/token"), "on this machine")
	testkit.Fails(t, checkNamed(far, "https://localhost/token"), "on this machine")
	testkit.Fails(t, checkNamed(near, "http://login.site.test/token"), "needs https://")
	testkit.Fails(t, checkNamed(far, "file:///etc/passwd"), "needs https://")
}

func TestAnUnsafeSignInIsRefused(t *testing.T) {
	const protection = `{"resource": "SELF/mcp", "authorization_servers": ["SELF"]}`
	const endpoints = `"authorization_endpoint": "SELF/a", "token_endpoint": "SELF/t"`
	for want, documents := range map[string][2]string{
		"meant for":       {`{"resource": "https://bank.site.test"}`, ""},
		"says that it is": {protection, `{"issuer": "https://other.site.test", ` + endpoints + `}`},
		"lacks PKCE":      {protection, `{"issuer": "SELF", ` + endpoints + `}`},
		"registers no clients": {
			protection, `{"issuer": "SELF", "code_challenge_methods_supported": ["S256"], ` + endpoints + `}`,
		},
	} {
		guard := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			document := map[string]string{
				"/.well-known/oauth-protected-resource/mcp": documents[0],
				"/.well-known/oauth-authorization-server":   documents[1],
			}[r.URL.Path]
			if document == "" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = w.Write([]byte(strings.ReplaceAll(document, "SELF", "http://"+r.Host)))
		}))
		server, _ := ParseURL(guard.URL + "/mcp")
		_, err := In(t.TempDir()).Login(t.Context(), server, Options{})
		guard.Close()
		testkit.Fails(t, err, want)
	}
}
