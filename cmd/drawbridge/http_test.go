package main

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// listen serves on a free port, unless args name one.
func (p *person) listen(args ...string) (endpoint *url.URL, stop func()) {
	p.T.Helper()
	return p.listenWith(p.own([]string{"LOG_LEVEL=warn"}, append([]string{"serve", "--http", "0"}, args...)...))
}

// listenWith starts a gateway that logs nothing before its address.
func (p *person) listenWith(cmd *exec.Cmd) (endpoint *url.URL, stop func()) {
	p.T.Helper()
	var said reply.Tail
	cmd.Stderr = &said
	testkit.Check(p.T, cmd.Start())
	stop = sync.OnceFunc(func() {
		if cmd.Process.Signal(os.Interrupt) != nil { // as on Windows
			_, _ = cmd.Process.Kill(), cmd.Wait()
		} else if err := cmd.Wait(); err != nil {
			p.T.Errorf("the gateway ended with %v:\n%s", err, &said)
		}
	})
	p.T.Cleanup(stop)
	testkit.Eventually(p.T, "the gateway", func() bool { return strings.Contains(said.String(), "\n") })
	testkit.Contains(p.T, said.String(), "Listening on")
	endpoint, err := url.Parse(regexp.MustCompile(`http\S+`).FindString(said.String()))
	testkit.Check(p.T, err)
	return endpoint, stop
}

func (p *person) token(args ...string) string {
	p.T.Helper()
	return strings.TrimSuffix(p.runs(append([]string{"token", "create"}, args...)...), "\n")
}

func (p *person) connectTo(endpoint *url.URL, token string) *bridgetest.Bridge {
	p.T.Helper()
	return bridgetest.Connect(p.World, p.own([]string{"DRAWBRIDGE_TOKEN=" + token}, "connect", endpoint.String()), "")
}

const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize",` +
	`"params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

// post gives the status, the headers and the body.
func post(t *testing.T, endpoint fmt.Stringer, body string, headers ...string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint.String(), strings.NewReader(body))
	testkit.Check(t, err)
	headers = append(headers, "Content-Type: application/json", "Accept: application/json, text/event-stream")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
		if name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultClient.Do(request)
	testkit.Check(t, err)
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%s %v %s", response.Status, response.Header, answer)
}

func TestWhatTheEndpointRefuses(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	endpoint, _ := p.listen("--bridges", "filesystem", "--allow-origin", "https://app.example/")
	secret := p.token("laptop")
	good, other := "Authorization: Bearer "+secret, "Authorization: bearer "+p.token()
	testkit.Omits(t, fmt.Sprint(p.Snapshot(p.State()))+p.runs("token", "list"), secret)
	testkit.Contains(t, post(t, endpoint.JoinPath("../.identity"), ""), "200", `"name":"drawbridge"`)
	for want, headers := range map[string][]string{
		"401 Unauthorized.*Www-Authenticate.*is needed": nil,
		"401.*unknown":                  {good + "x"},
		"401.*expired":                  {"Authorization: Bearer " + p.token("old", "--expires", "1ms")},
		"403.*Origin":                   {good, "Origin: https://evil.example"},
		"403.*Origin ":                  {good, "Origin: http://localhost:1"},
		"403.*Origin is":                {good, "Origin: null"},
		"403.*Host":                     {good, "Host: evil.example"},
		"200.*Allow-Origin.*Session-Id": {good, "Origin: https://app.example"},
	} {
		if got := post(t, endpoint, hello, headers...); !regexp.MustCompile("^" + want).MatchString(got) {
			t.Errorf("%q got %s, want %s", headers, got, want)
		}
	}
	sessionID := regexp.MustCompile(`Mcp-Session-Id:\[(\w+)`).FindStringSubmatch(post(t, endpoint, hello, good))[1]
	session := "Mcp-Session-Id: " + sessionID
	const list = `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
	testkit.Contains(t, post(t, endpoint, list, good, session), "read_file")
	testkit.Contains(t, post(t, endpoint, list, other, session), "404")
	testkit.Contains(t, post(t, endpoint, strings.Repeat(" ", 17<<20), good, "Expect: 100-continue"), "413")
	p.runs("token", "revoke", "Laptop")
	testkit.Contains(t, post(t, endpoint, list, good, session), "401", "revoked")

	testkit.Contains(t, p.fails("serve", "--http", endpoint.Host), "in use")
	testkit.Contains(t, p.fails("serve", "--http", "0.0.0.0:0"), "TLS")
	testkit.Contains(t, p.fails("token", "create", "old"), "already")
	testkit.Contains(t, p.fails("token", "create", "--bridges", "shel"), `"shell"`)
	slow, _ := p.listen("--bridges", "task", "--rate", "1")
	testkit.Eventually(t, "the limit", func() bool { return strings.HasPrefix(post(t, slow, hello, other), "429") })
}

func TestTwoTokensShareNothingAndConnectReconnects(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.Write("sub/a.txt", "")
	p.ownPlugin("")
	endpoint, stop := p.listen("--bridges", "filesystem,shell")
	token := p.token("one")
	one, two := p.connectTo(endpoint, token), p.connectTo(endpoint, p.token("two", "--bridges", "shell"))
	one.OK("change_directory", object{"path": "sub"})
	one.OK("run_background", object{"command": "sleep 300"})
	testkit.Equal(t, two.OK("run_command", object{"command": "pwd"}), p.Dir+"\n[exit 0]")
	testkit.Contains(t, one.OK("list_jobs", nil), "sleep 300")
	testkit.Omits(t, two.OK("list_jobs", nil), "sleep 300")
	testkit.Equal(t, two.Listed()["read_file"].Raw, "")
	testkit.Equal(t, two.Listed()["own_echo"].Raw, "")
	testkit.Equal(t, one.CancelAtProgress("own_slow", nil), "halfway")
	testkit.Eventually(t, "the cancellation", func() bool { return one.OK("own_cancelled", nil) == "1" })
	for _, entry := range one.Chain() {
		testkit.Contains(t, string(entry.Data), `"token":"`)
	}

	far := newPerson(t)
	far.plugin("far.yaml", "url: "+endpoint.String()+"\ntokenEnv: FAR\nallow: [list_directory]")
	g := bridgetest.Connect(far.World, far.own([]string{"FAR=" + token}, "serve", "--bridges", "plugins"), "")
	stop()
	_, err := one.Call(t.Context(), "list_jobs", nil)
	testkit.Fails(t, err, "did not answer")
	p.listen("--http", endpoint.Host, "--bridges", "filesystem")
	testkit.Contains(t, one.OK("list_directory", object{"path": "."}), "sub")
	testkit.Contains(t, g.OK("far_list_directory", object{"path": "."}), "sub")

	refused := p.own(nil, "connect", endpoint.String())
	refused.Stdin = strings.NewReader(hello + "\n")
	said, _ := refused.Output()
	testkit.Contains(t, string(said), `"id":1`, "token")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	p, model := newPerson(t), httptest.NewTLSServer(nil) // for its certificate
	defer model.Close()
	key, err := x509.MarshalPKCS8PrivateKey(model.TLS.Certificates[0].PrivateKey)
	testkit.Check(t, err)
	both := p.Write(
		"both.pem",
		string(
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: model.Certificate().Raw}),
		)+string(
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		),
	)
	endpoint, _ := p.listen("--tls-cert", both, "--tls-key", both)
	response, err := model.Client().Get(endpoint.JoinPath("../.identity").String())
	testkit.Check(t, err)
	defer response.Body.Close()
	testkit.Equal(t, endpoint.Scheme+" "+response.Status, "https 200 OK")
}

func TestRealClientsReachTheEndpoint(t *testing.T) {
	inspector, claude := testkit.Program(
		t,
		"mcp-inspector",
		"@modelcontextprotocol/inspector from npm",
	), testkit.Program(t, "claude", "@anthropic-ai/claude-code from npm")
	p := newPerson(t)
	p.Write("note.txt", "good morning\n")
	endpoint, _ := p.listen()
	token := p.token()
	output, err := p.command(
		inspector,
		"--cli",
		endpoint.String(),
		"--transport",
		"http",
		"--header",
		"Authorization: Bearer "+token,
		"--method",
		"tools/call",
		"--tool-name",
		"read_file",
		"--tool-arg",
		"path=note.txt",
	).CombinedOutput()
	testkit.Contains(t, string(output), "good morning")
	testkit.Check(t, err)

	config := p.Write(
		p.Outside+"/mcp.json",
		fmt.Sprintf(
			`{"mcpServers": {"all": {"type": "http", "url": %q, "headers": {"Authorization": "Bearer %s"}}}}`,
			endpoint,
			token,
		),
	)
	for _, negotiation := range []string{"legacy", "auto"} {
		model := testkit.StartModel(t,
			testkit.ToolCall{Server: "all", Tool: "run_command", Arguments: `{"command": "cat note.txt"}`})
		cmd := p.command(claude, "-p", "go", "--mcp-config", config, "--strict-mcp-config", "--allowedTools",
			"mcp__all")
		cmd.Env = append(append(p.Env(), model.Env...), "MCP_PROTOCOL_NEGOTIATION="+negotiation)
		testkit.Check(t, cmd.Run())
		testkit.Contains(t, fmt.Sprint(model.Results()), "good morning")
	}
}

func TestTheConformanceScenariosThatNeedNoFixture(t *testing.T) {
	suite := testkit.Program(t, "conformance", "@modelcontextprotocol/conformance from npm")
	t.Parallel()
	p := newPerson(t)
	endpoint, _ := p.listen()
	token := p.token()
	// The suite sends no token. This adds one, and leaves Host and Origin as they are.
	proxy := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = endpoint.Scheme, endpoint.Host
		r.Out.Header.Set("Authorization", "Bearer "+token)
	}})
	defer proxy.Close()
	for _, scenario := range []string{
		"server-initialize", "ping", "logging-set-level", "tools-list", "resources-list", "prompts-list",
		"server-sse-multiple-streams", "dns-rebinding-protection",
	} {
		output, err := p.command(suite, "server", "--url", proxy.URL+"/mcp", "--scenario", scenario).CombinedOutput()
		testkit.Contains(t, string(output), " 0 failed")
		testkit.Check(t, err)
	}
}
