package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// shakeHands starts a server, and returns its pipes once it has answered initialize.
func shakeHands(t *testing.T, cmd *exec.Cmd) (io.Writer, *bufio.Reader) {
	t.Helper()
	in, err := cmd.StdinPipe()
	testkit.Check(t, err)
	stdout, err := cmd.StdoutPipe()
	testkit.Check(t, err)
	testkit.Check(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		stdout.Close()
		_ = cmd.Wait() // it may have met the closed pipe
	})
	out := bufio.NewReader(stdout)
	fmt.Fprintln(in, hello)
	_, err = out.ReadString('\n')
	testkit.Check(t, err)
	return in, out
}

func TestAClientThatReadsNoRepliesIsNotReadEither(t *testing.T) {
	for _, argv := range [][]string{{"filesystem-bridge"}, {"drawbridge", "serve", "--bridges", "filesystem"}} {
		t.Run(argv[0], func(t *testing.T) {
			t.Parallel()
			p := newPerson(t)
			in, out := shakeHands(t, p.command(filepath.Join(built, argv[0]), append(argv[1:], p.Dir)...))
			const tooMany = 15_000
			const call = `{"jsonrpc":"2.0","id":"%d%s","method":"tools/call",` +
				`"params":{"name":"list_allowed_directories"}}`
			padding := strings.Repeat("x", 8<<10) // which comes back in each reply
			var sent atomic.Int64
			var isEnough atomic.Bool
			go func() {
				for id := 0; id < tooMany && !isEnough.Load(); id++ {
					fmt.Fprintf(in, call+"\n", id, padding)
					sent.Add(1)
				}
				fmt.Fprintln(in, `{"jsonrpc":"2.0","id":"last","method":"ping"}`)
			}()
			for before := int64(-1); sent.Load() != before; time.Sleep(time.Second) {
				before = sent.Load()
			}
			isEnough.Store(true)
			if sent.Load() == tooMany {
				t.Fatalf("it took all of %d calls while no reply was read", tooMany)
			}

			// Once the client reads, every call is answered.
			for answered, sawLast := int64(0), false; !sawLast || answered < sent.Load(); {
				line, err := out.ReadString('\n')
				testkit.Check(t, err)
				if gjson.Get(line, "id").Str == "last" {
					sawLast = true
				} else {
					answered++
				}
			}
		})
	}
}

func TestUnreadResponsesOverHTTPAreBounded(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	// Under the race detector, the gateway would close the first connections before it had read the last.
	p.env = append(p.env, "LOG_LEVEL=warn")
	gateway := p.command(filepath.Join(built, "drawbridge"), "serve", "--http", "0", "--bridges", "task")
	endpoint, _ := p.listenWith(gateway)
	mine, other := "Authorization: Bearer "+p.token("mine"), "Authorization: Bearer "+p.token("other")
	// The id comes back in the response, which is then more than a socket takes.
	body := strings.Replace(hello, `"id":1`, `"id":"`+strings.Repeat("x", 15<<20)+`"`, 1)
	var connections []net.Conn
	closeAll := func() {
		for _, connection := range connections {
			connection.Close()
		}
	}
	defer closeAll()
	for status := ""; !strings.Contains(status, "429"); {
		if len(connections) == 20 {
			t.Fatal("it holds 300 MB of responses that are not read, and takes more requests")
		}
		connection, err := net.Dial("tcp", endpoint.Host)
		testkit.Check(t, err)
		connections = append(connections, connection)
		go fmt.Fprintf(connection, "POST /mcp HTTP/1.1\r\nHost: %s\r\n%s\r\nContent-Type: application/json\r\n"+
			"Content-Length: %d\r\n\r\n%s", endpoint.Host, mine, len(body), body)
		status, err = bufio.NewReader(connection).ReadString('\n')
		testkit.Check(t, err)
	}
	const cancellation = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	testkit.Omits(t, post(t, endpoint, cancellation, mine), "Too Many Requests")
	testkit.Contains(t, post(t, endpoint, hello, other), "200 OK")
	closeAll()
	testkit.Eventually(t, "room for the token", func() bool {
		return strings.HasPrefix(post(t, endpoint, hello, mine), "200")
	})
}

func TestConnectBoundsTheCallsThatWaitForTheServer(t *testing.T) {
	testkit.OnlyOn(t, "linux") // it takes thousands of sockets
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch gjson.GetBytes(body, "method").Str {
		case "initialize":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{}}}`)
		case "tools/call":
			<-r.Context().Done()
		case "":
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	t.Cleanup(site.Close)
	cmd := newPerson(t).command(filepath.Join(built, "drawbridge"), "connect", site.URL)
	in, out := shakeHands(t, cmd)
	defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	for id := range 4097 {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":"%d","method":"tools/call","params":{"name":"wait"}}`+"\n", id)
	}
	refusal, _ := out.ReadString('\n')
	testkit.Contains(t, refusal, "4096 calls are already running")
	testkit.Check(t, cmd.Process.Kill())
}
